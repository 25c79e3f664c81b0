"""What trees and forests share: scikit-learn's parameters and inputs, as the engine takes them."""

import math
import numbers
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_classifier
from sklearn.utils import check_random_state, compute_class_weight, compute_sample_weight, validation
from sklearn.utils.validation import check_is_fitted, validate_data

from arrowwood import _data, _native
from arrowwood._model import Model, class_weight_keywords
from arrowwood.sklearn import _inputs
from arrowwood.sklearn._parameters import CRITERIA, refuse_unsupported


class Engine:
    """Fits `model_`. It is mixed into one of scikit-learn's estimators, which has the parameters."""

    model_: Model
    criterion: str
    max_depth: int | None
    max_features: str | float | None
    max_leaf_nodes: int | None
    min_samples_leaf: float
    min_samples_split: float
    min_weight_fraction_leaf: float
    min_impurity_decrease: float
    ccp_alpha: float
    random_state: Any

    @classmethod
    @cache
    def _get_param_names(cls) -> Any:
        """scikit-learn would inspect the signature at every `fit`, which shows on a small table."""
        return super()._get_param_names()  # type: ignore[misc]

    def _job(self, X: Any, y: Any, sample_weight: ArrayLike | None) -> dict[str, Any]:
        """Check the inputs, set the attributes that follow from them, and give the keywords for training."""
        refuse_unsupported(self)
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        x, outputs = self._checked(X, reset=True), _inputs.outputs(y)
        rows, self.n_outputs_ = x.shape[0], len(outputs)
        if is_classifier(self):
            labels, classes = map(list, zip(*map(_inputs.classes, outputs), strict=True))
            self.classes_ = self._per_output(classes)
            self.n_classes_ = len(classes[0]) if len(classes) == 1 else np.array(list(map(len, classes)))
        else:
            labels = [_data.column(_inputs.numbers(output), "y") for output in outputs]
        if len(labels[0]) != rows:
            raise ValueError(f"Number of labels={len(labels[0])} does not match number of samples={rows}")

        weights = None if sample_weight is None else _inputs.weights(sample_weight, rows)
        class_weight = getattr(self, "class_weight", None)
        class_weight = "balanced" if class_weight == "balanced_subsample" else class_weight
        if class_weight is not None and (len(labels) > 1 or isinstance(class_weight, list)):
            factors = compute_sample_weight(class_weight, np.column_stack(outputs))
            weights, class_weight = factors if weights is None else weights * factors, None
        elif isinstance(class_weight, dict):
            # This refuses a key that is no label, unless every class has one, as in a fold that lacks a class.
            factors = compute_class_weight(class_weight, classes=self.classes_, y=self.classes_)
            class_weight = dict(zip(self.classes_, factors, strict=True))
        if (
            weights is not None
            and len(labels) == 1
            and is_classifier(self)
            and getattr(self, "bootstrap", False)
        ):
            weights, class_weight = self._moved_to_classes(labels[0], weights, class_weight)

        names, is_categorical = self._names(), self._categorical(x)
        columns = _inputs.training_columns(x, is_categorical)
        self._types = {name: column.type for name, column in zip(names, columns, strict=True)}
        named = () if is_categorical is None else np.flatnonzero(is_categorical)
        self._levels = {names[position]: _inputs.count_levels(columns[position]) for position in named}
        targets = ["target"] if len(labels) == 1 else [f"target{output}" for output in range(len(labels))]
        targets = [_data.unused_name(target, names) for target in targets]
        extra = dict(zip(targets, labels, strict=True))
        weight = None if weights is None else _data.unused_name("weight", names)
        if weight is not None:
            extra[weight] = _data.column(weights, "sample_weight")
        return {
            "data": _data.table([*columns, *extra.values()], [*names, *extra], rows),
            "target": targets[0],
            "more_targets": targets[1:],
            "weight": weight,
            "categorical": list(self._levels),
            **self._options(labels[0], weights, class_weight),
        }

    def _categorical(self, x: Any) -> NDArray[np.bool_] | None:
        """The columns that `categorical_features` names, which scikit-learn has from 1.10."""
        wanted = getattr(self, "categorical_features", None)
        self.is_categorical_: NDArray[np.bool_] | None = (
            None if wanted is None else validation._check_categorical_features(x, wanted)
        )
        return self.is_categorical_

    def _class_positions(self, labels: Any) -> NDArray[np.intp]:
        return np.asarray(np.searchsorted(self.classes_, labels.to_numpy(zero_copy_only=False)))

    def _moved_to_classes(
        self, labels: Any, weights: NDArray[np.float64], class_weight: Any
    ) -> tuple[NDArray[np.float64], Any]:
        """The same weighting, with each class's mean weight as a class weight.

        Trees with pure leaves take no notice of weights, and only class weights change how rows are drawn.
        """
        positions = self._class_positions(labels)
        means = np.bincount(positions, weights) / np.bincount(positions, weights != 0).clip(min=1)
        means[~(np.isfinite(means) & (means > 0))] = 1
        if class_weight != "balanced":
            given = class_weight or {}
            class_weight = {
                label: given.get(label, 1) * mean for label, mean in zip(self.classes_, means, strict=True)
            }
        return weights / means[positions], class_weight

    def _names(self) -> list[str]:
        """The names that the model gives X's columns."""
        return list(getattr(self, "feature_names_in_", map(str, range(self.n_features_in_))))

    def _per_output(self, items: list[Any]) -> Any:
        """A list, or its one item, as scikit-learn gives whatever each output has."""
        return items[0] if self.n_outputs_ == 1 else items

    def _all_classes(self) -> list[NDArray[Any]] | None:
        """Each output's classes, unless they are numbers."""
        if not is_classifier(self):
            return None
        return [self.classes_] if self.n_outputs_ == 1 else list(self.classes_)

    def _stacked(self, columns: list[NDArray[Any]]) -> NDArray[Any]:
        """Each output's predictions as a column, or a vector if there is one."""
        return columns[0] if self.n_outputs_ == 1 else np.column_stack(columns)

    def _checked(self, X: Any, reset: bool) -> Any:
        if not reset and "model_" not in vars(self):
            check_is_fitted(self, "model_")
        x = _inputs.checked(X)
        is_plain = x is X and type(x) is np.ndarray and "feature_names_in_" not in vars(self)
        if is_plain and (reset or x.shape[1] == self.n_features_in_):
            self.n_features_in_: int = x.shape[1]
        else:
            validate_data(self, x, reset=reset, skip_check_array=True)
        return x

    def _drawn_features(self) -> int:
        """How many features `max_features` stands for."""
        features, wanted = self.n_features_in_, self.max_features
        if isinstance(wanted, str):
            return max(1, math.isqrt(features) if wanted == "sqrt" else int(math.log2(features)))
        if wanted is None or isinstance(wanted, numbers.Integral):
            return int(wanted or features)
        return max(1, int(wanted * features))

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(np.iinfo(np.int32).max))

    def _options(self, labels: Any, weights: NDArray[np.float64] | None, class_weight: Any) -> dict[str, Any]:
        """The parameters as the engine's options, whose sizes are weights and not rows."""
        rows = len(labels)
        if isinstance(class_weight, dict):
            factors = np.array([class_weight[label] for label in self.classes_])[
                self._class_positions(labels)
            ]
            weights = factors if weights is None else weights * factors
        total = rows if weights is None else float(weights.sum())

        def weight_of(size: float, no_limit: int) -> float:
            count = size if isinstance(size, numbers.Integral) else math.ceil(size * rows)
            return count * total / rows if count > no_limit else 0

        return {
            "algorithm": "cart",
            "task": "classification" if is_classifier(self) else "regression",
            "criterion": CRITERIA[self.criterion],
            "max_depth": self.max_depth,
            # Always given, even as 0: without it, a forest of `auto` trees would choose its own.
            "min_leaf": max(weight_of(self.min_samples_leaf, 1), self.min_weight_fraction_leaf * total),
            "min_split": weight_of(self.min_samples_split, 2),
            "min_decrease": self.min_impurity_decrease,
            "max_leaves": self.max_leaf_nodes,
            "alpha": self.ccp_alpha,
            **class_weight_keywords(class_weight),
        }


def members(native: _native.Model, tree: int) -> list[_native.Model]:
    """One of a model's trees, as each target sees it."""
    return [native.member({"tree": tree, "target": target}) for target in native.targets()]
