"""The two estimators of one tree.

They extend scikit-learn's for its parameters, their checks and its drawing functions. Nothing of its
fitting or prediction is used.
"""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_matrix
from sklearn import tree
from sklearn.base import clone
from sklearn.utils import Bunch, Tags
from sklearn.utils.validation import check_is_fitted

from arrowwood import _native, _notes
from arrowwood._model import Model
from arrowwood.sklearn._base import Engine, members
from arrowwood.sklearn._nodes import Nodes

Self = TypeVar("Self", bound="_Cart")


class _Cart(Engine, tree.BaseDecisionTree):  # type: ignore[misc]
    """What the classifier and the regressor share."""

    _nodes: Nodes

    def fit(  # noqa: PYI019 (Python 3.10 has no typing.Self)
        self: Self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, check_input: bool = True
    ) -> Self:
        """Grow the tree. X is a matrix, or a frame whose columns may hold text, categories and dates."""
        self._validate_params()
        job = self._job(X, y, sample_weight)
        self.max_features_ = self._drawn_features()
        if self.max_features_ < self.n_features_in_:
            job.update(max_features=self.max_features_, seed=self._seed())
        native, report, _ = _native.train(job)
        targets = [native] if self.n_outputs_ == 1 else members(native, 0)
        _notes.report(report)
        self.model_ = Model(native)
        self._nodes = Nodes(targets, self._types, self._levels, self._all_classes())
        return self

    @property
    def tree_(self) -> Any:
        """A copy of the tree as scikit-learn's `Tree`, or only its arrays if it splits on levels or times."""
        return self._fitted_nodes().tree

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of the impurity that the tree removes."""
        return self._fitted_nodes().compute_feature_importances()

    def get_depth(self) -> int:
        """The depth of the deepest leaf."""
        return self._fitted_nodes().max_depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return self._fitted_nodes().n_leaves

    def _fitted_nodes(self) -> Nodes:
        check_is_fitted(self, "model_")
        return self._nodes

    def apply(self, X: Any, check_input: bool = True) -> NDArray[np.intp]:
        """The node number of each row's leaf."""
        x = self._checked(X, reset=False)
        return self._nodes.apply(x)

    def decision_path(self, X: Any, check_input: bool = True) -> csr_matrix:
        """A sparse matrix with a 1 for each row and each node that it passes."""
        x = self._checked(X, reset=False)
        return self._nodes.decision_path(x)

    def cost_complexity_pruning_path(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Bunch:
        """The `ccp_alphas` at which the tree loses splits, and its leaves' `impurities` at each."""
        grown = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)
        alphas, impurities, _ = np.array(grown.model_._native.cost_complexity_path()).T
        return Bunch(ccp_alphas=alphas, impurities=impurities)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class DecisionTreeClassifier(_Cart, tree.DecisionTreeClassifier):  # type: ignore[misc]
    """An exact CART classifier with the parameters and fitted attributes of scikit-learn's.

    The fitted `model_` is an `arrowwood.Model`, for rules, SQL and pictures.
    """

    def predict(self, X: Any, check_input: bool = True) -> NDArray[Any]:
        """Each row's class, in a column for each output if there are several."""
        leaves, outputs = self.apply(X), enumerate(self._all_classes() or [])
        return self._stacked([classes[self._nodes.likeliest[leaves, output]] for output, classes in outputs])

    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        """Each row's probability of each of `classes_`; with several outputs, a list of those."""
        leaves = self.apply(X)
        outputs = enumerate(self._nodes.n_classes)
        return self._per_output([self._nodes.value[leaves, output, :classes] for output, classes in outputs])


class DecisionTreeRegressor(_Cart, tree.DecisionTreeRegressor):  # type: ignore[misc]
    """An exact CART regressor with the parameters and fitted attributes of scikit-learn's.

    The fitted `model_` is an `arrowwood.Model`, for rules, SQL and pictures.
    """

    def predict(self, X: Any, check_input: bool = True) -> NDArray[np.float64]:
        """Each row's number, in a column for each output if there are several."""
        leaves = self.apply(X)
        return np.asarray(self._nodes.value[leaves, 0 if self.n_outputs_ == 1 else slice(None), 0])
