"""Reads the input into a snapshot and a graph, and commits neither."""

from typing import Any, cast

import pyarrow as pa

from s2g_dist.errors import InputError
from s2g_dist.on_spark import frames
from s2g_dist.on_spark.tasks import SparkTasks
from s2g_dist.pipeline.engines import Engines
from s2g_dist.progress import stopwatch
from s2g_dist.reading.snapshot import write_snapshot, write_table_snapshot
from s2g_dist.reading.sources import Input, fingerprint, inspect_input
from s2g_dist.settings import Settings
from s2g_dist.stages.graph import build_graph
from s2g_dist.store.manifest import Stage
from s2g_dist.store.run import Run

# A table in memory has no names, sizes or times to compare. Only its content tells it from another.
NO_FINGERPRINT = "none"


def inspect(edges: Any, settings: Settings, models: tuple[str, ...]) -> Any:
    """The quick checks, before any engine starts. Locations become an Input; tables pass through."""
    if isinstance(edges, list):
        return inspect_input(edges, settings.input, need_weights="dngr" in models)
    if not isinstance(edges, pa.Table):
        frames.check_frame(edges, settings.input, need_weights="dngr" in models)
    return edges


def current_fingerprint(edges: Any) -> str | None:
    """None if the input cannot be found any more."""
    try:
        return fingerprint(edges) if isinstance(edges, list) else NO_FINGERPRINT
    except InputError:
        return None


def read_graph(run: Run, source: Any, engines: Engines) -> Run:
    """`run` with the stages snapshot and graph added, in memory only."""
    tasks = engines.spark()
    with stopwatch() as seconds:
        if isinstance(source, pa.Table):
            snapshot = write_table_snapshot(run, source)
        elif not isinstance(source, Input):
            snapshot = frames.snapshot_frame(run, source, need_weights="dngr" in run.manifest.models)
        elif source.needs_spark:
            snapshot = frames.snapshot_filtered(run, cast(SparkTasks, tasks).session, source)
        else:
            snapshot = write_snapshot(run, tasks, source)
    run = _with_stage(run, "snapshot", snapshot, seconds())
    with stopwatch() as seconds:
        graph = build_graph(run, tasks)
    return _with_stage(run, "graph", graph, seconds())


def _with_stage(run: Run, name: str, stage: Stage, seconds: float) -> Run:
    stages = {**run.manifest.stages, name: stage.model_copy(update={"seconds": seconds})}
    return Run(run.folder, run.manifest.model_copy(update={"stages": stages}))
