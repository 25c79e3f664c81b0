"""The scikit-learn estimators, against its own checks and its own trees."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import tree
from sklearn.datasets import load_iris, make_classification, make_regression
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import arrowwood as aw
from arrowwood.sklearn import DecisionTreeClassifier, DecisionTreeRegressor, information_gain


@parametrize_with_checks([DecisionTreeClassifier(), DecisionTreeRegressor()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "parameters",
    [
        {"max_depth": 3},
        {"min_samples_leaf": 70},
        {"min_samples_leaf": 0.05, "min_samples_split": 0.3},
        {"min_weight_fraction_leaf": 0.06},
        {"max_leaf_nodes": 9},
        {"min_impurity_decrease": 0.008},
        {"ccp_alpha": 0.008},
        {"max_depth": 3, "criterion": "log_loss"},
        {"max_depth": 3, "class_weight": "balanced"},
        {"max_depth": 3, "class_weight": {0: 3.5, 2: 0.5, 9: 2.0, 1: 1.0}},
    ],
    ids=str,
)
def test_parameters_mean_what_they_do_in_scikit_learn(parameters):
    x, y = make_classification(1000, 6, n_informative=4, n_classes=3, weights=[0.2, 0.3], random_state=1)
    x = x.astype(np.float32)
    ours, theirs = (
        kind(**parameters).fit(x, y) for kind in (DecisionTreeClassifier, tree.DecisionTreeClassifier)
    )
    assert (ours.get_n_leaves(), ours.get_depth()) == (theirs.get_n_leaves(), theirs.get_depth())
    np.testing.assert_allclose(ours.predict_proba(x), theirs.predict_proba(x))
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_)
    assert tree.export_text(ours, show_weights=True) == tree.export_text(theirs, show_weights=True)


def test_a_weighted_regression_is_scikit_learns():
    x, y = make_regression(600, 4, noise=20, random_state=0)
    x, weights = x.astype(np.float32), np.random.default_rng(0).uniform(0.1, 3, len(y))
    ours, theirs = DecisionTreeRegressor(max_depth=4), tree.DecisionTreeRegressor(max_depth=4)
    np.testing.assert_allclose(ours.fit(x, y, weights).predict(x), theirs.fit(x, y, weights).predict(x))
    paths = [estimator.cost_complexity_pruning_path(x, y, weights) for estimator in (ours, theirs)]
    np.testing.assert_allclose(paths[0].ccp_alphas, paths[1].ccp_alphas)
    np.testing.assert_allclose(paths[0].impurities, paths[1].impurities)
    np.testing.assert_array_equal(ours.decision_path(x).sum(axis=1), theirs.decision_path(x).sum(axis=1))
    np.testing.assert_array_equal(
        ours.decision_path(x) @ (np.arange(ours.tree_.node_count) * (ours.tree_.feature < 0)), ours.apply(x)
    )


def test_a_few_rows_go_where_many_do():
    rng = np.random.default_rng(0)
    x = np.where(rng.random((2000, 3)) < 0.1, np.nan, rng.integers(0, 50, (2000, 3)))
    for train in (x, x.astype(np.float32), np.nan_to_num(x).astype(np.int16)):
        fitted = DecisionTreeClassifier().fit(train, rng.integers(0, 3, len(x)))
        np.testing.assert_array_equal(fitted.apply(x[:100] + 0.25), fitted.apply(x + 0.25)[:100])


def test_text_needs_no_encoder(flights):
    x = flights.drop_columns("late").to_pandas()
    y = flights["late"].to_pandas()
    expected = aw.train(flights, "late", algorithm="cart", max_depth=4).predict(flights)
    for data, labels in [(x, y), (pl.from_pandas(x), y.to_numpy()), (x.to_numpy(), y.astype("category"))]:
        fitted = DecisionTreeClassifier(max_depth=4).fit(data, labels)
        assert fitted.classes_.tolist() == ["no", "yes"]
        np.testing.assert_array_equal(fitted.predict(data), expected)


def test_a_class_of_no_weight_keeps_its_column():
    fitted = DecisionTreeClassifier().fit([[0.0], [1.0], [2.0]], ["a", "b", "c"], sample_weight=[1, 0, 1])
    assert fitted.predict_proba([[2.0]]).tolist() == [[0, 0, 1]]


def test_searches_run_in_other_processes():
    x, y = load_iris(return_X_y=True, as_frame=True)
    pipeline = make_pipeline(SelectKBest(information_gain, k=2), DecisionTreeClassifier())
    search = GridSearchCV(pipeline, {"decisiontreeclassifier__max_depth": [1, 3]}, n_jobs=2).fit(x, y)
    assert search.best_score_ > 0.9
    assert search.best_estimator_[0].get_feature_names_out().tolist() == [
        "petal length (cm)",
        "petal width (cm)",
    ]
    scores = [cross_val_score(DecisionTreeRegressor(max_depth=3), x, y, n_jobs=jobs) for jobs in (1, 2)]
    np.testing.assert_array_equal(*scores)


def test_information_gain_is_mutual_information_in_bits():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 500)
    x = pd.DataFrame(
        {"noise": rng.choice(list("abc"), 500), "signal": (y + rng.integers(0, 2, 500)).astype(str)}
    )
    np.testing.assert_allclose(
        information_gain(x, y), [mutual_info_score(x[name], y) / np.log(2) for name in x]
    )


def test_what_differs_is_refused_or_warned_of():
    with pytest.raises(ValueError, match="absolute_error"):
        DecisionTreeRegressor(criterion="absolute_error").fit([[0], [1]], [0, 1])
    with pytest.warns(aw.ArrowwoodWarning, match="splitter"):
        DecisionTreeClassifier(splitter="random").fit([[0], [1]], [0, 1])
