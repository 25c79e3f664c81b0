"""Forests of 100 trees beside scikit-learn's and oneDAL's, none of them tuned.

Growth leaves out reading, for the peers as for Arrowwood. Prediction is of the training rows: from a
matrix in memory for scikit-learn, and for Arrowwood the whole process, which loads the model, reads Parquet
and writes Arrow. Loading is the whole process of exporting one node.
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from harness import BENCHES, RUNS, Report, Tables, print_table, run, side_by_side

TREES = 100
NUMERIC_ROWS = 200_000
PEERS = ("onedal", "sklearn")
# The tables of 10,000 rows or more, each with its target and whether that is classes.
REAL = {
    "adult": ("income", True),
    "bank_marketing": ("y", True),
    "california": ("median_house_value", False),
    "connect4": ("class", True),
    "covertype": ("Cover_Type", True),
    "diamonds": ("price", False),
    "flights": ("late", True),
    "kddcup99": ("label", True),
}
TIMED = ("adult", "covertype", "california", "numeric")
SPEED_COLUMNS = (
    "Table", "Faster peer", "Growth s", "Peer's", "Ratio", "Predict s", "scikit-learn's", "Ratio",
    "Save s", "Load s", "File MB",
)  # fmt: skip
ACCURACY_COLUMNS = ("Table", "Test score", "Arrowwood", "oneDAL", "scikit-learn")


@dataclass(frozen=True)
class Job:
    """One forest to grow."""

    name: str
    train: Path
    test: Path
    target: str
    classify: bool
    seed: int


def run_arrowwood(binary: Path, folder: Path, job: Job) -> Report:
    model, task = folder / "forest.json", "classification" if job.classify else "regression"
    options = (
        "--target",
        job.target,
        "--task",
        task,
        "--trees",
        TREES,
        "--seed",
        job.seed,
        "--no-out-of-bag",
        # The peers tune nothing, and giving these two keeps Arrowwood from doing so.
        *("--min-leaf", 0, "--max-features", "sqrt" if job.classify else 0.5),
    )
    seconds = json.loads(run(binary, "train", job.train, *options, "--json", "-o", model).output)["seconds"]
    return {
        **json.loads(run(binary, "evaluate", model, job.test, "--json").output),
        "fit": seconds["grow"],
        "save": seconds["total"] - seconds["grow"] - seconds["read"],
        "load": run(binary, "export", model, "--tree", 0, "--max-depth", 0).seconds,
        "predict": run(binary, "predict", model, job.train, "-o", folder / "predictions.arrow").seconds,
        "megabytes": model.stat().st_size / 1e6,
    }


def run_peer(peer: str, job: Job) -> Report:
    options = ("--target", job.target, "--trees", TREES, "--seed", job.seed, *["--classify"] * job.classify)
    return run(sys.executable, BENCHES / "forest_peers.py", peer, job.train, job.test, *options).peer_report()


def best_of(reports: list[Report]) -> Report:
    return {
        **reports[0],
        **{
            key: min(own[key] for own in reports)
            for key in reports[0].keys() & {"fit", "predict", "save", "load"}
        },
    }


def race(binary: Path, folder: Path, job: Job) -> list[Report]:
    """Arrowwood's report, and then each peer's."""
    turns = [
        [run_arrowwood(binary, folder, job), *(run_peer(peer, job) for peer in PEERS)]
        for _ in range(RUNS if job.name in TIMED else 1)
    ]
    return [best_of(list(reports)) for reports in zip(*turns, strict=True)]


def speed(job: Job, reports: list[Report]) -> list[str]:
    ours, *theirs = reports
    faster = min(theirs, key=lambda report: report["fit"])
    return [
        job.name,
        faster["peer"],
        *side_by_side(ours["fit"], faster["fit"], 2),
        *side_by_side(ours["predict"], theirs[PEERS.index("sklearn")]["predict"], 3),
        *(f"{ours[figure]:.3f}" for figure in ("save", "load")),
        f"{ours['megabytes']:.0f}",
    ]


def accuracy(job: Job, reports: list[Report]) -> list[str]:
    measure, decimals = ("accuracy", 4) if job.classify else ("rmse", 1)
    return [job.name, measure, *(f"{report[measure]:,.{decimals}f}" for report in reports)]


def compare(binary: Path, tables: Tables, shapes: list[str], real: Path | None) -> None:
    jobs = [
        Job(
            name, real / f"{name}.train.parquet", real / f"{name}.test.parquet", target, classify, tables.seed
        )
        for name, (target, classify) in REAL.items()
        if real
    ]
    if "numeric" in shapes:
        some = Tables(tables.folder, tables.seed, min(tables.rows or NUMERIC_ROWS, NUMERIC_ROWS))
        jobs.append(
            Job("numeric", some.path("numeric"), some.path("numeric", test=True), "y", True, tables.seed)
        )
    if results := [(job, race(binary, tables.folder, job)) for job in jobs]:
        print_table(SPEED_COLUMNS, (speed(job, reports) for job, reports in results if job.name in TIMED))
        print_table(ACCURACY_COLUMNS, (accuracy(job, reports) for job, reports in results))
