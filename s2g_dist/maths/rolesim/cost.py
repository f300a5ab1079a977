"""What a round costs, in CPU-seconds of a current x86 core. It balances blocks, picks the mode and feeds plans."""

import numpy as np

from s2g_dist.maths.rolesim.lanes import LANES
from s2g_dist.maths.rolesim.scores import Band

# Seconds per matrix cell, and more per cell for each item of the shorter side, since those take more passes.
_CELL, _CELL_PER_ITEM = 0.7e-9, 0.03e-9
_TABLE_PAIR, _ROW_ENTRY = 5e-9, 0.2e-9
_LISTED_PAIR, _LISTED_CELL = 150e-9, 1.5e-9
_EXACT_FACTOR = 8


def tile_seconds(degrees: np.ndarray, band: Band, hub_degree: int, exact: bool) -> np.ndarray:
    """Per tile of a band over rows of these degrees."""
    sampled = np.minimum(degrees, hub_degree).astype(np.float64)
    rows, ends = np.arange(len(degrees)), np.minimum(band.high[: len(degrees)], len(degrees))
    total = np.concatenate([[0], np.cumsum(sampled)])
    matching = sampled * (total[ends] - total[rows]) * _per_cell(sampled, exact)
    seconds = matching + (ends - rows) * _TABLE_PAIR + sampled * len(degrees) * _ROW_ENTRY
    return np.add.reduceat(seconds, rows[::LANES])


def list_seconds(degrees: np.ndarray, budgets: np.ndarray, hub_degree: int, exact: bool) -> np.ndarray:
    """Per class of a sparse round, whose candidates have about its own degree."""
    sampled = np.minimum(degrees, hub_degree).astype(np.float64)
    return budgets * (_LISTED_PAIR + sampled**2 * (_LISTED_CELL + _per_cell(sampled, exact)))


def _per_cell(shorter: np.ndarray, exact: bool) -> np.ndarray:
    return (_CELL + _CELL_PER_ITEM * shorter) * (_EXACT_FACTOR if exact else 1)
