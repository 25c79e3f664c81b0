"""Exact decision trees and feature scores on Apache Arrow.

`train` grows a `Model`, and `load` opens a saved one. `rank`, `counts` and `entropy` measure what columns
tell about each other. `arrowwood.sklearn` has drop-in estimators for scikit-learn.
"""

import importlib
from typing import TYPE_CHECKING, Any

from arrowwood._native import VERSION, ArrowwoodError

if TYPE_CHECKING:
    from arrowwood._measures import counts, entropy, rank
    from arrowwood._model import Model, load, train
    from arrowwood._notes import ArrowwoodWarning

__version__ = VERSION
__all__ = ["ArrowwoodError", "ArrowwoodWarning", "Model", "counts", "entropy", "load", "rank", "train"]

_HOMES = {
    "ArrowwoodWarning": "_notes",
    **dict.fromkeys(["Model", "load", "train"], "_model"),
    **dict.fromkeys(["counts", "entropy", "rank"], "_measures"),
}


def __getattr__(name: str) -> Any:
    # Importing pyarrow takes longer than most runs of the command line, which is in this package too.
    if name not in _HOMES:
        raise AttributeError(f"module 'arrowwood' has no attribute {name!r}")
    return getattr(importlib.import_module(f"arrowwood.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
