"""Time training under a memory limit beside training in memory, and on ever more rows."""

import json
from collections.abc import Iterator
from pathlib import Path

from harness import RUNS, Run, Tables, copies, print_table, run

SHAPES = ("categorical", "mixed")
SMALL_LIMIT = "100MiB"
LARGE_LIMIT = "2GB"
MIN_LEAF = 20

LIMIT_COLUMNS = ("Table", "Limit", "s", "In memory", "Times as long", "Peak MB", "In memory")
GROWTH_COLUMNS = ("Rows", "Limit", "s", "ns a row", "Peak MB")


def train(binary: Path, table: Path, model: Path, *options: object) -> Run:
    tree = ("--target", "y", "--algorithm", "cart", "--max-depth", 10)
    return run(binary, "train", table, *tree, "--json", "-o", model, *options)


def under_limit(binary: Path, table: Path, name: str) -> list[str]:
    models = [table.with_suffix(f".{place}.json") for place in ("memory", "passes")]
    in_memory, in_passes = [], []
    for _ in range(RUNS):
        in_memory.append(train(binary, table, models[0], "--min-leaf", MIN_LEAF))
        in_passes.append(
            train(binary, table, models[1], "--min-leaf", MIN_LEAF, "--memory-limit", SMALL_LIMIT)
        )
    if models[0].read_bytes() != models[1].read_bytes():
        raise SystemExit(f"the memory limit changed the model of {table}")
    seconds = [min(done.seconds for done in runs) for runs in (in_passes, in_memory)]
    peaks = [max(done.peak_mb for done in runs) for runs in (in_passes, in_memory)]
    slowdown = f"**{seconds[0] / seconds[1]:.1f}**"
    return [name, SMALL_LIMIT, *(f"{s:.2f}" for s in seconds), slowdown, *(f"{peak:.0f}" for peak in peaks)]


def compare(binary: Path, tables: Tables, shapes: list[str]) -> None:
    if chosen := [shape for shape in shapes if shape in SHAPES]:
        print_table(LIMIT_COLUMNS, (under_limit(binary, tables.path(shape), shape) for shape in chosen))


def splits(binary: Path, model: Path) -> list[object]:
    nodes = json.loads(run(binary, "export", model, "--format", "nodes").output)["nodes"]
    return [(node.get("feature"), node.get("values")) for node in nodes]


def on_copies(binary: Path, table: Path, features: str, counts: list[int]) -> Iterator[list[str]]:
    """Train once on so many copies of a table. Weight k equals k copies, so the splits must not change."""
    model = table.with_suffix(".copies.json")
    train(binary, table, model, "--features", features, "--min-leaf", MIN_LEAF)
    expected = splits(binary, model)
    for count in counts:
        options = ("--features", features, "--min-leaf", MIN_LEAF * count, "--memory-limit", LARGE_LIMIT)
        done = train(binary, copies(table, count), model, *options)
        if splits(binary, model) != expected:
            raise SystemExit(f"{count} copies of {table} gave other splits than one")
        rows = json.loads(done.output)["rows"]
        figures = (f"{done.seconds:.1f}", f"{done.seconds / rows * 1e9:.0f}", f"{done.peak_mb:.0f}")
        yield [f"{rows:,}", LARGE_LIMIT, *figures]


def grow(binary: Path, tables: Tables, columns: int) -> None:
    features = ",".join(f"c{column}" for column in range(columns))
    print_table(GROWTH_COLUMNS, on_copies(binary, tables.path("categorical"), features, [10, 30, 100]))
