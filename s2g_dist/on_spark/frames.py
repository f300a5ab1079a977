"""Snapshots that need Spark SQL: of a caller's DataFrame or GraphFrame, and of files under input.where."""

import functools
import logging
import pickle
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import pyarrow as pa

from s2g_dist.errors import InputError, RunError
from s2g_dist.on_spark.session import refuse_connect
from s2g_dist.on_spark.tasks import SparkTasks
from s2g_dist.reading.columns import choose_columns
from s2g_dist.reading.layout import Rules
from s2g_dist.reading.listing import DataFile
from s2g_dist.reading.parquet import ParquetTable, typed_block
from s2g_dist.reading.parts import PartWriter, snapshot_stage
from s2g_dist.reading.rows import Block, Faults, edge_table, good_rows, read_ids
from s2g_dist.reading.snapshot import write_snapshot
from s2g_dist.reading.sources import Input, common_id_type, inspect_files, is_parquet, refuse_unused
from s2g_dist.settings import InputSettings
from s2g_dist.store.folder import redact
from s2g_dist.store.manifest import Stage
from s2g_dist.store.run import Run

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame, SparkSession

_PARTITION = re.compile(r"/([^/=]+)=([^/]*)(?=/)")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_FILE = "s2g_file_number"
_NUMBERS = re.compile(r"(tiny|small|big)?int|float|double|decimal.*")
_TEXT = re.compile(r"string.*|(var)?char.*|binary")


def check_frame(frame: Any, settings: InputSettings, *, need_weights: bool) -> None:
    """Raise whatever the schema and the settings alone show to be wrong."""
    _select(frame, settings, need_weights, "the DataFrame")


def snapshot_frame(run: Run, frame: Any, *, need_weights: bool) -> Stage:
    return _snapshot(run, frame, run.settings.input, need_weights, "the DataFrame")


def snapshot_filtered(run: Run, session: "SparkSession", input: Input) -> Stage:
    """A filter on partitions alone picks files for the usual reader. Any other goes through Spark's."""
    settings, need_weights = input.rules.settings, input.rules.need_weights
    files = _matching_files(session, input.files, str(settings.where))
    if files is None:
        if not is_parquet(input.files[0], settings):
            raise InputError(
                f"input.where ({settings.where}) must name only partition folders, such as day=2026-10-01, "
                "when the files are text.\nTo filter rows, convert them to Parquet or pass a DataFrame."
            )
        with _explained():
            frame = _read_parquet(session, input.files)
        settings = settings.model_copy(update={"format": "auto"})
        return _snapshot(run, frame, settings, need_weights, redact(input.files[0].location))
    if not files:
        raise InputError(f"No partition matches input.where ({settings.where}).\nCheck the filter.")
    tasks = SparkTasks(session, run.settings.spark.partitions)
    stage = write_snapshot(run, tasks, inspect_files(files, settings, need_weights))
    stage.figures["how_read"].append(f"{len(files):,} of {len(input.files):,} files match {settings.where}.")
    return stage


def _matching_files(session: "SparkSession", files: Sequence[DataFile], where: str) -> list[DataFile] | None:
    """None if the filter needs more than the partition columns."""
    from pyspark.errors import AnalysisException, ParseException
    from pyspark.sql import functions

    partitions = [dict(_PARTITION.findall(file.path)) for file in files]
    columns: dict[str, Any] = {}
    for key in {key for partition in partitions for key in partition}:
        values = [partition.get(key, _NULL_PARTITION) for partition in partitions]
        columns[key] = [None if value == _NULL_PARTITION else unquote(value) for value in values]
    rows = list(zip(range(len(files)), *columns.values(), strict=True))
    schema = ", ".join([f"{_FILE} long", *(f"{_quoted(key)} string" for key in columns)])
    frame = session.createDataFrame(session.sparkContext.parallelize(rows, 1), schema)
    for key, values in columns.items():
        if all(value is None or re.fullmatch(r"-?\d{1,18}", value) for value in values):
            frame = frame.withColumn(key, functions.col(_quoted(key)).cast("long"))
    with _explained():
        try:
            frame = _where(frame, where)
        except AnalysisException as error:
            if isinstance(error, ParseException) or "UNRESOLVED_COLUMN" not in str(error):
                raise
            return None
        return [files[row[0]] for row in frame.select(_FILE).collect()]


def _where(frame: "DataFrame", where: str) -> "DataFrame":
    """PySpark logs a Java trace for a filter that does not resolve, even one that is then tried on the columns."""
    level = logging.root.manager.disable
    logging.disable(max(level, logging.ERROR))
    try:
        return frame.where(where)
    finally:
        logging.disable(level)


def _read_parquet(session: "SparkSession", files: Sequence[DataFile]) -> "DataFrame":
    tables: dict[str, list[str]] = {}
    for file in files:
        name = re.sub(r"^s3://", "s3a://", str(file)) if "://" in file.location else f"file:{file.path}"
        root = re.sub(r"(/[^/=]+=[^/]*)*/[^/]*$", "", name)
        tables.setdefault(root, []).append(re.sub(r"([\\*?\[\]{}])", r"\\\1", name))  # Hadoop reads globs
    frames = [session.read.option("basePath", root).parquet(*names) for root, names in tables.items()]
    return functools.reduce(lambda one, other: one.unionByName(other, allowMissingColumns=True), frames)


def _select(
    frame: Any, settings: InputSettings, need_weights: bool, name: str
) -> tuple["DataFrame", "DataFrame | None", Rules, str]:
    """The edge columns in order, a GraphFrame's vertex ids, the rules for both, and a description."""
    from pyspark.sql import functions

    # A DataFrame answers to the names of its columns, so ask its class.
    is_graph = not hasattr(type(frame), "schema") and hasattr(frame, "vertices")
    edges = frame.edges if is_graph else frame
    if not hasattr(type(edges), "sparkSession"):
        raise InputError(
            f"Cannot read edges from a {type(frame).__name__}.\nGive a path, a Spark DataFrame or a GraphFrame."
        )
    refuse_connect(edges.sparkSession)
    if edges.isStreaming:
        raise InputError("The DataFrame is a stream, and s2g reads a graph once.\nGive a batch DataFrame.")
    refuse_unused(settings, ParquetTable.uses, "a typed table")
    if settings.format != "auto":
        raise InputError("input.format has no meaning for a DataFrame.\nUnset it.")
    if settings.where is not None:
        with _explained():
            edges = _where(edges, settings.where)
    names, kinds = zip(*edges.dtypes, strict=True) if edges.columns else ((), ())
    if is_graph and settings.source is settings.target is None:
        settings = settings.model_copy(update={"source": "src", "target": "dst"})
    columns = choose_columns(name, names, settings)
    ids = {names[end]: kinds[end] for end in (columns.source, columns.target)}
    if is_graph:
        ids["id"] = dict(frame.vertices.dtypes)["id"]
    id_type = common_id_type(settings, {_id_type(name, *item): f"column {item[0]!r}" for item in ids.items()})
    # By position, since names may repeat after a join or hold dots.
    edges = edges.toDF(*(f"c{index}" for index in range(len(names))))
    used: list[Column] = [functions.col(f"c{end}") for end in (columns.source, columns.target)]
    if columns.weight is not None:
        weight = functions.col(f"c{columns.weight}")
        used.append(weight if _NUMBERS.fullmatch(kinds[columns.weight]) else weight.cast("string"))
    vertices = frame.vertices.select("id") if is_graph else None
    return edges.select(*used), vertices, Rules(settings, id_type, need_weights), columns.describe(names)


def _id_type(where: str, column: str, kind: str) -> str:
    if not _NUMBERS.fullmatch(kind) and not _TEXT.fullmatch(kind):
        raise InputError(
            f"The column {column!r} of {where} has the type {kind}, and ids must be integers or text.\n"
            "Cast it, or name other columns with input.source and input.target."
        )
    return "int64" if _NUMBERS.fullmatch(kind) else "string"


def _snapshot(run: Run, frame: Any, settings: InputSettings, need_weights: bool, name: str) -> Stage:
    edges, vertices, rules, description = _select(frame, settings, need_weights, name)
    task = functools.partial(_write_partition, run, rules)
    with _explained():
        results = [
            pickle.loads(row[0])
            for table in (edges, vertices)
            if table is not None
            for row in table.mapInArrow(task, "result binary").collect()
        ]
    tallies = [tally for _, tally in results]
    bad = next((tally.first_bad for tally in tallies if tally.first_bad), None)
    if bad and settings.on_bad_row == "error":
        raise bad.error(f"A row of {name}")
    where = "" if settings.where is None else f" where {settings.where}"
    return snapshot_stage(
        [file for files, _ in results for file in files],
        tallies,
        sources=[name + where],
        id_type=rules.id_type,
        weighted=len(edges.columns) > 2,
        how_read=[f"Rows of {name}{where}: {description}."],
        first_bad=bad and f"a row in which {bad.cause}",
    )


def _write_partition(run: Run, rules: Rules, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    from pyspark import TaskContext

    context = TaskContext.get()
    writer = PartWriter(run, context.partitionId() if context else 0, rules.settings.on_bad_row == "error")
    tally = writer.add(
        typed_block(batch.columns, rules) if batch.num_columns > 1 else _lone_nodes(batch.column(0), rules)
        for batch in batches
    )
    yield pa.record_batch({"result": [pickle.dumps((writer.flush(), tally))]})


def _lone_nodes(values: pa.Array, rules: Rules) -> Block:
    faults = Faults(len(values))
    ids = read_ids(values, rules.id_type, faults)
    return replace(good_rows(edge_table(ids, pa.nulls(len(ids), ids.type)), faults), rows=0)


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


@contextmanager
def _explained() -> Iterator[None]:
    """Spark's complaints about the query or the data are the user's to fix. Anything else may pass."""
    from py4j.protocol import Py4JJavaError
    from pyspark.errors import AnalysisException, PySparkException

    try:
        yield
    except (PySparkException, Py4JJavaError) as error:
        text = redact(str(error))
        if missing := re.search(r"No FileSystem for.*|S3AFileSystem not found", text):
            raise InputError(
                f"Spark has no connector for the edges' storage: {missing[0]}.\n"
                "Give it one, such as hadoop-aws for S3, or let input.where name only partition folders."
            ) from None
        lasting = re.search(
            r"\[(CAST_|DIVIDE_BY|CANNOT_PARSE|CANNOT_READ_FILE_FOOTER|CONFLICTING_|FAILED_READ_FILE.PARQ).*"
            r"|.*(is not a Parquet file|Conflicting partition).*",
            text,
        )
        if lasting or isinstance(error, AnalysisException):
            cause = (lasting[0] if lasting else text.strip().partition("\n")[0])[:400]
            raise InputError(f"Spark cannot read the edges: {cause}\nCheck input.where and the input.") from None
        lines = text.partition("\n\tat ")[0].strip().splitlines()
        raise RunError(f"Spark failed to read the edges: {lines[-1] if lines else repr(error)}") from error
