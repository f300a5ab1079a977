"""Typed tables: Parquet files, and the batches of a Spark DataFrame."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

from s2g_dist.errors import InputError
from s2g_dist.reading.columns import choose_columns
from s2g_dist.reading.layout import Layout, Rules, Span
from s2g_dist.reading.listing import DataFile
from s2g_dist.reading.rows import (
    Block,
    Faults,
    edge_table,
    good_rows,
    natural_id_type,
    read_ids,
    read_weights,
)
from s2g_dist.settings import InputSettings

MAGIC = b"PAR1"

_ROWS_PER_BLOCK = 1 << 18
# Parquet can pack a row into less than a byte, so splits are cut by rows: about what a line of text takes.
_BYTES_PER_ROW = 16
_DAMAGE = ("thrift", "orrupt", "ecompress", "Parquet", "page", "end of stream")


@dataclass(frozen=True, kw_only=True)
class ParquetTable(Layout):
    uses = frozenset({"source", "target", "weight"})
    unit = "row"

    #: Source, target, and weight if there is one.
    columns: tuple[str, ...]
    group_rows: tuple[int, ...]

    def spans(self, size: int) -> list[tuple[Span, int]]:
        pieces: list[tuple[Span, int]] = []
        start = total = 0
        for stop, rows in enumerate(self.group_rows, 1):
            total += rows * _BYTES_PER_ROW
            if total >= size or stop == len(self.group_rows):
                pieces.append(((start, stop), total))
                start, total = stop, 0
        return pieces

    def read(self, span: Span, rules: Rules) -> Iterator[Block]:
        with open_parquet(self.file) as table:
            groups = range(*span) if span else None
            for batch in table.iter_batches(_ROWS_PER_BLOCK, groups, self.columns, use_threads=False):
                yield typed_block([batch[name] for name in self.columns], rules)


def typed_block(columns: Sequence[pa.Array], rules: Rules) -> Block:
    """From a source, a target and perhaps a weight column."""
    faults = Faults(len(columns[0]))
    source, target = (read_ids(column, rules.id_type, faults) for column in columns[:2])
    weight = read_weights(columns[2], rules.need_weights, faults) if len(columns) > 2 else None
    return good_rows(edge_table(source, target, weight), faults)


@contextmanager
def open_parquet(file: DataFile) -> Iterator[pq.ParquetFile]:
    with file.open() as stream:
        try:
            yield pq.ParquetFile(stream)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
            # Arrow raises OSError for damage as well as for an outage, which a retry can get past.
            if isinstance(error, OSError) and not any(sign in str(error) for sign in _DAMAGE):
                raise
            raise InputError(
                f"{file} cannot be read as Parquet: {str(error).strip()}\n"
                "Copy or export it again, or check input.format."
            ) from None


def inspect_parquet(file: DataFile, settings: InputSettings, need_weights: bool) -> ParquetTable:
    with open_parquet(file) as table:
        schema, footer = table.schema_arrow, table.metadata
    names = schema.names
    columns = choose_columns(str(file), names, settings)
    ends = names[columns.source], names[columns.target]
    used = (*ends, *([] if columns.weight is None else [names[columns.weight]]))
    if any(names.count(name) > 1 for name in used):
        raise InputError(f"{file} has two columns of the same name.\nExport it with distinct names.")
    unused = need_weights and settings.weight is columns.weight is None and len(names) > 2
    return ParquetTable(
        file=file,
        description=f"Parquet; {columns.describe(names)}",
        id_types=frozenset(natural_id_type(str(file), name, schema.field(name).type) for name in ends),
        ends=ends,
        weighted=columns.weight is not None,
        warnings=(f"{file}: no column was taken for weights. If one holds them, set input.weight.",) * unused,
        columns=used,
        group_rows=tuple(footer.row_group(group).num_rows for group in range(footer.num_row_groups)),
    )
