"""Folders that other libraries write."""

import csv
import os
from pathlib import Path

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from command import CART, refusal, run
from pyiceberg.catalog.sql import SqlCatalog

TABLE = pa.table({"year": [2023, 2024] * 12, "x": range(24), "y": ["a", "b", "b"] * 8})


def test_a_delta_table_is_refused_by_any_path(monkeypatch: pytest.MonkeyPatch) -> None:
    deltalake.write_deltalake("t", TABLE, partition_by=["year"])
    deltalake.DeltaTable("t").delete("x < 5")
    file, table = next(Path("t/year=2024").glob("*.parquet")), Path("t").resolve()
    os.symlink("t/year=2024", "latest")
    os.symlink(file, "one.parquet")
    for path in ("t", "t/*", "t/**/*.parquet", "t/year=2024", file, "latest", "one.parquet", table.as_uri()):
        message = refusal("rank", path, "--target", "y")
        assert "t holds a Delta Lake table" in message
        assert "deltalake.DeltaTable(path).to_pyarrow_table()" in message
    monkeypatch.chdir("t/year=2024")
    for path in (".", file.name, "**/*.parquet"):
        assert f"{table} holds a Delta Lake table" in refusal("rank", path, "--target", "y")


def test_an_iceberg_table_is_refused_by_any_path() -> None:
    catalog = SqlCatalog("test", uri="sqlite:///catalog.db", warehouse=Path.cwd().as_uri())
    catalog.create_namespace("db")
    table = catalog.create_table("db.t", TABLE.schema)
    table.append(TABLE)
    table.overwrite(TABLE)
    root = table.location()
    for path in (root, f"{root}/data", "**/*.parquet", next(Path().rglob("*.parquet"))):
        assert "t holds an Iceberg table" in refusal("rank", path, "--target", "y")


def test_partitions_keep_the_text_that_pyarrow_wrote() -> None:
    levels = ["NULL", "null", None, "", "a/b=c", "50%", "%41", "a+b c", "é"]
    pq.write_to_dataset(pa.table({"k": levels, "y": range(len(levels))}), "t", partition_cols=["k"])
    run("train", "t", *CART, "--task", "regression", "-o", "model.json")
    run("predict", "model.json", "t", "--keep", "k,y", "-o", "out.parquet")
    assert pq.read_table("out.parquet").sort_by("y")["k"].to_pylist() == levels


def test_file_urls_are_paths() -> None:
    for name in ("a b", "c%20d"):
        folder = Path(name).resolve()
        folder.mkdir()
        pq.write_table(TABLE, folder / "t.parquet")
        for root in (folder.as_uri(), f"file:{folder}", f"file://localhost{folder}"):
            run("train", f"{root}/*.parquet", *CART, "-o", f"{root}/model.json")
            run("predict", f"{root}/model.json", f"{root}/t.parquet", "--keep", "x", "-o", f"{root}/out.csv")
            rows = csv.DictReader((folder / "out.csv").read_text().splitlines())
            assert [int(row["x"]) for row in rows] == TABLE["x"].to_pylist()
    assert "a kind of URL" in refusal("rank", "file://elsewhere/t.parquet", "--target", "y")
