"""manifest.json: the one record of what a run has committed."""

from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from s2g_dist.errors import InputError
from s2g_dist.settings import Settings
from s2g_dist.store.folder import Folder

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
SUCCESS = "_SUCCESS"
REPORT = "report.html"
# A local write can be cut short, so the manifest is written twice and one copy is always whole.
SPARE = "_model/manifest.json"


class File(BaseModel):
    path: str
    rows: int | None = None
    bytes: int


class Stage(BaseModel):
    """What a stage hands over when it ends. The pipeline fills in `seconds`."""

    files: list[File] = []
    figures: dict[str, Any] = {}
    warnings: list[str] = []
    seconds: float = 0.0


class Manifest(BaseModel):
    product: Literal["s2g"]
    format_version: int
    run_id: str
    #: Differs between runs even when `run_id` is reused. It is part of every table file's name.
    token: str
    state: Literal["running", "partial", "failed", "complete"] = "running"
    error: str | None = None
    space_id: str
    models: list[str]
    inputs: list[str]
    input_fingerprint: str
    previous: dict[str, str] | None = None
    settings: Settings
    versions: dict[str, str]
    started_at: str
    warnings: list[str] = []
    stages: dict[str, Stage] = {}
    #: The last round or epoch of each stage that is under way.
    checkpoints: dict[str, Stage] = {}

    def files(self, folder: str) -> list[File]:
        """The committed files directly inside a folder, in the order of their rows."""
        every = (file for stage in self.stages.values() for file in stage.files)
        return [file for file in every if file.path.rpartition("/")[0] == folder]


class _Version(BaseModel):
    product: Literal["s2g"]
    format_version: int


def load_manifest(folder: Folder) -> Manifest | None:
    """None if the folder holds no manifest of s2g's."""
    for name in (MANIFEST, SPARE):
        try:
            content = folder.read_bytes(name)
            version = _Version.model_validate_json(content).format_version
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{folder} has format version {version}, and this s2g reads up to {FORMAT_VERSION}.\nUpgrade s2g."
                )
            return Manifest.model_validate_json(content)
        except (FileNotFoundError, NotADirectoryError, ValidationError):
            continue
    return None


def save_manifest(folder: Folder, manifest: Manifest) -> None:
    content = manifest.model_dump_json(indent=1).encode()
    folder.write_bytes(SPARE, content)
    folder.write_bytes(MANIFEST, content)
