"""Spark's own paths, folders and types."""

import shutil

import pytest

import arrowwood as aw
import arrowwood.spark

pytestmark = pytest.mark.filterwarnings("ignore::arrowwood.ArrowwoodWarning")


def test_a_stream_gives_its_committed_rows(spark, tmp_path):
    source, sink = tmp_path / "source", tmp_path / "a sink"
    frame = spark.range(0, 24, 1, 3).selectExpr(
        "id AS x", "id > 9 AS y", "IF(id % 2 = 0, 'NULL', 'a:b') AS k"
    )
    frame.write.parquet(str(source))
    spark.conf.set("spark.sql.streaming.fileSink.log.compactInterval", "2")
    stream = spark.readStream.schema(frame.schema).option("maxFilesPerTrigger", 1).parquet(str(source))
    writer = stream.writeStream.partitionBy("k").option("checkpointLocation", str(tmp_path / "checkpoint"))
    writer.trigger(availableNow=True).start(str(sink)).awaitTermination()
    file = next(sink.rglob("*.parquet"))
    shutil.copy(file, file.with_name("part-00009-uncommitted.parquet"))

    expected = spark.read.parquet(str(sink)).select("x", "k").toArrow().sort_by("x")
    model = aw.spark.train(f"file:{sink}", "y", algorithm="cart")
    for path in (sink, sink.as_uri(), f"{sink}/*/*.parquet"):
        found = model.predict_table(path, keep=["x", "k"]).select(["x", "k"]).sort_by("x")
        assert found.to_pylist() == expected.to_pylist()


def test_columns_that_arrow_lacks_stop_nothing(spark):
    frame = spark.range(0, 24, 1, 1).selectExpr(
        "id > 9 AS y",
        "named_struct('x', id, 'age', make_ym_interval(1, 2)) AS s",
        "make_ym_interval(1, int(id)) AS months",
        "array(make_interval(0, 1, 0, int(id))) AS spans",
        "named_struct('a', 1, 'a', 2) AS twins",
        "NULL AS nothing",
    )
    with pytest.warns(aw.ArrowwoodWarning, match="months"):
        model = aw.spark.train(frame, "y", algorithm="cart")
    assert list(model.features) == ["s.x"]

    frame = frame.selectExpr("*", "1 AS twice", "2 AS twice")
    result = aw.spark.predict(model, frame)
    assert result.dtypes[:-1] == frame.dtypes
    texts = [f"string({name})" for name in ("s", "months", "spans", "twins")]
    assert result.selectExpr(*texts).collect() == frame.selectExpr(*texts).collect()
    assert all(row[0] == row[1] for row in result.select("y", result.columns[-1]).collect())
