"""Users' tables as paths or Arrow streams, without copying what Arrow can share."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from arrowwood import _dtypes
from arrowwood._native import ArrowwoodError


class ArrowStream(Protocol):
    """A table of pandas, Polars, pyarrow, DuckDB or any other library that exports Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        """Export the table as a stream."""


Path: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = Path | Sequence[Path] | ArrowStream | NDArray[Any]
Columns: TypeAlias = str | int | Iterable[str | int]

_TABLES = ("data", "test", "validation")
_COLUMN_LISTS = ("features", "exclude", "categorical", "of", "given", "keep", "missing")
_COLUMNS = ("target", "weight", "frequency")


def keywords(arguments: dict[str, Any]) -> dict[str, Any]:
    """A public function's `locals()`, as the native module takes them."""
    given = {
        name: value for name, value in {**arguments, **arguments["reading"]}.items() if value is not None
    }
    for name in ("self", "reading"):
        given.pop(name, None)
    for name in given.keys() & _TABLES:
        is_relation = _dtypes.is_instance(given[name], "duckdb", "DuckDBPyRelation")
        given[name] = source(given[name])
        # A DuckDB connection has one open result at a time, so only a job's main table is streamed.
        if is_relation and name != "data" and "data" in given:
            given[name] = collected(given[name])
    for name in given.keys() & _COLUMN_LISTS:
        columns = given[name]
        given[name] = [str(column) for column in ([columns] if np.isscalar(columns) else columns)]
    for name in (name for name in _COLUMNS if name in given):
        if np.isscalar(given[name]):
            given[name] = str(given[name])
        else:
            # Pruning's only table is the one that it validates on.
            own = "data" if "data" in given else "validation"
            given[own], given[name] = with_column(given.get(own), name, given[name])
    return given


def matrix_width(data: Any) -> int | None:
    """The number of columns in a NumPy matrix, and `None` for any other table."""
    is_matrix = isinstance(data, np.ndarray) and data.ndim == 2 and not data.dtype.names
    return data.shape[1] if is_matrix else None


def check_widths(arguments: dict[str, Any], trained: int | None, targets: Sequence[str]) -> None:
    """Refuse a matrix of another width than in training. It may end before a target, or add its weights."""
    weights = [arguments.get(name) for name in ("weight", "frequency")]
    for name in _TABLES:
        width = matrix_width(arguments.get(name))
        if trained is None or width is None or width == trained:
            continue
        has_weights = any(np.isscalar(weight) and str(weight) == str(trained) for weight in weights)
        if not (width < trained and str(width) in targets or width == trained + 1 and has_weights):
            raise ArrowwoodError(
                f"{name} is a matrix of {width} columns, but the model is trained on one of {trained}; "
                "give the same columns in the same order, with a row for each example"
            )


def several_targets(data: Any, target: Any) -> dict[str, Any]:
    """The keywords `data`, `target` and `more_targets`, for one target or several.

    Several are a matrix or a frame of values, or a list of names. A list as long as the table is its values.
    """
    if isinstance(target, list | tuple) and not target:
        raise ValueError("target is empty")
    is_frame = hasattr(target, "columns")
    if not is_frame and (np.isscalar(target) or not isinstance(target, list | tuple) and np.ndim(target) < 2):
        return {"data": data, "target": target}
    data = source(data)
    if is_frame or np.ndim(target) == 2:
        values = pa.table(source(target if is_frame else np.asarray(target)))
        own = values.column_names if is_frame else [f"target{position}" for position in values.column_names]
        names = []
        for name, cells in zip(own, values.columns, strict=True):
            data, name = with_column(data, "target", cells, name)
            names.append(name)
    else:
        data = data if isinstance(data, list) else pa.table(data)
        if not isinstance(data, list) and (
            len(target) == len(data) or str(target[0]) not in data.column_names
        ):
            return {"data": data, "target": target}
        names = [str(name) for name in target]
    return {"data": data, "target": names[0], "more_targets": names[1:]}


def source(data: Any) -> Any:
    """A list of paths, or something that exports an Arrow stream."""
    if isinstance(data, str | os.PathLike):
        return [data]
    if isinstance(data, list | tuple) and all(isinstance(path, str | os.PathLike) for path in data):
        return list(data)
    if is_pandas(data, "DataFrame"):
        columns = [column_or_unsupported(values, name) for name, values in data.items()]
        return table(columns, [str(name) for name in data.columns], len(data))
    if _dtypes.is_instance(data, "polars", "DataFrame") and not all(
        map(_dtypes.is_plain_polars, data.dtypes)
    ):
        return table(columns_of(data), data.columns, len(data))
    if _dtypes.is_instance(data, "duckdb", "DuckDBPyRelation"):
        return _dtypes.duckdb_stream(data)
    if hasattr(data, "__arrow_c_stream__"):
        return data
    if isinstance(data, np.ndarray) and data.dtype.names:
        return table(
            [column_or_unsupported(data[name], name) for name in data.dtype.names],
            data.dtype.names,
            len(data),
        )
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return table(columns_of(data), [str(position) for position in range(data.shape[1])], len(data))
    raise TypeError(
        f"can't read a {type(data).__name__}: give a path, a two-dimensional NumPy array, "
        "or a table of pandas, Polars, pyarrow or DuckDB (collect a lazy one first)"
    )


def collected(stream: Any) -> pa.Table:
    """An Arrow stream as a table. `pa.table` would first import pandas, which takes longer than most jobs."""
    return pa.RecordBatchReader.from_stream(stream).read_all()


def as_numpy(values: pa.ChunkedArray) -> NDArray[Any]:
    """A column with no nulls. Equal texts share one Python object, which is far quicker than making one each."""
    if not pa.types.is_string(values.type):
        return np.asarray(values.to_numpy())
    coded = values.dictionary_encode().combine_chunks()
    return np.asarray(coded.dictionary.to_numpy(zero_copy_only=False)[coded.indices.to_numpy()])


def columns_of(data: Any) -> list[Any]:
    """The columns of a frame or a matrix as Arrow arrays. A pandas index is not among them."""
    if isinstance(data, np.ndarray):
        by_column = data.T if data.flags.f_contiguous else data.T.copy()
        return [column(values, position) for position, values in enumerate(by_column)]
    if is_pandas(data, "DataFrame"):
        return [column(values, name) for name, values in data.items()]
    if _dtypes.is_instance(data, "polars", "DataFrame"):
        return [_dtypes.polars_column(values) for values in data]
    return list(pa.table(source(data)).columns)


def column_or_unsupported(values: Any, name: object) -> Any:
    """A frame's column, which stops only a job that needs it if Arrow can't hold it."""
    try:
        return column(values, name)
    except TypeError:
        kind = "mixed or other objects; convert it with astype" if values.dtype == object else values.dtype
        return _dtypes.unsupported(kind, len(values))


def column(values: Any, name: object) -> Any:
    """One column as an Arrow array."""
    if _dtypes.is_instance(values, "polars", "Series"):
        return _dtypes.polars_column(values)
    if is_pandas(values, "Series") and not isinstance(values.dtype, np.dtype):
        values = _dtypes.plain_pandas(values)
        values = values.array if values.dtype == "category" else values
    if is_pandas(values, "Categorical"):
        codes = values.codes
        gaps = codes < 0 if len(codes) and codes.min() < 0 else None
        levels = column(_dtypes.pandas_levels(values.categories), name)
        levels = levels.combine_chunks() if isinstance(levels, pa.ChunkedArray) else levels
        return pa.DictionaryArray.from_arrays(codes, levels, gaps, values.ordered, safe=False)
    if is_pandas(values, "Series") and isinstance(values.dtype, np.dtype) and values.dtype.kind in "fiub":
        values = values.to_numpy()
    if isinstance(values, np.ndarray) and not values.dtype.isnative:
        values = values.astype(values.dtype.newbyteorder("="))
    if isinstance(values, np.ndarray) and values.dtype == np.longdouble:
        values = values.astype(np.float64)
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if hasattr(values, "__arrow_c_stream__") and not is_pandas(values, "Series"):
        return pa.chunked_array(values)
    try:
        # The engine takes NaN as missing, so floats need no pass to look for it.
        is_float = isinstance(values, np.ndarray) and values.dtype.kind == "f"
        return pa.array(values, from_pandas=not is_float)
    except (pa.ArrowException, OverflowError, UnicodeError) as error:
        raise TypeError(
            f"column {name!r}: each argument must be a string or a number, and a column can't mix them "
            f"({error}); convert it with astype"
        ) from error


def table(columns: Sequence[Any], names: Sequence[str], rows: int) -> Any:
    """An Arrow table, which has its rows even if it has no columns."""
    return (
        pa.Table.from_arrays(list(columns), list(names))
        if columns
        else pa.table([pa.nulls(rows)], [""]).select([])
    )


def with_column(data: Any, role: str, values: ArrayLike, name: str | None = None) -> tuple[Any, str]:
    """A table with one more column, and that column's name."""
    if data is None or isinstance(data, list):
        raise TypeError(f"{role} must be a column's name, unless the data is in memory")
    whole = pa.table(data)
    own_name = name or getattr(values, "name", None)
    name = unused_name(own_name if isinstance(own_name, str) and own_name else role, whole.column_names)
    if own_name in whole.column_names and role == "target":
        raise ValueError(f"the data has a column {own_name!r} too: give target={own_name!r}, or drop it")
    return whole.append_column(name, column(values, name)), name


def unused_name(name: str, taken: Sequence[str]) -> str:
    """`name`, with underscores after it if it is taken."""
    while name in taken:
        name += "_"
    return name


def is_pandas(value: object, kind: str) -> bool:
    """Whether a value is of a pandas class, without importing pandas."""
    return _dtypes.is_instance(value, "pandas", kind)


def label_text(label: object) -> str:
    """A class as the command line spells it."""
    return str(label).lower() if isinstance(label, bool | np.bool_) else str(label)
