"""A fitted tree's arrays, and the way of rows through it."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from arrowwood import _data, _native, _notes
from arrowwood.sklearn import _inputs
from arrowwood.sklearn._tree import tree_of

LEAF = -1
UNDEFINED = -2
# Up to this many rows of numbers are routed on the calling thread.
FEW_ROWS = 512
EXACT_INTEGERS = 2**53


class Nodes:
    """A model in the arrays of `sklearn.tree._tree.Tree`, each worked out when it is first read.

    Nodes are numbered breadth first. A split on levels has NaN as its `threshold`. This is the `tree_` of
    a model that scikit-learn's own class can't hold.
    """

    def __init__(
        self,
        targets: list[_native.Model],
        types: dict[str, Any],
        levels: dict[str, int],
        classes: list[NDArray[Any]] | None,
    ) -> None:
        """`targets` holds the tree as each output sees it.

        `types` has the Arrow type of each of X's columns, and `levels` counts those of `categorical_features`.
        """
        self._levels = levels
        self._targets, self._native, self._types, self._classes = targets, targets[0], types, classes
        self.n_features, self.n_outputs = len(types), len(targets)
        self.n_classes = np.array([1] * len(targets) if classes is None else [len(own) for own in classes])

    def __reduce__(self) -> tuple[type["Nodes"], tuple[Any, ...]]:
        return Nodes, (self._targets, self._types, self._levels, self._classes)

    def __repr__(self) -> str:
        # shap quotes this when it refuses a tree.
        return f"<{self.obstacle or 'an Arrowwood tree'}>"

    @property
    def _n_categories(self) -> NDArray[np.intp]:
        """Each column's number of levels, or -1, as `Tree` has them from scikit-learn 1.10."""
        return np.array([self._levels.get(name, -1) for name in self._types], np.intp)

    @cached_property
    def _not_numeric(self) -> dict[int, str]:
        """The columns that are split otherwise than by a threshold on numbers, by their positions."""
        columns, on_levels = list(self._types.items()), set(self.feature[np.isnan(self.threshold)])
        return {
            position: columns[position][0]
            for position in np.unique(self.feature[self.feature != UNDEFINED])
            if position in on_levels or not _inputs.is_numeric(columns[position][1])
        }

    @property
    def obstacle(self) -> str | None:
        """Why scikit-learn's `Tree` can't hold this one, if it can't, and the cure."""
        if not self._not_numeric:
            return None
        return (
            f"this tree splits on the levels or times of {', '.join(map(repr, self._not_numeric.values()))}, "
            "and tools for scikit-learn's Tree take only numbers: make numbers of such columns before "
            "fitting, as OrdinalEncoder or get_dummies does, or use model_.export"
        )

    @cached_property
    def tree(self) -> Any:
        """scikit-learn's `Tree`, or these arrays themselves if it can't hold them."""
        return self if self.obstacle else tree_of(self)

    def compute_partial_dependence(self, grid: Any, features: NDArray[np.intp], out: Any) -> None:
        """As `Tree`'s, which follows the training weights at splits on other features, whatever their kind."""
        if self._not_numeric.keys() & set(features):
            raise ValueError('partial dependence on levels or times needs method="brute"')
        tree_of(self).compute_partial_dependence(grid, features, out)

    def predict(self, x: Any) -> NDArray[np.float64]:
        """The `value` of each row's leaf."""
        return np.asarray(self.value[self.apply(x), 0 if self.n_outputs == 1 else slice(None)])

    @cached_property
    def _nodes(self) -> list[pa.Table]:
        return [pa.table(target.nodes()) for target in self._targets]

    @cached_property
    def _used(self) -> NDArray[np.intp]:
        return positions_of(self._native, self._types)

    def _column(self, name: str) -> NDArray[Any]:
        return np.asarray(self._nodes[0][name].to_numpy())

    @property
    def node_count(self) -> int:
        """The number of nodes."""
        return 2 * self.n_leaves - 1

    @property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return self._native.outline()[2]

    @property
    def max_depth(self) -> int:
        """The depth of the deepest leaf."""
        return self._native.outline()[3]

    @cached_property
    def children_left(self) -> NDArray[np.int64]:
        """Each node's child for the lower values, or -1."""
        return np.asarray(self._column("first_child") + self._column("true_first"))

    @cached_property
    def children_right(self) -> NDArray[np.int64]:
        """Each node's other child, or -1."""
        return np.where(
            self.children_left == LEAF, LEAF, self._column("first_child") + ~self._column("true_first")
        )

    @cached_property
    def feature(self) -> NDArray[np.int64]:
        """The column of X that each node tests, or -2."""
        return np.asarray(np.append(self._used, UNDEFINED)[self._column("feature")])

    @cached_property
    def threshold(self) -> NDArray[np.float64]:
        """The value up to which rows take the left child, or -2."""
        return np.where(self.children_left == LEAF, UNDEFINED, self._column("threshold"))

    @cached_property
    def missing_go_to_left(self) -> NDArray[np.uint8]:
        """Whether missing values take the left child."""
        return np.asarray(self._column("missing_first") ^ self._column("true_first"), np.uint8)

    @cached_property
    def impurity(self) -> NDArray[np.float64]:
        """Each node's impurity, on average over the outputs."""
        return np.asarray(np.mean([nodes["impurity"].to_numpy() for nodes in self._nodes], axis=0))

    @cached_property
    def weighted_n_node_samples(self) -> NDArray[np.float64]:
        """Each node's training weight."""
        return self._column("weight")

    @cached_property
    def n_node_samples(self) -> NDArray[np.int64]:
        """Each node's training weight, rounded: its rows, unless they were weighted."""
        return self.weighted_n_node_samples.round().astype(np.int64)

    @cached_property
    def value(self) -> NDArray[np.float64]:
        """Each node's class shares or mean, with shape (nodes, outputs, classes)."""
        values = np.zeros((len(self._nodes[0]), self.n_outputs, self.n_classes.max()))
        for output, nodes in enumerate(self._nodes):
            own = np.asarray(nodes["value"].combine_chunks().flatten()).reshape(len(nodes), -1)
            if self._classes is not None:
                own = with_all_classes(own, self._targets[output].classes()[0], self._classes[output])
            values[:, output, : own.shape[1]] = own
        return values

    @cached_property
    def likeliest(self) -> NDArray[np.intp]:
        """The position of each node's likeliest class in each output."""
        return np.asarray(self.value.argmax(axis=2))

    def compute_feature_importances(self) -> NDArray[np.float64]:
        """Each column's share of the impurity that the tree removes."""
        importances = np.zeros(self.n_features)
        if self.n_outputs == 1:
            importances[self._used] = self._native.impurity_importances()
            return importances
        costs, splits = self.impurity * self.weighted_n_node_samples, self.children_left != LEAF
        gains = costs[splits] - costs[self.children_left[splits]] - costs[self.children_right[splits]]
        np.add.at(importances, self.feature[splits], gains.clip(min=0))
        return importances / (importances.sum() or 1)

    def apply(self, x: Any) -> NDArray[np.intp]:
        """The leaf of each row of a frame or a matrix."""
        x = x if isinstance(x, np.ndarray) else _inputs.checked(x)
        if isinstance(x, np.ndarray) and len(x) <= FEW_ROWS and _fits_floats(x):
            leaves = self._native.route_rows(len(x), x.T[self._used].astype(np.float64).tobytes())
            if leaves is not None:
                return np.array(leaves, dtype=np.intp)
        predicted, notes = self._native.predict(
            {"data": tested_columns(x, self._native, self._types), "leaf": True}
        )
        _notes.warn(notes, depth=3)
        return np.asarray(pa.table(predicted)["leaf"].to_numpy(), dtype=np.intp)

    def decision_path(self, x: Any) -> csr_matrix:
        """A row for each of X's, with a 1 at every node that it passes."""
        # The two children of each split are the next two nodes, so this lists each one's parent.
        parents = np.concatenate([[LEAF], np.repeat(np.flatnonzero(self.children_left != LEAF), 2)])
        nodes = self.apply(x)
        rows, steps = np.arange(len(nodes)), []
        while len(rows):
            steps.append((rows, nodes))
            rows, nodes = rows[nodes > 0], parents[nodes[nodes > 0]]
        rows, nodes = map(np.concatenate, zip(*steps, strict=True))
        return csr_matrix((np.ones(len(rows), np.int64), (rows, nodes)), (x.shape[0], self.node_count))


def positions_of(native: _native.Model, names: Iterable[str]) -> NDArray[np.intp]:
    """The position in X of each of a model's features."""
    positions = {name: position for position, name in enumerate(names)}
    return np.array([positions[name] for name in native.features()], dtype=np.intp)


def tested_columns(x: Any, native: _native.Model, types: dict[str, Any]) -> pa.Table:
    """A model's features, from a frame or a matrix whose columns had these types in training."""
    is_matrix, positions, names = isinstance(x, np.ndarray), positions_of(native, types), native.features()
    columns = _data.columns_of(x[:, positions] if is_matrix else x)
    columns = columns if is_matrix else [columns[position] for position in positions]
    columns = [_inputs.as_trained(own, types[name]) for own, name in zip(columns, names, strict=True)]
    return _data.table(columns, names, x.shape[0])


def with_all_classes(shares: NDArray[np.float64], own: Any, classes: NDArray[Any]) -> NDArray[np.float64]:
    """Shares of a model's `own` classes, with zeros for those that it lacks since their rows had no weight."""
    if shares.shape[1] == len(classes):
        return shares
    widened = np.zeros((len(shares), len(classes)))
    widened[:, np.searchsorted(classes, pa.table(own)[0].to_numpy())] = shares
    return widened


def _fits_floats(x: NDArray[Any]) -> bool:
    """Whether every cell is a number that a float64 holds exactly."""
    if x.dtype.kind in "iu":
        return bool(x.min() > -EXACT_INTEGERS and x.max() < EXACT_INTEGERS)
    return x.dtype.kind == "f" and x.dtype.itemsize <= 8
