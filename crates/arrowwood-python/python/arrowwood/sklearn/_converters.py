"""The estimators in m2cgen and skl2onnx, which look a model up by its exact class.

Both send every missing value to the right child, so each is also told where the tree sends them.
"""

from itertools import cycle
from typing import Any

import numpy as np
from sklearn import ensemble, tree

from arrowwood.sklearn._estimators import DecisionTreeClassifier, DecisionTreeRegressor
from arrowwood.sklearn._forests import RandomForestClassifier, RandomForestRegressor
from arrowwood.sklearn._nodes import LEAF, Nodes

PEERS = {
    DecisionTreeClassifier: tree.DecisionTreeClassifier,
    DecisionTreeRegressor: tree.DecisionTreeRegressor,
    RandomForestClassifier: ensemble.RandomForestClassifier,
    RandomForestRegressor: ensemble.RandomForestRegressor,
}


def register_with_m2cgen() -> None:
    """Let `m2cgen.export_to_python` and its like take the estimators."""
    from m2cgen import assemblers, ast

    def expression(nodes: Nodes, node: int, is_vector: bool) -> Any:
        if nodes.children_left[node] == LEAF:
            values = [ast.NumVal(value) for value in nodes.value[node, 0]]
            return ast.VectorVal(values) if is_vector else values[0]
        left = expression(nodes, nodes.children_left[node], is_vector)
        right = expression(nodes, nodes.children_right[node], is_vector)
        value, threshold = ast.FeatureRef(nodes.feature[node]), nodes.threshold[node]
        # Every comparison is false of NaN, which therefore takes the second branch.
        if threshold == np.inf:
            return ast.IfExpr(ast.CompExpr(value, value, ast.CompOpType.EQ), left, right)
        if nodes.missing_go_to_left[node]:
            return ast.IfExpr(ast.CompExpr(value, ast.NumVal(threshold), ast.CompOpType.GT), right, left)
        return ast.IfExpr(ast.CompExpr(value, ast.NumVal(threshold), ast.CompOpType.LTE), left, right)

    class Assembler(assemblers.base.ModelAssembler):  # type: ignore[misc]
        def assemble(self) -> Any:
            if self.model.n_outputs_ > 1:
                raise ValueError("m2cgen takes one output; fit an estimator for each")
            is_vector = getattr(self.model, "n_classes_", 1) > 1
            trees = [expression(nodes, 0, is_vector) for nodes in _numeric_trees(self.model)]
            if len(trees) == 1:
                return trees[0]
            total = assemblers.utils.apply_op_to_expressions(ast.BinNumOpType.ADD, *trees)
            return assemblers.utils.apply_bin_op(total, ast.NumVal(1 / len(trees)), ast.BinNumOpType.MUL)

    assemblers.SUPPORTED_MODELS.update({f"arrowwood_{kind.__name__}": Assembler for kind in PEERS})


def register_with_skl2onnx() -> None:
    """Let `skl2onnx.to_onnx` and `convert_sklearn` take the estimators, with the options of scikit-learn's."""
    from skl2onnx import get_model_alias, update_registered_converter
    from skl2onnx.common._registration import get_converter, get_shape_calculator

    def convert(scope: Any, operator: Any, container: Any) -> None:
        estimator, start = operator.raw_operator, len(container.nodes)
        trees = cycle(_numeric_trees(estimator))
        get_converter(get_model_alias(PEERS[type(estimator)]))(scope, operator, container)
        for node in container.nodes[start:]:
            if node.op_type.startswith("TreeEnsemble"):
                lists = {attribute.name: attribute.ints for attribute in node.attribute}
                # Each operator holds the next few trees, whose roots are numbered 0.
                sides = [next(trees).missing_go_to_left for number in lists["nodes_nodeids"] if number == 0]
                lists["nodes_missing_value_tracks_true"][:] = np.concatenate(sides).tolist()

    for kind, peer in PEERS.items():
        alias = get_model_alias(peer)
        options = get_converter(alias).get_allowed_options()
        update_registered_converter(
            kind, f"Arrowwood{kind.__name__}", get_shape_calculator(alias), convert, options=options
        )


def _numeric_trees(estimator: Any) -> list[Nodes]:
    """The nodes of a tree, or of each of a forest's, which must all split on numbers."""
    trees: list[Nodes] = [member._nodes for member in getattr(estimator, "estimators_", [estimator])]
    for nodes in trees:
        if nodes.obstacle:
            raise ValueError(nodes.obstacle)
    return trees
