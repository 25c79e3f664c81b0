"""A tree's arrays as scikit-learn's own `Tree`, which other libraries insist on."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.tree._tree import NODE_DTYPE, TREE_LEAF, Tree

if TYPE_CHECKING:
    from arrowwood.sklearn._nodes import Nodes

# The fields that have the same name in a node as their array has in a `Tree`.
FIELDS = ("feature", "impurity", "n_node_samples", "weighted_n_node_samples", "missing_go_to_left")
# scikit-learn 1.10 added splits on categories, and with them these codes for the other kinds.
SPLIT_LEAF, SPLIT_NUMERIC = -1, 0


def tree_of(nodes: "Nodes") -> Any:
    """A copy of the nodes as a `Tree`. Only its splits on numbers mean anything."""
    records = np.zeros(nodes.node_count, NODE_DTYPE)
    records["left_child"], records["right_child"] = nodes.children_left, nodes.children_right
    records["threshold"] = for_float32(nodes.threshold)
    for field in FIELDS:
        records[field] = getattr(nodes, field)
    shape = [nodes.n_features, nodes.n_classes.astype(np.intp), nodes.n_outputs]
    if "split_kind" in NODE_DTYPE.names:
        records["split_kind"] = np.where(nodes.children_left == TREE_LEAF, SPLIT_LEAF, SPLIT_NUMERIC)
        shape.append(nodes._n_categories)
    tree = Tree(*shape)
    tree.__setstate__(
        {"max_depth": nodes.max_depth, "node_count": len(records), "nodes": records, "values": nodes.value}
    )
    return tree


def for_float32(thresholds: NDArray[np.float64]) -> NDArray[np.float64]:
    """Thresholds under which a decimal that lies on one keeps its side when it is rounded to float32.

    The threshold between 0.1 and 0.2 is 0.15, which rounding takes to 0.150000006, on the other side. So
    the threshold moves there too. Those that are no short decimal stay, as no value is likely to lie on them.
    """
    with np.errstate(over="ignore"):
        singles = thresholds.astype(np.float32)
    rounded, decimals = singles.astype(np.float64), singles.astype(str).astype(np.float64)
    # A whole threshold can lie midway between two large float32s, which it must go on parting.
    is_decimal = np.isclose(decimals, thresholds, rtol=1e-14, atol=0) & (thresholds != thresholds.round())
    moved = np.where(
        decimals <= thresholds,
        np.maximum(thresholds, rounded),
        np.minimum(thresholds, np.nextafter(rounded, -np.inf)),
    )
    return np.where(is_decimal, moved, thresholds)
