"""Time `arrowwood.spark.train` beside MLlib's DecisionTreeClassifier, from Parquet to a tree of depth 10.

Every figure is the best of three runs, taken in turns in one local session that is already warm.
"""

import argparse
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

from harness import BENCHES, RUNS, Tables, print_table
from pyspark.ml import Pipeline
from pyspark.ml.classification import DecisionTreeClassifier
from pyspark.ml.feature import StringIndexer, VectorAssembler
from pyspark.sql import SparkSession

import arrowwood.spark

DEPTH, MIN_LEAF, BINS = 10, 20, 256
COLUMNS = ("Table", "Task memory", "MLlib s", "From a frame s", "Ratio", "From paths s", "Ratio")


def mllib(spark: SparkSession, path: Path) -> None:
    frame = spark.read.parquet(str(path))
    texts = [name for name, kind in frame.dtypes if kind == "string"]
    inputs = [f"{name}_code" if name in texts else name for name in frame.columns if name != "y"]
    tree = DecisionTreeClassifier(
        labelCol="y_code", maxDepth=DEPTH, minInstancesPerNode=MIN_LEAF, maxBins=BINS
    )
    indexer = StringIndexer(inputCols=texts, outputCols=[f"{name}_code" for name in texts])
    Pipeline(stages=[indexer, VectorAssembler(inputCols=inputs, outputCol="features"), tree]).fit(frame)


def seconds(job: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    job(*arguments)
    return time.perf_counter() - start


def compare(spark: SparkSession, shape: str, path: Path, limits: list[str]) -> list[list[str]]:
    def ours(is_frame: bool, limit: str) -> None:
        data = spark.read.parquet(str(path)) if is_frame else path
        arrowwood.spark.train(
            data, "y", algorithm="cart", max_depth=DEPTH, min_leaf=MIN_LEAF, memory_limit=limit
        )

    cases = [(is_frame, limit) for limit in limits for is_frame in (True, False)]
    turns = [[seconds(mllib, spark, path), *(seconds(ours, *case) for case in cases)] for _ in range(RUNS)]
    theirs, *best = map(min, zip(*turns, strict=True))
    cells = [cell for own in best for cell in (f"{own:.1f}", f"**{theirs / own:.1f}x**")]
    return [
        [shape, limit, f"{theirs:.1f}", *cells[4 * row : 4 * row + 4]] for row, limit in enumerate(limits)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["categorical", "numeric"])
    parser.add_argument("--seed", type=int, default=1, help="draws the tables")
    parser.add_argument("--rows", type=int, help="shrinks the tables, for a quick look")
    parser.add_argument("--memory-limit", nargs="+", default=["512MiB"], help="for each of Arrowwood's tasks")
    args = parser.parse_args()
    tables = Tables(BENCHES.parent / "target" / "compare", args.seed, args.rows)
    tables.folder.mkdir(parents=True, exist_ok=True)

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    builder = SparkSession.builder.master("local[*]").config("spark.driver.memory", "12g")
    spark = (
        builder.config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .getOrCreate()
    )
    spark.sparkContext.setLogLevel("ERROR")
    rows = (
        row for shape in args.tables for row in compare(spark, shape, tables.path(shape), args.memory_limit)
    )
    print_table(COLUMNS, rows)


if __name__ == "__main__":
    main()
