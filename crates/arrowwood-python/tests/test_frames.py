"""Each library's types are read as it means them, or left out with a note."""

import pickle
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import arrowwood as aw

X = np.arange(12)
Y = np.where(X < 4, "low", "high")
NAMES = ["one", "two", "three"]
STUMP = {"algorithm": "cart", "max_depth": 1}


def relation(cell):
    return duckdb.connect().sql(f"select {cell} x, i, if(i < 4, 'low', 'high') y from range(12) t(i)")


def pandas_frame(values):
    return pd.DataFrame({"x": values, "i": X, "y": Y})


def polars_frame(values, dtype):
    return pl.DataFrame({"x": pl.Series(values, dtype=dtype), "i": X, "y": Y})


ORDERED = {
    "cut": lambda: pandas_frame(pd.cut(X, [-1, 3, 10, 100])),
    "qcut": lambda: pandas_frame(pd.qcut(X, 3)),
    "interval": lambda: pandas_frame(pd.interval_range(0, 12)),
    "period": lambda: pandas_frame(pd.period_range("2024-01", periods=12, freq="M")),
    "sparse": lambda: pandas_frame(pd.arrays.SparseArray(X, fill_value=0)),
    "nullable": lambda: pandas_frame(pd.array(X, "Int64")),
    "arrow": lambda: pandas_frame(pd.array(X, "int64[pyarrow]")),
    "decimals": lambda: pandas_frame([Decimal(int(x)) for x in X]),
    "zoned": lambda: pandas_frame(pd.date_range("2024-01-01", periods=12, tz="Asia/Tokyo")),
    "int128": lambda: polars_frame(X.tolist(), pl.Int128),
    "wide int128": lambda: polars_frame([2**100 + int(x) for x in X], pl.Int128),
    "polars decimal": lambda: polars_frame([Decimal(int(x)) for x in X], pl.Decimal(9, 2)),
    "polars enum": lambda: polars_frame([NAMES[x // 4] for x in X], pl.Enum(NAMES)),
    "hugeint": lambda: relation("i::hugeint + (1::hugeint << 100)"),
    "uhugeint": lambda: relation("(i::uhugeint << 124)"),
    "duckdb enum": lambda: relation("['one', 'two', 'three'][i // 4 + 1]::enum('one', 'two', 'three')"),
}

LEFT_OUT = {
    "complex": lambda: pandas_frame(X * 1j),
    "mixed": lambda: pandas_frame([1, "a"] * 6),
    "object": lambda: polars_frame([object() for _ in X], pl.Object),
    "list of int128": lambda: polars_frame([[1]] * 12, pl.List(pl.Int128)),
    "interval": lambda: relation("to_days(i::int)"),
    "timetz": lambda: relation("'12:00:00+02'::timetz"),
}


@pytest.mark.parametrize("kind", ORDERED)
def test_ordered_types_are_cut_in_their_order(kind):
    model = aw.train(ORDERED[kind](), "y", features="x", **STUMP)
    assert model.predict(ORDERED[kind]()).tolist() == Y.tolist()
    assert b'"kind":"categorical"' not in pickle.dumps(model._native)


@pytest.mark.parametrize("kind", LEFT_OUT)
def test_other_types_are_left_out_with_a_note(kind):
    with pytest.warns(aw.ArrowwoodWarning, match='left out.*"x"'):
        model = aw.train(LEFT_OUT[kind](), "y", **STUMP)
    assert model.predict(LEFT_OUT[kind]()).tolist() == Y.tolist()
    with pytest.raises(aw.ArrowwoodError, match='"x"'):
        aw.train(LEFT_OUT[kind](), "y", features="x")


def test_a_polars_column_of_nulls_is_missing_values():
    assert aw.entropy(polars_frame([None] * 12, pl.Null), "x")["entropy"] == 0


def test_bits_are_their_digits():
    assert set(aw.counts(relation("'101'::bit"), "y", features="x")["value"].to_pylist()) == {"101"}


def test_relations_may_share_a_connection():
    connection = duckdb.connect()
    data, test, validation = (
        connection.sql(f"select i % 7 x, i % 7 < 3 y from range({rows}) t(i)") for rows in (5000, 70, 140)
    )
    scores = aw.train(data, "y", test=test, validation=validation).report["test"]
    assert (scores["rows"], scores["accuracy"]) == (70, 1)


@pytest.mark.parametrize("keyword", ["where", "memory_limit", "max_depth"])
def test_errors_hold_no_rows(keyword):
    frame = pl.DataFrame({"x": ["secret"], "y": [1]})
    with pytest.raises((TypeError, ValueError)) as refusal:
        aw.train(frame, "y", **{keyword: frame["x"]})
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("trees", [1, 3])
def test_a_matrix_keeps_its_width(trees, tmp_path):
    matrix = np.column_stack([X, X % 2])
    trained = aw.train(matrix, Y, algorithm="cart", trees=trees, out_of_bag=False)
    trained.save(tmp_path / "model.json")
    for model in (
        trained,
        aw.load(tmp_path / "model.json"),
        pickle.loads(pickle.dumps(trained.prune(alpha=0))),
    ):
        assert len(model.predict(matrix)) == 12
        for wrong in matrix.T, matrix[:, :1], np.column_stack([matrix, X]):
            with pytest.raises(aw.ArrowwoodError, match="trained on one of 2"):
                model.predict(wrong)


def test_a_matrix_may_lack_its_last_column_if_that_is_the_target():
    matrix = np.column_stack([X, X < 4])
    model = aw.train(matrix, 1, task="classification", **STUMP)
    assert model.predict(matrix[:, :1]).tolist() == model.predict(matrix).tolist() == matrix[:, 1].tolist()
