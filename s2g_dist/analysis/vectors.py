"""Reading a run's embeddings a file at a time, by node number."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from s2g_dist.analysis.columns import text_array, to_numpy
from s2g_dist.store.run import Run

#: The table and column of each model's vectors.
EMBEDDINGS = {"gauss": ("gaussian", "mean"), "dngr": ("dngr", "vector")}


def embeddings(run: Run) -> list[str]:
    return [name for name, (table, _) in EMBEDDINGS.items() if run.has(table)]


def vector_blocks(run: Run, model: str) -> Iterator[np.ndarray]:
    """Vectors in node order. DNGR's are scaled to length 1, since they compare by cosine."""
    table, column = EMBEDDINGS[model]
    return (_comparable(_matrix(part[column]), model) for part in run.parts(table, [column]))


def vectors_of(run: Run, model: str, nodes: np.ndarray) -> np.ndarray:
    """The same vectors for some nodes. Only the files that hold them are read."""
    table, column = EMBEDDINGS[model]
    pieces, places, start = [], [], 0
    for file in run.manifest.files(table):
        stop = start + (file.rows or 0)
        inside = np.flatnonzero((start <= nodes) & (nodes < stop))
        if len(inside):
            pieces.append(_matrix(run.folder.read_table(file.path, [column])[column])[nodes[inside] - start])
            places.append(inside)
        start = stop
    return _comparable(np.concatenate(pieces)[np.argsort(np.concatenate(places))], model)


def node_numbers(ids: pa.Array | pa.ChunkedArray, wanted: Sequence[str]) -> np.ndarray:
    """Where each wanted id is among the run's ids, or -1."""
    known = ids.cast(pa.large_string())
    places = pc.index_in(text_array(wanted), value_set=known).to_pylist()
    return np.array([-1 if place is None else place for place in places], np.int64)


def _matrix(column: pa.ChunkedArray) -> np.ndarray:
    return to_numpy(pc.list_flatten(column)).reshape(len(column), -1)


def _comparable(vectors: np.ndarray, model: str) -> np.ndarray:
    if model != "dngr":
        return vectors
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)
