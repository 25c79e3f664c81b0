"""Training on Spark, against training on one machine."""

import datetime
import decimal
import os
import signal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions

import arrowwood as aw
import arrowwood.spark
from arrowwood.spark import _scheduler

pytestmark = pytest.mark.filterwarnings("ignore::arrowwood.ArrowwoodWarning")

ROWS = 400_000
SMALL_TASKS = "16MiB"
"""Holds under half of the table, so the top of each tree is grown in passes."""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    rng = np.random.default_rng(5)
    level, size, noise = rng.integers(0, 40, ROWS), rng.normal(size=ROWS), rng.normal(size=ROWS)
    amount = np.sin(level) + size + noise
    table = pa.table(
        {
            "level": pa.array([f"v{i}" for i in range(40)]).take(pa.array(level, mask=level == 7)),
            "size": pa.array(size, mask=rng.random(ROWS) < 0.05),
            "age": rng.integers(0, 90, ROWS),
            "w": rng.integers(0, 20, ROWS) / 7,
            "amount": amount,
            "kind": pa.array(["low", "mid", "high"]).take(np.digitize(amount, [-1, 1])),
        }
    )
    path = tmp_path_factory.mktemp("table") / "table.parquet"
    pq.write_table(table, path, row_group_size=90_000)
    return path


def file_of(model, folder):
    model.save(folder / "model.json")
    return (folder / "model.json").read_bytes()


CART = {"target": "kind", "exclude": "amount", "algorithm": "cart", "max_depth": 6}
ID3 = {**CART, "algorithm": "id3", "weight": "w", "class_weight": "balanced", "max_depth": 3}
NUMBERS = {"target": "amount", "exclude": "kind", "algorithm": "cart", "min_leaf": 500}


@pytest.mark.parametrize(("options", "partitions"), [(CART, 1), (ID3, 3), (NUMBERS, 2)])
def test_a_frame_gives_the_same_bytes(spark, path, tmp_path, options, partitions):
    frame = spark.read.parquet(str(path)).repartition(partitions)
    model = arrowwood.spark.train(frame, memory_limit=SMALL_TASKS, **options)
    assert file_of(model, tmp_path) == file_of(aw.train(path, **options), tmp_path)
    assert not spark.sparkContext._jsc.getPersistentRDDs()


def test_empty_partitions_and_a_tree_of_merges(spark, path):
    frame = spark.read.parquet(str(path)).repartition(10, functions.col("age") % 3)
    options = {**CART, "target": "amount > 0", "exclude": "kind", "max_depth": 1}
    assert arrowwood.spark.train(frame, memory_limit=SMALL_TASKS, **options) == aw.train(path, **options)


def test_auto_on_paths_gives_the_same_bytes(spark, path, tmp_path):
    options = {**CART, "algorithm": "auto", "criterion": "gini", "max_depth": 1, "where": "age > 0"}
    model = arrowwood.spark.train(os.path.relpath(path), memory_limit=SMALL_TASKS, **options)
    expected = aw.train(path, **options)
    assert file_of(model, tmp_path) == file_of(expected, tmp_path)
    assert model.report["rows"] == expected.report["rows"]


def test_a_table_that_fits_one_task_can_use_any_algorithm(spark, path):
    options = {**CART, "algorithm": "c45", "where": "age < 4"}
    assert arrowwood.spark.train(path, **options) == aw.train(path, **options)


def test_sparks_types_keep_their_meaning(spark):
    noon = datetime.datetime(2024, 5, 1, 12, tzinfo=datetime.UTC)
    rows = range(64)
    table = pa.table(
        {
            "at": [noon + datetime.timedelta(hours=row % 2) for row in rows],
            "day": [noon.date() + datetime.timedelta(days=row // 2 % 2) for row in rows],
            "a `b`.c": pa.array([decimal.Decimal(row // 4 % 2) / 4 for row in rows], pa.decimal128(10, 2)),
            "who": [{"is_new": row // 8 % 2 == 0, "code": bytes([row // 16 % 2])} for row in rows],
            "tags": [[row] for row in rows],
            "y": [float(row % 32) + 0.5 for row in rows],
        }
    )
    model = arrowwood.spark.train(spark.createDataFrame(table), "y", algorithm="cart")
    assert model == aw.train(table, "y", algorithm="cart")
    assert model.features == ["at", "day", "a `b`.c", "who.is_new", "who.code"]


def test_mistakes_are_named(spark, path):
    frame = spark.read.parquet(str(path)).limit(100)
    with pytest.raises(aw.ArrowwoodError, match='no column "knd"'):
        arrowwood.spark.train(frame, "knd")
    with pytest.raises(aw.ArrowwoodError, match="c45 needs the rows in memory"):
        arrowwood.spark.train(path, "kind", algorithm="c45", memory_limit=SMALL_TASKS)
    with pytest.raises(aw.ArrowwoodError, match='column "w", row 1: the weight is -1'):
        arrowwood.spark.train(frame.withColumn("w", functions.lit(-1)), "kind", weight="w")
    with pytest.raises(aw.ArrowwoodError, match="no rows to train on"):
        arrowwood.spark.train(frame.limit(0), "kind")
    with pytest.raises(TypeError, match="holdout"):
        arrowwood.spark.train(frame, "kind", holdout=0.2)


def test_an_executor_is_killed_in_mid_training(spark, path, monkeypatch):
    def executor_process(_):
        # A Python worker's parent is the daemon that forked it, whose parent is the executor.
        with open(f"/proc/{os.getppid()}/stat") as status:
            return int(status.read().rsplit(")", 1)[1].split()[1])

    victim = spark.sparkContext.parallelize([0], 1).map(executor_process).first()
    with open(f"/proc/{victim}/cmdline") as command:
        assert spark.sparkContext.applicationId in command.read()
    step, verbs = _scheduler.Scheduler.step, []

    def step_after_a_kill(self, verb, *arguments):
        verbs.append(verb)
        if verbs.count("reduce") == 3 and verb == "reduce":
            os.kill(victim, signal.SIGKILL)
        return step(self, verb, *arguments)

    monkeypatch.setattr(_scheduler.Scheduler, "step", step_after_a_kill)
    frame = spark.read.parquet(str(path)).repartition(4)
    assert arrowwood.spark.train(frame, memory_limit=SMALL_TASKS, **CART) == aw.train(path, **CART)
    assert verbs.count("reduce") > 3 and not os.path.exists(f"/proc/{victim}")
