"""Time every job through each interface and at three sizes, awkward shapes, real tables, and threads."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from harness import BENCHES, RUNS, Run, Tables, print_table, run

SMALL_ROWS, USUAL_ROWS, AWKWARD_ROWS = 1_000, 5_000_000, 2_000_000
HEAVY_ROWS = 100_000
"""The usual size for trees with nearly a leaf a row, which take the peers minutes at `USUAL_ROWS`."""
TUNED_ROWS = 10_000
"""The usual size for the peer that grows sixteen such trees."""
SLOW_SECONDS = 15
"""Whatever takes longer is run only once."""
PEER_MB = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2**20 // 2

BOOSTERS = ("lightgbm", "xgboost")
COUNTERS = ("pyarrow", "duckdb", "polars")
DEPTH_10 = {"algorithm": "cart", "max_depth": 10, "min_leaf": 20}
UNLIMITED = ("--depth", "1000", "--min-leaf", "1")
TEXTS = ",".join(f"c{column}" for column in range(10))


@dataclass(frozen=True)
class Job:
    """What we are asked, and the nearest thing that the peers can be."""

    name: str
    verb: str
    options: Mapping[str, object]
    peers: tuple[str, ...]
    peer_options: tuple[str, ...] = ()
    rows: int = USUAL_ROWS
    shape: str | None = None
    environment: Mapping[str, str] = field(default_factory=dict)


UNTUNED_FOREST: Mapping[str, object] = {"trees": 10, "min_leaf": 0, "max_features": "sqrt"}

JOBS = (
    Job("`cart`, depth 10", "train", DEPTH_10, BOOSTERS),
    Job("`predict`", "predict", {}, ("lightgbm",)),
    Job("`evaluate`", "evaluate", {}, ("lightgbm",)),
    Job("`id3`, depth 10", "train", {**DEPTH_10, "algorithm": "id3"}, BOOSTERS),
    Job("`auto`", "train", {}, BOOSTERS),
    Job("`auto`, beside a tuned tree", "train", {}, ("sklearn",), (*UNLIMITED, "--tuned"), TUNED_ROWS),
    Job("`cart`, fully grown", "train", {"algorithm": "cart"}, ("sklearn",), UNLIMITED, HEAVY_ROWS),
    Job("`c45`", "train", {"algorithm": "c45"}, ("sklearn",), UNLIMITED, HEAVY_ROWS),
    Job(
        "An untuned forest of 10",
        "train",
        UNTUNED_FOREST,
        ("sklearn",),
        (*UNLIMITED, "--trees", "10"),
        HEAVY_ROWS,
    ),
    Job("`rank`", "rank", {}, COUNTERS),
    Job("`counts`", "counts", {"features": TEXTS}, COUNTERS, ("--features", TEXTS)),
    Job("`entropy`", "entropy", {"of": "y", "given": "c7"}, COUNTERS, ("--features", "c7")),
)


def awkward(name: str, shape: str | None = None, **options: object) -> Job:
    return Job(name, "train", {**DEPTH_10, **options}, BOOSTERS, rows=AWKWARD_ROWS, shape=shape)


AWKWARD = (
    awkward("As it is"),
    awkward("One row group", "one-group"),
    awkward("10,000 row groups", "many-groups"),
    awkward("Plain pages", "plain"),
    awkward("zstd pages", "zstd"),
    awkward("Sorted rows", "sorted"),
    awkward("One level has 99% of the rows", "skewed"),
    awkward("90% nulls", "nulls"),
    awkward("Strings of 100 bytes", "long-strings"),
    awkward("A million levels", "million-levels"),
    replace(awkward("Weights", "weights", weight="w"), peer_options=("--weight", "w")),
    awkward("Entropy", criterion="entropy"),
    awkward("Gain ratio", criterion="gain-ratio"),
    awkward("Multiway splits", categorical_split="multiway"),
    replace(awkward("Two targets", target="c0"), peers=("xgboost",), peer_options=("--second-target", "c0")),
    replace(awkward("Unlimited depth", max_depth=1000), peer_options=("--depth", "1000")),
    replace(awkward("AVX2 only"), environment={"ARROWWOOD_SIMD": "avx2"}),
    replace(awkward("One thread each", threads=1), peer_options=("--threads", "1")),
)
REAL = {"kddcup99.train": "label", "flights.train": "late", "taxi": "tip_amount"}


def best(once: Callable[[], Run]) -> Run:
    runs = [once()]
    runs += [once() for _ in range(RUNS - 1) if runs[0].seconds < SLOW_SECONDS]
    return min(runs, key=lambda done: done.seconds)


@cache
def peer_run(peer: str, table: Path, options: tuple[str, ...], predicts: bool) -> Run:
    """A peer's own account of its time, which leaves out starting Python and importing it."""
    done = run(sys.executable, BENCHES / "peers.py", peer, table, *options, *(["--test", table] * predicts))
    report = done.peer_report()
    return replace(done, seconds=report["test_read"] + report["predict"] if predicts else report["total"])


@cache
def fastest_peer(
    peers: tuple[str, ...], table: Path, options: tuple[str, ...], predicts: bool
) -> tuple[str, Run]:
    """Each peer has one turn, and the fastest goes on."""
    peer = min(peers, key=lambda peer: peer_run(peer, table, options, predicts).seconds)
    turns = [peer_run(peer, table, options, predicts)]
    return peer, best(lambda: turns.pop() if turns else peer_run.__wrapped__(peer, table, options, predicts))


@dataclass(frozen=True)
class Matrix:
    binary: Path
    tables: Tables
    with_peers: bool

    def command(self, job: Job, table: Path, target: str = "y") -> Run:
        flags = [
            word for name, value in job.options.items() for word in (f"--{name.replace('_', '-')}", value)
        ]
        model, out = self.model(table), self.tables.folder / "out.arrow"
        words = {
            "train": [table, "--target", target, "--json", "-o", model],
            "predict": [model, table, "-o", out],
            "evaluate": [model, table, "--json"],
            "rank": [table, "--target", target, "--json"],
            "counts": [table, "--target", target, "-o", out],
            "entropy": [table, "--json"],
        }[job.verb]
        return run(self.binary, job.verb, *words, *flags, environment=job.environment)

    def library(self, program: list[object], job: Job, table: Path) -> Run:
        pairs = [f"{name}={value}" for name, value in job.options.items()]
        done = run(*program, job.verb, table, self.model(table), *pairs)
        return replace(done, seconds=float(done.output))

    def model(self, table: Path) -> Path:
        return self.tables.folder / f"{table.stem}.model.json"

    def peer(self, job: Job, table: Path, peers: tuple[str, ...] | None = None) -> tuple[str, Run | None]:
        if not self.with_peers:
            return "", None
        return fastest_peer(peers or job.peers, table, job.peer_options, job.verb in ("predict", "evaluate"))

    def at_three_sizes(self, job: Job) -> Iterator[list[str]]:
        programs: list[list[object]] = [
            [self.binary.with_name("time-job")],
            [sys.executable, BENCHES / "time_job.py"],
        ]
        sizes = (SMALL_ROWS, job.rows, 10 * job.rows)
        small, usual, large = (replace(self.tables, rows=rows).path("mixed") for rows in sizes)
        ours: list[Run] = []
        peer, theirs = "", None
        for rows, table in zip(sizes, (small, usual, large), strict=True):
            before, ours = ours, [best(partial(self.command, job, table))]
            ours += [best(partial(self.library, program, job, table)) for program in programs]
            if table == small:
                peer, theirs = self.peer(
                    job, table, (*job.peers, "sklearn") if job.peers == BOOSTERS else None
                )
            elif table == usual or (theirs and 10 * theirs.peak_mb < PEER_MB):
                peer, theirs = self.peer(job, table, (peer,) if table == large else None)
            else:
                peer, theirs = "none fits" if theirs else "", None
            growth = (
                [
                    max(a.seconds / b.seconds for a, b in zip(ours, before, strict=True)),
                    ours[0].peak_mb / before[0].peak_mb,
                ]
                if table == large
                else []
            )
            cells = [beside(own, theirs) for own in ours]
            yield [job.name, f"{rows:,}", peer, *cells, " / ".join(f"{factor:.1f}" for factor in growth)]

    def in_shape(self, job: Job) -> list[str]:
        table = usual = replace(self.tables, rows=job.rows).path("mixed")
        if job.shape and not (table := usual.with_suffix(f".{job.shape}.parquet")).exists():
            run(sys.executable, BENCHES / "reshape.py", job.shape, usual, table)
        ours, (peer, theirs) = best(partial(self.command, job, table)), self.peer(job, table)
        return [job.name, peer, beside(ours, theirs), f"{ours.peak_mb:.0f}"]

    def on_real(self, table: Path, target: str) -> list[str]:
        # LightGBM has no single tree for kddcup99's many classes.
        peers = ("sklearn", "xgboost") if target == "label" else ("sklearn", *BOOSTERS)
        job = Job(table.name.split(".")[0], "train", DEPTH_10, peers, ("--target", target))
        ours, (peer, theirs) = best(partial(self.command, job, table, target)), self.peer(job, table)
        return [job.name, peer, beside(ours, theirs), f"{ours.peak_mb:.0f}"]

    def on_threads(self, shape: str) -> list[str]:
        """The speed-up of two threads, and the serial share that Amdahl's law then gives each phase."""

        def phases(threads: int) -> list[float]:
            job = Job(shape, "train", {**DEPTH_10, "threads": threads}, ())
            runs = [self.command(job, self.tables.path(shape)) for _ in range(RUNS)]
            reports = [json.loads(done.output)["seconds"] for done in runs]
            read, grow = (min(report[phase] for report in reports) for phase in ("read", "grow"))
            rest = min(
                done.seconds - report["read"] - report["grow"]
                for done, report in zip(runs, reports, strict=True)
            )
            return [min(done.seconds for done in runs), read, grow, rest]

        one, two = phases(1), phases(2)
        shares = [
            f"{min(max(2 * b / a - 1, 0), 1):.0%} of {a:.3f}" for a, b in zip(one[1:], two[1:], strict=True)
        ]
        return [shape, f"**{one[0] / two[0]:.2f}x**", *shares]

    def compare(self, parts: list[str], shapes: list[str], real: Path | None) -> None:
        if "jobs" in parts:
            columns = (
                "Job",
                "Rows",
                "Fastest peer",
                "Command s",
                "Rust s",
                "Python s",
                "Tenfold time / memory",
            )
            print_table(columns, (row for job in JOBS for row in self.at_three_sizes(job)))
        if "awkward" in parts:
            print_table(("Shape", "Fastest peer", "Seconds", "Peak MB"), map(self.in_shape, AWKWARD))
        if "real" in parts and real:
            rows = (self.on_real(real / f"{name}.parquet", target) for name, target in REAL.items())
            print_table(("Table", "Fastest peer", "Seconds", "Peak MB"), rows)
        if "threads" in parts:
            phases = (
                "Table",
                "Two threads over one",
                "Serial share of reading, s",
                "Of growth",
                "Of the rest",
            )
            print_table(phases, map(self.on_threads, shapes))


def beside(ours: Run, theirs: Run | None) -> str:
    return f"{ours.seconds:.3g}" + (f" (**{theirs.seconds / ours.seconds:.1f}x**)" if theirs else "")
