"""A folder on any file system that pyarrow knows. Nothing here renames a file."""

import functools
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from s2g_dist.errors import InputError

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
_USER_INFO = re.compile(r"(?<=://)[^/\s]*:[^@\s]*@")


def redact(text: str) -> str:
    """Text without the passwords that its URIs may carry.

    >>> redact("s3://key:secret@bucket/edges")
    's3://bucket/edges'
    """
    return _USER_INFO.sub("", text)


def absolute(location: str | Path) -> str:
    """A location that means the same on every worker."""
    text = str(location)
    return text if _SCHEME.match(text) else str(Path(text).expanduser().absolute())


@functools.lru_cache(maxsize=64)
def locate(location: str) -> tuple[fs.FileSystem, str]:
    """The file system of a path or URI, and the path inside it."""
    if not _SCHEME.match(location):
        return fs.LocalFileSystem(), absolute(location)
    try:
        system, path = fs.FileSystem.from_uri(re.sub(r"^s3a://", "s3://", location))
    except pa.ArrowInvalid as error:
        raise InputError(
            redact(f"Cannot use {location}: {error}\nGive a local path, or an s3://, gs:// or hdfs:// URI.")
        ) from None
    return system, path.rstrip("/")


def unique_name(stem: str, suffix: str) -> str:
    """A name of its own for each attempt at a file, since a task may run twice at once."""
    return f"{stem}-{secrets.token_hex(6)}{suffix}"


@dataclass(frozen=True, repr=False)
class Folder:
    """Names are relative to the folder, with forward slashes."""

    location: str

    def __repr__(self) -> str:
        return redact(self.location)

    @property
    def system(self) -> fs.FileSystem:
        return locate(self.location)[0]

    @property
    def is_local(self) -> bool:
        return isinstance(self.system, fs.LocalFileSystem)

    def path(self, name: str = "") -> str:
        root = locate(self.location)[1]
        return f"{root}/{name}" if name else root

    def kind(self, name: str = "") -> fs.FileType:
        return self.system.get_file_info(self.path(name)).type

    def exists(self, name: str) -> bool:
        return bool(self.kind(name) != fs.FileType.NotFound)

    def names(self, under: str = "") -> list[str]:
        """Every file below `under`."""
        selector = fs.FileSelector(self.path(under), recursive=True, allow_not_found=True)
        skip = len(self.path()) + 1
        return sorted(info.path[skip:] for info in self.system.get_file_info(selector) if info.is_file)

    def create(self, name: str) -> pa.NativeFile:
        path = self.path(name)
        if self.is_local:  # object stores have no folders, and markers for them confuse loaders
            self.system.create_dir(path.rpartition("/")[0])
        return self.system.open_output_stream(path, compression=None)

    def open(self, name: str) -> pa.NativeFile:
        return self.system.open_input_file(self.path(name))

    def write_bytes(self, name: str, content: bytes) -> None:
        with self.create(name) as stream:
            stream.write(content)

    def read_bytes(self, name: str) -> bytes:
        with self.open(name) as stream:
            return bytes(stream.read())

    def write_table(self, name: str, table: pa.Table, **options: Any) -> None:
        with self.create(name) as stream:
            pq.write_table(table, stream, **options)

    def read_table(self, name: str, columns: list[str] | None = None) -> pa.Table:
        with self.open(name) as stream:
            return pq.ParquetFile(stream).read(columns, use_threads=False)

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self.system.delete_file(self.path(name))

    def remove_tree(self, name: str) -> None:
        if self.kind(name) == fs.FileType.Directory:
            self.system.delete_dir(self.path(name))

    def prune(self, keep_root: bool) -> None:
        """Remove empty local folders, which a loader would take for tables."""
        if self.is_local:
            root = Path(self.path())
            for path in [*sorted(root.rglob("*/"), reverse=True), *([] if keep_root else [root])]:
                with suppress(OSError):
                    path.rmdir()
