"""Predicting on Spark, against predicting on one machine."""

import datetime

import pyarrow as pa
import pytest

import arrowwood as aw
import arrowwood.spark

pytestmark = pytest.mark.filterwarnings("ignore::arrowwood.ArrowwoodWarning")


@pytest.fixture(scope="module")
def table():
    noon, rows = datetime.datetime(2024, 5, 1, 12, tzinfo=datetime.UTC), range(200)
    return pa.table(
        {
            "id": rows,
            "at": [noon + datetime.timedelta(hours=row % 2) for row in rows],
            "a `b`.c": [None if row % 7 == 0 else f"v{row // 2 % 3}" for row in rows],
            "who": [{"age": row // 6 % 2} for row in rows],
            "tags": [[row] for row in rows],
            "y": [f"k{row % 12}" for row in rows],
        }
    )


def test_every_column_is_kept_beside_the_predictions(spark, table):
    model = aw.train(table, "y", exclude="id", algorithm="cart")
    frame = arrowwood.spark.predict(model, spark.createDataFrame(table).repartition(3), proba=True, leaf=True)
    found, expected = frame.toArrow().sort_by("id"), model.predict_table(table, proba=True, leaf=True)
    assert found.column_names == table.column_names + expected.column_names
    assert found.to_pydict() == {**table.to_pydict(), **expected.to_pydict()}


@pytest.mark.parametrize(
    "options",
    [
        {"target": "id", "max_depth": 3},
        {"target": "id", "max_depth": 0},
        {"target": "at", "task": "classification"},
    ],
)
def test_any_kind_of_target_with_nothing_kept(spark, table, options):
    model = aw.train(table, algorithm="cart", **options)
    frame = spark.createDataFrame(table).toDF(*(name.upper() for name in table.column_names))
    assert (
        arrowwood.spark.predict(model, frame, keep=[]).toArrow().to_pydict()
        == model.predict_table(table).to_pydict()
    )


def test_mistakes_are_refused_before_anything_runs(spark, table):
    model, frame = aw.train(table, "y", exclude="id", algorithm="cart"), spark.createDataFrame(table)
    with pytest.raises(aw.ArrowwoodError, match='no column "at"'):
        arrowwood.spark.predict(model, frame.drop("at"))
    with pytest.raises(aw.ArrowwoodError, match='two columns named "prediction"'):
        arrowwood.spark.predict(model, frame.withColumnRenamed("y", "Prediction"))
