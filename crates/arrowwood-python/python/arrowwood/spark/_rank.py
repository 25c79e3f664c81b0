"""Ranking on Spark."""

from typing import Any

import pyarrow as pa

from arrowwood import _native, _notes
from arrowwood._measures import ranking_table
from arrowwood.spark._scheduler import SparkData, run


def rank(data: SparkData, target: str, **options: Any) -> pa.Table:
    """Score on Spark each column by what it tells about the target, as `arrowwood.rank` does.

    `data` and `memory_limit` are as in `train`. The other options are those of `arrowwood.rank`, less `select`
    and `pairs`. Bins other than those of equal weight need each column's distinct values to fit in a task.
    """
    (report,) = run(_native.cluster_rank, data, {**options, "target": target})
    return ranking_table(_notes.report(report.decode()))
