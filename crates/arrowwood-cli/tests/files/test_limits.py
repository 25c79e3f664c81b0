"""Inputs at each stated limit work, and those just past it are refused."""

import os
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from command import CART, refusal, report, run


def test_100_000_columns() -> None:
    def write(columns: int) -> None:
        names = [f"x{column}" for column in range(columns - 1)] + ["y"]
        pq.write_table(pa.table([pa.array([0, 1])] * columns, names), "t.parquet")
        Path("t.csv").write_text(
            "".join(",".join(row) + "\n" for row in (names, "0" * columns, "1" * columns))
        )

    write(100_000)
    assert [report("train", file, *CART)["leaves"] for file in ("t.parquet", "t.csv")] == [2, 2]
    write(100_001)
    for file in ("t.parquet", "t.csv"):
        assert "more columns than the limit of 100000" in refusal("train", file, *CART)


def test_10_million_levels() -> None:
    def write(levels: int) -> None:
        numbers = pa.arange(0, levels)
        pq.write_table(pa.table({"x": numbers.cast(pa.string()), "y": pc.less(numbers, 1000)}), "t.parquet")

    write(10_000_000)
    assert report("train", "t.parquet", *CART, "--max-depth", 1)["leaves"] == 2
    assert report("rank", "t.parquet", "--target", "y")["features"][0]["distinct"] == 10_000_000
    write(10_000_001)
    for command in ("train", "rank"):
        assert "more levels than the limit of 10000000" in refusal(command, "t.parquet", "--target", "y")


def test_100_000_files_with_few_descriptors() -> None:
    few = "ulimit -n 256"
    for copy in "0123":
        pq.write_table(pa.table({"x": [0, 1], "y": ["a", "b"]}), copy)
    Path("t").mkdir()
    for file in range(100_000):
        os.link(str(file % 4), f"t/{file}.parquet")
    assert report("train", "t", *CART, "-o", "model.json", before=few)["rows"] == 200_000
    assert run("predict", "model.json", "t/*.parquet", before=few) == "prediction\n" + "a\nb\n" * 100_000
    os.link("0", "t/more.parquet")
    assert "more files than the limit of 100000" in refusal("train", "t", *CART, before=few)


def test_64_levels_of_nesting() -> None:
    def write(levels: int) -> None:
        column = pa.array([0, 1])
        for _ in range(levels):
            column = pa.StructArray.from_arrays([column], ["x"])
        pq.write_table(pa.table({"x": column, "y": ["a", "b"]}), "t.parquet", store_schema=False)

    write(64)
    assert report("train", "t.parquet", *CART)["leaves"] == 2
    for levels in (65, 1000):
        write(levels)
        assert "more levels of nesting than the limit of 64" in refusal("train", "t.parquet", *CART)
