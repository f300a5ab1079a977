"""Twin classes by colour refinement, and the graph between classes that RoleSim runs on."""

from typing import NamedTuple

import numpy as np

from s2g_dist.maths.compiled import kernel
from s2g_dist.maths.random import mix


class Adjacency(NamedTuple):
    """Neighbour lists. An undirected graph has one side; a directed one has two, out and then in.

    Row r's list on side s is neighbours[start[r * sides + s] : start[r * sides + s + 1]].
    """

    start: np.ndarray
    neighbours: np.ndarray
    sides: int

    def side_degrees(self) -> np.ndarray:
        """Shape (rows, sides)."""
        return np.diff(self.start).reshape(-1, self.sides)

    def degrees(self) -> np.ndarray:
        return np.diff(self.start[:: self.sides])


def adjacency(source: np.ndarray, target: np.ndarray, nodes: int, directed: bool) -> Adjacency:
    """Sorted lists without repeats, from edges without self-loops."""
    sides = 2 if directed else 1
    source, target = source.astype(np.int64), target.astype(np.int64)
    keys = np.concatenate([source * sides << 32 | target, target * sides + sides - 1 << 32 | source])
    keys.sort()
    keys = keys[np.diff(keys, prepend=-1) != 0]
    start = np.searchsorted(keys, np.arange(nodes * sides + 1) << 32)
    return Adjacency(start, keys.astype(np.int32), sides)


def twin_classes(graph: Adjacency, rounds: int) -> tuple[np.ndarray, Adjacency]:
    """Each node's class, and the graph of classes, for `rounds` rounds of RoleSim.

    Classes are numbered by (degree, second colour, third colour, ...), and so are their neighbour lists.
    No number depends on a node's name, so greedy ties fall alike for twins and after a renaming.

    >>> path = adjacency(np.arange(4), np.arange(1, 5), 5, directed=False)
    >>> twin_classes(path, 3)[0].tolist()
    [0, 1, 2, 1, 0]
    """
    colour = _ranks(graph.degrees(), graph.side_degrees()[:, 0])
    deeper = _refine(graph, colour)
    for _ in range(rounds):
        if deeper.max() == colour.max():
            break
        colour, deeper = deeper, _refine(graph, deeper)
    # Twins may differ one hop further out. The least deeper colour picks one's neighbours, whatever its name.
    by_depth = np.argsort(deeper, kind="stable")
    firsts = by_depth[np.searchsorted(colour[by_depth], np.arange(colour.max() + 1))]
    return colour, _contract(graph, colour, firsts)


def class_per_node(graph: Adjacency) -> tuple[np.ndarray, Adjacency]:
    """For measures that depend on who a neighbour is, and so have no twins."""
    by_degree = np.argsort(graph.degrees(), kind="stable")
    colour = np.argsort(by_degree).astype(np.int32)
    return colour, _contract(graph, colour, by_degree)


def _refine(graph: Adjacency, colour: np.ndarray) -> np.ndarray:
    # The plain sum comes first so that classes next to each other in the order are alike.
    return _ranks(colour, *_neighbour_sums(graph, colour))


def _ranks(*keys: np.ndarray) -> np.ndarray:
    order = np.lexsort(keys[::-1])
    changes = np.logical_or.reduce([key[order][1:] != key[order][:-1] for key in keys])
    ranks = np.zeros(len(order), np.int32)
    ranks[order[1:]] = np.cumsum(changes)
    return ranks


@kernel
def _neighbour_sums(graph: Adjacency, colour: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    plain = np.zeros(len(colour), np.int64)
    hashed = np.zeros(len(colour), np.uint64)
    for row in range(len(graph.start) - 1):
        node, side = divmod(row, graph.sides)
        for at in range(graph.start[row], graph.start[row + 1]):
            other = colour[graph.neighbours[at]]
            plain[node] += other
            hashed[node] += mix(2 * other + side)
    return plain, hashed


def _contract(graph: Adjacency, colour: np.ndarray, nodes: np.ndarray) -> Adjacency:
    rows = (nodes[:, None] * graph.sides + np.arange(graph.sides)).ravel()
    lengths = np.diff(graph.start)[rows]
    start = np.concatenate([[0], np.cumsum(lengths)])
    positions = np.repeat(graph.start[rows] - start[:-1], lengths) + np.arange(start[-1])
    keys = np.repeat(np.arange(len(rows)) << 32, lengths) | colour[graph.neighbours[positions]]
    keys.sort()
    return Adjacency(start, keys.astype(np.int32), graph.sides)
