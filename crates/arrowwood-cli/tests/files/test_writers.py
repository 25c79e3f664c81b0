"""One table gives one tree, whoever saved it and however."""

import gzip
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from command import CART, run

ROWS = 3000


def make_table() -> Any:
    rng = np.random.default_rng(1)

    def column(values: Any, kind: Any = None) -> Any:
        return pa.array(values, kind, mask=rng.random(ROWS) < 0.1)

    def levels(*texts: str) -> Any:
        return column(rng.choice(texts, ROWS))

    moments = rng.integers(1_600_000_000_000_000, 1_700_000_000_000_000, ROWS)
    return pa.table({
        "text": levels("a,b", 'say "hi"', "two\nlines", "Åsa", "None", "", "=1+1"),
        "country": levels("US", "NA", "DE"),
        "code": levels("007", "7", "12"),
        "flag": column(rng.random(ROWS) < 0.5),
        "small": column(rng.integers(-3, 9, ROWS)),
        "large": column(rng.integers(2**62, 2**62 + 1000, ROWS)),
        "float": column(rng.normal(size=ROWS) * 10.0 ** rng.integers(-9, 9, ROWS)),
        "day": column(rng.integers(19_000, 20_000, ROWS).astype("int32"), pa.date32()),
        "moment": column(moments, pa.timestamp("us")),
        "zoned": column(moments[::-1].copy(), pa.timestamp("us", "UTC")),
        "clock": column(rng.integers(0, 86_400, ROWS) * 1_000_000, pa.time64("us")),
        "y": levels("no", "yes", "maybe"),
    })  # fmt: skip


TABLE = make_table()


def by_pyarrow(**options: Any) -> Callable[[str], object]:
    return lambda path: pq.write_table(TABLE, path, row_group_size=1000, **options)


def by_duckdb(options: str) -> Callable[[str], object]:
    return lambda path: duckdb.connect().register("t", TABLE).execute(f"COPY t TO '{path}' ({options})")


def as_stream(table: Any, path: str) -> None:
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=700)


def gzipped(path: str) -> None:
    with gzip.open(path, "wb") as file:
        pyarrow.csv.write_csv(TABLE, file)


ENCODINGS = {
    "text": "DELTA_BYTE_ARRAY",
    "code": "DELTA_LENGTH_BYTE_ARRAY",
    "large": "DELTA_BINARY_PACKED",
    "float": "BYTE_STREAM_SPLIT",
    "flag": "RLE",
}
FRAME = pl.DataFrame(TABLE)
WRITERS: dict[str, Callable[[str], object]] = {
    **{
        f"pyarrow-{codec}": by_pyarrow(compression=codec)
        for codec in ("none", "gzip", "brotli", "lz4", "zstd")
    },
    "pyarrow-v2": by_pyarrow(data_page_version="2.0", write_page_checksum=True),
    "pyarrow-encodings": by_pyarrow(use_dictionary=False, column_encoding=ENCODINGS),
    "pyarrow-feather": lambda path: pyarrow.feather.write_feather(TABLE, path, compression="lz4"),
    "pyarrow-stream": lambda path: as_stream(TABLE, path),
    "pyarrow-csv": lambda path: pyarrow.csv.write_csv(TABLE, path),
    "pyarrow-csv-gzip": gzipped,
    "duckdb-parquet": by_duckdb("FORMAT parquet"),
    "duckdb-parquet-v2": by_duckdb("FORMAT parquet, PARQUET_VERSION v2, COMPRESSION zstd"),
    "duckdb-stream": lambda path: as_stream(pa.table(duckdb.from_arrow(TABLE)), path),
    "duckdb-csv": by_duckdb("FORMAT csv"),
    "duckdb-tsv-zstd": by_duckdb("FORMAT csv, DELIMITER '\t', COMPRESSION zstd"),
    "polars-parquet": FRAME.write_parquet,
    "polars-ipc": lambda path: FRAME.write_ipc(path, compression="zstd"),
    "polars-stream": FRAME.write_ipc_stream,
    "polars-csv": FRAME.write_csv,
    "polars-csv-european": lambda path: FRAME.write_csv(path, separator=";", decimal_comma=True),
}


def tree(*data: str, stdin: bytes = b"") -> str:
    run("train", *data, *CART, "-o", "model.json", stdin=stdin)
    return run("export", "model.json", "--format", "nodes")


def reference(table: Any = TABLE) -> str:
    pq.write_table(table, "reference.parquet")
    nodes = tree("reference.parquet")
    assert nodes.count('"feature"') > 50
    return nodes


@pytest.mark.parametrize("writer", WRITERS)
def test_every_writer_and_format_gives_one_tree(writer: str) -> None:
    WRITERS[writer]("table")
    expected = reference()
    assert all(f'"{name}"' in expected for name in TABLE.column_names)
    assert run("predict", "model.json", "table", "--leaf") == run(
        "predict", "model.json", "reference.parquet", "--leaf"
    )
    assert tree("table") == expected
    assert tree("-", stdin=Path("table").read_bytes()) == expected


def test_partitioned_folders_give_one_tree() -> None:
    keys = ["country", "small"]
    expected = reference(TABLE.select([name for name in TABLE.column_names if name not in keys] + keys))
    pq.write_to_dataset(TABLE, "pyarrow", partition_cols=keys)
    by_duckdb("FORMAT parquet, PARTITION_BY (country, small)")("duckdb")
    by_duckdb("FORMAT csv, PARTITION_BY (country, small)")("duckdb-csv")
    assert [tree(folder) for folder in ("pyarrow", "duckdb", "duckdb-csv")] == [expected] * 3
    # Polars keeps the keys in the files too.
    FRAME.write_parquet("polars", partition_by=keys)
    assert tree("polars") == reference()


@pytest.mark.parametrize(
    "condition",
    [
        "country = 'NA' AND small < 7 OR flag",
        "NOT (code IN ('007', '12') AND float >= -1e-3) AND day IS NOT NULL",
        "large > 4611686018427388404 OR day BETWEEN DATE '2022-06-01' AND '2023-01-01' OR clock < '06:00:00'",
    ],
)
def test_a_condition_keeps_the_rows_that_duckdb_keeps(condition: str) -> None:
    pq.write_table(TABLE, "all.parquet")
    assert tree("all.parquet", "--where", condition) == reference(
        pa.table(duckdb.from_arrow(TABLE).filter(condition))
    )
