"""Forests and several targets, against scikit-learn's checks and its own estimators."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, tree
from sklearn.datasets import make_classification, make_friedman1, make_regression
from sklearn.metrics import accuracy_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import arrowwood as aw
from arrowwood.sklearn import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

# scikit-learn expects its own forests to fail these too.
DRAWN = {
    f"check_sample_weight_equivalence_on_{kind}_data": "a row of weight 2 is drawn once, and two copies apart"
    for kind in ("dense", "sparse")
}


@parametrize_with_checks(
    [RandomForestClassifier(10), RandomForestRegressor(10)], expected_failed_checks=lambda _: DRAWN
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def two_numbers(rows):
    x, y = make_regression(rows, 5, n_targets=2, noise=20, random_state=0)
    return x.astype(np.float32), y * [1, 0.3]


def two_classes(rows):
    x, y = two_numbers(rows)
    return x, np.column_stack([y[:, 0] > 0, np.digitize(y[:, 1], [-15, 0, 30])])


@pytest.mark.parametrize(
    "parameters",
    [
        {"max_depth": 4},
        {"max_leaf_nodes": 11},
        {"min_samples_leaf": 40},
        {"ccp_alpha": 0.006},
        {"min_impurity_decrease": 0.006},
    ],
    ids=str,
)
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
def test_a_tree_of_several_outputs_is_scikit_learns(criterion, parameters):
    is_numbers = criterion == "squared_error"
    x, y = two_numbers(900) if is_numbers else two_classes(900)
    y, weights = y / 100 if is_numbers else y, np.random.default_rng(0).uniform(0.5, 2, len(x))
    weights = None if "min_samples_leaf" in parameters else weights
    kinds = (
        (DecisionTreeRegressor, tree.DecisionTreeRegressor)
        if is_numbers
        else (DecisionTreeClassifier, tree.DecisionTreeClassifier)
    )
    ours = kinds[0](criterion=criterion, **parameters).fit(x, y, weights)
    # scikit-learn chooses at random between columns that part the rows equally well.
    peers = [
        kinds[1](criterion=criterion, random_state=seed, **parameters).fit(x, y, weights) for seed in range(8)
    ]
    theirs = min(peers, key=lambda peer: abs(peer.feature_importances_ - ours.feature_importances_).sum())
    assert (ours.get_n_leaves(), ours.tree_.value.shape) == (theirs.get_n_leaves(), theirs.tree_.value.shape)
    np.testing.assert_allclose(ours.predict(x), theirs.predict(x))
    np.testing.assert_allclose(ours.tree_.impurity[0], theirs.tree_.impurity[0])
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_)
    np.testing.assert_allclose(
        sorted(ours.model_.importances.values()), sorted(filter(None, theirs.feature_importances_))
    )
    if not is_numbers:
        np.testing.assert_allclose(np.hstack(ours.predict_proba(x)), np.hstack(theirs.predict_proba(x)))


def test_several_outputs_take_class_weights_and_have_a_pruning_path():
    x, y = two_classes(600)
    kinds = (DecisionTreeClassifier, tree.DecisionTreeClassifier)
    ours, theirs = (
        kind(max_depth=3, class_weight="balanced", random_state=0).cost_complexity_pruning_path(x, y)
        for kind in kinds
    )
    np.testing.assert_allclose(ours.ccp_alphas, theirs.ccp_alphas)
    np.testing.assert_allclose(ours.impurities, theirs.impurities)


def test_max_features_draws_features_in_one_tree():
    x, y = make_classification(300, 8, random_state=0)

    def root(**parameters):
        return DecisionTreeClassifier(max_depth=1, **parameters).fit(x, y).tree_.feature[0]

    assert {root(max_features=1, random_state=seed) for seed in range(60)} == set(range(8))
    assert {root(max_features=1.0, random_state=seed) for seed in range(5)} == {root()}
    assert len({root(max_features="sqrt", random_state=3) for _ in range(5)}) == 1


def test_forests_score_as_scikit_learns_do():
    x, y = make_friedman1(4000, 8, noise=1, random_state=0)
    for ours, theirs, target in [
        (RandomForestRegressor, ensemble.RandomForestRegressor, y),
        (RandomForestClassifier, ensemble.RandomForestClassifier, y > 14),
    ]:
        ours, theirs = (
            kind(60, oob_score=True, random_state=0).fit(x[:2000], target[:2000]) for kind in (ours, theirs)
        )
        assert ours.score(x[2000:], target[2000:]) == pytest.approx(
            theirs.score(x[2000:], target[2000:]), abs=0.015
        )
        assert ours.oob_score_ == pytest.approx(theirs.oob_score_, abs=0.015)
        np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=0.02)
        assert ours.oob_importances_[:5].min() > 3 * abs(ours.oob_importances_[5:]).max()


def test_weights_raise_a_rare_classs_recall():
    def recalls(seed):
        x, y = make_classification(8000, 8, n_informative=4, weights=[0.95], flip_y=0, random_state=seed)
        x, y, rare = x[:2000], y[:2000], x[2000:][y[2000:] == 1]
        ways = [(None, None), ({1: 100}, None), (None, np.where(y, 100, 1))]
        return [
            RandomForestClassifier(51, class_weight=factors, random_state=0)
            .fit(x, y, weights)
            .predict(rare)
            .mean()
            for factors, weights in ways
        ]

    plain, by_class, by_row = np.mean([recalls(seed) for seed in range(5)], axis=0)
    assert by_row == by_class > plain + 0.1


def test_a_warm_start_adds_trees_and_refuses_other_data():
    x, y = two_numbers(100)
    forest = RandomForestRegressor(3, warm_start=True).fit(x, y)
    before = forest.apply(x)
    after = forest.set_params(n_estimators=5).fit(x, y).apply(x)
    assert after.shape == (100, 5) and (after[:, :3] == before).all()
    with pytest.raises(ValueError, match="earlier fit's data"):
        forest.set_params(n_estimators=6).fit(x, y[::-1])


def test_a_forest_is_its_estimators():
    x, y = two_classes(300)
    forest = pickle.loads(
        pickle.dumps(RandomForestClassifier(30, min_samples_leaf=3, oob_score=True, random_state=0).fit(x, y))
    )
    each = [np.hstack(own.predict_proba(x)) for own in forest.estimators_]
    np.testing.assert_allclose(np.hstack(forest.predict_proba(x)), np.mean(each, axis=0))
    assert forest.apply(x).shape == (300, 30) and forest.oob_decision_function_.shape == (300, 4, 2)
    paths, starts = forest.decision_path(x)
    assert paths[np.arange(300), starts[7] + forest.apply(x)[:, 7]].all()
    assert forest.oob_score_ == (forest.oob_decision_function_.argmax(axis=1) == y).all(axis=1).mean()


def test_a_forest_takes_text_and_passes_over_identifiers():
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"id": [f"n{row}" for row in range(400)], "town": rng.choice(list("abcd"), 400)})
    y = np.where(x.town.isin(["a", "c"]), "yes", "no")
    with pytest.warns(aw.ArrowwoodWarning, match='left out "id"'):
        forest = RandomForestClassifier(40, oob_score=accuracy_score, random_state=0).fit(x, y)
    assert forest.oob_score_ == 1 and forest.feature_importances_.tolist() == [0, 1]
    np.testing.assert_array_equal(forest.predict(x.assign(id="new")), y)


def test_a_seed_settles_the_forest_on_any_threads():
    x, y = two_numbers(500)
    first, second, other = (
        RandomForestRegressor(5, max_samples=200, random_state=seed, n_jobs=jobs).fit(x, y)
        for seed, jobs in [(1, 1), (1, 3), (2, 1)]
    )
    assert first.model_ == second.model_ != other.model_
    assert first.estimators_[0].tree_.weighted_n_node_samples[0] == 200


def test_train_takes_forests_and_several_targets(tmp_path):
    x, y = two_classes(200)
    frame = pd.DataFrame(x, columns=list("abcde")).assign(p=y[:, 0], q=y[:, 1])
    options = {"trees": 12, "max_features": 0.5, "task": "classification"}
    model = aw.train(frame, ["p", "q"], **options)
    assert (model.trees, model.targets, model.classes) == (12, ["p", "q"], [[0, 1], [0, 1, 2, 3]])
    assert model == aw.train(frame[list("abcde")], frame[["p", "q"]], **options)
    np.testing.assert_array_equal(model.predict(frame), aw.train(x, y, **options).predict(x))
    assert [shares.shape for shares in model.predict_proba(frame)] == [(200, 2), (200, 4)]
    assert model.report["out_of_bag"]["targets"]["p"]["accuracy"] > 0.7
    assert model.export("text", tree=2, target="q") == model.member(2, "q").export("text")
    assert "forest of 12 trees for 'p', 'q'" in repr(model)
    model.save(tmp_path / "forest.json")
    assert aw.load(tmp_path / "forest.json") == model
    with pytest.raises(aw.ArrowwoodError, match="from 0 to 11"):
        model.rules(target="p")
    # A list as long as the table is its labels.
    assert aw.train(x[:2], [0, 1], algorithm="cart").targets == ["target"]
    assert "out_of_bag" not in aw.train(frame, "p", trees=3, bootstrap=False).report
