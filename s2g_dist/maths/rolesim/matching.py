"""The weight of a matching, for sixteen score matrices at once.

Lane l's matrix has cell (o, i) at cells[offsets[o] + i * LANES + l]. Lanes may differ in size: `sizes[0]` holds
each lane's number of outer items and `sizes[1]` its inner items. Cells beyond those are ignored.
"""

from typing import NamedTuple

import numpy as np

from s2g_dist.maths.compiled import bare, inlined
from s2g_dist.maths.rolesim.lanes import (
    LANES,
    accumulate,
    any_set,
    equal,
    less,
    load,
    maximum,
    splat,
    store,
    without,
)

GREEDY, EXACT, MEAN = range(3)
#: No score is this high, so it marks an item that is matched already.
_TAKEN = 0xFFFF


class Matcher(NamedTuple):
    """The inputs besides the cells, the result, and working space."""

    method: int
    offsets: np.ndarray
    sizes: np.ndarray
    #: Each call adds its weights to these.
    totals: np.ndarray
    vectors: np.ndarray
    numbers: np.ndarray


def new_matcher(method: int, longest: int) -> Matcher:
    return Matcher(
        method,
        offsets=np.zeros(longest, np.int64),
        sizes=np.zeros((2, LANES), np.uint16),
        totals=np.zeros(LANES, np.int32),
        vectors=np.zeros(4 * longest * LANES, np.uint16),
        numbers=np.zeros((6, longest + 1), np.int64),
    )


@inlined
def match(matcher: Matcher, cells: np.ndarray, outer: int, inner: int) -> None:
    """`outer` and `inner` are the largest sizes of any lane. The offsets are used up."""
    if outer == 0 or inner == 0:
        return
    if matcher.method == GREEDY:
        if outer == 1 or inner == 1:
            _best_cell(cells, matcher.offsets, outer, inner, matcher.sizes, matcher.totals)
        else:
            _greedy(cells, matcher.offsets, outer, inner, matcher.sizes, matcher.totals, matcher.vectors)
    else:
        _lane_by_lane(cells, matcher.offsets, matcher.sizes, matcher.totals, matcher.numbers, matcher.method)


@inlined
def _best_cell(
    cells: np.ndarray, offsets: np.ndarray, outer: int, inner: int, sizes: np.ndarray, totals: np.ndarray
) -> None:
    best = splat(0)
    for o in range(outer):
        present = less(splat(o), load(sizes, 0))
        for i in range(inner):
            cell = load(cells, offsets[o] + i * LANES)
            best = maximum(best, cell & present & less(splat(i), load(sizes, LANES)))
    accumulate(totals, 0, best)


@bare
def _greedy(
    cells: np.ndarray,
    offsets: np.ndarray,
    outer: int,
    inner: int,
    sizes: np.ndarray,
    totals: np.ndarray,
    vectors: np.ndarray,
) -> None:
    """Greedy matching with no sort and no branch on a score.

    A cell that is the largest left in both its row and its column is one that the greedy order would take.
    Each pass takes all such cells, earlier items first among ties.
    """
    width = inner * LANES
    inner_best, inner_free, outer_best, outer_free = 0, width, 2 * width, 2 * width + outer * LANES
    zero, taken_mark = splat(0), splat(_TAKEN)
    for i in range(inner):
        store(vectors, inner_free + i * LANES, less(splat(i), load(sizes, LANES)))
        store(vectors, inner_best + i * LANES, zero)
    for o in range(outer):
        store(vectors, outer_free + o * LANES, less(splat(o), load(sizes, 0)))

    while True:
        for o in range(outer):
            row, free, best = offsets[o], load(vectors, outer_free + o * LANES), zero
            for at in range(0, width, LANES):
                cell = load(cells, row + at)
                best = maximum(best, cell & load(vectors, inner_free + at))
                store(vectors, inner_best + at, maximum(load(vectors, inner_best + at), cell & free))
            store(vectors, outer_best + o * LANES, best)
        for at in range(0, width, LANES):
            gone = without(taken_mark, load(vectors, inner_free + at))
            store(vectors, inner_best + at, load(vectors, inner_best + at) | gone)

        kept, outer_left = 0, zero
        for o in range(outer):
            row, free = offsets[o], load(vectors, outer_free + o * LANES)
            best = load(vectors, outer_best + o * LANES)
            matched = without(taken_mark, free)
            for at in range(0, width, LANES):
                cell, wanted = load(cells, row + at), load(vectors, inner_best + at)
                mutual = equal(cell, best) & equal(cell, wanted)
                store(vectors, inner_best + at, wanted | without(mutual, matched))
                matched = matched | mutual
            accumulate(totals, 0, best & matched & free)
            free = without(free, matched)
            outer_left = outer_left | free
            offsets[kept] = row
            store(vectors, outer_free + kept * LANES, free)
            kept += any_set(free)
        outer = kept

        inner_left = zero
        for at in range(0, width, LANES):
            free = less(load(vectors, inner_best + at), taken_mark)
            inner_left = inner_left | free
            store(vectors, inner_free + at, free)
            store(vectors, inner_best + at, zero)
        if not any_set(inner_left & outer_left):
            return


@bare
def _lane_by_lane(
    cells: np.ndarray,
    offsets: np.ndarray,
    sizes: np.ndarray,
    totals: np.ndarray,
    space: np.ndarray,
    method: int,
) -> None:
    for lane in range(LANES):
        outer, inner = np.int64(sizes[0, lane]), np.int64(sizes[1, lane])
        if method == EXACT:
            totals[lane] += _best_matching(cells, offsets, lane, outer, inner, space)
        elif outer and inner:
            total = 0
            for o in range(outer):
                for i in range(inner):
                    total += cells[offsets[o] + i * LANES + lane]
            # SimRank's mean of all cells, scaled as the weight of a matching that covers the longer side.
            totals[lane] += round(total / min(outer, inner))


@inlined
def _cell(cells: np.ndarray, offsets: np.ndarray, lane: int, row: int, column: int, swapped: bool) -> np.int64:
    o, i = (column, row) if swapped else (row, column)
    return np.int64(cells[offsets[o - 1] + (i - 1) * LANES + lane])


@bare
def _best_matching(cells: np.ndarray, offsets: np.ndarray, lane: int, outer: int, inner: int, space: np.ndarray) -> int:
    """The Hungarian method by shortest augmenting paths. Rows are the shorter side; both count from 1."""
    swapped = outer > inner
    rows, columns = min(outer, inner), max(outer, inner)
    row_price, column_price, owner, came_from, slack, seen = 0, 1, 2, 3, 4, 5
    for column in range(columns + 1):
        space[row_price, column] = space[column_price, column] = space[owner, column] = 0
    for new_row in range(1, rows + 1):
        space[owner, 0], current = new_row, 0
        for column in range(columns + 1):
            space[slack, column], space[seen, column] = 1 << 60, 0
        while space[owner, current]:
            space[seen, current] = 1
            row, step, nearest = space[owner, current], 1 << 60, 0
            for column in range(1, columns + 1):
                if not space[seen, column]:
                    cost = -_cell(cells, offsets, lane, row, column, swapped)
                    cost -= space[row_price, row] + space[column_price, column]
                    if cost < space[slack, column]:
                        space[slack, column], space[came_from, column] = cost, current
                    if space[slack, column] < step:
                        step, nearest = space[slack, column], column
            for column in range(columns + 1):
                if space[seen, column]:
                    space[row_price, space[owner, column]] += step
                    space[column_price, column] -= step
                else:
                    space[slack, column] -= step
            current = nearest
        while current:
            space[owner, current] = space[owner, space[came_from, current]]
            current = space[came_from, current]
    weight = 0
    for column in range(1, columns + 1):
        if space[owner, column]:
            weight += _cell(cells, offsets, lane, space[owner, column], column, swapped)
    return weight
