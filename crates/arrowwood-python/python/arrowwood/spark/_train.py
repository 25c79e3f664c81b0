"""Training on Spark."""

from typing import Any

from arrowwood import _native, _notes
from arrowwood._model import Model, class_weight_keywords
from arrowwood.spark._scheduler import SparkData, run


def train(data: SparkData, target: str, **options: Any) -> Model:
    """Grow on Spark the tree that `arrowwood.train` grows on the same rows.

    `data` is a DataFrame, or the path of Parquet files that every executor can read, or a list of such paths.
    The options are those of `arrowwood.train`, less `test`, `holdout` and `validation`. `weight` and
    `frequency` name columns. `memory_limit` is what each task may use, and is 512 MiB by default.
    """
    weights = class_weight_keywords(options.pop("class_weight", None))
    file, report = run(_native.cluster_train, data, {**options, **weights, "target": target})
    return Model(_native.Model(file), _notes.report(report.decode()))
