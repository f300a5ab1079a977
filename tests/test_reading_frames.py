"""DataFrames, GraphFrames and input.where, on a real Spark."""

from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from reading_support import Snapshot, save, scratch_run

from s2g_dist.errors import InputError
from s2g_dist.on_spark.frames import _explained, check_frame, snapshot_filtered, snapshot_frame
from s2g_dist.reading.sources import inspect_input
from s2g_dist.settings import InputSettings

pytestmark = pytest.mark.engines


def from_frame(frame, **settings):
    with scratch_run(**settings) as run:
        return Snapshot.of(run, snapshot_frame(run, frame, need_weights=True))


def filtered(spark, location, where):
    with scratch_run(where=where) as run:
        found = inspect_input([str(location)], run.settings.input, need_weights=False)
        assert found.needs_spark
        return Snapshot.of(run, snapshot_filtered(run, spark, found))


def test_a_dataframe(spark):
    frame = spark.sql("values (1, 2, 0.5), (2, 3, 4), (null, 3, 1), (8, 9, 1)").toDF("a.b", "to whom", "weight")
    before = spark.conf.getAll if hasattr(spark.conf, "getAll") else None
    with pytest.raises(InputError, match="an id is missing"):
        from_frame(frame)
    found = from_frame(frame, on_bad_row="drop", where="`to whom` < 9")
    assert (found.rows, found.figures["bad_rows"]) == ([(1, 2, 0.5), (2, 3, 4)], 1)
    assert before is None or spark.conf.getAll == before


def test_a_graph_keeps_its_isolated_vertices(spark):
    # These two attributes are all that is read of a GraphFrame, whose class needs a jar.
    graph = SimpleNamespace(
        vertices=spark.sql("values ('a'), ('b'), ('alone')").toDF("id"),
        edges=spark.sql("values ('b', 'x', 'a')").toDF("dst", "source", "src"),
    )
    found = from_frame(graph)
    assert (found.pairs, found.nodes, found.figures["rows"]) == ([("a", "b")], {"a", "b", "alone"}, 1)


@pytest.mark.parametrize(
    ("query", "settings", "cause"),
    [
        ("select 1 x, 2 y, 3 z", {}, "input.source"),
        ("select 1 src, 'a' dst", {}, "input.id_type"),
        ("select array(1) src, 1 dst", {}, "integers or text"),
        ("select 1 src, 2 dst", {"header": True}, "input.header has no meaning"),
        ("select 1 src, 2 dst", {"where": "missing > 1"}, "missing"),
    ],
)
def test_schema_errors(spark, query, settings, cause):
    with pytest.raises(InputError, match=cause):
        check_frame(spark.sql(query), InputSettings(**settings), need_weights=False)


def test_a_filter_prunes_partitions(spark, tmp_path):
    lake = tmp_path / "a lake [1]"
    save(lake / "day=2026-11-30/hour=9/part-0.parquet", "damaged, and never opened")
    for hour in (9, 10):
        path = save(lake / f"day=2026-10-01/hour={hour}/part-0.parquet", "")
        pq.write_table(pa.table({"src": [hour, hour], "dst": [1, 2]}), path)
    assert filtered(spark, lake, "day < '2026-11-01' and hour > 9").pairs == [(10, 1), (10, 2)]
    assert sorted(filtered(spark, lake, "day < '2026-11-01' and dst = 2").pairs) == [(9, 2), (10, 2)]
    for where, cause in [("hour > 23", "No partition"), ("hour >", "input.where"), ("dya = 1", "dya")]:
        with pytest.raises(InputError, match=cause):
            filtered(spark, lake, where)


def test_a_filter_on_columns_logs_no_error(spark, tmp_path, caplog, monkeypatch):
    logger = pytest.importorskip("pyspark.logger").PySparkLogger.getLogger("SQLQueryContextLogger")
    monkeypatch.setattr(logger, "handlers", [caplog.handler])
    pq.write_table(pa.table({"src": [1, 2], "dst": [3, 4]}), tmp_path / "edges.parquet")
    assert filtered(spark, tmp_path, "src = 2").pairs == [(2, 4)]
    assert "UNRESOLVED_COLUMN" not in caplog.text
    with pytest.raises(Exception, match="missing"):
        spark.range(1).where("missing = 2")
    assert "UNRESOLVED_COLUMN" in caplog.text, "the caller's own errors are still logged"


def test_a_missing_connector_is_named(spark):
    with pytest.raises(InputError, match="hadoop-aws"), _explained():
        spark.read.parquet("unknown://lake/edges")


def test_text_is_filtered_by_partition_only(spark, tmp_path):
    for day in (1, 2):
        save(tmp_path / f"day={day}/edges.csv", f"src,dst\n{day},0\n")
    assert filtered(spark, tmp_path, "day = 2").pairs == [("2", "0")]
    with pytest.raises(InputError, match="only partition folders"):
        filtered(spark, tmp_path, "src = 1")
