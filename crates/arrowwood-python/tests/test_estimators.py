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
from arrowwood.sklearn import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    RandomForestClassifier,
    information_gain,
)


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


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (DecisionTreeRegressor(criterion="absolute_error"), "absolute_error"),
        (DecisionTreeClassifier(splitter="random"), "splitter='random'"),
        (DecisionTreeClassifier(monotonic_cst=np.array([1, 0])), "monotonic_cst"),
        (DecisionTreeClassifier(class_weight={"1": 5}), "not in class_weight"),
        (RandomForestClassifier(class_weight={0: 1, 2: 5}), "not in class_weight"),
    ],
    ids=str,
)
def test_what_would_be_ignored_is_refused(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit([[0, 0], [1, 1]], [0, 1])


def test_a_parameter_that_scikit_learn_adds_is_refused_unless_at_its_default():
    def init(self, *, criterion="gini", oblique=False):
        tree.DecisionTreeClassifier.__init__(self, criterion=criterion)
        self.oblique = oblique

    members = {"__init__": init, "__module__": "sklearn.tree"}
    later = type("DecisionTreeClassifier", (tree.DecisionTreeClassifier,), members)

    class Later(DecisionTreeClassifier, later):
        pass

    class UsersOwn(DecisionTreeClassifier):
        __init__ = init

    assert Later().fit([[0], [1]], [0, 1]).get_n_leaves() == 2
    assert UsersOwn(oblique=True).fit([[0], [1]], [0, 1]).get_n_leaves() == 2
    with pytest.raises(ValueError, match="oblique=True is not supported"):
        Later(oblique=True).fit([[0], [1]], [0, 1])


@pytest.mark.skipif("categorical_features" not in DecisionTreeRegressor().get_params(), reason="before 1.10")
@pytest.mark.parametrize("named", [[0], [True, False], ["code"], "from_dtype"], ids=str)
def test_categorical_features_are_split_as_scikit_learn_splits_them(named):
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"code": rng.integers(0, 8, 300), "size": rng.integers(0, 9, 300)})
    y = x.code % 2 * 5 + x["size"] / 4 + rng.normal(size=300)
    x = x.astype({"code": "category"}) if named == "from_dtype" else x
    x = x.to_numpy(float) if named == [0] else x
    ours, theirs = (
        kind(max_depth=2, categorical_features=named).fit(x, y)
        for kind in (DecisionTreeRegressor, tree.DecisionTreeRegressor)
    )
    np.testing.assert_allclose(ours.predict(x), theirs.predict(x))
    assert ours.is_categorical_.tolist() == [True, False]
    forest = RandomForestClassifier(5, max_depth=1, max_features=None, categorical_features=named)
    assert forest.set_params(random_state=0).fit(x, y > 3.5).score(x, y > 3.5) > 0.9


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, RandomForestClassifier])
def test_a_matrix_of_numeric_strings_is_numbers(kind):
    x, y = load_iris(return_X_y=True)
    expected = kind(random_state=0).fit(x, y).predict_proba(x + 0.03)
    for form in (lambda x: x.astype(str), lambda x: x.astype("S"), lambda x: x.astype(str).tolist()):
        np.testing.assert_array_equal(
            kind(random_state=0).fit(form(x), y).predict_proba(form(x + 0.03)), expected
        )
    levels = kind(random_state=0).fit([["1"], ["2"], ["other"]] * 9, [0, 1, 0] * 9)
    assert levels.predict([["2"], ["1"]]).tolist() == [1, 0]


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, RandomForestClassifier])
def test_booleans_match_0_and_1(kind):
    x, y = pd.get_dummies(pd.Series(list("abc") * 9)), list("abc") * 9
    new = pd.get_dummies(pd.Series(["b", "c"])).reindex(columns=x.columns, fill_value=0)
    for trained, given in [(x, new), (x, new.astype(float)), (x.astype(int), new.astype(bool))]:
        assert kind(random_state=0).fit(trained, y).predict(given).tolist() == ["b", "c"]


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, RandomForestClassifier])
def test_every_note_is_a_warning(kind):
    x, y = (
        pd.DataFrame(
            {"town": ["Leeds", "Ely", "York"] * 9, "tags": [[1]] * 27, "price": ["$1", "$2", "$3"] * 9}
        ),
        [0, 0, 1] * 9,
    )
    with pytest.warns(aw.ArrowwoodWarning) as expected:
        aw.train(x, np.array(y), algorithm="cart")
    with pytest.warns(aw.ArrowwoodWarning) as found:
        fitted = kind(random_state=0).fit(x, y)
    assert len(expected) > 1 and {str(own.message) for own in found} >= {str(own.message) for own in expected}
    with pytest.warns(aw.ArrowwoodWarning, match="unseen in training"):
        fitted.predict(x.assign(town="Hull"))
