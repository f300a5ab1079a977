"""Reading an input the way a run does, for the tests of the readers."""

import tempfile
from contextlib import contextmanager
from dataclasses import dataclass

from s2g_dist.reading.snapshot import SPLIT_BYTES, write_snapshot
from s2g_dist.reading.sources import inspect_input
from s2g_dist.settings import load_settings
from s2g_dist.store.folder import Folder
from s2g_dist.store.run import Run
from s2g_dist.store.writer import new_manifest
from s2g_dist.tasks import LocalTasks


@dataclass
class Snapshot:
    rows: list
    figures: dict
    warnings: list

    @classmethod
    def of(cls, run, stage):
        tables = (run.folder.read_table(file.path).to_pydict() for file in stage.files)
        rows = [row for table in tables for row in zip(*table.values(), strict=True)]
        return cls(rows, stage.figures, stage.warnings)

    @property
    def pairs(self):
        return [(source, target) for source, target, _ in self.rows if target is not None]

    @property
    def weights(self):
        return [weight for _, target, weight in self.rows if target is not None]

    @property
    def nodes(self):
        return {node for row in self.rows for node in row[:2]} - {None}


@contextmanager
def scratch_run(**settings):
    with tempfile.TemporaryDirectory() as folder:
        yield Run(Folder(folder), new_manifest(load_settings({"input": settings}), [], [], "", None))


def read(*locations, need_weights=False, split_bytes=SPLIT_BYTES, **settings):
    with scratch_run(**settings) as run:
        found = inspect_input(list(map(str, locations)), run.settings.input, need_weights=need_weights)
        return Snapshot.of(run, write_snapshot(run, LocalTasks(), found, split_bytes))


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
