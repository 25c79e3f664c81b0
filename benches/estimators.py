"""Time the Python package beside LightGBM and scikit-learn, on data that is already in memory.

Every figure is the best of three runs, taken in turns in this one process. A ratio above 1 is in
Arrowwood's favour.
"""

import argparse
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path

import lightgbm
import numpy as np
import peers
from harness import BENCHES, RUNS, Tables, print_table, side_by_side
from sklearn import ensemble, tree
from sklearn.datasets import load_iris

from arrowwood.sklearn import DecisionTreeClassifier, RandomForestClassifier

DEPTH, MIN_LEAF = 10, 20
ARRAY_ROWS = 100_000
FOREST_ROWS = 20_000
SMALL_CALLS = 300

Task = Callable[[], object]


def race(name: str, peer: str, ours: Task, theirs: Task, calls: int = 1) -> list[str]:
    turns = [[timeit.timeit(task, number=calls) / calls for task in (ours, theirs)] for _ in range(RUNS)]
    ours_ms, theirs_ms = 1000 * np.min(turns, axis=0)
    return [name, peer, *side_by_side(ours_ms, theirs_ms, 3 if calls > 1 else 0)]


def frame(path: Path, shape: str) -> list[str]:
    x = peers.read_frame(str(path))
    y = x.pop("y")
    categorical = [position for position, name in enumerate(x) if peers.is_categorical(x[name])]
    params = peers.lightgbm_params(DEPTH, MIN_LEAF)

    def theirs() -> object:
        data = lightgbm.Dataset(
            peers.as_matrix(x), peers.as_indicators(y), params=params, categorical_feature=categorical
        )
        return lightgbm.train(params, data, 1, keep_training_booster=True)

    ours = DecisionTreeClassifier(max_depth=DEPTH, min_samples_leaf=MIN_LEAF)
    return race(f"fit, {shape} frame", "lightgbm", lambda: ours.fit(x, y), theirs)


def array(path: Path, name: str, **limits: int) -> list[str]:
    table = peers.read_frame(str(path))[:ARRAY_ROWS]
    y = table.pop("y").cat.codes.to_numpy()
    x = np.ascontiguousarray(table)
    ours, theirs = DecisionTreeClassifier(**limits), tree.DecisionTreeClassifier(**limits)
    return race(
        f"fit, {ARRAY_ROWS:,}-row array, {name}", "sklearn", lambda: ours.fit(x, y), lambda: theirs.fit(x, y)
    )


def forest(path: Path) -> list[str]:
    table = peers.read_frame(str(path))[: FOREST_ROWS + ARRAY_ROWS]
    y = table.pop("y").cat.codes.to_numpy()[:FOREST_ROWS]
    x, others = np.split(np.ascontiguousarray(table), [FOREST_ROWS])
    ours, theirs = RandomForestClassifier().fit(x, y), ensemble.RandomForestClassifier(n_jobs=-1).fit(x, y)
    name = f"predict, {ARRAY_ROWS:,} rows by a forest grown on {FOREST_ROWS:,}"
    return race(name, "sklearn", lambda: ours.predict(others), lambda: theirs.predict(others))


def rows(tables: Tables) -> Iterator[list[str]]:
    yield from (frame(tables.path(shape), shape) for shape in ("categorical", "numeric"))
    yield array(tables.path("numeric"), f"depth {DEPTH}", max_depth=DEPTH, min_samples_leaf=MIN_LEAF)
    yield array(tables.path("numeric"), "fully grown")
    yield forest(tables.path("numeric"))
    x, y = load_iris(return_X_y=True)
    ours, theirs = DecisionTreeClassifier(), tree.DecisionTreeClassifier()
    yield race("fit, iris", "sklearn", lambda: ours.fit(x, y), lambda: theirs.fit(x, y), SMALL_CALLS)
    yield race(
        "predict, one row", "sklearn", lambda: ours.predict(x[:1]), lambda: theirs.predict(x[:1]), SMALL_CALLS
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="draws the generated tables")
    folder = BENCHES.parent / "target" / "compare"
    folder.mkdir(parents=True, exist_ok=True)
    print_table(
        ("Job", "Peer", "ms", "Peer's", "Ratio"), rows(Tables(folder, parser.parse_args().seed, None))
    )
