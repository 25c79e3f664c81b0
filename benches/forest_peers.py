"""Grow one peer's random forest and print a JSON line: forest_peers.py PEER TRAIN TEST [options].

Both peers keep their defaults and use every core. They are given a float32 matrix in which text is
ordinal codes; oneDAL takes no missing values, so it is given the column's median in their place.
`fit` and `predict` are seconds on the training matrix, with no reading or encoding.
"""

import argparse
import importlib
import json
import time

import numpy as np
import pandas as pd
from peers import as_matrix, is_categorical, read_frame

MODULES = {"sklearn": "sklearn.ensemble", "onedal": "sklearnex.ensemble"}


def coded_like(test: pd.DataFrame, train: pd.DataFrame) -> pd.DataFrame:
    """The test rows, with the training table's codes."""
    recoded = {name: test[name].cat.set_categories(train[name].cat.categories) for name in levelled(train)}
    return test.assign(**recoded)


def levelled(frame: pd.DataFrame) -> list[str]:
    return [name for name in frame if is_categorical(frame[name])]


def read_sorted(path: str) -> pd.DataFrame:
    frame = read_frame(path)
    ordered = {
        name: frame[name].cat.set_categories(sorted(frame[name].cat.categories)) for name in levelled(frame)
    }
    return frame.assign(**ordered)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=MODULES)
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--target", default="y")
    parser.add_argument("--classify", action="store_true")
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    train = read_sorted(args.train)
    test = coded_like(read_frame(args.test), train)
    y, truth = (frame.pop(args.target) for frame in (train, test))
    y, truth = (np.asarray(column.cat.codes if is_categorical(column) else column) for column in (y, truth))
    x, x_test = (np.ascontiguousarray(as_matrix(frame)) for frame in (train, test))
    if args.peer == "onedal":
        x, x_test = (np.where(np.isnan(matrix), np.nanmedian(x, axis=0), matrix) for matrix in (x, x_test))

    name = "RandomForestClassifier" if args.classify else "RandomForestRegressor"
    forest = getattr(importlib.import_module(MODULES[args.peer]), name)(
        args.trees, n_jobs=-1, random_state=args.seed
    )
    start = time.perf_counter()
    forest.fit(x, y)
    fitted = time.perf_counter()
    forest.predict(x)
    report = {"peer": args.peer, "fit": fitted - start, "predict": time.perf_counter() - fitted}
    predicted = forest.predict(x_test)
    if args.classify:
        report["accuracy"] = float(np.mean(predicted == truth))
    else:
        report["rmse"] = float(np.sqrt(np.mean((predicted - truth) ** 2)))
    print(json.dumps(report))


if __name__ == "__main__":
    main()
