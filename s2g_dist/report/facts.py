"""What the page shows, read from the run's tables and cut down to a bounded size."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from s2g_dist.analysis.vectors import vectors_of
from s2g_dist.store.run import Run

#: Charts with an axis of roles show the largest ones.
CHARTED_ROLES = 40
_POINTS = 6000
_LISTED_NODES = 12

Row = dict[str, Any]
#: (row, column, count, the count's share of its row)
Cell = tuple[int, int, int, float]


@dataclass(frozen=True)
class MapPoints:
    columns: dict[str, Any]
    #: The share of the sample's variance that the two axes show.
    explained: float


def clip(value: Any, length: int = 48) -> str:
    text = str(value)
    return text if len(text) <= length else text[: length - 1] + "…"


def roles(run: Run) -> list[Row]:
    """Rows of role_summary/, largest role first."""
    if not run.has("role_summary"):
        return []
    return run.table("role_summary").sort_by([("size", "descending"), ("role", "ascending")]).to_pylist()


def map_points(run: Run, model: str) -> MapPoints:
    """A sample of nodes on the first two principal components of their vectors."""
    nodes = run.table("nodes", ["node_id", "degree", "twin_class"])
    role = _column(run, "roles", "role") if run.has("role_summary") else None
    # Twins share one Gaussian, so one point stands for them all.
    pool = np.arange(len(nodes))
    if model == "gauss":
        pool = np.unique(nodes["twin_class"].to_numpy(), return_index=True)[1]
    groups = np.zeros(len(pool), np.int64) if role is None else role[pool]
    chosen = pool[_sample_groups(groups)]

    vectors = vectors_of(run, model, chosen).astype(np.float64)
    vectors -= vectors.mean(axis=0)
    _, spread, axes = np.linalg.svd(vectors, full_matrices=False)
    places = np.zeros((len(chosen), 2), np.float32)
    places[:, : len(axes)] = vectors @ axes[:2].T
    columns = {
        "x": places[:, 0].copy(),
        "y": places[:, 1].copy(),
        "id": [clip(node, 32) for node in nodes["node_id"].take(chosen).to_pylist()],
        "degree": nodes["degree"].to_numpy()[chosen].astype(np.int32),
    }
    if role is not None:
        columns["role"] = role[chosen].astype(np.int32)
    total = (spread**2).sum()
    return MapPoints(columns, float((spread[:2] ** 2).sum() / total) if total else 1.0)


def _sample_groups(groups: np.ndarray) -> np.ndarray:
    """Rows in random order. A group's share follows the root of its size, so that small roles show."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    random = np.random.default_rng(0)
    keys = random.exponential(size=len(groups)) * np.sqrt(sizes[group])
    return random.permutation(np.argsort(keys)[:_POINTS])


def links(run: Run, summary: list[Row]) -> list[Cell]:
    table = run.table("role_links")
    cells = _cells(*(table[name].to_numpy() for name in ("role", "other_role", "edges")))
    shown = {role["role"] for role in summary[:CHARTED_ROLES]}
    return [cell for cell in cells if cell[0] in shown and cell[1] in shown]


def uncertainty_by_role(run: Run, summary: list[Row]) -> dict[int, list[float]]:
    """The 10th, 50th and 90th percentile in each role."""
    role, uncertainty = _column(run, "roles", "role"), _column(run, "gaussian", "uncertainty")
    numbers = sorted(row["role"] for row in summary[:CHARTED_ROLES])
    return {number: np.percentile(uncertainty[role == number], [10, 50, 90]).tolist() for number in numbers}


def least_sure(run: Run) -> list[Row]:
    """The nodes of lowest confidence, one per twin class."""
    table = run.table("roles", ["node_id", "role", "confidence"])
    table = table.append_column("degree", pa.array(_column(run, "nodes", "degree")))
    table = table.append_column("uncertainty", pa.array(_column(run, "gaussian", "uncertainty")))
    table = table.take(np.unique(_column(run, "nodes", "twin_class"), return_index=True)[1])
    return table.take(pc.sort_indices(table["confidence"])[:_LISTED_NODES]).to_pylist()


def drift(run: Run) -> Row:
    table = run.table("drift", ["node_id", "status", "previous_role", "role", "distance"])
    both = table.select(["previous_role", "role"]).drop_null()
    flows = both.group_by(["previous_role", "role"]).aggregate([([], "count_all")])
    before, after, counts = (flows[name].to_numpy() for name in ("previous_role", "role", "count_all"))
    numbers, index = np.unique(np.concatenate([before, after]), return_inverse=True)
    shown = set(numbers[np.argsort(-np.bincount(index, np.tile(counts, 2)))[:CHARTED_ROLES]].tolist())
    moved = table.filter(pc.greater(table["distance"], 0))
    farthest = pc.sort_indices(moved, [("distance", "descending")])[:_LISTED_NODES]
    return {
        "flows": [cell for cell in _cells(before, after, counts) if cell[0] in shown and cell[1] in shown],
        "movers": moved.take(farthest).to_pylist(),
    }


def _cells(rows: np.ndarray, columns: np.ndarray, counts: np.ndarray) -> list[Cell]:
    row = np.unique(rows, return_inverse=True)[1]
    shares = counts / np.bincount(row, counts)[row]
    return sorted(zip(rows.tolist(), columns.tolist(), counts.tolist(), shares.tolist(), strict=True))


def _column(run: Run, table: str, name: str) -> np.ndarray:
    return run.table(table, [name])[name].to_numpy()
