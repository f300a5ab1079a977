"""Writes a graph with planted roles as edges/ and labels/."""

import numpy as np
import pyarrow as pa
from pyarrow import fs

from s2g_dist.errors import InputError
from s2g_dist.maths.planted import FEWEST_NODES, ROLES, planted_graph
from s2g_dist.store.folder import Folder, absolute

_MOST_NODES = 50_000_000


def write_planted_graph(nodes: int, out: str, seed: int) -> str:
    """Returns a line that says what was written."""
    if not FEWEST_NODES <= nodes <= _MOST_NODES:
        raise InputError(f"Cannot generate {nodes:,} nodes.\nGive --nodes {FEWEST_NODES} to {_MOST_NODES:,}.")
    folder, names = Folder(absolute(out)), ("edges/planted.parquet", "labels/planted.parquet")
    if folder.kind() == fs.FileType.File:
        raise InputError(f"{folder} is a file.\nGive --out a folder.")
    if foreign := [name for name in (*folder.names("edges"), *folder.names("labels")) if name not in names]:
        raise InputError(f"{folder} already holds {foreign[0]}.\nNothing was changed. Choose another --out.")
    edges, role = planted_graph(nodes, seed)
    folder.write_table(names[0], pa.table({"source": edges[:, 0], "target": edges[:, 1]}))
    folder.write_table(names[1], pa.table({"node_id": np.arange(nodes), "label": pa.array(list(ROLES)).take(role)}))
    return f"{nodes:,} nodes and {len(edges):,} edges in {folder}/edges, and their roles in {folder}/labels"
