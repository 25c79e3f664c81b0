"""The parameters of scikit-learn that are refused."""

import inspect
from functools import cache
from typing import Any

CRITERIA = {
    "gini": "gini",
    "entropy": "entropy",
    "log_loss": "entropy",
    "squared_error": "squared-error",
    "friedman_mse": "squared-error",
}

# Any other parameter, such as one that a later scikit-learn adds, must be left at its default.
HONOURED = {
    "bootstrap",
    "categorical_features",
    "ccp_alpha",
    "class_weight",
    "criterion",
    "max_depth",
    "max_features",
    "max_leaf_nodes",
    "max_samples",
    "min_impurity_decrease",
    "min_samples_leaf",
    "min_samples_split",
    "min_weight_fraction_leaf",
    "n_estimators",
    "n_jobs",
    "oob_score",
    "random_state",
    "verbose",
    "warm_start",
}
CURES = {"splitter": "leave it out, and give max_features for a tree that varies"}


def refuse_unsupported(estimator: Any) -> None:
    """Raise a `ValueError` for a parameter that the engine would not follow."""
    defaults = _defaults(estimator.__class__)
    if estimator.criterion not in CRITERIA:
        usual = defaults["criterion"]
        raise ValueError(f"criterion={estimator.criterion!r} is not supported; use {usual!r}")
    if isinstance(estimator.max_features, str) and estimator.max_features not in ("sqrt", "log2"):
        raise ValueError(f"max_features={estimator.max_features!r} is not supported; give a number")
    for name, default in defaults.items():
        if name in HONOURED:
            continue
        value = getattr(estimator, name)
        if value is not default and (hasattr(value, "__array__") and value.ndim or value != default):
            cure = CURES.get(name, f"leave it at {default!r}, or use scikit-learn's own estimator")
            raise ValueError(f"{name}={value!r} is not supported; {cure}")


@cache
def _defaults(kind: type) -> dict[str, Any]:
    """The parameters of the scikit-learn class that `kind` extends. Those of a user's subclass are its own."""
    base = next(base for base in kind.__mro__[1:] if _is_peer(base))
    return {name: parameter.default for name, parameter in inspect.signature(base).parameters.items()}


def _is_peer(kind: type) -> bool:
    return kind.__module__.startswith("sklearn.") and kind.__name__.startswith(
        ("DecisionTree", "RandomForest")
    )
