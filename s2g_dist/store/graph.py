"""The graph as read, in _model/. Nodes are numbered in the order of their ids as text."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from s2g_dist.store.run import Run

#: Per-node tables are cut into files of this many nodes, so that files of the same number line up.
NODES_PER_PART = 32_768


@dataclass(frozen=True)
class Graph:
    """Memory-mapped arrays. Open one inside a task, never on the driver."""

    id_type: pa.DataType
    #: The ids: int64 values, or UTF-8 bytes cut by `id_offsets`.
    id_data: np.ndarray
    id_offsets: np.ndarray
    #: Distinct edges in the direction read, sorted, without self-loops. Repeats have added their weights.
    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray
    #: Per node. In an undirected graph all three are equal.
    degree: np.ndarray
    in_degree: np.ndarray
    out_degree: np.ndarray
    twin_class: np.ndarray
    #: Class c's nodes are members[member_start[c] : member_start[c + 1]], in ascending order.
    member_start: np.ndarray
    members: np.ndarray

    @classmethod
    def open(cls, run: Run) -> "Graph":
        return cls(run.id_type, **run.model("graph"))

    @cached_property
    def ids(self) -> pa.Array:
        if self.id_type == pa.int64():
            return pa.array(self.id_data)
        buffers = pa.py_buffer(self.id_offsets), pa.py_buffer(self.id_data)
        return pa.LargeStringArray.from_buffers(len(self.degree), *buffers)

    @cached_property
    def twin_count(self) -> np.ndarray:
        """Nodes per class."""
        return np.diff(self.member_start)


def pack_ids(ids: pa.Array) -> dict[str, np.ndarray]:
    if ids.type == pa.int64():
        return {"id_data": ids.to_numpy(), "id_offsets": np.empty(0, np.int64)}
    _, offsets, data = ids.cast(pa.large_string()).buffers()
    id_offsets = np.frombuffer(offsets, np.int64)[ids.offset : ids.offset + len(ids) + 1]
    return {"id_data": np.frombuffer(data, np.uint8), "id_offsets": id_offsets}
