"""The two forests. Like the trees, they take only parameters and their checks from scikit-learn's."""

import numbers
import warnings
from typing import Any, ClassVar, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_matrix, hstack, issparse
from sklearn import ensemble
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from arrowwood import _native, _notes
from arrowwood._model import Model
from arrowwood.sklearn import _inputs
from arrowwood.sklearn._base import Engine, members
from arrowwood.sklearn._estimators import DecisionTreeClassifier, DecisionTreeRegressor
from arrowwood.sklearn._nodes import Nodes, tested_columns, with_all_classes

Self = TypeVar("Self", bound="_Forest")

# What each tree has in common with its forest.
SHARED_ATTRIBUTES = {
    "n_features_in_",
    "feature_names_in_",
    "n_outputs_",
    "classes_",
    "n_classes_",
    "is_categorical_",
}


class _Forest(Engine, ensemble._forest.BaseForest):  # type: ignore[misc]
    """What the classifier and the regressor share."""

    _tree_class: ClassVar[type[DecisionTreeClassifier | DecisionTreeRegressor]]

    def fit(self: Self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:  # noqa: PYI019
        """Grow the trees. X is a matrix, or a frame whose columns may hold text, categories and dates."""
        self._validate_params()
        self._check_drawing()
        if issparse(y):
            raise ValueError("sparse multilabel-indicator for y is not supported.")
        earlier = self._earlier_trees()
        if len(earlier) == self.n_estimators:
            warnings.warn(
                "Warm-start fitting without increasing n_estimators does not fit new trees.", stacklevel=2
            )
            if not self.oob_score or hasattr(self, "oob_score_"):
                return self
        job = self._job(X, y, sample_weight)
        rows = len(job["data"])
        has_levels = job["categorical"] or not all(map(pa.types.is_primitive, self._types.values()))
        if self.n_estimators > 1 and has_levels:
            # Only levels need the correction for chance.
            job["algorithm"] = "auto"
        share = float(self.max_samples or 1) / (rows if isinstance(self.max_samples, numbers.Integral) else 1)
        self._first_seed: int = self._first_seed if earlier else self._seed()
        job.update(
            trees=self.n_estimators,
            max_features=self._drawn_features(),
            bootstrap=share if self.bootstrap else "none",
            seed=self._first_seed,
            out_of_bag=bool(self.oob_score),
            out_of_bag_rows=True,
            threads=self._threads(),
        )
        native, report, estimates = _native.train(job)
        if not all(
            _same(old._nodes, self._nodes_of(native, position)) for position, old in enumerate(earlier)
        ):
            del self.model_
            raise ValueError("warm_start needs the earlier fit's data and parameters; fit again without it")
        self.model_ = Model(native, _notes.report(report))
        self._trees: list[Any] = []
        if self.oob_score:
            self._set_oob_score_and_attributes(
                [np.frombuffer(cells).reshape(rows, -1) for cells in estimates], y
            )
        return self

    @property
    def estimators_(self) -> list[Any]:
        """The trees as fitted estimators, made when they are first asked for."""
        check_is_fitted(self, "model_")
        if not self._trees:
            self._trees.extend(map(self._tree, range(self.model_.trees)))
        return self._trees

    @property
    def estimators_samples_(self) -> Any:
        """Not kept."""
        raise AttributeError("the rows that each tree drew are not kept")

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of the impurity that a tree removes, on average."""
        check_is_fitted(self, "model_")
        shares = self.model_._native.impurity_importances()
        return self._by_column(dict(zip(self.model_.features, shares, strict=True)))

    def apply(self, X: Any) -> NDArray[np.intp]:
        """The node number of each row's leaf, in a column for each tree."""
        x = self._checked(X, reset=False)
        return np.column_stack([tree._nodes.apply(x) for tree in self.estimators_])

    def decision_path(self, X: Any) -> tuple[csr_matrix, NDArray[np.intp]]:
        """The trees' decision paths side by side, and the column at which each starts."""
        x = self._checked(X, reset=False)
        paths = [tree._nodes.decision_path(x) for tree in self.estimators_]
        return hstack(paths).tocsr(), np.cumsum([0, *(path.shape[1] for path in paths)])

    def _earlier_trees(self) -> list[Any]:
        """The trees that `warm_start` keeps. The engine can't add to a forest, but their seed grows them again."""
        earlier = self.estimators_ if self.warm_start and "model_" in vars(self) else []
        if len(earlier) > self.n_estimators:
            raise ValueError(f"warm_start can't take {len(earlier)} trees down to {self.n_estimators}")
        return earlier

    def _check_drawing(self) -> None:
        if not self.bootstrap and self.max_samples is not None:
            raise ValueError(
                "`max_sample` cannot be set if `bootstrap=False`. "
                "Either switch to `bootstrap=True` or set `max_sample=None`."
            )
        if self.oob_score and not (self.bootstrap and self.n_estimators > 1):
            raise ValueError("Out of bag estimation only available if bootstrap=True, with several trees")

    def _threads(self) -> int | None:
        return int(self.n_jobs) if self.n_jobs is not None and self.n_jobs > 0 else None

    def _by_column(self, figures: dict[str, float]) -> NDArray[np.float64]:
        return np.array([figures.get(name, 0.0) for name in self._names()], dtype=np.float64)

    def _nodes_of(self, native: _native.Model, position: int) -> Nodes:
        return Nodes(members(native, position), self._types, self._levels, self._all_classes())

    def _tree(self, position: int) -> Any:
        parameters = {name: getattr(self, name) for name in self.estimator_params}
        tree = self._tree_class(**parameters)
        for name in SHARED_ATTRIBUTES & vars(self).keys():
            setattr(tree, name, getattr(self, name))
        tree._nodes = self._nodes_of(self.model_._native, position)
        tree.model_ = Model(tree._nodes._native)
        tree.max_features_ = self._drawn_features()
        return tree

    def _predicted(self, X: Any, proba: bool) -> list[NDArray[Any]]:
        """The columns that the engine predicts."""
        x = self._checked(X, reset=False)
        native = self.model_._native
        data = tested_columns(x, native, self._types)
        table, notes = native.predict({"data": data, "proba": proba, "threads": self._threads()})
        _notes.warn(notes, depth=2)
        return [np.require(column.to_numpy(), requirements="W") for column in pa.table(table).columns]

    def _set_oob_score_and_attributes(self, estimates: list[NDArray[np.float64]], y: Any) -> None:
        is_scored = ~np.isnan(estimates[0][:, 0])
        if not is_scored.all():
            message = "Some inputs do not have OOB scores, as every tree drew them or they have no weight"
            warnings.warn(message, UserWarning, stacklevel=3)
        predictions, metric = self._keep_out_of_bag(estimates)
        truths = self._stacked([np.ravel(output) for output in _inputs.outputs(y)])
        metric = self.oob_score if callable(self.oob_score) else metric
        self.oob_score_ = metric(truths[is_scored], predictions[is_scored]) if is_scored.any() else np.nan
        self.oob_importances_ = self._by_column(
            (self.model_.report or {}).get("out_of_bag", {}).get("importances", {})
        )

    def _keep_out_of_bag(self, estimates: list[NDArray[np.float64]]) -> tuple[NDArray[Any], Any]:
        """Set the attribute for each row's estimates, and give the predictions and the usual score."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class RandomForestClassifier(_Forest, ensemble.RandomForestClassifier):  # type: ignore[misc]
    """A random forest of exact trees, with the parameters and fitted attributes of scikit-learn's.

    The fitted `model_` is an `arrowwood.Model`.
    """

    _tree_class = DecisionTreeClassifier

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's class, in a column for each output if there are several."""
        return self._likeliest(self._probabilities(X))

    def predict_proba(self, X: Any) -> Any:
        """Each row's probability of each of `classes_`; with several outputs, a list of those."""
        return self._per_output(self._probabilities(X))

    def _probabilities(self, X: Any) -> list[NDArray[np.float64]]:
        columns = iter(self._predicted(X, proba=True)[self.n_outputs_ :])
        own = map(pa.table, self.model_._native.classes())
        return self._widened([np.column_stack([next(columns) for _ in range(len(table))]) for table in own])

    def _widened(self, shares: list[NDArray[np.float64]]) -> list[NDArray[np.float64]]:
        outputs = zip(shares, self.model_._native.classes(), self._all_classes() or [], strict=True)
        return [with_all_classes(*output) for output in outputs]

    def _likeliest(self, shares: list[NDArray[np.float64]]) -> NDArray[Any]:
        outputs = zip(shares, self._all_classes() or [], strict=True)
        return self._stacked([classes[own.argmax(axis=1)] for own, classes in outputs])

    def _keep_out_of_bag(self, estimates: list[NDArray[np.float64]]) -> tuple[NDArray[Any], Any]:
        shares = self._widened([np.nan_to_num(own) for own in estimates])
        widest = max(own.shape[1] for own in shares)
        padded = [np.pad(own, [(0, 0), (0, widest - own.shape[1])]) for own in shares]
        self.oob_decision_function_ = padded[0] if len(padded) == 1 else np.dstack(padded)
        return self._likeliest(shares), accuracy_score if len(shares) == 1 else _all_right


class RandomForestRegressor(_Forest, ensemble.RandomForestRegressor):  # type: ignore[misc]
    """A random forest of exact trees, with the parameters and fitted attributes of scikit-learn's.

    The fitted `model_` is an `arrowwood.Model`.
    """

    _tree_class = DecisionTreeRegressor

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Each row's number, in a column for each output if there are several."""
        return self._stacked(self._predicted(X, proba=False))

    def _keep_out_of_bag(self, estimates: list[NDArray[np.float64]]) -> tuple[NDArray[Any], Any]:
        self.oob_prediction_ = self._stacked([np.nan_to_num(own[:, 0]) for own in estimates])
        return self.oob_prediction_, r2_score


def _same(first: Nodes, second: Nodes) -> bool:
    """Whether two trees have the same splits and values."""
    arrays = ("feature", "threshold", "missing_go_to_left", "value")
    return all(np.array_equal(getattr(first, name), getattr(second, name), equal_nan=True) for name in arrays)


def _all_right(truths: NDArray[Any], predictions: NDArray[Any]) -> float:
    """The share of rows whose every output is right."""
    return float((truths == predictions).all(axis=1).mean())
