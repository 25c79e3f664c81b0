"""Carries out the engine's steps as Spark jobs. Orders and items are bytes that only the engine reads."""

import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import Any, TypeAlias

import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark import RDD, StorageLevel
from pyspark.errors import PythonException
from pyspark.sql import DataFrame, SparkSession

from arrowwood import _native
from arrowwood._data import Path, keywords, source
from arrowwood.spark._frames import numbered, select, task_threads
from arrowwood.spark._types import readable

SparkData: TypeAlias = DataFrame | Path | Sequence[Path]

TASK_MEMORY = "512MiB"
"""Python workers live outside the JVM's heap, where executors are usually given little room."""

FAN_IN = 8
"""About how many answers are merged in one place, the driver included."""


def run(
    start: Callable[[dict[str, Any], int], _native.Job], data: SparkData, options: dict[str, Any]
) -> list[bytes]:
    """Start one of the engine's jobs on some data, do what it asks, and return its results."""
    scheduler = Scheduler(data)
    options = keywords({"reading": options, "memory_limit": TASK_MEMORY, "data": scheduler.table()})
    results: list[bytes] = []
    try:
        job = start(options, scheduler.context.defaultParallelism)
        for verb, number, orders, columns in job:
            if verb == "give":
                results = orders
                job.reply([])
            else:
                job.reply(scheduler.step(verb, number, orders, columns))
    except (Py4JJavaError, PythonException) as error:
        # A worker's complaint about the data is buried in a stack trace.
        if complaint := re.search(r"ArrowwoodError: (.*)", str(error)):
            raise _native.ArrowwoodError(complaint[1]) from None
        raise
    finally:
        scheduler.release()
    return results


class Scheduler:
    """A table's shares as the partitions of an RDD of items."""

    def __init__(self, data: SparkData) -> None:
        self.data = readable(data) if isinstance(data, DataFrame) else data
        session = data.sparkSession if isinstance(data, DataFrame) else SparkSession.active()
        self.context = session.sparkContext
        self.items: RDD[bytes] = self.context.emptyRDD()
        self.kept: list[RDD[bytes]] = []

    @cached_property
    def empty(self) -> pa.Table:
        """The frame's columns, with no rows."""
        assert isinstance(self.data, DataFrame)
        return self.data.limit(0).toArrow()

    def table(self) -> Any:
        """What the driver's engine needs to know: the schema, or where the files are."""
        if isinstance(self.data, DataFrame):
            return self.empty
        if not isinstance(paths := source(self.data), list):
            raise TypeError(f"give a Spark DataFrame or Parquet paths, not a {type(self.data).__name__}")
        # Executors have working directories of their own.
        return [path if re.match(r"\w\w+:/", os.fspath(path)) else os.path.abspath(path) for path in paths]

    def step(self, verb: str, number: int, orders: list[bytes], columns: list[str]) -> list[bytes]:
        """Carry out one of the steps that `arrowwood::cluster::Step` describes."""
        reply: list[bytes] = []
        match verb:
            case "divide":
                self.items = self.context.parallelize([], number)
            case "pack":
                self.keep(self.packed(orders[0], columns))
            case "store":
                self.keep(self.items.mapPartitionsWithIndex(partial(items_of, orders[0])))
            case "collect":
                reply = self.items.collect()
            case "scan" | "reduce":
                answers = self.items.mapPartitionsWithIndex(partial(items_of, orders[0]))
                depth = max(1, math.ceil(math.log(answers.getNumPartitions(), FAN_IN)))
                reply = [answers.treeReduce(partial(merge, orders[0]), depth)]
                # The latest items have been made by now, and Spark can make them again if it loses any.
                self.release(but=1)
            case "shuffle":
                parts = self.items.mapPartitionsWithIndex(partial(work, orders[0]))
                partitions = parts.partitionBy(number, int).values()
                reply = partitions.mapPartitionsWithIndex(partial(items_of, orders[1])).collect()
        return reply

    def packed(self, order: bytes, columns: list[str]) -> RDD[bytes]:
        """The frame's rows, which cross from the JVM as rows only this once."""
        assert isinstance(self.data, DataFrame)
        # The engine names a struct's fields with dots.
        roots = [name for name in self.data.columns if any(f"{c}.".startswith(f"{name}.") for c in columns)]
        frame = numbered(select(self.data, roots))
        packer = partial(pack, order, self.empty.select(roots).schema)
        items = frame.mapInArrow(packer, "item binary").rdd.map(lambda row: bytes(row[0]))
        return items if items.getNumPartitions() else self.context.parallelize([], 1)

    def keep(self, items: RDD[bytes]) -> None:
        self.items = items.persist(StorageLevel.MEMORY_AND_DISK)
        self.kept.append(items)

    def release(self, but: int = 0) -> None:
        """Let go of all but the latest few of the items that were kept."""
        while len(self.kept) > but:
            self.kept.pop(0).unpersist()


def work(
    order: bytes, share: int, items: Iterable[bytes], batches: pa.RecordBatchReader | None = None
) -> Iterator[tuple[int, bytes]]:
    """Carry out an order on an executor, and yield each item with its partition."""
    items = iter(items)
    job = _native.cluster_work(order, share, batches, task_threads())
    for verb, partition, given, _ in job:
        job.reply(list(islice(items, 1)) if verb == "take" else [])
        yield from ((partition, item) for item in given)


def items_of(order: bytes, share: int, items: Iterable[bytes]) -> Iterator[bytes]:
    return (item for _, item in work(order, share, items))


def merge(order: bytes, first: bytes, second: bytes) -> bytes:
    return _native.cluster_merge(order, first, second)


def pack(order: bytes, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    # Batches come in the session's time zone, but the schema is in UTC.
    named = (batch.rename_columns(schema.names).cast(schema) for batch in batches)
    reader = pa.RecordBatchReader.from_batches(schema, named)
    return (pa.record_batch([pa.array([item])], ["item"]) for _, item in work(order, 0, [], reader))
