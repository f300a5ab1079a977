"""Text with one edge a line."""

import itertools
import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from s2g_dist.errors import InputError
from s2g_dist.reading.columns import NO_WEIGHT, Columns, choose_columns, distinct_columns, given_columns
from s2g_dist.reading.delimiter import Rows
from s2g_dist.reading.dialect import Dialect, Head, check_width, data_rows, find_dialect
from s2g_dist.reading.fields import literal
from s2g_dist.reading.header import is_number
from s2g_dist.reading.layout import Rules, TextLayout, line_block
from s2g_dist.reading.listing import DataFile
from s2g_dist.reading.rows import COMMA_IN_DOUBT, Block, Faults, edge_table, read_ids, read_weights, shown
from s2g_dist.settings import InputSettings

# Seconds or finer since 1970, a date as 20261001, or a year.
_TIME = re.compile(r"\d{9,}(\.\d*)?|(19|20)\d\d([01]\d[0-3]\d)?")
_DIRECTED = re.compile(r"(?<!not )\b(directed|asym)\b", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class EdgeList(TextLayout):
    uses = frozenset({"source", "target", "weight", "header", "delimiter", "encoding", "comments"})

    dialect: Dialect
    columns: Columns
    #: The weight's key, if the weight column holds NetworkX dictionaries.
    attribute: str | None
    decimal_comma: bool

    def parse(self, lines: pa.Array, skip: int, rules: Rules) -> Block:
        fields, data, faults = data_rows(lines, self.dialect, skip)
        check_width(lines, fields, data, faults, self.dialect, ragged=rules.settings.format == "text")
        line = np.flatnonzero(data)
        edge_faults = Faults(len(line))
        source, target = (
            read_ids(fields.column(column).take(line), rules.id_type, edge_faults)
            for column in (self.columns.source, self.columns.target)
        )
        weight = None
        if self.columns.weight is not None:
            text = fields.column(self.columns.weight).take(line)
            if self.attribute:
                entry = rf"""['"]{literal(self.attribute)}['"]: *(?:np\.\w+\()?(?P<value>[^,)}}]*)"""
                text = pc.struct_field(pc.extract_regex(text, entry), "value")
            # As in NetworkX, an edge that leaves its weight out has the weight 1.
            weight = read_weights(text.fill_null("1"), rules.need_weights, edge_faults, self.decimal_comma)
        return line_block(edge_table(source, target, weight), line, faults, edge_faults)


def inspect_edge_list(
    file: DataFile, head: Head, settings: InputSettings, need_weights: bool, splittable: bool
) -> EdgeList:
    dialect, rows = find_dialect(file, head, settings)
    if dialect.width < 2:
        number, line = next(iter(head.lines.items()))
        raise InputError(
            f"{file}, line {number + 1:,}: found 1 field, expected 2 ({shown(line)}).\n"
            "Fix the line, or name the separator, as in --set input.delimiter=':'."
        )
    rows = [row + [""] * (dialect.width - len(row)) for row in rows if 1 < len(row) <= dialect.width]
    banner = "\n".join(line for number, line in head.comments.items() if number < min(head.lines))
    attribute = None
    if dialect.names:
        columns = choose_columns(str(file), dialect.names, settings)
    elif dialect.attributes and dialect.width == 3 and not isinstance(settings.weight, int):
        key = settings.weight or "weight"
        found = key != NO_WEIGHT and any(re.search(f"['\"]{re.escape(key)}['\"]:", row[2]) for row in rows)
        attribute = key if found else None
        by_position = settings.model_copy(update={"weight": 3}) if found else settings
        columns = _unnamed_columns(file, rows, dialect.width, by_position)
    else:
        columns = _unnamed_columns(file, rows, dialect.width, settings)
        if settings.source is settings.target is None and settings.format == "auto":
            _refuse_other_shapes(file, rows, head.whole and settings.header is None)
    _refuse_float_ids(file, rows, columns, settings)

    warnings = []
    if dialect.unsure_of_header and rows:
        warnings.append(
            f"{file}: the first row, {shown(' '.join(rows[0]))}, was read as an edge. "
            "If it is a header, set input.header=true."
        )
    if need_weights and settings.weight is columns.weight is None and dialect.width > 2:
        warnings.append(f"{file}: no column was taken for weights. If one holds them, set input.weight.")
    if re.match(r"%\s*bip\b", banner):
        warnings.append(
            f"{file} says it is bipartite. If each side is numbered from 1, different nodes share an id: "
            "give one side a prefix."
        )
    weights = [] if columns.weight is None or attribute else [row[columns.weight] for row in rows]
    commas = [weight for weight in weights if re.fullmatch(r"[^,]*,\d+", weight)]
    names = dialect.names
    return EdgeList(
        file=file,
        description=f"text {dialect.describe()}; {columns.describe(names)}",
        ends=(names[columns.source], names[columns.target]) if names else None,
        weighted=columns.weight is not None,
        declared_directed=bool(_DIRECTED.search(banner)),
        warnings=tuple(warnings),
        splittable=splittable,
        skip=dialect.skip,
        dialect=dialect,
        columns=columns,
        attribute=attribute,
        decimal_comma=any(dialect.delimiter == ";" or not re.fullmatch(COMMA_IN_DOUBT, w) for w in commas),
    )


def _unnamed_columns(file: DataFile, rows: Rows, width: int, settings: InputSettings) -> Columns:
    source, target, weight = given_columns(str(file), None, width, settings)
    # A table may start in a spreadsheet's second column.
    margin = next((column for column in range(width - 1) if any(row[column] for row in rows)), 0)
    free = (column for column in [*range(margin, width), 0, 1] if column not in (source, target, weight))
    source = next(free, 0) if source is None else source
    target = next(free, 0) if target is None else target
    if settings.weight is None and {source, target} == {margin, margin + 1} and margin + 2 < width:
        third = [row[margin + 2] for row in rows if row[margin + 2]]
        if 2 * sum(map(is_number, third)) > len(third) and not all(map(_TIME.fullmatch, third)):
            weight = margin + 2
    return distinct_columns(str(file), source, target, weight)


def _refuse_other_shapes(file: DataFile, rows: Rows, may_start_with_counts: bool) -> None:
    """Files with no header whose rows parse as edges, though the first two columns are something else."""
    if len(rows) < 3:
        return
    nodes = {field for row in rows[1:] for field in row[:2]}
    if may_start_with_counts and len(rows) > 10 and rows[0][:2] == [str(len(nodes)), str(len(rows) - 1)]:
        raise InputError(
            f"{file}: the first row could be an edge, or the numbers of nodes and edges.\n"
            "Skip it with --set input.header=true, or keep it with --set input.header=false."
        )
    if len(rows[0]) < 3:
        return
    links = {(row[0], other) for row in rows for other in row[1:]}
    if len({row[0] for row in rows}) == len(rows) and all(a != b and (b, a) in links for a, b in links):
        raise InputError(
            f"{file} could be an adjacency list, or an edge list with further columns.\n"
            "Say which with --set input.format=adjlist or --set input.format=text."
        )
    if len(rows) == len(rows[0]) > 3 and nodes <= {"0", "1", "0.0", "1.0"}:
        raise InputError(f"{file} looks like a dense matrix.\nExport it as an edge list or as Matrix Market.")
    words = [{row[column] for row in rows if row[column] and not is_number(row[column])} for column in range(3)]
    if not {row[0] for row in rows} & {row[1] for row in rows}:
        for first, second in itertools.combinations(range(3), 2):
            if words[first] & words[second]:
                raise InputError(
                    f"{file} has no header, and columns {first + 1} and {second + 1} share ids "
                    "while columns 1 and 2 do not.\n"
                    f"Name the ends, as in --set input.source={first + 1} --set input.target={second + 1}."
                )


def _refuse_float_ids(file: DataFile, rows: Rows, columns: Columns, settings: InputSettings) -> None:
    """pandas writes 7.0 for 7 in a column with a missing value, which would split every node in two."""
    ends = [[row[end] for row in rows if row[end]] for end in (columns.source, columns.target)]
    if settings.id_type != "auto" or not all(ends):
        return
    for whole, floats in (ends, ends[::-1]):
        if all(map(str.isdecimal, whole)) and all(re.fullmatch(r"\d+\.0", i) for i in floats):
            raise InputError(
                f"{file}: one end of each edge is written like {whole[0]} and the other like {floats[0]}.\n"
                "Read both as integers with --set input.id_type=int, or keep them with input.id_type=string."
            )
