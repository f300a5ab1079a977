"""Columns of any type into rows of the snapshot, with the rules that make a row bad."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from s2g_dist.errors import InputError
from s2g_dist.reading.fields import flags, matches
from s2g_dist.reading.lines import UNDECODABLE

MAX_ID_BYTES = 1024
NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
#: Could be a thousand and more, or one and a bit.
COMMA_IN_DOUBT = r"[+-]?[1-9]\d{0,2}[,]\d{3}"

_AS_TEXT = "Keep ids as text with --set input.id_type=string"
_FIX = "Fix the row"


@dataclass(frozen=True)
class BadRow:
    #: From 0, within the block or split that reports it.
    index: int
    cause: str
    remedy: str

    def error(self, place: str) -> InputError:
        return InputError(f"{place}: {self.cause}.\n{self.remedy}, or skip such rows with --set input.on_bad_row=drop.")


class Faults:
    """Collects the bad rows of a block. A row's first fault is the one that is told."""

    def __init__(self, rows: int) -> None:
        self.bad = np.zeros(rows, bool)
        self.first: BadRow | None = None

    def add(self, mask: np.ndarray, cause: Callable[[int], str], remedy: str = _FIX) -> None:
        if mask.any():
            self.bad |= mask
            index = int(mask.argmax())
            if self.first is None or index < self.first.index:
                self.first = BadRow(index, cause(index), remedy)


@dataclass(frozen=True)
class Block:
    """The good rows of `length` lines or table rows."""

    edges: pa.Table
    length: int
    #: Edges in the input, which leaves out lone nodes and mirror images.
    rows: int
    bad_rows: int = 0
    first_bad: BadRow | None = None


def shown(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= 60 else f"{text[:60]}...")


def edge_table(source: pa.Array, target: pa.Array, weight: np.ndarray | None = None) -> pa.Table:
    weight = np.ones(len(source)) if weight is None else weight
    return pa.table({"source": source, "target": target, "weight": pa.array(weight, pa.float64())})


def good_rows(edges: pa.Table, faults: Faults) -> Block:
    good = edges.filter(~faults.bad) if faults.first else edges
    return Block(good, len(edges), len(good), int(faults.bad.sum()), faults.first)


def natural_id_type(where: str, name: str, kind: pa.DataType) -> str:
    """What input.id_type=auto makes of a typed column."""
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return "int64"
    if kind in (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary(), pa.null()):
        return "string"
    raise InputError(
        f"{where}: the column {name!r} has the type {kind}, and ids must be integers or text.\n"
        "Cast it, or name other columns with input.source and input.target."
    )


def read_ids(values: pa.Array, id_type: str, faults: Faults) -> pa.Array:
    """What stands in a bad row afterwards is of the right type and otherwise arbitrary."""
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    faults.add(flags(values.is_null(nan_is_null=True)), lambda _: "an id is missing")
    if pa.types.is_floating(values.type):
        values = _whole_floats(values, faults)
    if pa.types.is_integer(values.type) and values.type != pa.uint64():
        return values.cast(id_type)
    text = _as_text(values)
    if pa.types.is_decimal(values.type):
        text = pc.replace_substring_regex(text, r"\.0*$|^(0)E-\d+$", r"\1")
    size = pc.binary_length(text).fill_null(0).to_numpy()
    # \N is how Hive and MySQL write a null.
    faults.add((size == 0) | flags(pc.equal(text, "\\N")), lambda _: "an id is missing")
    faults.add(
        size > MAX_ID_BYTES,
        lambda i: f"an id has {size[i]:,} bytes, and the limit is {MAX_ID_BYTES:,} ({shown(text[i])})",
        "Shorten or hash the ids",
    )
    faults.add(
        flags(pc.match_substring(text, UNDECODABLE)),
        lambda i: f"an id has bytes that are not text ({shown(text[i]).replace('x00', '?')})",
        "For a text file, name the encoding, as in --set input.encoding=cp1252",
    )
    return text if id_type == "string" else _integers(text, faults)


def _as_text(values: pa.Array) -> pa.Array:
    if values.type in (pa.binary(), pa.large_binary()):
        decoded = [value and value.decode(errors="s2g-mark") for value in values.to_pylist()]
        return pa.array(decoded, pa.string())
    return values.cast(pa.string())


def _whole_floats(values: pa.Array, faults: Faults) -> pa.Array:
    """pandas turns integers into floats as soon as one is missing."""
    numbers = values.to_numpy(zero_copy_only=False)
    exact = (np.abs(numbers) < 2.0 ** (np.finfo(numbers.dtype).nmant + 1)) & (numbers == np.floor(numbers))
    faults.add(
        ~exact,
        lambda i: f"the id {numbers[i]} is a float that is not whole, or so large that it may be rounded",
        "Export the ids as integers or text",
    )
    return pa.array(np.where(exact, numbers, 0).astype(np.int64))


def _integers(text: pa.Array, faults: Faults) -> pa.Array:
    if matches(text, r"^-?\d{1,18}$").all():
        return text.cast(pa.int64())
    digits = pc.if_else(matches(text, r"^[+-]?\d{1,30}(\.0{1,6})?$"), text, None).cast(pa.decimal128(38, 0))
    low, high = (pa.scalar(bound).cast(digits.type) for bound in (-(2**63), 2**63 - 1))
    fits = flags(pc.and_(pc.greater_equal(digits, low), pc.less_equal(digits, high)))
    faults.add(~fits, lambda i: f"the id {shown(text[i])} is not a 64-bit signed integer", _AS_TEXT)
    return pc.if_else(fits, digits, None).cast(pa.int64())


def read_weights(values: pa.Array, needed: bool, faults: Faults, decimal_comma: bool = False) -> np.ndarray:
    """NaN where a weight cannot be read. That is a fault only if weights are `needed`."""
    kind = values.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        numbers = values.cast(pa.float64(), safe=False)
    elif pa.types.is_nested(kind):
        numbers = pa.nulls(len(values), pa.float64())
    else:
        numbers = _numbers(_as_text(values), decimal_comma)
    weight = np.asarray(numbers.to_numpy(zero_copy_only=False))
    if needed:
        faults.add(
            ~(np.isfinite(weight) & (weight >= 0)),
            lambda i: (
                f"DNGR needs a weight that is plainly a finite number of 0 or more, not {shown(values[i])}"
                if values[i].is_valid
                else "the weight is missing, and DNGR needs it"
            ),
            "Fix the weight, ignore all weights with --set input.weight=none",
        )
    return weight


def _numbers(text: pa.Array, decimal_comma: bool) -> pa.Array:
    """
    >>> _numbers(pa.array(["1,5", "1.234,5", "1,234.5", "1,234", "1.234"]), False).to_pylist()
    [1.5, 1234.5, 1234.5, None, 1.234]
    >>> _numbers(pa.array(["1,234", "1.234"]), True).to_pylist()
    [1.234, None]
    """
    if decimal_comma or pc.any(pc.match_substring(text, ",")).as_py():
        in_doubt = COMMA_IN_DOUBT.replace("[,]", "[.]") if decimal_comma else COMMA_IN_DOUBT
        text = pc.if_else(matches(text, f"^{in_doubt}$"), None, text)
        for mark, point in (",", "."), (".", ","):
            grouped = matches(text, rf"^[+-]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+([{point}]\d*|[{mark}]\d{{3}})$")
            text = pc.if_else(grouped, pc.replace_substring(text, mark, ""), text)
        text = pc.replace_substring(text, ",", ".")
    return pc.if_else(matches(text, f"^{NUMBER}$"), text, None).cast(pa.float64())
