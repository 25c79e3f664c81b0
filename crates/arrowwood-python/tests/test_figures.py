"""Frequencies, baselines and importances."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.metrics import brier_score_loss, log_loss

import arrowwood as aw
from arrowwood.sklearn import RandomForestClassifier


def draw(seed, rows=600):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(size=rows), "word": rng.choice(list("abc"), rows)})
    return frame.assign(y=frame["x"] + (frame["word"] == "a") + rng.normal(size=rows) > 1)


@pytest.fixture(params=["name", "array"])
def counted(request):
    """A table, its frequencies as they are passed, and the table that they stand for."""
    frame, copies = draw(1), np.random.default_rng(2).integers(0, 4, 600)
    expanded = frame.loc[frame.index.repeat(copies)]
    return (frame.assign(n=copies), "n", expanded) if request.param == "name" else (frame, copies, expanded)


def test_scores_and_rules_take_frequencies(counted):
    frame, frequency, expanded = counted
    model = aw.train(draw(0), "y", algorithm="cart", max_depth=3)
    found, expected = model.evaluate(frame, frequency=frequency), model.evaluate(expanded)
    assert found == expected and found["rows"] == len(expanded)
    assert model.rules(data=frame, frequency=frequency) == model.rules(data=expanded)
    assert model.export("html", data=frame, frequency=frequency) == model.export("html", data=expanded)
    with pytest.raises(aw.ArrowwoodError, match="together"):
        model.evaluate(frame, weight=frequency, frequency=frequency)


def test_training_takes_frequencies(counted):
    frame, frequency, expanded = counted
    found = aw.train(frame, "y", frequency=frequency, algorithm="id3", features="word")
    assert found.rules() == aw.train(expanded, "y", algorithm="id3", features="word").rules()


@pytest.mark.parametrize("role", ["weight", "frequency"])
def test_pruning_takes_weights_and_frequencies(counted, role):
    frame, copies, expanded = counted
    model = aw.train(draw(0), "y", algorithm="cart")
    assert model.prune(validation=frame, **{role: copies}).rules() == model.prune(validation=expanded).rules()


def test_the_baselines_are_scikit_learns_dummy():
    trained, fresh = draw(0), draw(1)
    weights = np.random.default_rng(2).exponential(size=600)
    model = aw.train(trained, "y", algorithm="cart", max_depth=2, class_weight={True: 3})
    scores = model.evaluate(fresh, weight=weights)
    dummy = DummyClassifier().fit(trained, trained["y"]).predict_proba(fresh)[:, 1]
    assert scores["weighted"]
    assert scores["baseline_log_loss"] == pytest.approx(log_loss(fresh["y"], dummy, sample_weight=weights))
    brier = brier_score_loss(fresh["y"], dummy, sample_weight=weights)
    assert scores["baseline_brier"] == pytest.approx(2 * brier)


def test_training_warns_of_what_its_scores_show():
    frame = draw(0)
    with pytest.warns(aw.ArrowwoodWarning, match="on the test rows: .*no better than a constant") as caught:
        model = aw.train(frame, "y", algorithm="cart", max_depth=2, test=frame.assign(y=~frame["y"]))
    assert caught[0].filename == __file__ and "tested_on_training_rows" not in model.report
    assert aw.train(frame, "y", algorithm="cart", test=frame).report["tested_on_training_rows"]
    assert not model.has_held_out_importances and sum(model.importances.values()) == pytest.approx(1)


def test_a_forest_with_text_keeps_its_parameters_and_its_own_importances():
    frame = draw(0)
    forest = RandomForestClassifier(10, oob_score=True, random_state=0)
    with pytest.warns(UserWarning, match="OOB"):
        forest.fit(frame[["x", "word"]], frame["y"])
    assert "tuning" not in forest.model_.report
    each = [tree.feature_importances_ for tree in forest.estimators_]
    np.testing.assert_allclose(forest.feature_importances_, np.mean(each, axis=0))
