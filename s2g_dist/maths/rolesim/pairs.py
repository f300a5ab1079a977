"""Scores one class against any list of classes, in every mode."""

from typing import NamedTuple

import numpy as np

from s2g_dist.maths.compiled import bare, inlined
from s2g_dist.maths.fixed_point import ONE
from s2g_dist.maths.rolesim.lanes import LANES, aligned
from s2g_dist.maths.rolesim.matching import MEAN, Matcher, match, new_matcher
from s2g_dist.maths.rolesim.scores import Scores, read_row
from s2g_dist.maths.rolesim.twins import Adjacency

#: Pads a row of candidates, and sorts last.
NOBODY = 2**31 - 1
# Partners are taken in chunks whose cells stay in the CPU's caches.
_CELLS_PER_CHUNK = 1 << 18
_MOST_POSITIONS = 1 << 14


class Rule(NamedTuple):
    """score = floor + decay * (weight of the matchings) / (sum of the larger degree on each side)"""

    floor: np.float32
    decay: np.float32
    method: int
    #: Longer neighbour lists are sampled down to this.
    hub_degree: int


class Scorer(NamedTuple):
    """All that scoring needs, with working space. One thread uses it."""

    graph: Adjacency
    scores: Scores
    rule: Rule
    matcher: Matcher
    cells: np.ndarray
    row: np.ndarray
    #: A position is one neighbour of one partner. These hold its class, prototype and next of the same class.
    positions: np.ndarray
    #: Per class, its first position, or -1.
    first_position: np.ndarray
    weights: np.ndarray


def new_scorer(graph: Adjacency, scores: Scores, rule: Rule) -> Scorer:
    positions = max(_MOST_POSITIONS, rule.hub_degree * LANES) + LANES
    return Scorer(
        graph,
        scores,
        rule,
        new_matcher(rule.method, rule.hub_degree),
        cells=aligned(max(_CELLS_PER_CHUNK, rule.hub_degree**2 * LANES) + rule.hub_degree * LANES),
        row=np.empty(scores.table.degrees.shape[1], np.uint16),
        positions=np.empty((3, positions), np.int32),
        first_position=np.full(len(scores.prototype), -1, np.int32),
        weights=np.empty(len(scores.prototype) + LANES, np.float32),
    )


@inlined
def span(graph: Adjacency, member: int, side: int) -> tuple[int, int]:
    """Where a class's list on one side starts, and its length."""
    at = member * graph.sides + side
    return graph.start[at], graph.start[at + 1] - graph.start[at]


@inlined
def quantile(index: int, taken: int, length: int) -> int:
    """The position of the index-th of `taken` evenly spaced items."""
    return index if taken == length else (2 * index + 1) * length // (2 * taken)


@inlined
def sample_size(own: int, other: int, hub_degree: int) -> int:
    """How many neighbours stand for a list of `own` when it meets a list of `other`.

    The shorter list shrinks with the longer, which so keeps its wider choice; but not below half the limit.
    """
    if own > other or other <= hub_degree:
        return min(own, hub_degree)
    return min(own, max(hub_degree // 2, (own * hub_degree + other // 2) // other))


@inlined
def scaled_weight(total: int, own: int, other: int, rule: Rule) -> np.float32:
    """From the weight of the samples' matching to that of the whole lists."""
    if max(own, other) <= rule.hub_degree or total == 0:
        return np.float32(total)
    whole = max(own, other) if rule.method == MEAN else min(own, other)
    return np.float32(total * whole / sample_size(whole, own + other - whole, rule.hub_degree))


@inlined
def finish(weight: np.float32, spanned: np.float32, rule: Rule) -> np.int32:
    score = rule.floor + np.float32(0.5) + rule.decay * weight / max(spanned, np.float32(1))
    return min(np.int32(score), np.int32(ONE))


def score_list(scorer: Scorer, member: int, partners: np.ndarray) -> np.ndarray:
    """The next round's scores of a class against int32 `partners`, which are best sorted by degree."""
    scores = np.empty((1, len(partners)), np.uint16)
    score_candidates(scorer, np.array([member], np.int32), partners[None], scores)
    return scores[0]


@bare
def score_candidates(scorer: Scorer, members: np.ndarray, candidates: np.ndarray, out: np.ndarray) -> None:
    """The same for each member and its row of candidates, which NOBODY may pad."""
    for at, member in enumerate(members):
        count = candidates.shape[1]
        while count and candidates[at, count - 1] == NOBODY:
            count -= 1
        _score_member(scorer, member, candidates[at, :count], out[at])


@inlined
def _score_member(scorer: Scorer, member: int, partners: np.ndarray, out: np.ndarray) -> None:
    graph, weights = scorer.graph, scorer.weights
    for at in range(len(partners)):
        weights[at] = 0
    for side in range(graph.sides):
        done = np.int64(0)  # a plain 0 would have the callee compiled twice
        while done < len(partners) and span(graph, member, side)[1]:
            done = _score_chunk(scorer, member, side, partners, done)
    for at, partner in enumerate(partners):
        spanned = 0
        for side in range(graph.sides):
            spanned += max(span(graph, member, side)[1], span(graph, partner, side)[1])
        out[at] = ONE if partner == member else finish(weights[at], np.float32(spanned), scorer.rule)


@inlined
def _longest(graph: Adjacency, partners: np.ndarray, first: int, side: int, own: int, hub_degree: int) -> int:
    longest = 0
    for partner in partners[first : first + LANES]:
        longest = max(longest, sample_size(span(graph, partner, side)[1], own, hub_degree))
    return longest


@inlined
def _score_chunk(scorer: Scorer, member: int, side: int, partners: np.ndarray, begin: int) -> int:
    """Add one side's weights for as many partners from `begin` as fit, and return where it stopped."""
    graph, matcher, hub_degree = scorer.graph, scorer.matcher, scorer.rule.hub_degree
    start, own = span(graph, member, side)
    rows = min(own, hub_degree)
    end, count = _list_positions(scorer, side, partners, begin, own, min(_CELLS_PER_CHUNK // rows, _MOST_POSITIONS))
    stride = count | LANES  # an odd number of vectors, or all rows would compete for the same cache sets
    for row in range(rows):
        neighbour = graph.neighbours[start + quantile(row, rows, own)]
        _fill_row(scorer, neighbour, scorer.cells[row * stride : row * stride + count])
    for position in range(count if scorer.scores.near.shape[1] else 0):
        scorer.first_position[scorer.positions[0, position]] = -1

    base = np.int64(0)
    for first in range(begin, end, LANES):
        longest = np.int64(0)
        for lane in range(LANES):
            other = span(graph, partners[first + lane], side)[1] if first + lane < end else 0
            kept, columns = sample_size(own, other, hub_degree), sample_size(other, own, hub_degree)
            matcher.sizes[0, lane], matcher.sizes[1, lane], matcher.totals[lane] = kept, columns, 0
            longest = max(longest, columns)
            for row in range(kept if kept < rows else 0):
                source = quantile(row, kept, rows)
                for at in range(base + lane, base + columns * LANES, LANES):
                    scorer.cells[row * stride + at] = scorer.cells[source * stride + at]
        for row in range(rows):
            matcher.rows[row] = row * stride + base
        for column in range(longest):
            matcher.columns[column] = column * LANES
        match(matcher, scorer.cells, rows, longest)
        for at in range(first, min(first + LANES, end)):
            other = span(graph, partners[at], side)[1]
            scorer.weights[at] += scaled_weight(matcher.totals[at - first], own, other, scorer.rule)
        base += longest * LANES
    return end


@inlined
def _list_positions(
    scorer: Scorer, side: int, partners: np.ndarray, begin: int, own: int, room: int
) -> tuple[int, int]:
    """Lay out the partners' neighbours as [batch][neighbour][lane]."""
    graph, positions, hub_degree = scorer.graph, scorer.positions, scorer.rule.hub_degree
    prototype, first_position = scorer.scores.prototype, scorer.first_position
    has_lists = scorer.scores.near.shape[1] > 0
    end, count = begin, 0
    while end < len(partners):
        size = _longest(graph, partners, end, side, own, hub_degree) * LANES
        if count and count + size > room:
            break
        for padding in range(count, count + size):
            positions[0, padding] = positions[1, padding] = 0
        for lane, partner in enumerate(partners[end : end + LANES]):
            start, length = span(graph, partner, side)
            taken = sample_size(length, own, hub_degree)
            for index in range(taken):
                neighbour = np.uint32(graph.neighbours[start + quantile(index, taken, length)])
                position = np.uint64(count + index * LANES + lane)
                positions[1, position] = prototype[neighbour]
                if has_lists:
                    positions[0, position], positions[2, position] = neighbour, first_position[neighbour]
                    first_position[neighbour] = position
        end, count = min(end + LANES, len(partners)), count + size
    return end, count


@inlined
def _fill_row(scorer: Scorer, neighbour: int, cells: np.ndarray) -> None:
    """Last round's scores of one of the class's own neighbours against every position."""
    scores = scorer.scores
    row, prototypes = scorer.row, scorer.positions[1]
    read_row(scores.table, np.int64(scores.prototype[neighbour]), row)
    near, near_scores = scores.near[neighbour], scores.near_scores[neighbour]
    # What is not in a full list is, as far as the search knows, no better than its last entry.
    ceiling = near_scores[-1] if len(near) and near[-1] >= 0 else np.uint16(ONE)
    for position in range(len(cells)):
        cells[position] = min(row[np.uint32(prototypes[position])], ceiling)
    if len(near):
        _overwrite(scorer, neighbour, np.uint16(ONE), cells)
    for at, other in enumerate(near):
        if other >= 0:
            _overwrite(scorer, other, near_scores[at], cells)


@inlined
def _overwrite(scorer: Scorer, other: int, score: int, cells: np.ndarray) -> None:
    position = scorer.first_position[np.uint32(other)]
    while position >= 0:
        cells[np.uint32(position)] = score
        position = scorer.positions[2, np.uint32(position)]
