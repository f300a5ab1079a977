"""The input, read once into _model/snapshot/: `source`, `target` and `weight`, row for row."""

import functools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from s2g_dist.errors import InputError
from s2g_dist.reading.layout import Layout, Rules, Span
from s2g_dist.reading.parts import PartWriter, Tally, snapshot_stage
from s2g_dist.reading.rows import Block
from s2g_dist.reading.sources import Input
from s2g_dist.store.manifest import File, Stage
from s2g_dist.store.run import Run
from s2g_dist.tasks import Tasks

SPLIT_BYTES = 32 << 20

# What opening a file is counted as, so that thousands of small ones do not land in one task.
_BYTES_PER_OPEN = 1 << 18
_MOST_SENTENCES = 5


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


def _read(run: Run, rules: Rules, task: tuple[int, list[tuple[Layout, Span]]]) -> tuple[list[File], list[Tally]]:
    part, splits = task
    writer = PartWriter(run, part, stop_at_bad_row=rules.settings.on_bad_row == "error")
    tallies = []
    for layout, span in splits:
        tallies.append(writer.add(layout.read(span, rules)))
        if tallies[-1].first_bad and writer.stop_at_bad_row:
            return [], tallies
    return writer.flush(), tallies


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
