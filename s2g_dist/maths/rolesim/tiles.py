"""A round over a band, in tiles of LANES rows.

A tile's scores are stored as [column][lane], from its own first row to the end of its band. That is half of the
symmetric table, and `unfold` makes whole rows of it again.
"""

import numpy as np

from s2g_dist.maths.compiled import bare, inlined
from s2g_dist.maths.fixed_point import ONE
from s2g_dist.maths.rolesim.lanes import LANES, aligned, load, prefetch, splat, store, transpose
from s2g_dist.maths.rolesim.matching import match
from s2g_dist.maths.rolesim.pairs import Scorer, finish, quantile, scaled_weight, score_list, span
from s2g_dist.maths.rolesim.scores import Band, read_row

# Transposing costs the same however few partners a tile has, and its buffer grows with the degree.
_MOST_TRANSPOSED = 96
# The runs of this many neighbours of a later partner are fetched while this one is matched.
_AHEAD, _FETCHED = 1, 64


def tile_sizes(band: Band) -> np.ndarray:
    """How many values each tile stores."""
    return (band.high[::LANES] - np.arange(0, len(band.high), LANES)) * LANES


def score_tiles(scorer: Scorer, band: Band, members: np.ndarray, first: int, stop: int) -> tuple[np.ndarray, int]:
    """Tiles [first, stop) of the next round among `members`, and the sum of their changes from this round."""
    sizes = tile_sizes(band)[first:stop]
    values = np.zeros(sizes.sum(), np.uint16)
    columns = scorer.scores.table.degrees.shape[1]
    degrees = scorer.graph.degrees()[members]
    limit = 0 if scorer.scores.near.shape[1] else min(_MOST_TRANSPOSED, scorer.rule.hub_degree // 2)
    space = aligned((2 * limit + 2) * LANES * (columns + LANES))
    change = 0
    for row, tile in zip(range(first * LANES, stop * LANES, LANES), np.split(values, np.cumsum(sizes)), strict=False):
        end = min(band.high[row], len(members))
        if degrees[row : row + LANES].max() <= limit:
            _score_across(scorer, row, end, tile, space)
        else:
            _score_rows(scorer, members[row:end], tile)
        change += _settle(scorer, row, end, tile)
    return values, change


def _score_rows(scorer: Scorer, members: np.ndarray, tile: np.ndarray) -> None:
    for lane, member in enumerate(members[:LANES]):
        tile.reshape(-1, LANES)[lane : len(members), lane] = score_list(scorer, member, members[lane:])


@bare
def _score_across(scorer: Scorer, row: int, end: int, tile: np.ndarray, space: np.ndarray) -> None:
    """The fast way for low degrees, with one class of the tile in each lane.

    The rows of the tile's neighbours are gathered once, as [other class][neighbour][lane]. After that, the matrices
    of all its pairs with a partner are a few contiguous runs, and nothing is copied.
    """
    graph, matcher, rule = scorer.graph, scorer.matcher, scorer.rule
    degrees = scorer.scores.table.degrees
    columns = degrees.shape[1]
    own = (degrees[0, row : row + LANES], degrees[1, row : row + LANES])
    step = columns | LANES
    rows, cells = space[: LANES * step], space[LANES * step :]
    longest = (np.int64(_largest(own[0])), np.int64(_largest(own[1])))
    stride = (longest[0] + longest[1]) * LANES | LANES  # odd, or all runs would compete for a few cache sets
    for side in range(graph.sides):
        for index in range(longest[side]):
            for lane in range(LANES):
                if index < own[side][lane]:
                    neighbour = graph.neighbours[span(graph, row + lane, side)[0] + index]
                    read_row(scorer.scores.table, np.int64(neighbour), rows[lane * step :])
            for at in range(0, columns, LANES):
                target = at * stride + (side * longest[0] + index) * LANES
                _transpose(rows, at, step, cells, target, stride)

    weights = scorer.weights[:LANES]
    for partner in range(row, end):
        for lane in range(LANES):
            weights[lane] = 0
        if partner + _AHEAD < end:
            upcoming = (partner + _AHEAD) * graph.sides
            for neighbour in graph.neighbours[graph.start[upcoming] : graph.start[upcoming + graph.sides]][:_FETCHED]:
                for at in range(neighbour * stride, neighbour * stride + (longest[0] + longest[1]) * LANES, LANES):
                    prefetch(cells, at)
        for side in range(graph.sides):
            start, length = span(graph, partner, side)
            taken = min(length, rule.hub_degree)
            for index in range(taken):
                neighbour = graph.neighbours[start + quantile(index, taken, length)]
                matcher.columns[index] = neighbour * stride + side * longest[0] * LANES
            for index in range(longest[side]):
                matcher.rows[index] = index * LANES
            store(matcher.sizes, LANES, splat(taken))
            for lane in range(LANES):
                matcher.sizes[0, lane], matcher.totals[lane] = np.int32(own[side][lane]), 0
            match(matcher, cells, longest[side], taken)
            if taken == length:
                for lane in range(LANES):
                    weights[lane] += np.float32(matcher.totals[lane])
            else:
                for lane in range(LANES):
                    weights[lane] += scaled_weight(matcher.totals[lane], np.int64(own[side][lane]), length, rule)
        out = tile[(partner - row) * LANES :]
        for lane in range(LANES):
            spanned = max(own[0][lane], degrees[0, partner]) + max(own[1][lane], degrees[1, partner])
            out[lane] = finish(weights[lane], spanned, rule)


@inlined
def _largest(values: np.ndarray) -> np.float32:
    largest = values[0]
    for value in values:
        largest = max(largest, value)
    return largest


@bare
def _settle(scorer: Scorer, row: int, end: int, tile: np.ndarray) -> np.int64:
    """Make the tile's square on the diagonal symmetric, and sum the changes of its pairs."""
    change = np.int64(0)
    for lane in range(min(LANES, end - row)):
        tile[lane * LANES + lane] = ONE
        for other in range(lane):
            tile[other * LANES + lane] = tile[lane * LANES + other]
        read_row(scorer.scores.table, row + lane, scorer.row)
        before = scorer.row[row:end]
        for column in range(lane + 1, end - row):
            change += abs(np.int64(tile[np.uint64(column * LANES + lane)]) - np.int64(before[np.uint64(column)]))
    return change


@bare
def unfold(band: Band, first: int, tiles: np.ndarray, values: np.ndarray) -> None:
    """Write consecutive tiles, from tile `first`, into both halves of a table."""
    at, row = 0, first * LANES
    while at < len(tiles):
        own, width = band.start[row] - band.low[row], band.high[row] - band.low[row]
        for column in range(row, band.high[row], LANES):
            _transpose(tiles, np.int64(at), np.int64(LANES), values, own + column, width)
            for other in range(column, column + LANES):
                store(values, band.start[other] + row - band.low[other], load(tiles, at))
                at += LANES
        row += LANES


@bare
def _transpose(source: np.ndarray, at: int, step: int, target: np.ndarray, to: int, stride: int) -> None:
    transpose(source, at, step, target, to, stride)
