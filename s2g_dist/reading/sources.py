"""What an input consists of, found on the driver from listings and the heads of files."""

import codecs
import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from s2g_dist.errors import InputError
from s2g_dist.reading import matrix_market, parquet
from s2g_dist.reading.adjacency import inspect_adjacency
from s2g_dist.reading.columns import NO_WEIGHT
from s2g_dist.reading.dialect import read_head
from s2g_dist.reading.edge_list import EdgeList, inspect_edge_list
from s2g_dist.reading.layout import Layout, Rules
from s2g_dist.reading.lines import GZIP
from s2g_dist.reading.listing import DataFile, list_files
from s2g_dist.reading.rows import shown
from s2g_dist.settings import InputSettings

_OPEN_AT_ONCE = 8
_ARCHIVES = {
    b"PK\x03\x04": "a zip archive or a workbook",
    b"BZh91AY": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
}


@dataclass(frozen=True)
class Input:
    files: tuple[DataFile, ...]
    rules: Rules
    #: One for each file that is not empty. There are none while input.where has yet to choose the files.
    layouts: tuple[Layout, ...]

    @property
    def fingerprint(self) -> str:
        return _digest(self.files)

    @property
    def needs_spark(self) -> bool:
        return self.rules.settings.where is not None

    @property
    def size_bytes(self) -> int:
        return sum(file.size for file in self.files)


def fingerprint(locations: Sequence[str]) -> str:
    """Changes when a file's name, size or time of change does."""
    return _digest(list_files(locations))


def _digest(files: Iterable[DataFile]) -> str:
    facts = sorted((str(file), file.size, file.modified) for file in files)
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]


def inspect_input(locations: Sequence[str], settings: InputSettings, *, need_weights: bool) -> Input:
    files = list_files(locations)
    if not files:
        raise InputError("No input was given.\nName a file, folder or glob of edges.")
    if settings.where is not None:  # a partition that the filter leaves out is never opened
        return Input(tuple(files), Rules(settings, "string", need_weights), ())
    return inspect_files(files, settings, need_weights)


def inspect_files(files: Sequence[DataFile], settings: InputSettings, need_weights: bool) -> Input:
    with ThreadPoolExecutor(_OPEN_AT_ONCE) as pool:
        layouts = tuple(filter(None, pool.map(lambda file: _inspect(file, settings, need_weights), files)))
    if not layouts:
        raise no_edges(files)
    refuse_unused(settings, frozenset().union(*(layout.uses for layout in layouts)), layouts[0].description)
    _refuse_mixed_folders(layouts)
    id_type = common_id_type(settings, {kind: str(each.file) for each in layouts for kind in each.id_types})
    return Input(tuple(files), Rules(settings, id_type, need_weights), layouts)


def no_edges(files: Sequence[object]) -> InputError:
    others = f" and {len(files) - 1:,} more" if len(files) > 1 else ""
    return InputError(f"There are no edges in {files[0]}{others}.\nCheck the path, and the job that wrote it.")


def is_parquet(file: DataFile, settings: InputSettings) -> bool:
    if settings.format != "auto":
        return settings.format == "parquet"
    start = _magic(file)
    # Text can start with PAR1 too, but the byte after it in Parquet opens a page header or the footer.
    return start.startswith(parquet.MAGIC + b"\x15") or file.path.lower().endswith((".parquet", ".pq"))


def _magic(file: DataFile) -> bytes:
    with file.open() as stream:
        return bytes(stream.read(8))


def _inspect(file: DataFile, settings: InputSettings, need_weights: bool) -> Layout | None:
    if file.size == 0 and not file.path.endswith(".parquet"):
        return None
    if is_parquet(file, settings):
        return parquet.inspect_parquet(file, settings, need_weights)
    start = _magic(file)
    if kind := next((kind for magic, kind in _ARCHIVES.items() if start.startswith(magic)), None):
        raise InputError(f"{file} is {kind}.\nGive plain text, gzip or Parquet.")
    head = read_head(file, settings)
    if not head.lines:
        hashtag = next((line for line in head.comments.values() if re.match(r"\s*[#%]\w", line)), None)
        if hashtag and settings.comments is None:
            raise InputError(
                f"{file} has only comments, such as {shown(hashtag)}.\nIf ids start with # or %, set input.comments=''."
            )
        return None
    splittable = codecs.lookup(settings.encoding).name == "utf-8" and not start.startswith(GZIP)
    name = file.path.lower().removesuffix(".gz")
    auto = settings.format == "auto"
    matrix = matrix_market.banner(head) or (name.endswith(".mtx") and matrix_market.starts_with_size(head))
    if settings.format == "mtx" or (auto and matrix):
        return matrix_market.inspect_matrix(file, head, settings, need_weights, splittable)
    if settings.format == "adjlist" or (auto and name.endswith((".adjlist", ".adj"))):
        return inspect_adjacency(file, head, settings, splittable)
    return inspect_edge_list(file, head, settings, need_weights, splittable)


def refuse_unused(settings: InputSettings, used: frozenset[str], description: str) -> None:
    for key in sorted(EdgeList.uses - used):
        value = getattr(settings, key)
        if value != getattr(InputSettings(), key) and (key, value) != ("weight", NO_WEIGHT):
            raise InputError(f"input.{key} has no meaning for this input, which is {description}.\nUnset it.")


def _refuse_mixed_folders(layouts: Sequence[Layout]) -> None:
    """A folder may also hold a table of nodes or labels, whose two columns would pass for edges."""
    first: dict[str, Layout] = {}
    for layout in (layout for layout in layouts if layout.ends):
        other = first.setdefault(layout.file.location, layout)
        if str(layout.ends).lower() != str(other.ends).lower():
            raise InputError(
                f"{other.file} has the columns {other.ends}, but {layout.file} has {layout.ends}.\n"
                "Name only the files that hold edges. If both do, name each as an input of its own."
            )


def common_id_type(settings: InputSettings, found: dict[str, str]) -> str:
    """`found` has a place where each type occurs."""
    if settings.id_type != "auto":
        return "int64" if settings.id_type == "int" else "string"
    if len(found) > 1:
        raise InputError(
            f"Some ids are integers ({found['int64']}) and some are text ({found['string']}).\n"
            "Choose one type with --set input.id_type=string or --set input.id_type=int."
        )
    return next(iter(found))
