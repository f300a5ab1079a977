"""Sparse mode: which pairs a round scores.

Each class keeps a list of its best others. The first round takes the nearest signatures. Later rounds score the list
again, and spend the rest of the budget on proposals: neighbours of what is like the class's own neighbours, and
what is like the classes at the head of its list.
"""

from typing import NamedTuple

import numpy as np

from s2g_dist.maths.compiled import bare, inlined, kernel
from s2g_dist.maths.random import below, mix
from s2g_dist.maths.rolesim.pairs import NOBODY, quantile, span
from s2g_dist.maths.rolesim.signatures import distances
from s2g_dist.maths.rolesim.twins import Adjacency

# Above this degree the budget shrinks, since a pair costs the product of its degrees.
_FULL_BUDGET_DEGREE = 16
_POOL_PER_CANDIDATE = 8
# A cell is compared only with this many on each side in the cells' order, which keeps the search linear.
_CELL_WINDOW = 8192
_MOST_NEIGHBOURS_ASKED = 8


class Cells(NamedTuple):
    """Classes grouped by signature. Cell c is order[start[c] : start[c + 1]]."""

    signatures: np.ndarray
    order: np.ndarray
    start: np.ndarray
    centres: np.ndarray


def budgets(degrees: np.ndarray, budget: int, list_length: int) -> np.ndarray:
    """Pairs that each class scores in a round: never too few to fill its list and try some more."""
    shrunk = budget * _FULL_BUDGET_DEGREE // np.maximum(degrees, _FULL_BUDGET_DEGREE)
    return np.maximum(shrunk, list_length + list_length // 4)


def band_limits(degrees: np.ndarray, members: np.ndarray, ratio: float) -> np.ndarray:
    """For each member, the run [low, high) of classes whose degree ratio to it is at least `ratio`."""
    own = degrees[members]
    lowest, highest = (
        np.ceil(own * ratio - 1e-9).astype(np.int64),
        np.floor(own / ratio + 1e-9).astype(np.int64),
    )
    return np.column_stack([np.searchsorted(degrees, lowest), np.searchsorted(degrees, highest, side="right")])


def nearest_signatures(cells: Cells, cell: int, budget: np.ndarray) -> np.ndarray:
    """A row of candidates for each class of a cell."""
    window = slice(max(cell - _CELL_WINDOW, 0), cell + _CELL_WINDOW)
    away = np.abs(cells.centres[window] - cells.centres[cell]).sum(axis=1)
    away[cell - window.start] = -1
    wanted = min(len(away), 1 + _POOL_PER_CANDIDATE * int(budget.max()) // len(budget))
    close = window.start + np.sort(np.argpartition(away, wanted - 1)[:wanted])
    pool = np.concatenate([cells.order[cells.start[other] : cells.start[other + 1]] for other in close])
    members = cells.order[cells.start[cell] : cells.start[cell + 1]]
    # Distances are not negative, so their bits sort as they do.
    keys = distances(cells.signatures[members], cells.signatures[pool]).view(np.int32).astype(np.int64) << 32
    keys = np.where(pool == members[:, None], 2**63 - 1, keys | pool)
    width = min(int(budget.max()), len(pool))
    nearest = np.sort(np.partition(keys, width - 1, axis=1)[:, :width], axis=1)
    return np.where(np.arange(width) < budget[:, None], nearest & NOBODY, NOBODY).astype(np.int32)


@kernel
def propose(
    graph: Adjacency, near: np.ndarray, members: np.ndarray, budget: np.ndarray, limits: np.ndarray, seed: int
) -> np.ndarray:
    """A row of candidates for each member. New ones lie within its `limits`, the classes of its degree band."""
    found = np.full((len(members), budget.max()), NOBODY, np.int32)
    seen = np.zeros(len(near), np.bool_)
    for at, member in enumerate(members):
        row, count = found[at, : budget[at]], 0
        seen[member] = True
        for other in near[member]:
            count = _add(row, count, other, seen, 0, NOBODY)
        low, high = limits[at, 0], limits[at, 1]
        count = _through_neighbours(graph, near, member, row[: (count + len(row)) // 2], count, seen, low, high)
        for attempt in range(3 * len(row)):
            bits = mix(mix(seed + member) + np.uint64(attempt))
            first = near[member, _early_rank(bits, near.shape[1])]
            if count == len(row):
                break
            if first >= 0:
                second = near[first, _early_rank(bits >> np.uint64(32), near.shape[1])]
                count = _add(row, count, second, seen, low, high)
        seen[member] = False
        for other in row[:count]:
            seen[other] = False
    return found


@inlined
def _add(row: np.ndarray, count: int, other: int, seen: np.ndarray, low: int, high: int) -> int:
    if count == len(row) or not low <= other < high or seen[other]:
        return count
    row[count], seen[other] = other, True
    return count + 1


@inlined
def _early_rank(bits: np.uint64, length: int) -> int:
    rank = below(bits, length)
    return rank * rank // length


@bare
def _through_neighbours(
    graph: Adjacency,
    near: np.ndarray,
    member: int,
    row: np.ndarray,
    count: int,
    seen: np.ndarray,
    low: int,
    high: int,
) -> int:
    """If y is like the member's neighbour x, then the neighbours of y that come next to it in order may be like it."""
    for rank in range(-1, near.shape[1]):
        for side in range(graph.sides):
            start, length = span(graph, member, side)
            asked = min(length, _MOST_NEIGHBOURS_ASKED)
            for index in range(asked):
                neighbour = graph.neighbours[start + quantile(index, asked, length)]
                like = neighbour if rank < 0 else near[neighbour, rank]
                if count == len(row):
                    return count
                if like < 0:
                    continue
                begin, size = span(graph, like, graph.sides - 1 - side)
                place, end = begin, begin + size
                while place < end:
                    middle = (place + end) // 2
                    place, end = (middle + 1, end) if graph.neighbours[middle] < member else (place, middle)
                for at in range(max(place - 1, begin), min(place + 1, begin + size)):
                    count = _add(row, count, graph.neighbours[at], seen, low, high)
    return count
