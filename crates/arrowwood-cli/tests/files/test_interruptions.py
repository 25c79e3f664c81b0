"""A write that is interrupted leaves the old file whole, and nothing beside it."""

import signal
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from command import BINARY, CART, refusal, run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="watches the writer through /proc")
PREDICT = ("predict", "model.json", *["t.parquet"] * 30, "--proba", "--keep", "x", "-o", "out/old.csv")


@pytest.fixture(autouse=True)
def old_file(in_temporary_folder: None) -> None:
    pq.write_table(pa.table({"x": [0.1, 0.2] * 500_000, "y": ["a", "b"] * 500_000}), "t.parquet")
    run("train", "t.parquet", *CART, "-o", "model.json")
    Path("out").mkdir()
    Path("out/old.csv").write_text("old")


def assert_untouched() -> None:
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == {"old.csv": "old"}


def wait_for_writing(process: subprocess.Popen[bytes]) -> None:
    counters = Path(f"/proc/{process.pid}/io")
    while int(counters.read_text().split("wchar:")[1].split()[0]) < 100_000:
        assert process.poll() is None


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_in_mid_write(stop: signal.Signals) -> None:
    with subprocess.Popen([BINARY, *PREDICT]) as process:
        wait_for_writing(process)
        process.send_signal(stop)
    assert process.returncode == -stop
    assert_untouched()


def test_a_disk_that_fills_up() -> None:
    assert "cannot write out/old.csv" in refusal(*PREDICT, before="trap '' XFSZ; ulimit -f 100")
    assert_untouched()


TRAIN = ("train", *["t.parquet"] * 30, *CART, "--memory-limit", "20MB", "--json")


def test_a_signal_leaves_no_temporary_file() -> None:
    with subprocess.Popen([BINARY, *TRAIN], env={"TMPDIR": "out"}) as process:
        wait_for_writing(process)
        process.send_signal(signal.SIGINT)
    assert process.returncode == -signal.SIGINT
    assert_untouched()


def test_a_temporary_folder_that_fills_up() -> None:
    message = refusal(*TRAIN, before="export TMPDIR=out; trap '' XFSZ; ulimit -f 100")
    assert "cannot use a temporary file in out" in message and "TMPDIR" in message
    assert_untouched()
