"""What every format offers once a file's head has been read."""

import functools
import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pyarrow as pa

from s2g_dist.reading.lines import read_lines
from s2g_dist.reading.listing import DataFile
from s2g_dist.reading.rows import Block, Faults
from s2g_dist.settings import InputSettings

#: Bytes of text, or row groups of Parquet. None is the whole file.
Span = tuple[int, int] | None

# Roughly how much text a byte of gzip holds.
_GZIP_RATIO = 4


@dataclass(frozen=True)
class Rules:
    """What holds for all files of an input."""

    settings: InputSettings
    id_type: str
    need_weights: bool


@dataclass(frozen=True, kw_only=True)
class Layout(ABC):
    #: The settings that only some formats have a use for.
    uses: ClassVar[frozenset[str]]
    unit: ClassVar[str] = "line"

    file: DataFile
    description: str
    id_types: frozenset[str] = frozenset({"string"})
    #: The names of the source and target columns, if they have any.
    ends: tuple[str, str] | None = None
    weighted: bool = False
    declared_directed: bool = False
    declared_rows: int | None = None
    warnings: tuple[str, ...] = ()

    @abstractmethod
    def spans(self, size: int) -> list[tuple[Span, int]]:
        """Pieces of about `size` bytes that can be read apart, each with its own size."""

    @abstractmethod
    def read(self, span: Span, rules: Rules) -> Iterator[Block]: ...


@dataclass(frozen=True, kw_only=True)
class TextLayout(Layout):
    #: Plain UTF-8, in which a line's start can be found from any byte.
    splittable: bool
    #: Lines before the data.
    skip: int

    def spans(self, size: int) -> list[tuple[Span, int]]:
        if not self.splittable:
            return [(None, self.file.size * _GZIP_RATIO)]
        first = max(size, self._preamble_bytes) if self.file.size > size else size
        cuts = [0, *range(first, self.file.size, size), self.file.size]
        return [((start, stop), stop - start) for start, stop in itertools.pairwise(cuts)]

    @functools.cached_property
    def _preamble_bytes(self) -> int:
        """The first split must hold all the lines that it is to skip."""
        with self.file.open() as stream:
            reach = 1 << 12
            while len(lines := stream.read_at(reach, 0).splitlines(True)) <= self.skip and reach < self.file.size:
                reach *= 4
        return sum(map(len, lines[: self.skip]))

    def read(self, span: Span, rules: Rules) -> Iterator[Block]:
        skip = 0 if span and span[0] else self.skip
        for lines in read_lines(self.file, rules.settings.encoding, span):
            yield self.parse(lines, skip, rules)
            skip = max(0, skip - len(lines))

    @abstractmethod
    def parse(self, lines: pa.Array, skip: int, rules: Rules) -> Block: ...


def line_block(edges: pa.Table, line: np.ndarray, faults: Faults, edge_faults: Faults) -> Block:
    """Drop the bad lines. `faults` is by line; `edge_faults` is by row of `edges`, which came from `line`."""
    if found := edge_faults.first:
        spoiled = np.zeros(len(faults.bad), bool)
        spoiled[line[edge_faults.bad]] = True
        faults.add(spoiled, lambda _: found.cause, found.remedy)
    good = edges.filter(~faults.bad[line]) if faults.first else edges
    rows = len(good) - good["target"].null_count
    return Block(good, len(faults.bad), rows, int(faults.bad.sum()), faults.first)
