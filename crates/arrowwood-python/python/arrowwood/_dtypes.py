"""The types of pandas, Polars and DuckDB whose own Arrow export fails, or means something else."""

import sys
from typing import Any

import pyarrow as pa

# DuckDB exports these as their bytes in memory, or as a signed number that is too narrow.
_DUCKDB_CASTS = {"bit": "VARCHAR", "uuid": "VARCHAR", "bignum": "DOUBLE", "uhugeint": "DOUBLE"}
# It exports these as bytes that are no levels, or without their zone.
_DUCKDB_UNSUPPORTED = ("variant", "geometry", "time with time zone")


def is_instance(value: object, library: str, kind: str) -> bool:
    """Whether a value is of a library's class, without importing that library."""
    return isinstance(value, getattr(sys.modules.get(library), kind, ()))


def unsupported(kind: object, rows: int) -> Any:
    """A column that the engine leaves out with a note, and refuses by name if a job needs it."""
    return pa.nulls(rows, pa.list_(pa.field(str(kind), pa.null())))


def plain_pandas(values: Any) -> Any:
    """A pandas series in a type that Arrow has: periods as their starts, and intervals as ordered levels."""
    pandas = sys.modules["pandas"]
    if isinstance(values.dtype, pandas.SparseDtype):
        values = values.sparse.to_dense()
    if isinstance(values.dtype, pandas.PeriodDtype):
        return values.dt.start_time
    if isinstance(values.dtype, pandas.IntervalDtype):
        return values.astype(pandas.CategoricalDtype(ordered=True))
    return values


def pandas_levels(categories: Any) -> Any:
    """A categorical's levels as a series. Intervals, such as those of `pd.cut`, are their text."""
    pandas = sys.modules["pandas"]
    is_intervals = isinstance(categories.dtype, pandas.IntervalDtype)
    return pandas.Series([str(level) for level in categories] if is_intervals else categories)


def is_plain_polars(dtype: Any) -> bool:
    """Whether the engine can take a Polars type as it is exported."""
    return not dtype.is_nested() and str(dtype) not in ("Null", "Object", "Int128", "UInt128")


def polars_column(values: Any) -> Any:
    """A Polars series as Arrow. Arrow has no 128-bit integers, and an object would come as its address."""
    polars = sys.modules["polars"]
    if values.dtype == polars.Object:
        return unsupported("Object", len(values))
    if str(values.dtype) in ("Int128", "UInt128"):
        largest = max(-(values.min() or 0), values.max() or 0)
        wide = polars.Decimal(38, 0) if largest < 10**38 else polars.Float64
        values = values.cast(polars.Int64 if largest < 2**63 else wide)
    try:
        return pa.chunked_array(values)
    except pa.ArrowInvalid:
        return unsupported(values.dtype, len(values))


def duckdb_stream(relation: Any) -> Any:
    """A DuckDB relation as something that exports Arrow, in which an ENUM keeps its order."""
    kinds = [kind.id for kind in relation.types]

    def selected(position: int, name: str) -> str:
        kind, cell = kinds[position], f"#{position + 1}"
        if kind in _DUCKDB_CASTS:
            cell = f"CAST({cell} AS {_DUCKDB_CASTS[kind]})"
        elif kind in _DUCKDB_UNSUPPORTED:
            cell = "CAST(NULL AS INTEGER[])"
        return cell + ' AS "' + name.replace('"', '""') + '"'

    if any(kind in _DUCKDB_CASTS or kind in _DUCKDB_UNSUPPORTED for kind in kinds):
        relation = relation.project(", ".join(selected(*column) for column in enumerate(relation.columns)))
    return _OrderedEnums(relation) if "enum" in kinds else relation


class _OrderedEnums:
    """A relation whose dictionaries are ordered. Like the relation, it runs only once it is exported."""

    def __init__(self, relation: Any) -> None:
        self.relation = relation

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        reader = pa.RecordBatchReader.from_stream(self.relation)
        fields = [
            field.with_type(pa.dictionary(field.type.index_type, field.type.value_type, ordered=True))
            if pa.types.is_dictionary(field.type)
            else field
            for field in reader.schema
        ]
        return reader.cast(pa.schema(fields)).__arrow_c_stream__(requested_schema)
