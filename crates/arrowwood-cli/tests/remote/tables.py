"""A table as the bytes of each format."""

import gzip
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

NAMES = ("t.parquet", "t.arrow", "t.arrows", "t.csv", "t.csv.gz")


def saved(table: pa.Table, name: str, group_rows: int = 50_000) -> bytes:
    """Writes the file that the name's extension asks for, and returns its bytes."""
    sink = pa.BufferOutputStream()
    if name.endswith(".parquet"):
        pq.write_table(table, sink, row_group_size=group_rows)
    elif ".csv" in name:
        pyarrow.csv.write_csv(table, sink)
    else:
        with (pa.ipc.new_stream if name.endswith("s") else pa.ipc.new_file)(sink, table.schema) as writer:
            writer.write_table(table, group_rows)
    content: bytes = sink.getvalue().to_pybytes()
    content = gzip.compress(content, 1) if name.endswith(".gz") else content
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content)
    return content


def partitioned(table: pa.Table, folder: str) -> dict[str, bytes]:
    """A folder as Spark leaves one."""
    names = [f"{folder}/day={day}/at=a%20b/part-{part}.parquet" for day in (1, 2, 10) for part in range(25)]
    files = {name: saved(table.slice(100 * index, 100), name) for index, name in enumerate(names)}
    return {**files, f"{folder}/_SUCCESS": b"", f"{folder}/_temporary/0": b"x", f"{folder}/.part.crc": b"x"}
