"""How far a mean would move if a tenth of the edges were missing.

Running everything again on noisy copies would cost as many runs. Instead a regression learns where a signature
lies among the means, and places each class again by its signature in a thinned graph.
"""

from typing import NamedTuple

import numpy as np

from s2g_dist.maths.rolesim.signatures import distances, signatures
from s2g_dist.maths.rolesim.twins import Adjacency

#: Edges are dealt into this many lots, and a copy lacks one. So every edge is missed equally often.
LOTS = 10
_RIDGE = 1e-3
_ROWS_AT_ONCE = 8192


class Placement(NamedTuple):
    """mean ≈ exp(-distances from a signature to the pivots) @ weights"""

    pivots: np.ndarray
    weights: np.ndarray

    def place(self, points: np.ndarray) -> np.ndarray:
        return _features(points, self.pivots) @ self.weights


def _features(points: np.ndarray, pivots: np.ndarray) -> np.ndarray:
    away = distances(points, pivots)
    return np.exp(np.negative(away, out=away), out=away)


def fit_placement(points: np.ndarray, means: np.ndarray, pivots: np.ndarray) -> Placement:
    features = _features(points, pivots).astype(np.float64)
    products = features.T @ features + _RIDGE * len(points) / len(pivots) * np.eye(len(pivots))
    return Placement(pivots, np.linalg.solve(products, features.T @ (means - means.mean(axis=0))).astype(np.float32))


def movement(
    graph: Adjacency, points: np.ndarray, placement: Placement, sample: np.ndarray, kept: np.ndarray
) -> np.ndarray:
    """Per class, in the copy that has the `kept` list entries. `sample` has the classes that align the two."""
    start = np.concatenate([[0], np.cumsum(kept)])[graph.start]
    shifted = signatures(Adjacency(start, graph.neighbours[kept], graph.sides))
    # What moves all classes alike is no movement: two runs are compared after the best rotation.
    left, _, right = np.linalg.svd(placement.place(shifted[sample]).T @ placement.place(points[sample]))
    turned = Placement(placement.pivots, placement.weights @ (left @ right))
    moved = np.empty(len(points), np.float32)
    for first in range(0, len(points), _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        moved[rows] = np.linalg.norm(turned.place(shifted[rows]) - placement.place(points[rows]), axis=1)
    return moved
