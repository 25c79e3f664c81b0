"""The package's own functions, against the command line and each other."""

import json
import multiprocessing
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import time

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arrowwood as aw

CART = {"algorithm": "cart", "max_depth": 5}


def command(*words):
    return subprocess.run(
        [sys.executable, "-m", "arrowwood", *map(str, words)], capture_output=True, text=True, check=False
    )


@pytest.fixture
def path(flights, tmp_path):
    pq.write_table(flights, tmp_path / "flights.parquet")
    return tmp_path / "flights.parquet"


@pytest.mark.filterwarnings("ignore::arrowwood.ArrowwoodWarning")
@pytest.mark.parametrize("algorithm", ["auto", "cart", "c45"])
def test_every_kind_of_table_gives_the_command_lines_model(flights, path, tmp_path, algorithm):
    command("train", path, "--target", "late", "--algorithm", algorithm, "-o", tmp_path / "expected.json")
    frame = pd.read_parquet(path)
    frame.index = frame.index[::-1].rename("position")
    categories = frame.astype({"carrier": "category", "dest": object, "late": "category"})
    tables = [path, str(path), [path], flights, flights.to_reader(100), frame, categories]
    tables += [frame.astype({"temperature": frame["temperature"].dtype.name.title()})]
    tables += [pl.read_parquet(path), pl.read_parquet(path).cast({"origin": pl.Categorical})]
    for data in [*tables, duckdb.read_parquet(str(path))]:
        aw.train(data, target="late", algorithm=algorithm).save(tmp_path / "found.json")
        assert (tmp_path / "found.json").read_bytes() == (tmp_path / "expected.json").read_bytes(), type(data)


def test_results_are_the_command_lines(flights, path, tmp_path):
    model, file = aw.train(flights, "late", **CART), tmp_path / "model.json"
    model.save(file)
    assert aw.load(file) == model == pickle.loads(pickle.dumps(model))

    def report(*words):
        return json.loads(command(*words, "--json").stdout)

    assert model.evaluate(flights) == report("evaluate", file, path)
    assert model.rules(label="yes", top=3) == report("rules", file, "--class", "yes", "--top", 3)["rules"]
    assert (
        aw.rank(flights, "late", bins=5).to_pylist()
        == report("rank", path, "--target", "late", "--bins", 5)["features"]
    )
    assert aw.counts(flights, "late").to_pylist() == report("counts", path, "--target", "late")["counts"]
    assert aw.entropy(flights, "late", given=["origin"]) == report(
        "entropy", path, "--of", "late", "--given", "origin"
    )
    assert (
        model.export("sql", dialect="sqlite")
        == command("export", file, "--format", "sql", "--dialect", "sqlite").stdout
    )
    assert model.prune(max_leaves=4).leaves == 4
    assert model._repr_svg_().lstrip().startswith("<")

    command("predict", file, path, "--proba", "--leaf", "--keep", "dest", "-o", tmp_path / "out.parquet")
    expected = pq.read_table(tmp_path / "out.parquet")
    assert model.predict_table(flights, proba=True, leaf=True, keep="dest").equals(expected)
    assert model.predict(flights).tolist() == expected["prediction"].to_pylist()
    assert (
        model.predict_proba(flights)[:, model.classes.index("yes")].tolist()
        == expected["proba_yes"].to_pylist()
    )


def test_pandas_types_and_gaps_are_read():
    frame = pd.DataFrame(
        {
            "whole": pd.array([1, None, 2**60, 2**60 + 1], "Int64"),
            "flag": pd.array([True, None, False, False], "boolean"),
            "size": pd.Categorical(["s", None, "m", "l"], ["s", "m", "l"], ordered=True),
            "word": np.array(["a", np.nan, "b", None], object),
            7: pd.to_datetime(["2024-01-01", None, "2024-01-02", "2024-01-03"]),
            "y": list("abcd"),
        }
    )
    counts = aw.counts(frame, "y").to_pandas()
    assert counts[counts["value"].isna()].groupby("feature").size().to_dict() == {
        "whole": 1, "flag": 1, "size": 1, "word": 2, "7": 1,
    }  # fmt: skip
    for name in ("whole", "size"):
        assert aw.train(frame, "y", features=name, algorithm="cart").predict(frame).tolist() == list("abcd")


@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, lambda x: x.astype(">f8")])
def test_a_matrix_has_numbered_columns(layout):
    x = layout(np.random.default_rng(0).normal(size=(200, 3)))
    model = aw.train(x, x[:, 2] > 0, exclude=[0], class_weight={True: 2}, algorithm="cart")
    assert (model.features, model.classes) == (["2"], [False, True])
    assert (model.predict(x) == (x[:, 2] > 0)).all()


def test_faults_are_exceptions_with_the_command_lines_messages(flights, path):
    with pytest.raises(aw.ArrowwoodError) as raised:
        aw.train(path, "lat")
    assert f"error: {raised.value}\n" == command("train", path, "--target", "lat").stderr
    with pytest.raises(FileNotFoundError, match="absent.json"):
        aw.load("absent.json")
    with pytest.raises(ValueError, match="choose from auto, cart"):
        aw.train(flights, "late", algorithm="tart")
    with pytest.raises(ValueError, match="max_depth"):
        aw.train(flights, "late", max_depth=-1)
    with pytest.raises(TypeError, match="max_dept"):
        aw.train(flights, "late", max_dept=3)
    with pytest.raises(aw.ArrowwoodError, match='"x".*astype'):
        aw.train(pd.DataFrame({"x": [1, "a"], "y": [0, 1]}), "y", features="x")
    with pytest.raises(ValueError, match="has a column 'late' too"):
        aw.train(flights.to_pandas(), flights.to_pandas()["late"])


def test_notes_are_warnings_at_the_users_line():
    model = aw.train(pa.table({"x": ["a", "b"], "y": ["p", "q"]}), "y", algorithm="cart")
    with pytest.warns(aw.ArrowwoodWarning, match='"z"') as caught:
        model.predict(pa.table({"x": ["z"]}))
    assert caught[0].filename == __file__
    with pytest.raises(aw.ArrowwoodError, match='"z"'):
        model.predict(pa.table({"x": ["z"]}), strict=True)


def leaves_of(table):
    return aw.train(table, "late", **CART).leaves


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_train(flights):
    expected = leaves_of(flights)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(leaves_of, [flights] * 2).get(timeout=120) == [expected] * 2


def test_ctrl_c_stops_training_and_other_threads_run_meanwhile(flights):
    # Alternating classes make a tree as deep as the table is long, which would take hours.
    endless = pa.table({"x": np.arange(2_000_000), "y": np.arange(2_000_000) % 2})
    threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        aw.train(endless, "y", algorithm="cart")
    assert leaves_of(flights) > 1
    # The abandoned job must have stopped using the processor.
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        before = time.process_time()
        time.sleep(0.2)
        if time.process_time() - before < 0.02:
            return
    pytest.fail("training went on")


@pytest.mark.filterwarnings("ignore::arrowwood.ArrowwoodWarning")
def test_the_guides_examples_run(root, tmp_path, monkeypatch):
    (tmp_path / "testdata").symlink_to(root / "testdata")
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (root / "docs/python.md").read_text(), re.DOTALL)
    names = {}
    exec("\n".join(examples), names)  # noqa: S102
    assert names["scores"]["auc"] > 0.65 and names["search"].best_score_ > 0.6
