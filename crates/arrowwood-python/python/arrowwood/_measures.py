"""What columns tell about each other."""

import json
from typing import Any, Literal

import pyarrow as pa
from numpy.typing import ArrayLike

from arrowwood import _native, _notes
from arrowwood._data import Columns, Data, collected, keywords

Bins = int | Literal["auto", "threshold", "mdl", "values"]
Unit = Literal["bits", "nats", "hartleys"]


def rank(
    data: Data,
    target: str | int | ArrayLike,
    *,
    features: Columns | None = None,
    exclude: Columns | None = None,
    categorical: Columns | None = None,
    weight: str | int | ArrayLike | None = None,
    frequency: str | int | ArrayLike | None = None,
    task: Literal["classification", "regression"] | None = None,
    by: str | None = None,
    bins: Bins | None = None,
    unit: Unit = "bits",
    top: int | None = None,
    select: Literal["cmim", "mrmr"] | None = None,
    pairs: bool = False,
    **reading: Any,
) -> pa.Table:
    """Score each column by what it tells about the target: one row a feature, best first.

    The columns are those of a feature in `rank --json`. The rest of that report, with any pairs, is JSON in
    the schema's metadata, under `arrowwood`. A `weight` is a row's influence and adds no evidence, while a
    `frequency` is a whole number of copies of it.
    """
    return ranking_table(_notes.report(_native.rank(keywords(locals()))))


def ranking_table(report: dict[str, Any]) -> pa.Table:
    """The report of `rank --json` as a table."""
    rows = report.pop("features")
    columns = {name: [row.get(name) for row in rows] for name in (rows[0] if rows else ["name"])}
    if any(isinstance(threshold, str) for threshold in columns.get("threshold", ())):
        columns["threshold"] = [None if value is None else str(value) for value in columns["threshold"]]
    return pa.table(columns, metadata={"arrowwood": json.dumps(report)})


def counts(
    data: Data,
    target: str | int | ArrayLike,
    *,
    features: Columns | None = None,
    exclude: Columns | None = None,
    categorical: Columns | None = None,
    weight: str | int | ArrayLike | None = None,
    frequency: str | int | ArrayLike | None = None,
    bins: Bins = "values",
    **reading: Any,
) -> pa.Table:
    """The class-by-value tables, as one long table of `feature`, `value`, `class` and `count`."""
    table, notes = _native.counts(keywords(locals()))
    _notes.warn(notes)
    return collected(table)


def entropy(
    data: Data,
    of: Columns,
    *,
    given: Columns | None = None,
    weight: str | int | ArrayLike | None = None,
    frequency: str | int | ArrayLike | None = None,
    unit: Unit = "bits",
    **reading: Any,
) -> dict[str, Any]:
    """The joint entropy of some columns, and with `given` their conditional entropy and mutual information.

    The result is that of `entropy --json`.
    """
    return _notes.report(_native.entropy(keywords(locals())))
