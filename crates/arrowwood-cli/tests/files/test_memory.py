"""Commands that stream keep within a memory limit, and give what they give without one."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from command import BINARY, CART, refusal, run

LIMIT, MARGIN = 32 << 20, 50_000_000

# A child's peak counts what its parent held when it forked, so a small parent starts it.
MEASURE = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:]).returncode
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
sys.exit(status)
"""


def table_of(shape: str) -> pa.Table:
    """About 200 MB, once it is decoded."""
    rng = np.random.default_rng(3)
    rows, floats, levels = {"long": (2_000_000, 10, 4), "wide": (60_000, 0, 2000)}[shape]
    words = pa.array([f"v{level}" for level in range(12)])
    columns = {f"x{index}": rng.normal(size=rows).round(6) for index in range(floats)}
    for index in range(levels):
        columns[f"c{index}"] = pa.DictionaryArray.from_arrays(rng.integers(0, 12, rows, np.int8), words)
    label = pa.array(["a", "b"]).take((columns["c0"].indices.to_numpy() + rng.integers(0, 12, rows)) // 12)
    return pa.table({**columns, "id": rng.permutation(rows), "y": label})


def measured(*words: object, limit: int, stdin: str = os.devnull) -> subprocess.CompletedProcess[str]:
    """Requires a job to keep within a limit, whether or not it succeeds."""
    command = [
        sys.executable,
        "-c",
        MEASURE,
        os.fspath(BINARY),
        *map(str, words),
        "--memory-limit",
        str(limit),
    ]
    with Path(stdin).open("rb") as file:
        done = subprocess.run(command, stdin=file, capture_output=True, text=True, check=False)
    peak = int(done.stderr.split()[-1]) * (1 if sys.platform == "darwin" else 1024)
    assert peak < limit + MARGIN, words
    return done


def within_limit(*words: object, stdin: str = os.devnull) -> str:
    done = measured(*words, limit=LIMIT, stdin=stdin)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("shape", "file", "threads"),
    [("long", "t.parquet", 2), ("long", "t.parquet", 16), ("long", "t.csv", 2), ("wide", "t.parquet", 2)],
)
def test_peak_memory(shape: str, file: str, threads: int) -> None:
    table = table_of(shape)
    if file.endswith(".csv"):
        pyarrow.csv.write_csv(table, file)
    else:
        pq.write_table(table, file, row_group_size=len(table), compression="zstd")
    run("train", file, *CART, "--max-depth", 8, "-o", "model.json")
    for before, after in [
        (["rank"], ["--target", "y", "--json"]),
        (["counts"], ["--target", "y", "--features", "c0,c1,c2"]),
        (["entropy"], ["--of", "y", "--given", "c0,c1", "--json"]),
        (["predict", "model.json"], ["--leaf"]),
        (["evaluate", "model.json"], ["--json"]),
        (["rules", "model.json", "--data"], ["--json"]),
        (["prune", "model.json", "-o", "pruned.json", "--validation"], ["--json"]),
    ]:
        expected = run(*before, file, *after)
        assert within_limit(*before, file, *after, "--threads", threads) == expected
        if before == ["rank"]:
            assert within_limit(*before, "-", *after, stdin=file) == expected
    message = refusal("rank", file, "--target", "y", "--select", "mrmr", "--memory-limit", LIMIT)
    assert "--select needs the rows in memory, which may take up to" in message


@pytest.mark.parametrize(("shape", "threads"), [("long", 2), ("long", 16), ("wide", 2)])
def test_training(shape: str, threads: int) -> None:
    pq.write_table(table_of(shape), "t.parquet")
    train = (*CART, "--max-depth", 6, "--exclude", "id", "--threads", threads)
    expected = run("train", "t.parquet", *train, "-o", "memory.json", "--json")
    within_limit("train", "-", *train, "-o", "passes.json", stdin="t.parquet")
    assert Path("passes.json").read_bytes() == Path("memory.json").read_bytes()
    assert json.loads(expected)["depth"] == 6
    message = refusal("train", "t.parquet", "--target", "y", "--algorithm", "c45", "--memory-limit", LIMIT)
    assert "--algorithm c45 needs the rows in memory, which takes about" in message


def test_text_that_never_repeats_is_refused() -> None:
    words = pa.array([f"{row:0300}" for row in range(200_000)])
    pq.write_table(pa.table({"text": words, "y": ["a", "b"] * 100_000}), "t.parquet", compression="zstd")
    message = refusal("train", "t.parquet", *CART, "--memory-limit", LIMIT)
    assert '"text"' in message and "--exclude" in message


@pytest.mark.parametrize(
    ("rows", "classes", "options"),
    [
        (200_000, 2, ()),
        (200_000, 0, CART[2:]),
        (70_000, 100, CART[2:]),
        (100_000, 2, (*CART[2:], "--trees", 20)),
    ],
)
def test_trees_count_towards_the_limit(rows: int, classes: int, options: tuple[object, ...]) -> None:
    rng = np.random.default_rng(0)
    target = rng.integers(0, classes, rows).astype(str) if classes else rng.normal(size=rows)
    pq.write_table(
        pa.table({**{f"x{index}": rng.random(rows) for index in range(8)}, "y": target}), "t.parquet"
    )
    train, limit, refusals = ("train", "t.parquet", "--target", "y", *options, "-o", "model.json"), LIMIT, 0
    # Each refusal says how far to raise the limit.
    while (done := measured(*train, limit=limit)).returncode:
        needed, left = re.search(
            r"take about (\d+) MB, but the memory limit leaves them (\d+) MB", done.stderr
        ).groups()
        limit, refusals = limit + (int(needed) - int(left) + 10) * 1_250_000, refusals + 1
    assert 1 <= refusals <= 4
