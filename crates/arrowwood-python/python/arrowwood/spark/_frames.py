"""Getting a DataFrame's columns to the engine on an executor, whatever their names."""

import math
from collections.abc import Iterable

from pyspark import TaskContext
from pyspark.sql import DataFrame


def select(frame: DataFrame, names: Iterable[str]) -> DataFrame:
    """The columns of exactly these names."""
    return frame.select(*map(quoted, names))


def quoted(name: str) -> str:
    return "`{}`".format(name.replace("`", "``"))


def numbered(frame: DataFrame) -> DataFrame:
    """The columns named by position, since mapInArrow takes a dot or a backtick in a name for syntax."""
    return frame.toDF(*(f"c{position}" for position in range(len(frame.columns))))


def task_threads() -> int:
    """The cores that Spark has given the current task."""
    task = TaskContext.get()
    return math.ceil(task.cpus()) if task else 1
