"""The built command, run on tables in a folder."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

ROOT = Path(__file__).parents[3]
BINARY = os.environ.get("ARROWWOOD_BINARY", ROOT / "target/debug/arrowwood")
FLIGHTS = ROOT / "testdata/flights.parquet"

# Text that means something to SQL, HTML, Graphviz or a terminal.
AWKWARD = [
    "default",
    "'); --",
    'say "hi" `now`',
    "back\\slash\\",
    "</script><img src=x onerror=alert(1)><!--",
    "a&amp;b, \\N ]]>",
    "two\nlines",
    "\x1b[2J\u202e",
    "%s ? $1 ${x}",
    "天气 ☀",
]


class Refused(Exception):
    """The command failed, with this message."""


@dataclass
class Arrowwood:
    """Works on one model at a time."""

    folder: Path

    def run(self, *arguments: str | Path) -> str:
        done = subprocess.run([BINARY, *arguments], cwd=self.folder, capture_output=True, check=False)
        if done.returncode != 0:
            assert done.returncode == 1 and not done.stdout, done.stderr
            raise Refused(done.stderr.decode())
        return done.stdout.decode()

    def save(self, table: pa.Table, name: str) -> str:
        with pa.ipc.new_file(self.folder / name, table.schema) as file:
            file.write_table(table)
        return name

    def train(self, table: pa.Table, options: str = "--algorithm cart", target: str = "y") -> None:
        self.run(
            "train", self.save(table, "train.arrow"), "--target", target, "-o", "model", *options.split()
        )

    def predict(self, table: pa.Table, *options: str) -> pa.Table:
        self.run("predict", "model", self.save(table, "rows.arrow"), "--leaf", "-o", "out.arrow", *options)
        return pa.ipc.open_file((self.folder / "out.arrow").read_bytes()).read_all()

    def export(self, format: str, *options: str) -> str:
        return self.run("export", "model", "--format", format, *options)

    def rules(self, *options: str) -> list[dict[str, Any]]:
        return list(json.loads(self.run("rules", "model", "--json", *options))["rules"])

    def nodes(self) -> list[dict[str, Any]]:
        return list(json.loads(self.export("nodes"))["nodes"])


def awkward_table() -> pa.Table:
    """A tree of it tests every awkward name and level, and predicts every awkward class."""
    rows = [(column, level) for column in range(len(AWKWARD)) for level in range(len(AWKWARD))]
    columns = {
        name: [AWKWARD[level] if column == own else None for column, level in rows]
        for own, name in enumerate(AWKWARD)
    }
    return pa.table({**columns, "y": [AWKWARD[(column + level) % len(AWKWARD)] for column, level in rows]})
