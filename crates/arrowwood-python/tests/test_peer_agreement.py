"""Splits and pruning against scikit-learn's, on data that float32 holds exactly."""

import json

import numpy as np
import pytest
import sklearn
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.fixes import parse_version

import arrowwood as aw

CRITERIA = ["gini", "entropy", "squared_error"]


def peer(criterion, **options):
    kind = DecisionTreeRegressor if criterion == "squared_error" else DecisionTreeClassifier
    return kind(criterion=criterion, random_state=0, **options)


def table(seed, criterion, missing):
    rng = np.random.default_rng(seed)
    x = np.round(rng.normal(size=(3000, 4)) * [4, 64, 1024, 4096]) / 4
    score = np.sin(x[:, 0]) + np.tanh(x[:, 1] / 16) * np.sign(x[:, 2]) + rng.normal(size=len(x))
    x[rng.random(x.shape) < missing] = np.nan
    y = score if criterion == "squared_error" else np.digitize(score, [-0.5, 1])
    return x, y, rng.uniform(0.5, 2, len(x))


def train(x, y, weights, criterion, max_depth):
    task = "regression" if criterion == "squared_error" else "classification"
    return aw.train(
        x, y, weight=weights, task=task, algorithm="cart", criterion=criterion, max_depth=max_depth
    )


def cost(criterion, y, weights):
    if criterion == "squared_error":
        return weights @ (y - np.average(y, weights=weights)) ** 2
    shares = np.bincount(y, weights) / weights.sum()
    shares = shares[shares > 0]
    return weights.sum() * (1 - shares @ shares if criterion == "gini" else -shares @ np.log2(shares))


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_each_split_gains_as_much_as_the_peers_best(criterion, missing):
    x, y, weights = table(1, criterion, missing)
    nodes = json.loads(train(x, y, weights, criterion, max_depth=8).export("nodes"))["nodes"]
    rows_of = {0: np.arange(len(y))}
    for node in (node for node in nodes if "children" in node):
        rows = rows_of[node["id"]]
        values = x[rows, int(node["feature"])]
        threshold = np.inf if node["threshold"] is None else node["threshold"]
        first = np.where(np.isnan(values), node["missing"] == 0, values <= threshold)
        sides = [rows[first], rows[~first]]
        rows_of |= zip(node["children"], sides, strict=True)

        stump = peer(criterion, max_depth=1).fit(x[rows], y[rows], weights[rows]).tree_
        costs = stump.impurity * stump.weighted_n_node_samples
        ours = sum(cost(criterion, y[side], weights[side]) for side in sides)
        tolerance = 1e-9 * (1 + costs[0])
        if missing and parse_version(sklearn.__version__) < parse_version("1.9"):
            # Older releases, such as 1.6, can miss the best split when values are missing.
            leaves = stump.apply(x[rows].astype(np.float32))
            parts = [rows[leaves == leaf] for leaf in set(leaves)]
            assert ours <= sum(cost(criterion, y[part], weights[part]) for part in parts) + tolerance
        else:
            assert ours == pytest.approx(costs[1:].sum(), abs=tolerance)
    assert len(rows_of) > 100


@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_weakest_link_path_is_the_peers(criterion):
    x, y, weights = table(2, criterion, missing=0)
    model = train(x, y, weights, criterion, max_depth=5)
    alphas = np.unique(peer(criterion, max_depth=5).cost_complexity_pruning_path(x, y, weights).ccp_alphas)
    assert len(alphas) > 10
    for alpha in np.outer(alphas[1:], [1 - 1e-7, 1 + 1e-7]).ravel():
        expected = peer(criterion, max_depth=5, ccp_alpha=alpha).fit(x, y, weights).get_n_leaves()
        assert model.prune(alpha=alpha).leaves == expected
