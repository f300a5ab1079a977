"""Text with a node and then its neighbours on each line."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from s2g_dist.reading.dialect import Dialect, Head, comment_marks, data_rows
from s2g_dist.reading.fields import BLANKS, DELIMITERS, split_fields
from s2g_dist.reading.header import is_number
from s2g_dist.reading.layout import Rules, TextLayout, line_block
from s2g_dist.reading.listing import DataFile
from s2g_dist.reading.rows import Block, Faults, edge_table, read_ids
from s2g_dist.settings import InputSettings


@dataclass(frozen=True, kw_only=True)
class AdjacencyList(TextLayout):
    uses = frozenset({"header", "delimiter", "encoding", "comments"})

    dialect: Dialect
    #: A pattern for what follows the node, if that is not the delimiter, as in "1: 2 3".
    after_node: str | None

    def parse(self, lines: pa.Array, skip: int, rules: Rules) -> Block:
        if self.after_node:
            lines = _with_one_delimiter(lines, self.after_node, self.dialect.delimiter)
        fields, data, faults = data_rows(lines, self.dialect, skip)
        line = np.repeat(np.arange(len(lines)), fields.count)
        place = np.arange(len(line)) - fields.start[line]
        lone = fields.filled[line] == 1
        kept = np.flatnonzero(data[line] & (place < fields.filled[line]) & ((place > 0) | lone))
        line, lone = line[kept], lone[kept]
        edge_faults = Faults(len(line))
        source = read_ids(fields.values.take(fields.start[line]), rules.id_type, edge_faults)
        target = read_ids(fields.values.take(kept), rules.id_type, edge_faults)
        return line_block(edge_table(source, pc.if_else(lone, None, target)), line, faults, edge_faults)


def inspect_adjacency(file: DataFile, head: Head, settings: InputSettings, splittable: bool) -> AdjacencyList:
    numbers, lines = list(head.lines), list(head.lines.values())
    words_above_numbers = len(lines) > 1 and _numeric(lines[1:]) and not any(map(str.isdecimal, lines[0]))
    header = words_above_numbers if settings.header is None else settings.header
    lines = lines[header:] or lines
    after_node = None
    if all(line.split()[0].endswith(":") for line in lines if line.split()):
        after_node = r":(?:\s+|$)"
    elif all(line.count("\t") <= 1 for line in lines) and any("\t" in line for line in lines):
        after_node = r"\t"
    rests = [line.partition(":" if after_node != r"\t" else "\t")[2] for line in lines] if after_node else lines
    delimiter = settings.delimiter or _delimiter(rests)
    if after_node == r"\t" and (settings.delimiter or not _numeric(lines)):
        after_node, delimiter = None, settings.delimiter or "\t"
    rows = split_fields(pa.array(rests), delimiter).rows()
    in_doubt = settings.comments is None and any(f.startswith(("#", "%")) for row in rows for f in row)
    return AdjacencyList(
        file=file,
        description=f"an adjacency list separated by {DELIMITERS.get(delimiter, repr(delimiter))}"
        + ", with a header" * header,
        splittable=splittable,
        skip=numbers[0] + header,
        dialect=Dialect(delimiter, comment_marks(settings), comments_in_doubt=in_doubt),
        after_node=after_node,
    )


def _numeric(lines: list[str]) -> bool:
    plain = str.maketrans(",;|:", "    ")
    return all(is_number(field) for line in lines for field in line.translate(plain).split())


def _delimiter(lines: list[str]) -> str:
    """Rows differ in width by design, so the mark that most lines have is taken."""
    busy = [line for line in lines if any(mark in line.strip() for mark in DELIMITERS)]
    return next((mark for mark in DELIMITERS if 2 * sum(mark in line for line in busy) > len(busy)), BLANKS)


def _with_one_delimiter(lines: pa.Array, after_node: str, delimiter: str) -> pa.Array:
    return pc.replace_substring_regex(lines, f"^(.*?){after_node}", "\\1" + delimiter.replace("\\", "\\\\"))
