"""The input, read once into _model/snapshot/: `source`, `target` and `weight`, row for row."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from s2g_dist.errors import InputError
from s2g_dist.reading.layout import Layout, Rules, Span
from s2g_dist.reading.rows import BadRow, Block
from s2g_dist.reading.sources import Input, no_edges
from s2g_dist.store.manifest import File, Stage
from s2g_dist.store.run import Run
from s2g_dist.tasks import Tasks

SPLIT_BYTES = 32 << 20

_BYTES_PER_FILE = 64 << 20
# What opening a file is counted as, so that thousands of small ones do not land in one task.
_BYTES_PER_OPEN = 1 << 18
_FIRST_EDGES = 5
_MOST_SENTENCES = 5


@dataclass
class Tally:
    """What was seen in one split."""

    length: int = 0
    rows: int = 0
    bad_rows: int = 0
    first_bad: BadRow | None = None
    first_edges: list[list[Any]] = field(default_factory=list)


class PartWriter:
    """Writes one task's blocks as files of bounded size."""

    def __init__(self, run: Run, part: int, stop_at_bad_row: bool) -> None:
        self.run, self.part, self.stop_at_bad_row = run, part, stop_at_bad_row
        self.files: list[File] = []
        self._held: list[pa.Table] = []
        self._held_bytes = 0

    def add(self, blocks: Iterable[Block]) -> Tally:
        tally = Tally()
        for block in blocks:
            if block.first_bad and not tally.first_bad:
                tally.first_bad = replace(block.first_bad, index=tally.length + block.first_bad.index)
                if self.stop_at_bad_row:
                    break
            tally.length += block.length
            tally.rows += block.rows
            tally.bad_rows += block.bad_rows
            if block.rows and len(tally.first_edges) < _FIRST_EDGES:
                tally.first_edges += _first_edges(block.edges)
            self._held.append(block.edges)
            self._held_bytes += block.edges.nbytes
            if self._held_bytes >= _BYTES_PER_FILE:
                self.flush()
        return tally

    def flush(self) -> list[File]:
        if any(self._held):
            stem = f"_model/snapshot/part-{self.part:05d}" + (f"-{len(self.files)}" if self.files else "")
            self.files.append(self.run.write_table(stem, pa.concat_tables(self._held)))
        self._held, self._held_bytes = [], 0
        return self.files


def write_snapshot(run: Run, tasks: Tasks, input: Input, split_bytes: int = SPLIT_BYTES) -> Stage:
    groups = _group_splits(input.layouts, split_bytes)
    results = tasks.map("Reading edges", functools.partial(_read, run, input.rules), list(enumerate(groups)))
    stops = input.rules.settings.on_bad_row == "error"
    tallies: list[Tally] = []
    lengths: dict[str, int] = defaultdict(int)
    entries: dict[str, int] = defaultdict(int)
    first_bad = None
    for group, (_, seen) in zip(groups, results, strict=True):
        for (layout, _), tally in zip(group, seen, strict=False):
            name = str(layout.file)
            if tally.first_bad and not first_bad:
                place = f"{name}, {layout.unit} {lengths[name] + tally.first_bad.index + 1:,}"
                if stops:
                    raise tally.first_bad.error(place)
                first_bad = f"{place}: {tally.first_bad.cause}"
            lengths[name] += tally.length
            entries[name] += tally.rows + tally.bad_rows
            tallies.append(tally)

    warnings = [warning for layout in input.layouts for warning in layout.warnings][:_MOST_SENTENCES]
    for layout in input.layouts:
        if layout.declared_rows not in (None, found := entries[str(layout.file)]):
            cause = f"{layout.file} declares {layout.declared_rows:,} entries and has {found:,}."
            if stops:
                raise InputError(f"{cause}\nCopy it again, or accept it with --set input.on_bad_row=drop.")
            warnings.append(cause)
    if len({layout.weighted for layout in input.layouts}) > 1 and input.rules.need_weights:
        warnings.append("Only some of the files have weights. Edges of the others have the weight 1.")
    return snapshot_stage(
        [file for files, _ in results for file in files],
        tallies,
        sources=input.files,
        id_type=input.rules.id_type,
        weighted=any(layout.weighted for layout in input.layouts),
        how_read=_how_read(input.layouts),
        declared_directed=any(layout.declared_directed for layout in input.layouts),
        first_bad=first_bad,
        warnings=warnings,
    )


def write_table_snapshot(run: Run, table: pa.Table) -> Stage:
    """For a table that already has the snapshot's columns."""
    id_type = "int64" if pa.types.is_integer(table["source"].type) else "string"
    schema = pa.schema({"source": id_type, "target": id_type, "weight": pa.float64()})
    edges = table.select(schema.names).cast(schema)
    writer = PartWriter(run, 0, stop_at_bad_row=True)
    tally = writer.add([Block(edges, len(edges), len(edges) - edges["target"].null_count)])
    return snapshot_stage(
        writer.flush(),
        [tally],
        sources=["the graph"],
        id_type=id_type,
        weighted=bool(np.any(edges["weight"].to_numpy() != 1)),
        how_read=["A graph in memory."],
    )


def snapshot_stage(
    files: list[File],
    tallies: Sequence[Tally],
    *,
    sources: Sequence[object],
    id_type: str,
    weighted: bool,
    how_read: list[str],
    declared_directed: bool = False,
    first_bad: str | None = None,
    warnings: Sequence[str] = (),
) -> Stage:
    rows, bad_rows = sum(tally.rows for tally in tallies), sum(tally.bad_rows for tally in tallies)
    if not rows and first_bad:
        raise InputError(f"Every row is bad. The first is {first_bad}.\nCheck the input settings.")
    if not rows:
        raise no_edges(sources)
    dropped = [f"Dropped {bad_rows:,} bad row{'s' * (bad_rows > 1)}. The first is {first_bad}."]
    figures = {
        "id_type": id_type,
        "rows": rows,
        "bad_rows": bad_rows,
        "weighted": weighted,
        "how_read": how_read,
        "first_edges": [edge for tally in tallies for edge in tally.first_edges][:_FIRST_EDGES],
        "declared_directed": declared_directed,
    }
    return Stage(files=files, figures=figures, warnings=[*warnings, *(dropped if bad_rows else [])])


def _group_splits(layouts: Sequence[Layout], size: int) -> list[list[tuple[Layout, Span]]]:
    groups: list[list[tuple[Layout, Span]]] = []
    room = 0
    for layout in layouts:
        for span, cost in layout.spans(size):
            if cost > room:
                groups.append([])
                room = size
            groups[-1].append((layout, span))
            room -= cost + _BYTES_PER_OPEN
    return groups


def _read(
    run: Run, rules: Rules, task: tuple[int, list[tuple[Layout, Span]]]
) -> tuple[list[File], list[Tally]]:
    part, splits = task
    writer = PartWriter(run, part, stop_at_bad_row=rules.settings.on_bad_row == "error")
    tallies = []
    for layout, span in splits:
        tallies.append(writer.add(layout.read(span, rules)))
        if tallies[-1].first_bad and writer.stop_at_bad_row:
            return [], tallies
    return writer.flush(), tallies


def _first_edges(edges: pa.Table) -> list[list[Any]]:
    """JSON has no NaN, so a weight that is not finite shows as null."""
    rows = edges.drop_null().slice(0, _FIRST_EDGES).to_pylist()
    return [
        [row["source"], row["target"], row["weight"] if np.isfinite(row["weight"]) else None] for row in rows
    ]


def _how_read(layouts: Sequence[Layout]) -> list[str]:
    alike: dict[str, list[Layout]] = defaultdict(list)
    for layout in layouts:
        alike[layout.description].append(layout)
    sentences = [
        f"{first.file}{f' and {len(rest):,} more' if rest else ''}: {description}."
        for description, (first, *rest) in alike.items()
    ]
    unsaid = len(sentences) - _MOST_SENTENCES
    return sentences[:_MOST_SENTENCES] + [f"Other files were read in {unsaid:,} more ways."] * (unsaid > 0)
