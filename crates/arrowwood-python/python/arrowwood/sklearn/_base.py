"""What trees and forests share: scikit-learn's parameters and inputs, as the engine takes them."""

import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_classifier
from sklearn.utils import check_random_state, compute_sample_weight
from sklearn.utils.validation import check_is_fitted, validate_data

from arrowwood import _data, _native
from arrowwood._model import Model, class_weight_keywords
from arrowwood.sklearn import _inputs

CRITERIA = {
    "gini": "gini",
    "entropy": "entropy",
    "log_loss": "entropy",
    "squared_error": "squared-error",
    "friedman_mse": "squared-error",
}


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
    monotonic_cst: Any
    random_state: Any

    def _job(self, X: Any, y: Any, sample_weight: ArrayLike | None) -> dict[str, Any]:
        """Check the inputs, set the attributes that follow from them, and give the keywords for training."""
        if self.criterion not in CRITERIA:
            raise ValueError(f"criterion={self.criterion!r} is not supported; use 'squared_error'")
        if self.monotonic_cst is not None:
            raise ValueError("monotonic_cst is not supported")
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

        names = self._names()
        targets = ["target"] if len(labels) == 1 else [f"target{output}" for output in range(len(labels))]
        targets = [_data.unused_name(target, names) for target in targets]
        extra = dict(zip(targets, labels, strict=True))
        weight = None if weights is None else _data.unused_name("weight", names)
        if weight is not None:
            extra[weight] = _data.column(weights, "sample_weight")
        return {
            "data": _data.table([*_data.columns_of(x), *extra.values()], [*names, *extra], rows),
            "target": targets[0],
            "more_targets": targets[1:],
            "weight": weight,
            **self._options(labels[0], weights, class_weight),
        }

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
            class_weight = {label: class_weight[label] for label in self.classes_ if label in class_weight}
            factors = np.array([class_weight.get(label, 1) for label in self.classes_])
            factors = factors[np.searchsorted(self.classes_, labels.to_numpy(zero_copy_only=False))]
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
