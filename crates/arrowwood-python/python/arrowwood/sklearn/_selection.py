"""Feature scores for scikit-learn's selectors."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arrowwood import _data
from arrowwood._measures import Bins, rank
from arrowwood.sklearn import _inputs


def information_gain(
    X: Any, y: ArrayLike, *, bins: Bins = "auto", adjusted: bool = False
) -> NDArray[np.float64]:
    """The bits that each column of X tells about the classes y, as in `SelectKBest(information_gain)`.

    Numbers are scored in `bins`. `adjusted` subtracts what chance would give, without which a column of
    identifiers scores highest.
    """
    x = _inputs.checked(X)
    columns = _inputs.training_columns(x, None)
    table = _data.table(columns, [str(position) for position in range(x.shape[1])], x.shape[0])
    ranking = rank(table, _inputs.classes(y)[0], task="classification", bins=bins)
    scores = np.zeros(x.shape[1])
    scores[ranking["name"].cast("int64").to_numpy()] = ranking["adjusted_gain" if adjusted else "gain"]
    return scores
