"""Estimators that stand in for scikit-learn's. Text and categorical columns need no encoder."""

from arrowwood.sklearn import _converters, _imports
from arrowwood.sklearn._estimators import DecisionTreeClassifier, DecisionTreeRegressor
from arrowwood.sklearn._forests import RandomForestClassifier, RandomForestRegressor
from arrowwood.sklearn._selection import information_gain

__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "information_gain",
]

_imports.after_import("m2cgen", _converters.register_with_m2cgen)
_imports.after_import("skl2onnx", _converters.register_with_skl2onnx)
