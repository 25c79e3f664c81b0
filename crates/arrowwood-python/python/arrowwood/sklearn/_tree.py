"""The fitted `tree_`."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from arrowwood import _data, _native

LEAF = -1
UNDEFINED = -2
# Up to this many rows of numbers are routed on the calling thread.
FEW_ROWS = 512
EXACT_INTEGERS = 2**53


class Tree:
    """A model in the arrays of `sklearn.tree._tree.Tree`, each worked out when it is first read.

    Nodes are numbered breadth first. A split on levels has NaN as its `threshold`.
    """

    n_outputs = 1

    def __init__(self, native: _native.Model, names: list[str], classes: NDArray[Any] | None) -> None:
        self._native, self._names, self._classes = native, names, classes
        self.n_features = len(names)
        self.n_classes = np.array([1 if classes is None else len(classes)])

    def __reduce__(self) -> tuple[type["Tree"], tuple[Any, ...]]:
        return Tree, (self._native, self._names, self._classes)

    @cached_property
    def _nodes(self) -> pa.Table:
        return pa.table(self._native.nodes())

    @cached_property
    def _used(self) -> NDArray[np.intp]:
        """The position in X of each of the model's features."""
        positions = {name: position for position, name in enumerate(self._names)}
        return np.array([positions[name] for name in self._native.features()], dtype=np.intp)

    def _column(self, name: str) -> NDArray[Any]:
        return np.asarray(self._nodes[name].to_numpy())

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
        """Each node's first child, or -1."""
        return self._column("first_child")

    @cached_property
    def children_right(self) -> NDArray[np.int64]:
        """Each node's second child, or -1."""
        return np.where(self.children_left == LEAF, LEAF, self.children_left + 1)

    @cached_property
    def feature(self) -> NDArray[np.int64]:
        """The column of X that each node tests, or -2."""
        return np.asarray(np.append(self._used, UNDEFINED)[self._column("feature")])

    @cached_property
    def threshold(self) -> NDArray[np.float64]:
        """The value up to which rows take the first child, or -2."""
        return np.where(self.children_left == LEAF, UNDEFINED, self._column("threshold"))

    @cached_property
    def missing_go_to_left(self) -> NDArray[np.uint8]:
        """Whether missing values take the first child."""
        return self._column("missing_first").astype(np.uint8)

    @cached_property
    def impurity(self) -> NDArray[np.float64]:
        """Each node's impurity."""
        return self._column("impurity")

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
        """Each node's class shares or mean, with shape (nodes, 1, classes)."""
        own = np.asarray(self._nodes["value"].combine_chunks().flatten()).reshape(len(self._nodes), 1, -1)
        if self._classes is None or own.shape[2] == len(self._classes):
            return own
        # The model lacks the classes whose rows had no weight.
        values = np.zeros((len(own), 1, len(self._classes)))
        values[:, :, np.searchsorted(self._classes, pa.table(self._native.classes())[0].to_numpy())] = own
        return values

    @cached_property
    def likeliest(self) -> NDArray[np.intp]:
        """The position of each node's likeliest class."""
        return np.asarray(self.value[:, 0].argmax(axis=1))

    def compute_feature_importances(self) -> NDArray[np.float64]:
        """Each column's share of the impurity that the tree removes."""
        importances = np.zeros(self.n_features)
        importances[self._used] = self._native.importances()
        return importances

    def apply(self, x: Any) -> NDArray[np.intp]:
        """The leaf of each row of a frame or a matrix."""
        is_matrix = isinstance(x, np.ndarray)
        if is_matrix and len(x) <= FEW_ROWS and _fits_floats(x):
            leaves = self._native.route_rows(len(x), x.T[self._used].astype(np.float64).tobytes())
            if leaves is not None:
                return np.array(leaves, dtype=np.intp)
        columns = _data.columns_of(x[:, self._used] if is_matrix else x)
        columns = columns if is_matrix else [columns[position] for position in self._used]
        table = _data.table(columns, self._native.features(), x.shape[0])
        predicted, _ = self._native.predict({"data": table, "leaf": True})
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


def _fits_floats(x: NDArray[Any]) -> bool:
    """Whether every cell is a number that a float64 holds exactly."""
    if x.dtype.kind in "iu":
        return bool(x.min() > -EXACT_INTEGERS and x.max() < EXACT_INTEGERS)
    return x.dtype.kind == "f" and x.dtype.itemsize <= 8
