"""The two estimators.

They extend scikit-learn's for its parameters, their checks and its drawing functions. Nothing of its
fitting or prediction is used.
"""

import math
import numbers
import warnings
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_matrix
from sklearn import tree
from sklearn.base import clone, is_classifier
from sklearn.utils import Bunch, Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from arrowwood import _data, _native
from arrowwood._model import Model, class_weight_keywords
from arrowwood._notes import ArrowwoodWarning
from arrowwood.sklearn import _inputs
from arrowwood.sklearn._tree import Tree

CRITERIA = {
    "gini": "gini",
    "entropy": "entropy",
    "log_loss": "entropy",
    "squared_error": "squared-error",
    "friedman_mse": "squared-error",
}

Self = TypeVar("Self", bound="_Cart")


class _Cart(tree.BaseDecisionTree):  # type: ignore[misc]
    """What the classifier and the regressor share."""

    tree_: Tree
    model_: Model

    def fit(  # noqa: PYI019 (Python 3.10 has no typing.Self)
        self: Self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, check_input: bool = True
    ) -> Self:
        """Grow the tree. X is a matrix, or a frame whose columns may hold text, categories and dates."""
        self._validate_params()
        self._refuse_what_differs()
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        x = self._checked(X, reset=True)
        rows, classes = x.shape[0], None
        if is_classifier(self):
            labels, classes = _inputs.classes(y)
            self.classes_, self.n_classes_ = classes, len(classes)
        else:
            labels = _data.column(_inputs.numbers(y), "y")
        if len(labels) != rows:
            raise ValueError(f"Number of labels={len(labels)} does not match number of samples={rows}")

        names = list(getattr(self, "feature_names_in_", map(str, range(x.shape[1]))))
        extra = {"target": labels}
        weights = None if sample_weight is None else _inputs.weights(sample_weight, rows)
        if weights is not None:
            extra["weight"] = _data.column(weights, "sample_weight")
        roles = {role: _data.unused_name(role, names) for role in extra}
        table = _data.table([*_data.columns_of(x), *extra.values()], [*names, *roles.values()], rows)
        native, _ = _native.train({"data": table, **roles, **self._options(labels, weights)})

        self.model_, self.tree_ = Model(native), Tree(native, names, classes)
        self.n_outputs_, self.max_features_ = 1, x.shape[1]
        return self

    def apply(self, X: Any, check_input: bool = True) -> NDArray[np.intp]:
        """The node number of each row's leaf."""
        x = self._checked(X, reset=False)
        return self.tree_.apply(x)

    def decision_path(self, X: Any, check_input: bool = True) -> csr_matrix:
        """A sparse matrix with a 1 for each row and each node that it passes."""
        x = self._checked(X, reset=False)
        return self.tree_.decision_path(x)

    def cost_complexity_pruning_path(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Bunch:
        """The `ccp_alphas` at which the tree loses splits, and its leaves' `impurities` at each."""
        grown = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)
        alphas, impurities, _ = np.array(grown.model_._native.cost_complexity_path()).T
        return Bunch(ccp_alphas=alphas, impurities=impurities)

    def _checked(self, X: Any, reset: bool) -> Any:
        if not reset and "tree_" not in vars(self):
            check_is_fitted(self, "tree_")
        x = _inputs.checked(X)
        is_plain = x is X and type(x) is np.ndarray and "feature_names_in_" not in vars(self)
        if is_plain and (reset or x.shape[1] == self.n_features_in_):
            self.n_features_in_: int = x.shape[1]
        else:
            validate_data(self, x, reset=reset, skip_check_array=True)
        return x

    def _refuse_what_differs(self) -> None:
        if self.criterion not in CRITERIA:
            raise ValueError(f"criterion={self.criterion!r} is not supported; use 'squared_error'")
        if self.monotonic_cst is not None:
            raise ValueError("monotonic_cst is not supported")
        if self.splitter != "best" or self.max_features is not None:
            message = "splitter and max_features are ignored: every split is the best over all the features"
            warnings.warn(message, ArrowwoodWarning, stacklevel=3)

    def _options(self, labels: Any, weights: NDArray[np.float64] | None) -> dict[str, Any]:
        """The parameters as the engine's options, whose sizes are weights and not rows."""
        rows, class_weight = len(labels), getattr(self, "class_weight", None)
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
            "min_leaf": max(weight_of(self.min_samples_leaf, 1), self.min_weight_fraction_leaf * total),
            "min_split": weight_of(self.min_samples_split, 2),
            "min_decrease": self.min_impurity_decrease,
            "max_leaves": self.max_leaf_nodes,
            "alpha": self.ccp_alpha,
            **class_weight_keywords(class_weight),
        }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        tags.input_tags.allow_nan = True
        if tags.classifier_tags:
            tags.classifier_tags.multi_label = False
        return tags


class DecisionTreeClassifier(_Cart, tree.DecisionTreeClassifier):  # type: ignore[misc]
    """An exact CART classifier with the parameters and fitted attributes of scikit-learn's.

    The fitted `model_` is an `arrowwood.Model`, for rules, SQL and pictures.
    """

    def predict(self, X: Any, check_input: bool = True) -> NDArray[Any]:
        """Each row's class."""
        leaves = self.apply(X)
        return np.asarray(self.classes_[self.tree_.likeliest[leaves]])

    def predict_proba(self, X: Any, check_input: bool = True) -> NDArray[np.float64]:
        """Each row's probability of each of `classes_`."""
        leaves = self.apply(X)
        return np.asarray(self.tree_.value[leaves, 0])


class DecisionTreeRegressor(_Cart, tree.DecisionTreeRegressor):  # type: ignore[misc]
    """An exact CART regressor with the parameters and fitted attributes of scikit-learn's.

    The fitted `model_` is an `arrowwood.Model`, for rules, SQL and pictures.
    """

    def predict(self, X: Any, check_input: bool = True) -> NDArray[np.float64]:
        """Each row's number."""
        leaves = self.apply(X)
        return np.asarray(self.tree_.value[leaves, 0, 0])
