"""Tools that read `tree_`, against the estimators' own predictions."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from sklearn import tree
from sklearn.base import is_classifier
from sklearn.inspection import partial_dependence
from sklearn.tree._tree import Tree

from arrowwood.sklearn import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

pytestmark = pytest.mark.filterwarnings("ignore::arrowwood.ArrowwoodWarning")


def table(seed, decimals, rows=400):
    """Decimals, whole numbers and booleans, with gaps. Rows with one more decimal lie on thresholds."""
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.normal(size=(rows, 2)).round(decimals), columns=["a", "b"])
    x = x.assign(count=rng.integers(0, 9, rows), flag=pd.array(rng.random(rows) < 0.5, "boolean"))
    x.loc[rng.random(rows) < 0.15, "a"] = np.nan
    x.loc[rng.random(rows) < 0.3, "flag"] = None
    score = x.a.fillna(-3) + x.b + x["count"] / 4 + x.flag.astype(float).fillna(3) + rng.normal(size=rows)
    return x, score.to_numpy()


@pytest.fixture(
    scope="module",
    params=[
        DecisionTreeClassifier(),
        DecisionTreeRegressor(max_depth=10),
        RandomForestClassifier(5, random_state=0),
        RandomForestRegressor(5, max_depth=8, random_state=0),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def case(request):
    """A fitted estimator, new rows as a matrix, and its figures for them."""
    (x, y), new, fitted = table(0, 1), table(1, 2)[0], request.param
    fitted.fit(x, np.digitize(y, [1, 3]) if is_classifier(fitted) else y)
    expected = fitted.predict_proba(new) if is_classifier(fitted) else fitted.predict(new)
    return fitted, new.astype(float).to_numpy(), expected


def test_tree_is_scikit_learns_and_sends_rows_where_apply_does(case):
    fitted, x, _ = case
    filled = pd.DataFrame(np.nan_to_num(x), columns=fitted.feature_names_in_)
    for member in getattr(pickle.loads(pickle.dumps(fitted)), "estimators_", [fitted]):
        assert type(member.tree_) is Tree
        expected = member.apply(pd.DataFrame(x, columns=filled.columns))
        np.testing.assert_array_equal(member.tree_.apply(x.astype(np.float32)), expected)
        sparse = csr_matrix(filled.to_numpy(np.float32))
        np.testing.assert_array_equal(member.tree_.apply(sparse), member.apply(filled))
        assert (member.tree_.decision_path(sparse) != member.decision_path(filled)).nnz == 0
        np.testing.assert_allclose(member.tree_.compute_feature_importances(), member.feature_importances_)


def test_neighbouring_float32s_stay_apart():
    for start in (0.15, 1e-30, 33554400, 3e9):
        x = (np.float32(start).view(np.int32) + np.arange(40, dtype=np.int32)).view(np.float32)[:, None]
        fitted = DecisionTreeRegressor().fit(x, np.arange(40))
        np.testing.assert_array_equal(fitted.tree_.predict(x).ravel(), np.arange(40))


def test_shap_values_add_up_to_the_prediction(case):
    fitted, x, expected = case
    explainer = pytest.importorskip("shap").TreeExplainer(fitted)
    np.testing.assert_allclose(
        explainer.shap_values(x).sum(axis=1) + explainer.expected_value, expected, atol=1e-9
    )


def test_m2cgens_code_predicts_the_same(case):
    fitted, x, expected = case
    scope = {}
    exec(pytest.importorskip("m2cgen").export_to_python(fitted), scope)  # noqa: S102
    np.testing.assert_allclose([scope["score"](row) for row in x], expected)


def test_skl2onnxs_model_predicts_the_same(case):
    fitted, x, expected = case
    x, options = x.astype(np.float32), {"zipmap": False} if is_classifier(fitted) else None
    model = pytest.importorskip("skl2onnx").to_onnx(fitted, x[:1], options=options)
    session = pytest.importorskip("onnxruntime").InferenceSession(model.SerializeToString())
    np.testing.assert_allclose(session.run(None, {"X": x})[-1].squeeze(), expected, atol=1e-5)


@pytest.mark.parametrize("imports", ["m2cgen, arrowwood.sklearn", "arrowwood.sklearn, m2cgen"])
def test_imports_may_come_in_either_order(imports):
    pytest.importorskip("m2cgen")
    fit = "arrowwood.sklearn.DecisionTreeRegressor().fit([[0], [1]], [3, 7.25])"
    program = f"import {imports}; print(m2cgen.export_to_c({fit}))"
    assert b"7.25" in subprocess.check_output([sys.executable, "-c", program])


def test_partial_dependence_is_scikit_learns():
    x, y = table(0, 3)
    x = x[["b", "count"]].to_numpy(np.float32)
    ours, theirs = (
        partial_dependence(kind(max_depth=3).fit(x, y), x, [0])["average"]
        for kind in (DecisionTreeRegressor, tree.DecisionTreeRegressor)
    )
    np.testing.assert_allclose(ours, theirs)
    forest = RandomForestRegressor(5, random_state=0).fit(x[:, :1], y)
    found = partial_dependence(forest, x[:, :1], [0], method="recursion")
    np.testing.assert_allclose(found["average"][0], forest.predict(found["grid_values"][0][:, None]))


@pytest.fixture(params=[["u", "v"], pd.to_datetime(["2020-01-01", "2021-01-01"])], ids=["levels", "dates"])
def not_numeric(request):
    x = pd.DataFrame({"kind": np.tile(request.param, 4), "size": np.repeat([0.0, 1.0], 4)})
    return DecisionTreeRegressor().fit(x, [0, 10, 0, 10, 1, 11, 1, 11]), x


def test_a_tree_on_levels_or_dates_keeps_its_arrays(not_numeric):
    fitted, x = not_numeric
    assert not isinstance(fitted.tree_, Tree) and fitted.tree_.feature[0] == 0
    assert tree.export_text(fitted).count("value") == 4
    np.testing.assert_allclose(partial_dependence(fitted, x, ["size"])["average"], [[5, 6]])


@pytest.mark.parametrize(
    ("library", "call"),
    [
        ("shap", lambda shap, fitted: shap.TreeExplainer(fitted)),
        ("m2cgen", lambda m2cgen, fitted: m2cgen.export_to_c(fitted)),
        ("skl2onnx", lambda skl2onnx, fitted: skl2onnx.to_onnx(fitted, np.zeros((1, 2), np.float32))),
    ],
)
def test_tools_refuse_levels_and_dates_with_the_cure(not_numeric, library, call):
    with pytest.raises((TypeError, ValueError), match="'kind'.*OrdinalEncoder"):
        call(pytest.importorskip(library), not_numeric[0])
