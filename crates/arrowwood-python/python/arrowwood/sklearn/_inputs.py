"""X, y and sample weights, checked as scikit-learn checks them but kept in their own types."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import type_of_target

from arrowwood import _data


def is_frame(x: Any) -> bool:
    """Whether X is a table whose columns have types of their own."""
    return _data.is_pandas(x, "DataFrame") or hasattr(x, "__arrow_c_stream__") and hasattr(x, "columns")


def checked(x: Any) -> Any:
    """X as a frame or a dense matrix, with at least one row and column."""
    if is_frame(x):
        if 0 in x.shape:
            raise ValueError(f"X has shape {x.shape}, while a minimum of 1 row and 1 column is required")
        return x
    if type(x) is np.ndarray and x.ndim == 2 and x.size and x.dtype.kind in "fiub":
        return x
    if isinstance(x, list) and np.asarray(x).dtype.kind == "U":
        # NumPy would make text of the numbers beside it.
        x = np.asarray(x, dtype=object)
    matrix = check_array(x, accept_sparse=True, dtype=None, ensure_all_finite=False)
    return matrix.toarray() if issparse(matrix) else matrix


def training_columns(x: Any, is_categorical: NDArray[np.bool_] | None) -> list[Any]:
    """X's columns. A matrix has one type for them all, so its text is numbers wherever a whole column can be."""
    columns = _data.columns_of(x)
    if not isinstance(x, np.ndarray) or x.dtype.kind not in "OSUT":
        return columns
    kept = np.zeros(len(columns), bool) if is_categorical is None else is_categorical
    return [column if keep else _parsed(column) for column, keep in zip(columns, kept, strict=True)]


def count_levels(column: Any) -> int:
    """The number of a column's distinct values that are not missing."""
    return int(np.sum(column.unique().is_null(nan_is_null=True).to_numpy(zero_copy_only=False) == 0))


def as_trained(column: Any, trained: Any) -> Any:
    """A column with its numbers, text of numbers or booleans in the form that they had in training."""
    if column.type == trained or not is_numeric(trained):
        return column
    if not pa.types.is_boolean(trained):
        return column.cast(pa.int8()) if pa.types.is_boolean(column.type) else _parsed(column)
    if is_numeric(column.type):
        values = column.to_numpy(zero_copy_only=False).astype(np.float64)
        if (np.isin(values, (0, 1)) | np.isnan(values)).all():
            return pa.array(values == 1, mask=np.isnan(values))
    return column


def is_numeric(kind: Any) -> bool:
    """Whether an Arrow type's values are the numbers that scikit-learn would make of them."""
    if pa.types.is_dictionary(kind):
        return is_numeric(kind.value_type)
    tests = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal)
    return any(test(kind) for test in tests)


def _parsed(column: Any) -> Any:
    """A column as floats if it is text that spells them, and otherwise as it is."""
    if column.type in (pa.string(), pa.large_string(), pa.binary()):
        with suppress(ValueError):
            return pa.array(column.to_numpy(zero_copy_only=False).astype(np.float64))
    return column


def outputs(y: Any) -> list[Any]:
    """The columns of y if it has several, and otherwise y alone."""
    if issparse(y):
        raise TypeError("y can't be sparse; give y.toarray()")
    if _data.is_pandas(y, "Series"):
        return [y]
    if _data.is_pandas(y, "DataFrame") and y.shape[1] > 1:
        return [column for _, column in y.items()]
    matrix = np.asarray(y)
    return list(matrix.T) if matrix.ndim == 2 and matrix.shape[1] > 1 else [matrix]


def classes(y: Any) -> tuple[Any, NDArray[Any]]:
    """The labels as an Arrow array, and their sorted values."""
    is_series = _data.is_pandas(y, "Series")
    y = y if is_series else column_or_1d(y, warn=True)
    try:
        labels = _data.column(y, "y")
    except TypeError as error:
        raise ValueError(f"Unknown label type: {error}") from error
    distinct = labels.unique()
    if pa.types.is_dictionary(distinct.type):
        distinct = distinct.dictionary_decode()
    values = distinct.to_numpy(zero_copy_only=False)
    if distinct.null_count or values.dtype.kind == "f" and not np.isfinite(values).all():
        raise ValueError("Input y contains NaN or infinity")
    values = np.sort(values if is_series else values.astype(y.dtype))
    if values.dtype.kind not in "iub" and (kind := type_of_target(values[:, None])) not in (
        "binary",
        "multiclass",
    ):
        raise ValueError(f"Unknown label type: {kind}. A classifier needs discrete classes.")
    return labels, values


def numbers(y: Any) -> NDArray[np.float64]:
    """A numeric target."""
    values: NDArray[np.float64] = column_or_1d(y, warn=True).astype(np.float64, copy=False)
    if not np.isfinite(values).all():
        raise ValueError("Input y contains NaN or infinity")
    return values


def weights(sample_weight: Any, rows: int) -> NDArray[np.float64]:
    """One weight a row."""
    values = np.asarray(sample_weight, dtype=np.float64)
    if values.ndim and values.shape != (rows,):
        raise ValueError(f"sample_weight.shape == {values.shape}, expected {(rows,)}")
    if not values.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return np.broadcast_to(values, rows)
