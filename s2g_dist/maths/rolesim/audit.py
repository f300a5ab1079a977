"""What a pruned round would have found for one class had it skipped nothing."""

import numpy as np

from s2g_dist.maths.fixed_point import ONE
from s2g_dist.maths.rolesim.pairs import Scorer, new_scorer, score_list
from s2g_dist.maths.rolesim.scores import Band, Table, dense_scores, padded_degrees, whole_tiles
from s2g_dist.maths.rolesim.twins import Adjacency

RECALL_AT = 10
#: A result counts as right if its score is within this of the k-th best.
RECALL_SLACK = 0.002
_SHORTLIST = 40
_MOST_CELLS = 2e8


def recall_of(member: int, listed: np.ndarray, last: Scorer, before: Scorer | None) -> float:
    """The share of `listed` that belongs in the class's true top len(listed).

    `last` reads the scores that the final round read. Scoring every class with it shows what the search missed.
    `before` reads the round before. With it, the cells of the best pairs are scored afresh and not looked up,
    which shows most of what the estimates got wrong.
    """
    everyone = np.arange(len(last.scores.prototype), dtype=np.int32)
    row = score_list(last, member, everyone).astype(np.int32)
    row[member] = -1
    best = np.argsort(-row, kind="stable")[: min(_SHORTLIST, len(row) - 1)]
    shortlist = np.union1d(best, listed).astype(np.int32)
    deeper = _rescored(before, member, shortlist) if before else None
    scores = row[shortlist] if deeper is None else deeper.astype(np.int32)
    bar = np.sort(scores)[-len(listed)] - RECALL_SLACK * ONE
    return float(np.mean(scores[np.searchsorted(shortlist, listed)] >= bar))


def _rescored(before: Scorer, member: int, partners: np.ndarray) -> np.ndarray | None:
    """Two rounds at once, on a small graph of the class, its partners and their neighbours. None if too costly."""
    graph, sides = before.graph, before.graph.sides
    classes = np.concatenate([[member], partners])
    lists = [graph.neighbours[graph.start[at * sides] : graph.start[(at + 1) * sides]] for at in classes]
    own, (columns, neighbours) = np.unique(lists[0]), np.unique(np.concatenate(lists), return_inverse=True)
    degrees = np.minimum(graph.degrees(), before.rule.hub_degree)
    if float(degrees[own].sum()) * float(degrees[columns].sum()) > _MOST_CELLS:
        return None

    # The neighbours come first in the small graph, and only the class's own have stored rows.
    size = len(columns) + len(classes)
    width = whole_tiles(size)
    values = np.zeros((len(own), width), np.uint16)
    for at, neighbour in enumerate(own):
        values[at, : len(columns)] = score_list(before, neighbour, columns)
    high = np.zeros(width, np.int64)
    high[np.searchsorted(columns, own)] = width
    band = Band(np.zeros(width, np.int64), high, np.concatenate([[0], np.cumsum(high)]))
    lengths = np.concatenate([np.zeros((len(columns), sides), np.int64), graph.side_degrees()[classes]])
    small = Adjacency(np.concatenate([[0], np.cumsum(lengths)]), neighbours.astype(np.int32), sides)
    table = Table(band, values.ravel(), padded_degrees(lengths), np.float32(0), np.float32(0))
    scorer = new_scorer(small, dense_scores(table, size), before.rule)
    return score_list(scorer, len(columns), np.arange(len(columns) + 1, size, dtype=np.int32))
