"""What every comparison needs: generated tables, timed processes, and Markdown."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BENCHES = Path(__file__).resolve().parent
RUNS = 3

Report = dict[str, Any]


@dataclass(frozen=True)
class Run:
    """A finished process."""

    output: str
    seconds: float
    peak_mb: float

    def peer_report(self) -> Report:
        """The last line of output, since a peer may log before its report."""
        report: Report = json.loads(self.output.splitlines()[-1])
        return report


@dataclass(frozen=True)
class Tables:
    """The generated tables, each made when it is first needed."""

    folder: Path
    seed: int
    rows: int | None

    def path(self, shape: str, test: bool = False) -> Path:
        variant = (f"-rows{self.rows}" if self.rows else "") + ("-test" if test else "")
        table = self.folder / f"{shape}-seed{self.seed}{variant}.parquet"
        if not table.exists():
            partial = table.with_suffix(".partial")
            size = (["--rows", self.rows] if self.rows else []) + ["--test"] * test
            run(sys.executable, BENCHES / "make_table.py", shape, partial, "--seed", self.seed, *size)
            partial.rename(table)
        return table


def run(*command: object, environment: Mapping[str, str] | None = None) -> Run:
    words = [str(word) for word in command]
    start = time.perf_counter()
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, text=True, env={**os.environ, **(environment or {})}
    ) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status != 0:
        sys.exit(f"this command failed: {' '.join(words)}")
    return Run(output, seconds, usage.ru_maxrss / 1024)


def side_by_side(ours: float, theirs: float, decimals: int) -> list[str]:
    return [f"{ours:.{decimals}f}", f"{theirs:.{decimals}f}", f"**{theirs / ours:.1f}x**"]


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n| {' | '.join(columns)} |\n|---|---|{'--:|' * (len(columns) - 2)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def copies(table: Path, count: int) -> Path:
    """A folder that holds a table so many times."""
    folder = table.with_name(f"{table.stem}-x{count}")
    if not folder.exists():
        folder.mkdir()
        for copy in range(count):
            os.link(table, folder / f"{copy:05}.parquet")
    return folder
