"""Time Arrowwood beside its peers, and print Markdown tables of the ratios.

Every figure is the best of three runs, taken in turns. Arrowwood's time is its whole process, while a
peer's leaves out starting Python and importing it. A ratio above 1 is in Arrowwood's favour.
"""

# Only the standard library is imported, since a child's peak memory starts from its parent's.
import argparse
import json
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import forests
import ranking
import reading
import scale
from harness import BENCHES, RUNS, Report, Tables, print_table, run, side_by_side
from matrix import Matrix

PARTS = ("trees", "forests", "ranking", "reading", "memory", "jobs", "awkward", "real", "threads")
TARGET = BENCHES.parent / "target"
UNLIMITED_DEPTH = 1000

BOOSTERS = ("lightgbm", "xgboost")
GENERATED = {
    "categorical": BOOSTERS,
    "wide": BOOSTERS,
    "numeric": BOOSTERS,
    "mixed": BOOSTERS,
    "multiclass": ("xgboost",),  # LightGBM has no single tree for many classes.
    "regression": BOOSTERS,
}
TRAINING_COLUMNS = (
    "Table", "Fastest peer", "Total s", "Peer's", "Ratio", "Growth s", "Best peer's", "Ratio",
    "Peak MB", "Peer's", "Ratio", "Training fit", "Best peer's",
)  # fmt: skip
PREDICTION_COLUMNS = ("Table", "Peer", "Read and predict s", "Peer's", "Ratio")


@dataclass(frozen=True)
class Job:
    """One tree to grow."""

    name: str
    table: Path
    peers: tuple[str, ...]
    target: str = "y"
    classify: bool = True
    depth: int = 10
    min_leaf: int = 20


@dataclass(frozen=True)
class Arrowwood:
    """The binary under test, and a folder for what it writes."""

    binary: Path
    folder: Path

    def model(self, job: Job) -> Path:
        return self.folder / f"{job.table.stem}.model.json"

    def train(self, job: Job) -> Report:
        task = "classification" if job.classify else "regression"
        trained = run(
            self.binary, "train", job.table, "--target", job.target, "--task", task, "--algorithm", "cart",
            "--max-depth", job.depth, "--min-leaf", job.min_leaf, "--json", "-o", self.model(job),
        )  # fmt: skip
        growth = json.loads(trained.output)["seconds"]["grow"]
        return {"total": trained.seconds, "fit": growth, "peak_mb": trained.peak_mb}

    def evaluate(self, job: Job) -> Report:
        report: Report = json.loads(run(self.binary, "evaluate", self.model(job), job.table, "--json").output)
        return report

    def predict(self, job: Job) -> float:
        out = self.folder / "predictions.arrow"
        return run(self.binary, "predict", self.model(job), job.table, "-o", out).seconds


def run_peer(peer: str, job: Job, predict: bool) -> Report:
    options: list[object] = ["--target", job.target, "--depth", job.depth, "--min-leaf", job.min_leaf]
    if job.classify:
        options.append("--classify")
    if predict:
        options += ["--test", job.table]
    return run(sys.executable, BENCHES / "peers.py", peer, job.table, *options).peer_report()


def generated_job(shape: str, tables: Tables) -> Job:
    return Job(shape, tables.path(shape), GENERATED[shape], classify=shape != "regression")


def real_jobs(folder: Path) -> list[Job]:
    def fully_grown(name: str, target: str, classify: bool) -> Job:
        table = folder / f"{name}.train.parquet"
        return Job(f"{name}, fully grown", table, ("sklearn",), target, classify, UNLIMITED_DEPTH, min_leaf=1)

    return [
        fully_grown("covertype", "Cover_Type", classify=True),
        fully_grown("kddcup99", "label", classify=True),
        fully_grown("diamonds", "price", classify=False),
        Job("taxi", folder / "taxi.parquet", ("sklearn",), "tip_amount", classify=False),
    ]


def best(reports: Iterable[Report], figure: str) -> float:
    return float(min(report[figure] for report in reports))


def compare_training(arrowwood: Arrowwood, job: Job) -> list[str]:
    ours, theirs = [], []
    for turn in range(RUNS):
        ours.append(arrowwood.train(job))
        theirs += [run_peer(peer, job, predict=turn == 0) for peer in job.peers]

    fastest = min(theirs, key=lambda report: report["total"])["peer"]
    of_fastest = [report for report in theirs if report["peer"] == fastest]
    measure, better = ("accuracy", max) if job.classify else ("rmse", min)
    return [
        job.name,
        fastest,
        *side_by_side(best(ours, "total"), best(theirs, "total"), 3),
        *side_by_side(best(ours, "fit"), best(theirs, "fit"), 3),
        *side_by_side(best(ours, "peak_mb"), best(of_fastest, "peak_mb"), 0),
        f"{measure} {arrowwood.evaluate(job)[measure]:.4f}",
        f"{better(report[measure] for report in theirs if measure in report):.4f}",
    ]


def compare_prediction(arrowwood: Arrowwood, job: Job) -> list[str]:
    ours, theirs = [], []
    for _ in range(RUNS):
        ours.append(arrowwood.predict(job))
        report = run_peer("lightgbm", job, predict=True)
        theirs.append(report["test_read"] + report["predict"])
    return [job.name, "lightgbm", *side_by_side(min(ours), min(theirs), 3)]


def compare_trees(arrowwood: Arrowwood, jobs: list[Job]) -> None:
    print_table(TRAINING_COLUMNS, (compare_training(arrowwood, job) for job in jobs))
    if mixed := [job for job in jobs if job.name == "mixed"]:
        print_table(PREDICTION_COLUMNS, (compare_prediction(arrowwood, job) for job in mixed))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(GENERATED)}; all by default")
    parser.add_argument("--seed", type=int, default=1, help="draws the generated tables")
    parser.add_argument("--rows", type=int, help="shrinks the generated tables, for a quick look")
    parser.add_argument(
        "--real",
        type=Path,
        metavar="FOLDER",
        help="compare with scikit-learn on the folder's taxi.parquet and "
        "{covertype,kddcup99,diamonds}.train.parquet, with forests on the tables in forests.py, "
        "and on generated tables only if they are named",
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="skips the other comparisons")
    parser.add_argument(
        "--no-peers", action="store_true", help="leaves the peers out of matrix.py's comparisons"
    )
    parser.add_argument(
        "--billion",
        type=int,
        metavar="COLUMNS",
        help="only train on up to a billion rows of so many columns, which takes 2 GB of temporary files for each",
    )
    parser.add_argument("--binary", type=Path, default=TARGET / "release" / "arrowwood")
    args = parser.parse_args()
    if unknown := [table for table in args.tables if table not in GENERATED]:
        parser.error(f"there is no table {unknown[0]}; choose from {', '.join(GENERATED)}")
    if not args.binary.is_file():
        parser.error(f"{args.binary} does not exist; build it with `cargo build --release`")
    return args


def main() -> None:
    args = parse_arguments()
    arrowwood = Arrowwood(args.binary.resolve(), TARGET / "compare")
    arrowwood.folder.mkdir(parents=True, exist_ok=True)
    shapes = args.tables or ([] if args.real else list(GENERATED))
    tables = Tables(arrowwood.folder, args.seed, args.rows)
    if args.billion:
        return scale.grow(arrowwood.binary, tables, args.billion)
    if "trees" in args.only:
        jobs = [generated_job(shape, tables) for shape in shapes]
        compare_trees(arrowwood, jobs + (real_jobs(args.real) if args.real else []))
    if "forests" in args.only:
        forests.compare(arrowwood.binary, tables, shapes, args.real)
    if "ranking" in args.only:
        ranking.compare(arrowwood.binary, tables, shapes)
    if "reading" in args.only:
        reading.compare(arrowwood.binary, tables, shapes)
    if "memory" in args.only:
        scale.compare(arrowwood.binary, tables, shapes)
    Matrix(arrowwood.binary, tables, with_peers=not args.no_peers).compare(args.only, shapes, args.real)


if __name__ == "__main__":
    main()
