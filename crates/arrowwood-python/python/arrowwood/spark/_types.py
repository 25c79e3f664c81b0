"""Spark's types that can't cross to Arrow, such as intervals of months. An unused one must not stop a job."""

from pyspark.errors import PySparkTypeError
from pyspark.sql import Column, DataFrame, functions
from pyspark.sql.pandas.types import to_arrow_type
from pyspark.sql.types import (
    ArrayType,
    BooleanType,
    DataType,
    MapType,
    StringType,
    StructField,
    StructType,
    TimestampType,
)

from arrowwood.spark._frames import numbered, quoted


def carried(kind: DataType) -> DataType:
    """A type that crosses, and that Spark can cast this one to and from. Most are their own."""
    if isinstance(kind, ArrayType):
        return ArrayType(carried(kind.elementType), kind.containsNull)
    if isinstance(kind, MapType):
        return MapType(carried(kind.keyType), carried(kind.valueType), kind.valueContainsNull)
    if isinstance(kind, StructType):
        names = kind.names if has_own_names(kind) else [f"c{position}" for position in range(len(kind))]
        fields = zip(names, kind.fields, strict=True)
        return StructType(
            [StructField(name, carried(f.dataType), f.nullable, f.metadata) for name, f in fields]
        )
    try:
        # A timestamp always crosses, but would need a zone here.
        if not isinstance(kind, TimestampType):
            to_arrow_type(kind)
    except PySparkTypeError:
        return StringType()
    return kind


def has_own_names(struct: StructType) -> bool:
    return len(set(struct.names)) == len(struct)


def cast(frame: DataFrame, kinds: list[DataType]) -> DataFrame:
    """The frame with its columns of these types."""

    def column(name: str, field: StructField, kind: DataType) -> Column:
        own = functions.col(name)
        # Spark won't cast text to a type whose parts can't be null.
        nullable = StructType().add(name, kind).toNullable()[0].dataType
        return own if kind == field.dataType else own.cast(nullable)

    plain = numbered(frame)
    return plain.select(*map(column, plain.columns, frame.schema.fields, kinds)).toDF(*frame.columns)


def readable(frame: DataFrame) -> DataFrame:
    """The frame with a list in place of whatever can't cross. The engine leaves lists out, with a note."""

    def column(own: Column, kind: DataType) -> Column:
        if carried(kind) == kind:
            return own
        if not isinstance(kind, StructType) or not has_own_names(kind):
            # The note then shows the name of the true type.
            return functions.lit(None).cast(ArrayType(StructType().add(kind.simpleString(), BooleanType())))
        whole = own
        for field in kind:
            whole = whole.withField(quoted(field.name), column(own[field.name], field.dataType))
        return whole

    plain = numbered(frame)
    return plain.select(*(column(plain[f.name], f.dataType) for f in plain.schema)).toDF(*frame.columns)
