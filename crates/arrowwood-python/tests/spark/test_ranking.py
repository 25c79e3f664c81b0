"""Ranking on Spark, against ranking on one machine."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arrowwood as aw
import arrowwood.spark

pytestmark = pytest.mark.filterwarnings("ignore::arrowwood.ArrowwoodWarning")

ROWS = 100_000


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    rng = np.random.default_rng(6)
    level, size = rng.integers(0, 40, ROWS), rng.normal(size=ROWS)
    amount = np.sin(level) + size + rng.normal(size=ROWS)
    columns = {
        "level": pa.array([f"v{i}" for i in range(40)]).take(pa.array(level, mask=level == 7)),
        "size": pa.array(size, mask=rng.random(ROWS) < 0.05),
        "code": level,
        "id": rng.permutation(ROWS),
        "w": rng.integers(0, 20, ROWS) / 7,
        "amount": amount,
        "kind": pa.array(["low", "mid", "high"]).take(np.digitize(amount, [-1, 1])),
    }
    path = tmp_path_factory.mktemp("table") / "table.parquet"
    pq.write_table(pa.table(columns), path, row_group_size=30_000)
    return path


def test_paths_give_the_same_scores_and_notes(spark, path):
    ranking = arrowwood.spark.rank(path, "kind", where="code <> 3")
    assert ranking.equals(aw.rank(path, "kind", where="code <> 3"), check_metadata=True)
    assert {row["name"]: row["notes"] for row in ranking.to_pylist()}["id"] == ["identifier"]


def test_a_frame_with_empty_partitions_gives_the_same_scores(spark, path):
    frame = spark.read.parquet(str(path)).repartition(5, "kind")
    options = {"target": "amount > 0", "features": ["level", "size", "code"], "bins": 5}
    assert arrowwood.spark.rank(frame, **options).equals(aw.rank(path, **options), check_metadata=True)
    assert not spark.sparkContext._jsc.getPersistentRDDs()


def test_weighted_numbers_agree_but_for_rounding(spark, path):
    options = {"target": "amount", "features": ["level", "code"], "weight": "w", "bins": "threshold"}
    found, expected = arrowwood.spark.rank(path, **options), aw.rank(path, **options)
    assert found.select(["name", "threshold", "levels"]) == expected.select(["name", "threshold", "levels"])
    assert found["variance_explained"].to_pylist() == pytest.approx(
        expected["variance_explained"].to_pylist(), 1e-10
    )


def test_frequencies_give_the_same_scores(spark, path):
    options = {"target": "kind", "features": ["level", "size"], "frequency": "code"}
    assert arrowwood.spark.rank(path, **options).equals(aw.rank(path, **options), check_metadata=True)


def test_what_needs_the_rows_in_one_place_is_refused(spark, path):
    with pytest.raises(aw.ArrowwoodError, match="--select needs the rows on one machine"):
        arrowwood.spark.rank(path, "kind", select="cmim")
    with pytest.raises(aw.ArrowwoodError, match='counting "size" may take up to'):
        arrowwood.spark.rank(path, "kind", features="size", bins="mdl", memory_limit="16MiB")
