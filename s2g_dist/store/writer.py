"""The driver's side of a run. Only it commits, and a commit is a write of the manifest."""

import datetime
import importlib.metadata
import platform
import re
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress

from s2g_dist import __version__
from s2g_dist.progress import log
from s2g_dist.settings import Settings
from s2g_dist.store.folder import Folder, redact
from s2g_dist.store.manifest import FORMAT_VERSION, SUCCESS, Manifest, Stage, save_manifest
from s2g_dist.store.run import Run
from s2g_dist.store.tables import TABLES

_OWN_FILE = re.compile(
    rf"({'|'.join(TABLES)})/part-\d+-[0-9a-f]+-[0-9a-f]+\.parquet|_model/.+-[0-9a-f]+\.(parquet|arrays)|_work/.+"
)


def is_data_file(name: str) -> bool:
    """Whether a name is one that s2g's tasks give their files."""
    return _OWN_FILE.fullmatch(name) is not None


def new_manifest(
    settings: Settings, models: Sequence[str], inputs: Sequence[str], fingerprint: str, run_id: str | None
) -> Manifest:
    now = datetime.datetime.now(datetime.UTC)
    token = secrets.token_hex(4)
    versions = {"s2g": __version__, "python": platform.python_version()}
    for package in ("numpy", "numba", "scipy", "scikit-learn", "pyarrow", "pyspark", "ray"):
        with suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    return Manifest(
        product="s2g",
        format_version=FORMAT_VERSION,
        run_id=run_id or f"{now:%Y%m%dT%H%M%SZ}-{token}",
        token=token,
        space_id=secrets.token_hex(8),
        models=list(models),
        inputs=[redact(name) for name in inputs],
        input_fingerprint=fingerprint,
        settings=settings,
        versions=versions,
        started_at=now.isoformat(timespec="seconds"),
    )


class RunWriter:
    """`guard` is called before each change to the folder, and raises if the run has lost its lease."""

    def __init__(self, folder: Folder, manifest: Manifest, guard: Callable[[], None] = lambda: None) -> None:
        self.run = Run(folder, manifest)
        self.guard = guard

    def update(self, **fields: object) -> None:
        self.guard()
        manifest = self.run.manifest.model_copy(update=fields)
        save_manifest(self.run.folder, manifest)
        self.run = Run(self.run.folder, manifest)

    def warn(self, warnings: Sequence[str]) -> None:
        self.update(warnings=self._with(warnings))

    def saved(self, name: str) -> Stage | None:
        return self.run.manifest.checkpoints.get(name)

    def checkpoint(self, name: str, state: Stage) -> None:
        """Record a round or an epoch, and remove the files that only the one before it needed."""
        before = self.saved(name)
        self.update(checkpoints={**self.run.manifest.checkpoints, name: state.model_copy(deep=True)})
        for file in before.files if before else []:
            if file not in state.files:
                self.run.folder.remove(file.path)

    def commit(self, name: str, stage: Stage) -> None:
        stages = {**self.run.manifest.stages, name: stage}
        self.update(stages=stages, checkpoints={}, warnings=self._with(stage.warnings))
        self.sweep()

    def sweep(self) -> None:
        """Remove files that s2g wrote and the manifest does not list, such as those of retried tasks."""
        self.guard()
        manifest = self.run.manifest
        stages = [*manifest.stages.values(), *manifest.checkpoints.values()]
        listed = {file.path for stage in stages for file in stage.files}
        for name in self.run.folder.names():
            if is_data_file(name) and name not in listed:
                self.run.folder.remove(name)

    def finish(self) -> None:
        self.sweep()
        self.run.folder.remove_tree("_work")
        self.update(state="complete", error=None)
        self.run.folder.write_bytes(SUCCESS, b"")

    def _with(self, warnings: Sequence[str]) -> list[str]:
        known = self.run.manifest.warnings
        new = [warning for warning in dict.fromkeys(warnings) if warning not in known]
        for warning in new:
            log.warning("%s", warning)
        return [*known, *new]
