"""Predicting on Spark."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark import Broadcast
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import StructField, StructType

from arrowwood import _native
from arrowwood._model import Model
from arrowwood.spark._frames import numbered, select, task_threads
from arrowwood.spark._types import carried, cast

RUN_BYTES = 16 << 20
"""Spark's batches are joined up to this size, which makes the cost of starting on one small."""


def predict(
    model: Model,
    frame: DataFrame,
    *,
    proba: bool = False,
    leaf: bool = False,
    keep: str | Sequence[str] | None = None,
) -> DataFrame:
    """The frame with the columns of `Model.predict_table` after its own, or after those to `keep`.

    Nothing runs until the result is used, but a column that is absent or of the wrong type is refused at once.
    Only the kept columns and the tested ones leave the JVM.
    """
    kept = frame.columns if keep is None else [keep] if isinstance(keep, str) else list(keep)
    options = {"proba": proba, "leaf": leaf}
    # The engine matches names whatever their case, and names a struct's fields with dots.
    tested = [f"{feature.strip().lower()}." for feature in model.features]
    is_tested = {
        name: any(t.startswith(f"{name.strip().lower()}.") for t in tested) for name in frame.columns
    }
    names = kept + [name for name in frame.columns if is_tested[name] and name not in kept]
    if keep is not None:
        # Spark loses count of rows that have no columns.
        frame = select(frame, names or frame.columns[:1])
    kinds = [field.dataType for field in frame.schema]
    frame = cast(frame, [carried(kind) for kind in kinds])

    schema = frame.limit(0).toArrow().schema
    added = predictions(model, schema.empty_table(), options).schema
    if clash := {name.lower() for name in kept} & {name.lower() for name in added.names}:
        raise _native.ArrowwoodError(
            f'the output would have two columns named "{min(clash)}"; leave it out of keep, or rename it'
        )
    fields = [StructField(field.name, spark_type(field.type)) for field in added]
    own = [*frame.schema.fields[: len(kept)], *fields]
    # A join can leave two columns with one name.
    output = StructType(
        [StructField(f"c{at}", f.dataType, f.nullable, f.metadata) for at, f in enumerate(own)]
    )
    types = frame.sparkSession.createDataFrame([], output).limit(0).toArrow().schema
    shared = frame.sparkSession.sparkContext.broadcast(model)
    result = numbered(frame).mapInArrow(partial(extend, shared, options, schema, len(kept), types), output)
    kinds = kinds[: len(kept)] + [field.dataType for field in fields]
    return cast(result, kinds).toDF(*(field.name for field in own))


def spark_type(arrow: pa.DataType) -> Any:
    """The type of Spark's that holds a class or a number, since it has none that is unsigned or of 16 bits."""
    if pa.types.is_unsigned_integer(arrow):
        arrow = pa.decimal128(20, 0) if arrow == pa.uint64() else pa.int64()
    return from_arrow_type(pa.float32() if arrow == pa.float16() else arrow, prefer_timestamp_ntz=True)


def predictions(model: Model, table: pa.Table, options: dict[str, Any]) -> pa.Table:
    # Notes on one run of rows would mislead, and nobody reads an executor's warnings.
    return pa.table(model._native.predict({**options, "data": table})[0])


def extend(
    model: "Broadcast[Model]",
    options: dict[str, Any],
    schema: pa.Schema,
    kept: int,
    output: pa.Schema,
    batches: Iterable[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    """On an executor, add the predictions to the first few columns of each batch."""
    options = {**options, "threads": task_threads()}
    for run in runs(batches):
        # Batches come in the session's time zone, but the schema is in UTC.
        table = pa.Table.from_batches(run).rename_columns(schema.names).cast(schema)
        columns = table.columns[:kept] + predictions(model.value, table, options).columns
        yield from pa.table(columns, output.names).cast(output).to_batches()


def runs(batches: Iterable[pa.RecordBatch]) -> Iterator[list[pa.RecordBatch]]:
    run, size = [], 0
    for batch in batches:
        run.append(batch)
        size += batch.nbytes
        if size >= RUN_BYTES:
            yield run
            run, size = [], 0
    if run:
        yield run
