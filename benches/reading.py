"""Time CSV files beside Polars, and folders of small Parquet files beside one large file."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness import RUNS, Run, Tables, print_table, run
from ranking import rank, row

COLUMNS = ("Reading", "Beside", "Seconds", "Other's", "Ratio", "Peak MB")
SHAPES = ("categorical", "numeric", "mixed")
FILES = 1000
TO_CSV = "import sys, polars; polars.scan_parquet(sys.argv[1]).sink_csv(sys.argv[2])"
TO_FOLDER = """
import os, sys, pyarrow.parquet as pq
table, folder, files = pq.read_table(sys.argv[1]), sys.argv[2], int(sys.argv[3])
os.makedirs(folder, exist_ok=True)
for file in range(files):
    start, end = (len(table) * edge // files for edge in (file, file + 1))
    pq.write_table(table[start:end], f"{folder}/part-{file:05}.parquet")
"""
READ_CSV = """
import sys, time, polars
start = time.perf_counter()
table = polars.read_csv(sys.argv[1])
print(time.perf_counter() - start)
"""


def converted(table: Path, suffix: str, script: str, *options: object) -> Path:
    path = table.with_suffix(suffix)
    if not path.exists():
        partial = path.with_name(f"{path.name}.partial")
        run(sys.executable, "-c", script, table, partial, *options)
        shutil.move(partial, path)
    return path


def train(binary: Path, table: Path) -> Run:
    tree = ("--algorithm", "cart", "--max-depth", 10, "--min-leaf", 20)
    return run(binary, "train", table, "--target", "y", "--json", *tree)


def compare_csv(binary: Path, shape: str, table: Path) -> list[str]:
    """We read, count and score, while Polars only reads."""
    text = converted(table, ".polars-csv", TO_CSV)
    ours, theirs = [], []
    for _ in range(RUNS):
        ours.append(rank(binary, text))
        theirs.append(float(run(sys.executable, "-c", READ_CSV, text).output))
    job = f"`rank` on {shape}, {text.stat().st_size / 1e9:.2f} GB of CSV"
    return row(job, "Polars reading it", ours, min(theirs))


def compare_folder(binary: Path, shape: str, table: Path) -> Iterator[list[str]]:
    folder = converted(table, ".parts", TO_FOLDER, FILES)
    for command in (train, rank):
        turns = [(command(binary, folder), command(binary, table)) for _ in range(RUNS)]
        job = f"`{command.__name__}` on {shape}, {FILES} files"
        yield row(job, "one file", [many for many, _ in turns], min(one.seconds for _, one in turns))


def rows(binary: Path, tables: Tables, shapes: Sequence[str]) -> Iterator[list[str]]:
    for shape in shapes:
        yield compare_csv(binary, shape, tables.path(shape))
        yield from compare_folder(binary, shape, tables.path(shape))


def compare(binary: Path, tables: Tables, shapes: Sequence[str]) -> None:
    if shapes := [shape for shape in shapes if shape in SHAPES]:
        print_table(COLUMNS, rows(binary, tables, shapes))
