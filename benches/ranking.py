"""Time `arrowwood rank` beside the libraries that count, our own tree, and R's praznik."""

import json
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from harness import BENCHES, RUNS, Run, Tables, print_table, run, side_by_side

COLUMNS = ("Ranking", "Fastest peer", "Seconds", "Peer's", "Ratio", "Peak MB")
COUNTING_PEERS = ("pyarrow", "duckdb", "polars", "numpy")
SELECTION_ROWS = 1_000_000
SELECTED = 10
TO_CSV = (
    "import sys, pyarrow.csv as c, pyarrow.parquet as p; c.write_csv(p.read_table(sys.argv[1]), sys.argv[2])"
)


def rank(binary: Path, table: Path, *options: object) -> Run:
    return run(binary, "rank", table, "--target", "y", "--json", *options)


def row(job: str, peer: str, ours: Sequence[Run], theirs: float) -> list[str]:
    seconds, peak_mb = min(turn.seconds for turn in ours), min(turn.peak_mb for turn in ours)
    return [job, peer, *side_by_side(seconds, theirs, 3), f"{peak_mb:.0f}"]


def compare_counting(binary: Path, shape: str, table: Path) -> list[str]:
    """We count and score, while a peer only counts. After one turn, only the fastest peer goes on."""

    def count(peer: str) -> float:
        return float(json.loads(run(sys.executable, BENCHES / "peers.py", peer, table).output)["total"])

    ours = [rank(binary, table)]
    theirs, peer = min((count(peer), peer) for peer in COUNTING_PEERS)
    for _ in range(RUNS - 1):
        ours.append(rank(binary, table))
        theirs = min(theirs, count(peer))
    return row(shape, peer, ours, theirs)


def compare_thresholds(binary: Path, table: Path) -> list[str]:
    tree = ("--algorithm", "cart", "--max-depth", 10, "--min-leaf", 20)
    ours, theirs = [], []
    for _ in range(RUNS):
        ours.append(rank(binary, table, "--bins", "threshold"))
        theirs.append(run(binary, "train", table, "--target", "y", "--json", *tree).seconds)
    return row("numeric, `--bins threshold`", "our tree of depth 10", ours, min(theirs))


def compare_selection(binary: Path, table: Path) -> Iterator[list[str]]:
    """Our time includes reading the file, while praznik starts with its table in memory."""
    text = table.with_suffix(".csv")
    if not text.exists():
        run(sys.executable, "-c", TO_CSV, table, text)
    for line in run("Rscript", BENCHES / "praznik.R", text, SELECTED, RUNS).output.splitlines():
        method, seconds, *their_choice = line.split()
        options = ("--select", method, "--top", SELECTED)
        features = json.loads(rank(binary, table, *options, "--by", "gain").output)["features"]
        if [feature["name"] for feature in features] != their_choice:
            sys.exit(f"with --by gain, {method} doesn't choose praznik's features: {their_choice}")
        ours = [rank(binary, table, *options) for _ in range(RUNS)]
        yield row(f"a million categorical rows, `--select {method}`", "praznik", ours, float(seconds))


def rows(binary: Path, tables: Tables, shapes: Sequence[str]) -> Iterator[list[str]]:
    for shape in ("categorical", "wide"):
        if shape in shapes:
            yield compare_counting(binary, shape, tables.path(shape))
    if "numeric" in shapes:
        yield compare_thresholds(binary, tables.path("numeric"))
    if "categorical" not in shapes:
        return
    if shutil.which("Rscript"):
        yield from compare_selection(binary, replace(tables, rows=SELECTION_ROWS).path("categorical"))
    else:
        print("To compare --select too, install R with praznik.", file=sys.stderr)


def compare(binary: Path, tables: Tables, shapes: Sequence[str]) -> None:
    if {"categorical", "wide", "numeric"}.intersection(shapes):
        print_table(COLUMNS, rows(binary, tables, shapes))
