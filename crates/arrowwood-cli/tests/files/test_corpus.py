"""Every flat column of Apache's parquet-testing files has the values that pyarrow finds."""

import os
from collections import Counter
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from command import report, run

SHARED = os.environ.get("ARROWWOOD_SHARED")
FILES = sorted(Path(SHARED, "data", "parquet-testing").glob("*.parquet")) if SHARED else []


def values(column: Any) -> list[Any]:
    """NaN is missing; Python already has -0.0 equal to 0.0. Instants are counted in their own unit."""
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.int64())
    return [None if value != value else value for value in column.to_pylist()]  # noqa: PLR0124


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_every_flat_column_has_pyarrows_values(file: Path) -> None:
    table = pq.ParquetFile(file, coerce_int96_timestamp_unit="us").read()
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    flat = [field.name for field in table.schema if not pa.types.is_nested(field.type)]

    # A tree of one leaf tests no column, so `--keep` shows what was read.
    Path("leaf.csv").write_text("y\na\n")
    run("train", "leaf.csv", "--target", "y", "-o", "leaf.json")
    run("predict", "leaf.json", file, *(f"--keep={name}" for name in flat), "-o", "kept.arrow")
    kept = pa.ipc.open_file("kept.arrow").read_all()
    assert len(kept) == len(table)
    for name in flat:
        expected = values(table[name])
        if file.name == "int96_from_spark.parquet":
            # pyarrow overflows on the last row, which is in the year 290,000.
            expected[-1] = 9_089_380_393_200_000_000
        assert values(kept[name]) == expected, name
        if expected:
            counted = report("entropy", file, f"--of={name}")["values"]
            assert sorted(entry["weight"] for entry in counted) == sorted(Counter(expected).values()), name
