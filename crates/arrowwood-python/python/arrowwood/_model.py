"""Training, and the trained model."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from arrowwood import _native, _notes
from arrowwood._data import (
    Columns,
    Data,
    Path,
    as_numpy,
    check_widths,
    collected,
    keywords,
    label_text,
    matrix_width,
    several_targets,
)

Pruning = Literal["none", "pessimistic", "cost-complexity", "entropy-loss", "reduced-error"]
Dialect = Literal["duckdb", "postgres", "sqlite", "spark"]


def train(
    data: Data,
    target: Columns | ArrayLike,
    *,
    features: Columns | None = None,
    exclude: Columns | None = None,
    categorical: Columns | None = None,
    weight: str | int | ArrayLike | None = None,
    frequency: str | int | ArrayLike | None = None,
    task: Literal["classification", "regression"] | None = None,
    algorithm: Literal["auto", "cart", "c45", "id3"] = "auto",
    criterion: Literal["gini", "entropy", "gain-ratio", "squared-error"] | None = None,
    categorical_split: Literal["subset", "one-vs-rest", "multiway"] | None = None,
    max_depth: int | None = None,
    min_leaf: float | None = None,
    min_split: float | None = None,
    min_gain: float | None = None,
    min_decrease: float | None = None,
    max_leaves: int | None = None,
    trees: int | None = None,
    max_features: Literal["sqrt", "log2", "all"] | float | None = None,
    bootstrap: bool | float | None = None,
    out_of_bag: bool = True,
    class_weight: Literal["balanced"] | Mapping[Any, float] | None = None,
    prune: Pruning | None = None,
    alpha: float | None = None,
    confidence: float | None = None,
    validation: Data | None = None,
    test: Data | None = None,
    holdout: float | None = None,
    seed: int = 0,
    **reading: Any,
) -> "Model":
    """Grow a decision tree, or a forest of `trees`. The options are those of `arrowwood train`, with underscores.

    `data` is a path, glob or list of them; a table of pandas, Polars, pyarrow or DuckDB; or a NumPy matrix,
    whose columns are named 0, 1, 2 and so on. `target`, `weight` and `frequency` name columns, or give
    their values. A weight is a row's influence, and a frequency is the number of copies that it stands for.
    Several targets are a list of names, or a matrix or frame of values.
    `reading` takes `threads`, `memory_limit`, `where` and the CSV options, as every function here does.
    """
    if isinstance(bootstrap, bool):
        bootstrap = 1.0 if bootstrap else "none"  # type: ignore[assignment]
    options = keywords({**locals(), **several_targets(data, target)})
    options.update(class_weight_keywords(options.pop("class_weight", None)))
    options["matrix_width"] = matrix_width(data)
    check_widths({"test": test, "validation": validation}, options["matrix_width"], ())
    native, report, _ = _native.train(options)
    # The engine knows a file when it sees it again, but not a table in memory.
    known = {"tested_on_training_rows": True} if test is data else {}
    return Model(native, _notes.report(report, **known))


def class_weight_keywords(class_weight: Any) -> dict[str, Any]:
    """Class weights as the native module takes them."""
    if isinstance(class_weight, Mapping):
        return {"class_weight": [(label_text(label), factor) for label, factor in class_weight.items()]}
    if class_weight not in (None, "balanced"):
        raise _native.ArrowwoodError(f"class_weight can't be {class_weight!r}; give 'balanced' or a dict")
    return {"balanced": class_weight is not None}


def load(path: Path) -> "Model":
    """Open a model that `Model.save` or the command line wrote."""
    return Model(_native.Model.load(path))


class Model:
    """A trained tree or forest, as `train` and `load` give it. It can be pickled, and draws itself in a notebook."""

    def __init__(self, native: _native.Model, report: dict[str, Any] | None = None) -> None:
        self._native = native
        self.report = report
        """What `train --json` prints, test scores included; `None` for a model that was loaded or pruned."""

    @property
    def target(self) -> str:
        """The name of the column that the model predicts; of several, the first."""
        return self.targets[0]

    @property
    def targets(self) -> list[str]:
        """The names of all the columns that it predicts."""
        return self._native.targets()

    @property
    def trees(self) -> int:
        """The number of trees."""
        return self._native.outline()[1]

    @property
    def classes(self) -> list[Any]:
        """The classes, in the order of `predict_proba`'s columns; none for regression.

        With several targets, it is a list of each one's.
        """
        classes = [list(collected(own)[0].to_pylist()) for own in self._native.classes()]
        return classes[0] if len(classes) == 1 else classes

    @property
    def features(self) -> list[str]:
        """The columns that the model tests, which are all that prediction needs."""
        return self._native.features()

    @property
    def importances(self) -> dict[str, float]:
        """Each feature's share of what the model gains over a constant, as `arrowwood train` prints it."""
        return dict(zip(self.features, self._native.importances(), strict=True))

    @property
    def has_held_out_importances(self) -> bool:
        """Whether `importances` were measured on rows that the trees were not grown on.

        Otherwise they are shares of the impurity removed on the training rows.
        """
        return self._native.has_held_out_importances()

    @property
    def leaves(self) -> int:
        """The number of leaves in all the trees."""
        return self._native.outline()[2]

    @property
    def depth(self) -> int:
        """The depth of the deepest leaf; the root is at 0."""
        return self._native.outline()[3]

    def predict(self, data: Data, *, strict: bool = False, **reading: Any) -> NDArray[Any]:
        """Each row's class or number, in a column for each target if there are several.

        `strict` makes errors of unseen levels and drift in missing values.
        """
        columns = [as_numpy(column) for column in self._predict(self._keywords(locals())).columns]
        if len({column.dtype for column in columns}) > 1:
            columns = [column.astype(object) for column in columns]
        return columns[0] if len(columns) == 1 else np.column_stack(columns)

    def predict_proba(self, data: Data, *, strict: bool = False, **reading: Any) -> Any:
        """Each row's probability of each of `classes`; with several targets, a list of those matrices."""
        table = self._predict({**self._keywords(locals()), "proba": True})
        counts = [len(collected(own)) for own in self._native.classes()]
        shares = np.column_stack([column.to_numpy() for column in table.columns[len(counts) :]])
        return shares if len(counts) == 1 else np.hsplit(shares, np.cumsum(counts[:-1]))

    def predict_table(
        self,
        data: Data,
        *,
        proba: bool = False,
        leaf: bool = False,
        keep: Columns | None = None,
        strict: bool = False,
        **reading: Any,
    ) -> pa.Table:
        """The table that `arrowwood predict` writes: kept columns, `prediction`, probabilities and `leaf`."""
        return self._predict(self._keywords(locals()))

    def evaluate(
        self,
        data: Data,
        *,
        weight: str | ArrayLike | None = None,
        frequency: str | ArrayLike | None = None,
        **reading: Any,
    ) -> dict[str, Any]:
        """The scores of `evaluate --json`, on a table that has the target."""
        return _notes.report(self._native.evaluate(self._keywords(locals())))

    def prune(
        self,
        *,
        alpha: float | None = None,
        max_leaves: int | None = None,
        validation: Data | None = None,
        prune: Pruning | None = None,
        confidence: float | None = None,
        weight: str | ArrayLike | None = None,
        frequency: str | ArrayLike | None = None,
        **reading: Any,
    ) -> "Model":
        """A smaller model, as `arrowwood prune` makes it."""
        return Model(self._native.prune(self._keywords(locals())))

    def member(self, tree: int | None = None, target: str | None = None) -> "Model":
        """One of a forest's trees, counted from 0, for one of several targets, as a model of its own."""
        return Model(self._native.member({"tree": tree, "target": target}))

    def rules(
        self,
        *,
        tree: int | None = None,
        target: str | None = None,
        label: object = None,
        top: int | None = None,
        data: Data | None = None,
        weight: str | ArrayLike | None = None,
        frequency: str | ArrayLike | None = None,
        dialect: Dialect = "duckdb",
        **reading: Any,
    ) -> list[dict[str, Any]]:
        """The rules of `rules --json`. `label` is its `--class`, and `data` adds figures on held-out rows."""
        label = None if label is None else label_text(label)
        return list(_notes.report(self._native.rules(self._keywords(locals())))["rules"])

    def export(
        self,
        format: Literal["text", "nodes", "sql", "dot", "svg", "html"] = "text",
        *,
        tree: int | None = None,
        target: str | None = None,
        dialect: Dialect | None = None,
        output: str | None = None,
        max_depth: int | None = None,
        data: Data | None = None,
        weight: str | ArrayLike | None = None,
        frequency: str | ArrayLike | None = None,
        **reading: Any,
    ) -> str:
        """The document that `arrowwood export` writes."""
        text, notes = self._native.export(self._keywords(locals()))
        _notes.warn(notes)
        return text

    def save(self, path: Path) -> None:
        """Write the model file, whole or not at all."""
        self._native.save(path)

    def _keywords(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if (width := self._native.matrix_width()) is not None:
            check_widths(arguments, width, self.targets)
        return keywords(arguments)

    def _predict(self, options: dict[str, Any]) -> pa.Table:
        table, notes = self._native.predict(options)
        _notes.warn(notes, depth=2)
        return collected(table)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._native == other._native

    def __repr__(self) -> str:
        algorithm, trees, leaves, depth = self._native.outline()
        kind, targets = (
            "tree" if trees == 1 else f"forest of {trees} trees",
            ", ".join(map(repr, self.targets)),
        )
        return f"<arrowwood.Model: {algorithm} {kind} for {targets}, {leaves} leaves, depth {depth}>"

    def _repr_svg_(self) -> str | None:
        return self.export("svg", target=self.target) if self.trees == 1 else None
