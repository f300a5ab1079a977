"""Lines into fields. Detection and reading both go through here, so they cannot disagree."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

#: As a delimiter, any run of spaces and tabs.
BLANKS = " "
DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", BLANKS: "spaces"}

_QUOTED = r'"(?:[^"]|"")*"'


def flags(mask: pa.Array) -> np.ndarray:
    return np.asarray(mask.fill_null(False).to_numpy(zero_copy_only=False))


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    return flags(pc.match_substring_regex(text, pattern))


@dataclass(frozen=True)
class Fields:
    """Line i has `count[i]` fields, from `values[start[i]]` on. None after the first `filled[i]` has text."""

    values: pa.Array
    start: np.ndarray
    count: np.ndarray
    filled: np.ndarray
    open_quote: np.ndarray

    def column(self, index: int) -> pa.Array:
        """Null where a line is too short."""
        return self.values.take(pa.array(self.start + index, mask=self.count <= index))

    def rows(self) -> list[list[str]]:
        values = self.values.to_pylist()
        return [values[start : start + filled] for start, filled in zip(self.start, self.filled, strict=True)]


def split_fields(lines: pa.Array, delimiter: str, attributes: bool = False) -> Fields:
    """With `attributes`, a NetworkX dictionary at the end of a line is one field.

    >>> split_fields(pa.array([' a ,"b, ""c"" d",,']), ",").rows()
    [['a', 'b, "c" d']]
    """
    if delimiter == BLANKS:
        lines = pc.ascii_trim_whitespace(lines)
    quoted = bool(pc.any(pc.match_substring(lines, '"')).as_py())
    if quoted or attributes:
        whole = _QUOTED + (r"|\{.*\}" if attributes else "")
        gap = r"[ \t]+" if delimiter == BLANKS else re.sub(r"(\W)", r"[\\\1]", delimiter, flags=re.ASCII)
        ended = pc.binary_join_element_wise(lines, "", delimiter)
        marked = pc.replace_substring_regex(ended, f"( *(?:{whole}) *|.*?){gap}", "\\1\n")
        lists = pc.split_pattern(pc.utf8_slice_codeunits(marked, 0, -1), "\n")
    elif delimiter == BLANKS:
        lists = pc.ascii_split_whitespace(lines)
    else:
        lists = pc.split_pattern(lines, delimiter)

    offsets = lists.offsets.to_numpy()
    start = offsets[:-1]
    values = pc.utf8_trim(lists.flatten(), " \t\xa0")
    open_quote = np.zeros(len(lines), bool)
    if quoted:
        closed = matches(values, f"^{_QUOTED}$")
        open_quote = np.logical_or.reduceat(flags(pc.starts_with(values, '"')) & ~closed, start)
        inner = pc.replace_substring(pc.utf8_slice_codeunits(values, 1, -1), '""', '"')
        values = pc.if_else(closed, inner, values)
    ends = np.where(pc.binary_length(values).to_numpy() > 0, np.arange(1, len(values) + 1), 0)
    filled = np.maximum(np.maximum.reduceat(ends, start) - start, 0)
    return Fields(values, start, np.diff(offsets), filled, open_quote)
