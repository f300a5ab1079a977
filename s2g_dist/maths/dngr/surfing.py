"""Random surfing with restarts, one start node at a time, with bounded fill-in.

p_k = α · p_(k-1) · A + (1 − α) · p_0, summed over k = 1..steps, where A is the weights scaled by rows.
Each row of A, each p_k and the sum keep only their largest `entries`, so a hub costs no more than others.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from s2g_dist.maths.compiled import bare, inlined


class Transitions(NamedTuple):
    """A in CSR form."""

    start: np.ndarray
    target: np.ndarray
    chance: np.ndarray
    #: Per node: the chance on the edges that were cut.
    cut: np.ndarray
    #: Per node: a distinct number that settles ties. Rows share it, so alike nodes keep alike entries.
    priority: np.ndarray


class _Tally(NamedTuple):
    """A sparse vector being summed: dense values, the nodes that have one, and room to rank them."""

    sums: np.ndarray
    nodes: np.ndarray
    ranks: np.ndarray


def transitions(weights: sparse.csr_array, keys: np.ndarray, entries: int) -> Transitions:
    """`weights` has no stored zeros or repeats, and `keys` has a hash per node."""
    lengths = np.diff(weights.indptr)
    start = np.concatenate([[0], np.cumsum(np.minimum(lengths, entries), dtype=np.int64)])
    priority = np.argsort(np.argsort(keys, kind="stable"))
    graph = Transitions(start, np.empty(start[-1], np.int32), np.empty(start[-1]), np.empty(len(keys)), priority)
    chance = weights.data / np.repeat(weights.sum(axis=1), lengths)
    _cut_rows(weights.indptr.astype(np.int64), weights.indices.astype(np.int32), chance, _tally(graph), graph)
    return graph


def surf(
    graph: Transitions, first: int, stop: int, alpha: float, steps: int, entries: int
) -> tuple[sparse.csr_array, float]:
    """Rows [first, stop) of the co-occurrence matrix, without its diagonal, and the mass that was cut off."""
    entries = min(entries, len(graph.cut))
    start = np.zeros(stop - first + 1, np.int64)
    column, value = np.empty((stop - first) * entries, np.int32), np.empty((stop - first) * entries)
    dropped = _surf(graph, first, alpha, steps, entries, _tally(graph), _tally(graph), start, column, value)
    rows = sparse.csr_array((value[: start[-1]], column[: start[-1]], start), (stop - first, len(graph.cut)))
    return rows.sorted_indices(), dropped


def _tally(graph: Transitions) -> _Tally:
    size = len(graph.cut)
    return _Tally(np.zeros(size), np.empty(size + 1, np.int32), np.empty(size, np.int64))


@inlined
def _add(tally: _Tally, count: int, node: int, mass: float) -> int:
    tally.nodes[count] = node
    count += (tally.sums[node] == 0) & (mass > 0)
    tally.sums[node] += mass
    return count


@bare
def _largest_first(ranks: np.ndarray, nodes: np.ndarray, count: int, wanted: int) -> None:
    """Quickselect without branches on the data. The ranks are distinct."""
    low, high = 0, count - 1
    while low < wanted <= high:
        middle = (low + high) // 2
        pivot, pivot_node = ranks[middle], nodes[middle]
        ranks[middle], nodes[middle] = ranks[high], nodes[high]
        split = low
        for at in range(low, high):
            rank, node = ranks[at], nodes[at]
            ranks[at], nodes[at] = ranks[split], nodes[split]
            ranks[split], nodes[split] = rank, node
            split += rank > pivot
        ranks[high], nodes[high] = ranks[split], nodes[split]
        ranks[split], nodes[split] = pivot, pivot_node
        low, high = (split + 1, high) if split < wanted else (low, split - 1)


@bare
def _drain(tally: _Tally, count: int, priority: np.ndarray, nodes: np.ndarray, masses: np.ndarray) -> tuple[int, float]:
    """Empty the tally into `nodes` and `masses`, as far as they reach. Return how many fit, and the rest."""
    if count > len(nodes):
        for at in range(count):
            # Positive floats sort like their bits, and float32 keeps rounding errors from deciding ties.
            bits = np.float32(tally.sums[tally.nodes[at]]).view(np.int32)
            tally.ranks[at] = (np.int64(bits) << 32) | priority[tally.nodes[at]]
        _largest_first(tally.ranks, tally.nodes, count, len(nodes))
    rest = 0.0
    for at in range(count):
        node = tally.nodes[at]
        if at < len(nodes):
            nodes[at], masses[at] = node, tally.sums[node]
        else:
            rest += tally.sums[node]
        tally.sums[node] = 0
    return min(count, len(nodes)), rest


@bare
def _cut_rows(start: np.ndarray, target: np.ndarray, chance: np.ndarray, tally: _Tally, out: Transitions) -> None:
    for node in range(len(start) - 1):
        for edge in range(start[node], start[node + 1]):
            tally.nodes[edge - start[node]], tally.sums[target[edge]] = target[edge], chance[edge]
        row = slice(out.start[node], out.start[node + 1])
        count = start[node + 1] - start[node]
        _, out.cut[node] = _drain(tally, count, out.priority, out.target[row], out.chance[row])


@bare
def _surf(
    graph: Transitions,
    first: int,
    alpha: float,
    steps: int,
    entries: int,
    step: _Tally,
    total: _Tally,
    start: np.ndarray,
    column: np.ndarray,
    value: np.ndarray,
) -> float:
    dropped = 0.0
    for row in range(len(start) - 1):
        # The row's place in the result holds p_k in the meantime.
        nodes, masses = column[start[row] : start[row] + entries], value[start[row] : start[row] + entries]
        origin = first + row
        nodes[0], masses[0] = origin, 1.0
        held, in_total, missing = 1, np.int64(0), 0.0
        for _ in range(steps):
            count = _add(step, np.int64(0), origin, 1 - alpha)
            missing *= alpha  # what was cut at one step is missing from the later ones too
            for at in range(held):
                node, mass = nodes[at], alpha * masses[at]
                missing += mass * graph.cut[node]
                for edge in range(graph.start[node], graph.start[node + 1]):
                    count = _add(step, count, graph.target[edge], mass * graph.chance[edge])
            held, rest = _drain(step, count, graph.priority, nodes, masses)
            missing += rest
            dropped += missing
            for at in range(held):
                if nodes[at] != origin:
                    in_total = _add(total, in_total, nodes[at], masses[at])
        held, rest = _drain(total, in_total, graph.priority, nodes, masses)
        dropped += rest
        start[row + 1] = start[row] + held
    return dropped
