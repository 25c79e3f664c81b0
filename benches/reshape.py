"""Rewrite a `mixed` table in an awkward shape: reshape.py SHAPE TABLE OUT."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

RNG = np.random.default_rng(0)


def each_feature(table: pa.Table, change: Callable[[pa.Array], pa.Array], prefixes: str) -> pa.Table:
    columns = zip(table.column_names, table.combine_chunks().columns, strict=True)
    return pa.table({name: change(column) if name[0] in prefixes else column for name, column in columns})


def mostly(column: pa.Array, share: float, value: pa.Scalar | None) -> pa.Array:
    return pc.if_else(RNG.random(len(column)) < share, value, column)


def reshaped(shape: str, table: pa.Table) -> tuple[pa.Table, dict[str, Any]]:
    """The rows, and the options to write them with."""
    match shape:
        case "one-group":
            return table, {"row_group_size": len(table)}
        case "many-groups":
            return table, {"row_group_size": max(1, len(table) // 10_000)}
        case "plain":
            return table, {"use_dictionary": False}
        case "zstd":
            return table, {"compression": "zstd"}
        case "sorted":
            return table.sort_by([(name, "ascending") for name in ("y", "c6", "f0")]), {}
        case "skewed":
            return each_feature(table, lambda column: mostly(column, 0.99, column.drop_null()[0]), "c"), {}
        case "nulls":
            return each_feature(table, lambda column: mostly(column, 0.9, None), "cif"), {}
        case "long-strings":
            return each_feature(table, lambda column: pc.utf8_lpad(column, 100, "x"), "c"), {}
        case "million-levels":
            return table.append_column("key", pa.array(RNG.integers(0, 10**6, len(table))).cast("string")), {}
        case "weights":
            return table.append_column("w", pa.array(RNG.uniform(0.5, 2, len(table)))), {}
    raise SystemExit(f"there is no shape {shape}")


if __name__ == "__main__":
    rows, options = reshaped(sys.argv[1], pq.read_table(sys.argv[2]))
    pq.write_table(rows, sys.argv[3], **options)
