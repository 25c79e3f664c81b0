"""Where output goes: files that are replaced, and terminals."""

import contextlib
import json
import os
import pty
import subprocess
from pathlib import Path

import pytest
from command import BINARY, CART, refusal, run

STEERING = "\x1b\x9b\u202e\u2066"


@pytest.fixture(autouse=True)
def table() -> None:
    Path("t.csv").write_text("x,y\n" + f"a{STEERING},p{STEERING}\nb,q\n" * 5, encoding="utf-8")
    run("train", "t.csv", *CART, "-o", "m.json")


def on_terminal(*words: str) -> str:
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen([BINARY, *words], stdout=theirs) as command:
        os.close(theirs)
        # Linux ends a terminal's output with an error.
        with contextlib.suppress(OSError):
            while more := os.read(ours, 4096):
                shown += more
    os.close(ours)
    assert command.returncode == 0
    return shown.decode()


@pytest.mark.parametrize(
    "words",
    [
        "predict m.json t.csv --proba --keep x",
        "counts t.csv --target y",
        "counts t.csv --target y --json",
        "rules m.json --json",
        "evaluate m.json t.csv --json",
        "entropy t.csv --of x --json",
    ],
)
def test_only_a_terminal_gets_escapes(words: str) -> None:
    shown, piped = on_terminal(*words.split()), run(*words.split())
    assert not set(STEERING) & set(shown)
    assert "\u202e" in piped
    if "--json" in words:
        assert json.loads(shown) == json.loads(piped)


@pytest.mark.parametrize(
    "words",
    [
        "train absent.csv --target y -o out.json",
        "prune absent.json --alpha 1 -o out.json",
        "export absent.json -o out.json",
        "predict m.json absent.csv -o out.csv",
        "counts absent.csv --target y -o out.csv",
    ],
)
def test_a_read_only_file_is_refused_before_anything_is_read(words: str) -> None:
    out = Path(words.split()[-1])
    out.write_text("old")
    out.chmod(0o444)
    assert "read-only" in refusal(*words.split())
    assert out.read_text() == "old"


def test_a_folder_that_takes_no_file_is_refused_before_anything_is_read() -> None:
    # Root may write in any folder that exists, so the link leads to one that doesn't.
    Path("out.json").symlink_to("absent/out.json")
    assert "cannot write out.json" in refusal("train", "absent.csv", "--target", "y", "-o", "out.json")


def test_a_replaced_file_keeps_its_owner_and_mode() -> None:
    out = Path("out.csv")
    out.touch(0o640)
    if os.geteuid() == 0:
        os.chown(out, 1234, 5678)
    old = out.stat()
    run("predict", "m.json", "t.csv", "-o", out)
    new = out.stat()
    assert (new.st_uid, new.st_gid, new.st_mode) == (old.st_uid, old.st_gid, old.st_mode)
    assert new.st_size > 0
