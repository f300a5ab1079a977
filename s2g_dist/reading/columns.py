"""Which columns hold an edge's ends and its weight."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from s2g_dist.errors import InputError
from s2g_dist.settings import InputSettings

#: The value of input.weight that gives every edge the weight 1.
NO_WEIGHT = "none"

# In order of preference. Names are compared as `_plain` leaves them.
_ENDS = [
    ({"source", "src"}, {"target", "dst", "dest", "destination", "tgt", "trg"}),
    ({"from"}, {"to"}),
    ({"origin"}, {"destination", "dest"}),
    ({"start"}, {"end"}),
    ({"1"}, {"2"}),
    ({"v1"}, {"v2"}),
    ({"a"}, {"b"}),
    ({"u"}, {"v"}),
    ({"head"}, {"tail"}),
    ({"sender"}, {"receiver", "recipient"}),
    ({"parent"}, {"child"}),
    ({"follower"}, {"followee", "followed"}),
    ({"caller"}, {"callee"}),
    ({"payer"}, {"payee"}),
    ({"citing"}, {"cited"}),
]
_WEIGHTS = ("weight", "weights", "edgeweight", "wt", "w", "value", "count")


@dataclass(frozen=True)
class Columns:
    """Positions from 0."""

    source: int
    target: int
    weight: int | None = None

    def describe(self, names: Sequence[str] | None) -> str:
        source, target, weight = (
            None if index is None else repr(names[index]) if names else f"column {index + 1}"
            for index in (self.source, self.target, self.weight)
        )
        return f"edges from {source} to {target}, " + (f"weights in {weight}" if weight else "no weights")


def _plain(name: str) -> str:
    """
    >>> [_plain(name) for name in (":START_ID(Account)", "FromNodeId", "id_1", "weight:float", "1")]
    ['start', 'from', '1', 'weight', '']
    """
    name = name.lower()
    if re.fullmatch(r"[\W\d_]*|\W*[ab]\W*", name):  # far likelier an id than a name
        return ""
    name = re.sub(r"\(.*\)|:(int|long|float|double)$|.*(?=:(start|end)_id)", "", name)
    return re.sub(r"node|vertex|id|[\W_]", "", name)


def known_ends(names: Sequence[str]) -> tuple[int, int] | None:
    """The positions of a pair of columns with customary names."""
    # In a wide table, a bare start and end are times.
    plain = ["" if name.lower() == "start" and len(names) > 3 else _plain(name) for name in names]
    for firsts, seconds in _ENDS:
        sources, targets = ([i for i, name in enumerate(plain) if name in side] for side in (firsts, seconds))
        if len(sources) == len(targets) == 1:
            return sources[0], targets[0]
    return None


def choose_columns(where: str, names: Sequence[str], settings: InputSettings) -> Columns:
    """For a table with names. A column with no name, such as the index that pandas writes, is passed over."""
    source, target, weight = given_columns(where, names, len(names), settings)
    if weight is None and settings.weight != NO_WEIGHT:
        plain = ["" if "id" in name.lower() else _plain(name) for name in names]
        found = (plain.index(name) for name in _WEIGHTS if name in plain)
        weight = next((index for index in found if index not in (source, target)), None)
    if source is None or target is None:
        free = [i for i, name in enumerate(names) if name and not name.startswith("__index") and i != weight]
        ends = known_ends(names) or (free if len(free) == 2 else None)
        if ends is None or not {source, target} <= {None, *ends}:
            raise InputError(
                f"{where}: cannot tell which columns hold the ends of an edge. "
                f"The columns are {_listed(names)}.\n"
                "Name them with --set input.source=NAME --set input.target=NAME."
            )
        source, target = ends[::-1] if source == ends[1] or target == ends[0] else ends
    return distinct_columns(where, source, target, weight)


def given_columns(
    where: str, names: Sequence[str] | None, width: int, settings: InputSettings
) -> tuple[int | None, int | None, int | None]:
    """The positions that input.source, input.target and input.weight ask for."""

    def position(key: str, column: int | str | None) -> int | None:
        if column is None or (key, column) == ("weight", NO_WEIGHT):
            return None
        if isinstance(column, int):
            if column <= width:
                return column - 1
            raise InputError(
                f"{where} has {width} columns, and input.{key} is {column}.\nGive a position from 1 to {width}."
            )
        if names is None:
            raise InputError(
                f"{where} has no header with a column {column!r}.\n"
                f"Give input.{key} as a position from 1, or set input.header=true."
            )
        found = [i for i, name in enumerate(names) if name == column]
        found = found or [i for i, name in enumerate(names) if name.lower() == column.lower()]
        if len(found) != 1:
            raise InputError(
                f"{where} has {len(found) or 'no'} columns named {column!r}. "
                f"The columns are {_listed(names)}.\n"
                f"Give input.{key} as one of them, or as a position from 1."
            )
        return found[0]

    return (
        position("source", settings.source),
        position("target", settings.target),
        position("weight", settings.weight),
    )


def distinct_columns(where: str, source: int, target: int, weight: int | None) -> Columns:
    if len({source, target, weight}) < 3:
        raise InputError(
            f"{where}: source, target and weight do not fall on different columns.\n"
            "Set each of input.source, input.target and input.weight to a column of its own."
        )
    return Columns(source, target, weight)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:20]) + (" and more" if len(names) > 20 else "")
