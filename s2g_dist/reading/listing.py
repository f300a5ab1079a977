"""From paths, folders and globs to the files that hold data."""

import fnmatch
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import pyarrow as pa
from pyarrow import fs

from s2g_dist.errors import InputError
from s2g_dist.store.folder import absolute, locate, redact

_GLOB = re.compile(r"[*?\[]")
# Hadoop's rule, by which _day=1 is a partition and _SUCCESS is not data, and the notes in a download.
_NOT_DATA = re.compile(r"\..*|_[^=]*|.*\$folder\$|(README|LICENSE)(\..*)?")
_TABLE_LOGS = {
    "a Delta": re.compile(r"(^|/)_delta_log(/|$)"),
    "an Iceberg": re.compile(r"(^|/)metadata/[^/]*\.metadata\.json"),
    "a Hudi": re.compile(r"(^|/)\.hoodie(/|$)"),
}


@dataclass(frozen=True)
class DataFile:
    #: The path, folder or glob that named the file. It may hold a password.
    location: str = field(repr=False)
    path: str
    size: int
    modified: int | None

    def __str__(self) -> str:
        scheme, is_uri, _ = self.location.partition("://")
        return f"{scheme}://{self.path}" if is_uri else self.path

    @contextmanager
    def open(self) -> Iterator[pa.NativeFile]:
        try:
            with locate(self.location)[0].open_input_file(self.path) as stream:
                yield stream
        except FileNotFoundError:
            raise InputError(f"{self} is gone.\nRun again once the input has stopped changing.") from None
        except PermissionError:
            raise InputError(f"There is no permission to read {self}.\nCheck who may read it.") from None


def list_files(locations: Sequence[str]) -> list[DataFile]:
    """Every data file once, in the order of the locations and then by name."""
    files: dict[str, DataFile] = {}
    for location in map(absolute, locations):
        try:
            found = sorted(_expand(location), key=lambda info: info.path)
        except PermissionError as error:
            raise InputError(redact(f"Cannot list {location}: {error}\nCheck who may read it.")) from None
        for info in found:
            file = DataFile(location, info.path, info.size, info.mtime_ns)
            files.setdefault(str(file), file)
    return list(files.values())


def _expand(location: str) -> list[fs.FileInfo]:
    system, path = locate(location)
    named = [system.get_file_info(path.rstrip("/") or "/")]
    if named[0].type == fs.FileType.Unknown:
        raise InputError(f"{redact(location)} is a pipe or a device.\nSave its content to a file.")
    if named[0].type == fs.FileType.NotFound:
        if not _GLOB.search(path):
            raise InputError(f"{redact(location)} does not exist.\nCheck the path.")
        parts = path.split("/")
        fixed = next(index for index, part in enumerate(parts) if _GLOB.search(part))
        named = list(_matches(system, "/".join(parts[:fixed]) or "/", list(filter(None, parts[fixed:]))))
    for folder in {info.path.rpartition("/")[0] if info.is_file else info.path for info in named}:
        _refuse_table(location, _logs_above(system, folder))
    files = [info for info in named if info.is_file]
    for folder in (info.path for info in named if not info.is_file):
        inside = {info.path[len(folder) + 1 :]: info for info in _children(system, folder, recursive=True)}
        _refuse_table(location, list(inside))
        files += [
            info for name, info in inside.items() if info.is_file and not any(map(_NOT_DATA.fullmatch, name.split("/")))
        ]
    if not files:
        raise InputError(
            f"There are no data files in {redact(location)}.\nCheck the path. Names that start with _ or . are skipped."
        )
    return files


def _children(system: fs.FileSystem, folder: str, recursive: bool = False) -> list[fs.FileInfo]:
    try:
        return list(system.get_file_info(fs.FileSelector(folder, allow_not_found=True, recursive=recursive)))
    except NotADirectoryError:
        return []


def _matches(system: fs.FileSystem, folder: str, pattern: list[str]) -> Iterator[fs.FileInfo]:
    """A glob, one level at a time, so that a bucket is not listed whole."""
    first, *rest = pattern
    if first == "**" and rest:
        yield from _matches(system, folder, rest)
    for info in _children(system, folder):
        skipped = _NOT_DATA.fullmatch(info.base_name) and _GLOB.match(first)
        if skipped or not fnmatch.fnmatchcase(info.base_name, first):
            continue
        if not rest:
            yield info
        elif not info.is_file:
            yield from _matches(system, info.path, pattern if first == "**" else rest)


def _logs_above(system: fs.FileSystem, folder: str) -> list[str]:
    """The logs of a table that this folder is part of."""
    root = re.sub(r"(/[^/]+=[^/]*)+$", "", folder)
    logs = []
    with suppress(OSError):  # the right to read a partition need not extend to its parents
        markers = system.get_file_info([f"{root}/_delta_log", f"{root}/.hoodie"])
        logs += [info.path for info in markers if info.type == fs.FileType.Directory]
        if root.endswith("/data"):
            logs += [info.path for info in _children(system, root.removesuffix("data") + "metadata")]
    return logs


def _refuse_table(location: str, names: list[str]) -> None:
    for kind, log in _TABLE_LOGS.items():
        if any(map(log.search, names)):
            raise InputError(
                f"{redact(location)} holds files of {kind} table. "
                "Read as plain Parquet, they would bring back deleted rows.\n"
                "Load the table with Spark and pass the DataFrame to s2g_dist.run(frame, out)."
            )
