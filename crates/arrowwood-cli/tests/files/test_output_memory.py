"""What a command writes, and the model that it applies, count towards the memory limit."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from command import CART, refusal, report, run
from test_memory import within_limit


@pytest.mark.parametrize("trees", [1, 3])
def test_probabilities_of_many_classes(trees: int) -> None:
    x = np.arange(10_000)
    pq.write_table(pa.table({"x": x, "y": [f"c{row:05}" for row in x]}), "t.parquet")
    pq.write_table(pa.table({"x": x[::7], "y": [f"c{row:05}" for row in x[::7]]}), "new.parquet")
    run("train", "t.parquet", *CART, "--max-depth", 3, "--trees", trees, "--no-out-of-bag", "-o", "m.json")
    within_limit("predict", "m.json", "new.parquet", "--proba", "-o", "out.parquet")
    within_limit("predict", "m.json", "new.parquet", "--proba", "-o", "out.arrow")
    within_limit("evaluate", "m.json", "new.parquet")
    assert pq.read_table("out.parquet") == pa.ipc.open_file("out.arrow").read_all()


@pytest.mark.parametrize("out", ["out.parquet", "out.arrow", "out.csv"])
def test_long_text_that_is_kept(out: str) -> None:
    x = np.arange(10_000, dtype=np.int32) % 2
    text = pa.DictionaryArray.from_arrays(x, ["a" * 20_000, "b" * 20_000])
    pq.write_table(pa.table({"x": x, "y": x == 0, "text": text}), "t.parquet")
    run("train", "t.parquet", *CART, "--features", "x", "-o", "m.json")
    within_limit("predict", "m.json", "t.parquet", "--keep", "text", "-o", out)
    assert report("entropy", out, "--of", "text", "--given", "prediction")["mutual_information"] == 1


def test_counts_of_long_text() -> None:
    rows = np.arange(10_000, dtype=np.int32)
    text = pa.DictionaryArray.from_arrays(rows % 2, ["a" * 20_000, "b" * 20_000])
    pq.write_table(pa.table({"y": rows // 2, "text": text}), "t.parquet")
    within_limit("counts", "t.parquet", "--target", "y", "-o", "out.parquet")
    assert pq.read_table("out.parquet", columns=["count"])["count"].to_pylist() == [1] * 10_000


def test_a_forest_is_scored_alike_under_a_limit_or_refused() -> None:
    rng = np.random.default_rng(0)
    table = pa.table(
        {**{name: rng.random(300_000) for name in "abc"}, "y": rng.choice(list("pqrs"), 300_000)}
    )
    pq.write_table(table, "t.parquet")
    pq.write_table(table[:5000], "few.parquet")
    run("train", "few.parquet", *CART, "--trees", 20, "--min-leaf", 20, "-o", "m.json")
    assert json.loads(within_limit("evaluate", "m.json", "t.parquet", "--json")) == report(
        "evaluate", "m.json", "t.parquet"
    )
    run("train", "t.parquet", *CART, "-o", "large.json")
    message = refusal("predict", "large.json", "few.parquet", "-o", "out.csv", "--memory-limit", "16MiB")
    assert "more than the limit of 16.0 MiB" in message and "--max-leaves" in message
    assert not Path("out.csv").exists()
