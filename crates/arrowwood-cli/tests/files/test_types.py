"""A type is read as its owner means it, or is left out with a note."""

import uuid
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from command import CART, attempt, refusal, run

Y = ["a", "b"] * 2
WRITERS = [pq.write_table, pyarrow.feather.write_feather, pyarrow.csv.write_csv]


def saved(x: Any, path: str = "t", write: Any = pq.write_table, **options: Any) -> str:
    write(pa.table({"x": x, "y": Y}), path, **options)
    return path


def train(*words: str) -> str:
    """Returns the notes."""
    done = attempt("train", *words, *CART, "-o", "m")
    assert done.returncode == 0, done.stderr.decode()
    return done.stderr.decode()


def predicted(path: str) -> list[str]:
    return run("predict", "m", path).split()[1:]


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("zones", [("Asia/Tokyo", None), (None, "Asia/Tokyo")])
def test_times_with_and_without_a_zone_do_not_mix(write: Any, zones: tuple[Any, Any]) -> None:
    same, other = (pa.array([0, 3600] * 2, pa.timestamp("s", zone)) for zone in zones)
    train(saved(same))
    assert predicted(saved(same, "same", write)) == Y
    assert "zone" in refusal("predict", "m", saved(other, "other", write), "-o", "out.csv")


@pytest.mark.parametrize("write", WRITERS)
def test_booleans_match_0_and_1(write: Any) -> None:
    flags, numbers = [False, True] * 2, [0, 1] * 2
    train(saved(numbers))
    assert predicted(saved(flags, "flags", write)) == Y
    train(saved(flags))
    assert predicted(saved(numbers, "numbers", write)) == Y
    assert '"x"' in refusal("predict", "m", saved([0, 1, 2, 1], "more", write), "-o", "out.csv")


def test_a_validation_table_is_matched_as_in_prediction() -> None:
    words = ["train", saved([0, 1] * 2), "--target", "y", "-o", "m", "--validation"]
    run(*words, saved(pa.nulls(4, pa.string()), "empty"))
    run(*words, saved([False, True] * 2, "flags"))
    assert "was trained on Int64" in refusal(*words, saved(Y, "text"))


def test_int96_is_an_instant() -> None:
    seconds = [-(2**35), 2**35] * 2
    train(saved(pa.array(seconds, pa.timestamp("s")), use_deprecated_int96_timestamps=True))
    assert predicted(saved(pa.array(seconds, pa.timestamp("s", "UTC")), "zoned")) == Y


@pytest.mark.parametrize("write", WRITERS[:2])
def test_extension_types_match_what_they_mean(write: Any) -> None:
    ids = [uuid.UUID(int=number << 100) for number in [1, 171] * 2]
    train(saved(pa.array([each.bytes for each in ids], pa.uuid()), "t", write))
    assert predicted(saved(list(map(str, ids)), "text")) == Y
    train(saved(pa.array([0, 5] * 2, pa.int8()).cast(pa.bool8()), "t", write))
    assert predicted(saved([False, True] * 2, "flags")) == Y
    period = {"ARROW:extension:name": "pandas.period", "ARROW:extension:metadata": '{"freq": "M"}'}
    schema = pa.schema([pa.field("x", pa.int64(), metadata=period), ("y", pa.string())])
    write(pa.table([[0, 2] * 2, Y], schema=schema), "t")
    train("t")
    assert predicted(saved(pa.array([29, 30] * 2, pa.date32()), "days")) == Y


def test_an_unused_column_never_stops_a_job() -> None:
    frame = pl.DataFrame({"odd": pl.Series([1, 2, 3, 4], dtype=pl.Int128), "x": [0, 1] * 2, "y": Y})
    frame.write_parquet("polars.parquet")
    frame.write_ipc("polars.arrow")
    cells = ["1::variant", "'POINT(1 2)'::geometry", "INTERVAL 1 DAY"]
    for at, cell in enumerate(cells):
        duckdb.sql(f"SELECT {cell} AS odd, x, y FROM '{saved([0, 1] * 2, 't.parquet')}'").write_parquet(
            f"duck{at}"
        )
    for path in ["polars.parquet", "polars.arrow", "duck0", "duck1", "duck2"]:
        assert 'not supported: "odd"' in train(path)
        assert predicted(path) == Y


def test_an_order_that_a_file_lost_is_not_trusted() -> None:
    x = pa.DictionaryArray.from_arrays([1, 0] * 2, ["low", "high"], ordered=True)
    assert "declared order" not in train(saved(x, "kept"))
    assert "x <= low" in run("rules", "m")
    for paths in [[saved(x, "lost", use_dictionary=False)], ["kept", "lost"]]:
        assert "without its declared order" in train(*paths)
        assert "x = low" in run("rules", "m")


@pytest.mark.parametrize("delimiter", ",\t ")
@pytest.mark.parametrize("last", ["", "NA", "7"])
def test_row_names_as_r_writes_them(delimiter: str, last: str) -> None:
    rows = [f'"{row + 1}",{row % 2},"{Y[row]}",{last}' for row in range(4)]
    Path("r").write_text("\n".join(['"x","y","z"', *rows, ""]).replace(",", delimiter))
    train("r", "--features", "x")
    assert predicted(saved([0, 1] * 2)) == Y


def test_the_compression_of_old_feather_is_refused() -> None:
    batch = pa.record_batch({"x": [0, 1] * 2, "y": Y})
    with pa.ipc.new_file("old", batch.schema) as file:
        file.write_batch(batch, custom_metadata={"ARROW:experimental_compression": "LZ4"})
    assert "experimental compression" in refusal("train", "old", *CART, "-o", "m")
