"""Matrix Market coordinate files. Nodes are 1 to the declared size, whether or not they have an edge."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from s2g_dist.errors import InputError
from s2g_dist.reading.columns import NO_WEIGHT
from s2g_dist.reading.dialect import Dialect, Head, data_rows
from s2g_dist.reading.fields import matches
from s2g_dist.reading.layout import Rules, Span, TextLayout, line_block
from s2g_dist.reading.listing import DataFile
from s2g_dist.reading.rows import Block, Faults, edge_table, read_weights, shown
from s2g_dist.settings import InputSettings
from s2g_dist.tasks import spans

_MAX_NODES = 2**31 - 1
_NODES_PER_BLOCK = 1 << 20
_SIZE = re.compile(r"\s*(\d{1,18})\s+(\d{1,18})\s+(\d{1,18})\s*", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class MatrixMarket(TextLayout):
    uses = frozenset({"encoding"})

    nodes: int
    #: What an entry's weight is multiplied by in its mirror image, or None if the matrix is general.
    mirror: int | None

    def read(self, span: Span, rules: Rules) -> Iterator[Block]:
        yield from super().read(span, rules)
        if span is None or span[0] == 0:
            for start, stop in spans(self.nodes, _NODES_PER_BLOCK):
                ids = pa.array(np.arange(start, stop) + 1).cast(rules.id_type)
                yield Block(edge_table(ids, pa.nulls(len(ids), ids.type)), length=0, rows=0)

    def parse(self, lines: pa.Array, skip: int, rules: Rules) -> Block:
        fields, data, faults = data_rows(lines, Dialect(), skip)
        line = np.flatnonzero(data)
        edge_faults = Faults(len(line))
        ends = [fields.column(column).take(line) for column in (0, 1)]
        ends = [pc.if_else(matches(end, r"^\d{1,18}$"), end, "0").cast(pa.int64()) for end in ends]
        low, high = np.minimum(*ends), np.maximum(*ends)
        edge_faults.add(
            (low < 1) | (high > self.nodes),
            lambda i: f"expected a row and a column from 1 to {self.nodes:,} ({shown(lines[line[i]])})",
            "Fix the line or the declared size",
        )
        weight = None
        if self.weighted:
            weight = read_weights(fields.column(2).take(line), rules.need_weights, edge_faults)
        source, target = (end.cast(rules.id_type) for end in ends)
        block = line_block(edge_table(source, target, weight), line, faults, edge_faults)
        if self.mirror is None or not rules.settings.directed:
            return block
        back = block.edges.filter(pc.field("source") != pc.field("target"))
        back = edge_table(back["target"], back["source"], back["weight"].to_numpy() * self.mirror)
        return replace(block, edges=pa.concat_tables([block.edges, back]))


def banner(head: Head) -> list[str]:
    """The words after %%MatrixMarket. Network Repository writes it with one %."""
    lines = (line.lower().lstrip("% \t").split() for line in head.comments.values())
    return next((words[1:] for words in lines if words[:1] == ["matrixmarket"]), [])


def starts_with_size(head: Head) -> bool:
    size = _SIZE.fullmatch(next(iter(head.lines.values())))
    return bool(size and size[1] == size[2])


def inspect_matrix(
    file: DataFile, head: Head, settings: InputSettings, need_weights: bool, splittable: bool
) -> MatrixMarket:
    words = banner(head)
    if "array" in words:
        raise InputError(f"{file} is a dense Matrix Market file.\nSave it in the coordinate format.")
    (number, first), *entries = head.lines.items()
    size = _SIZE.fullmatch(first)
    if not size:
        raise InputError(
            f"{file}, line {number + 1:,}: expected the numbers of rows, columns and entries "
            f"({shown(first)}).\n"
            "Add that line, or read the file as an edge list with --set input.format=text."
        )
    nodes, columns, count = map(int, size.groups())
    if nodes != columns:
        raise InputError(
            f"{file} is a {nodes:,} by {columns:,} matrix, so its rows and columns are not the same nodes.\n"
            "Export it as an edge list in which rows and columns have different ids."
        )
    if nodes > _MAX_NODES:
        raise InputError(f"{file} declares {nodes:,} nodes, and the limit is {_MAX_NODES:,}.\nFix the size.")
    has_values = "pattern" not in words and any(len(line.split()) > 2 for _, line in entries)
    weighted = has_values and settings.weight != NO_WEIGHT
    mirror = -1 if "skew-symmetric" in words else 1 if {"symmetric", "hermitian"} & set(words) else None
    if weighted and need_weights and ("complex" in words or mirror == -1):
        raise InputError(
            f"{file} has complex or skew-symmetric values, and DNGR needs weights of 0 or more.\n"
            "Ignore them with --set input.weight=none."
        )
    return MatrixMarket(
        file=file,
        description=f"Matrix Market, {'symmetric' if mirror else 'general'}, {nodes:,} nodes, "
        + ("with weights" if weighted else "no weights"),
        weighted=weighted,
        declared_directed="general" in words,
        declared_rows=count,
        splittable=splittable,
        skip=number + 1,
        nodes=nodes,
        mirror=mirror,
    )
