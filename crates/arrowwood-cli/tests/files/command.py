"""Running the binary."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

BINARY = Path(__file__).resolve().parents[4] / "target" / "release" / "arrowwood"
CART = ("--target", "y", "--algorithm", "cart")


def attempt(*words: object, before: str = ":", stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    """`before` is shell code to run first, such as a ulimit."""
    command = ["sh", "-c", f'{before}; exec "$0" "$@"', os.fspath(BINARY), *map(str, words)]
    return subprocess.run(command, input=stdin, capture_output=True, timeout=300, check=False)


def run(*words: object, before: str = ":", stdin: bytes = b"") -> str:
    done = attempt(*words, before=before, stdin=stdin)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def report(*words: object, before: str = ":") -> Any:
    return json.loads(run(*words, "--json", before=before))


def refusal(*words: object, before: str = ":") -> str:
    done = attempt(*words, before=before)
    assert (done.returncode, done.stdout) == (1, b""), done.stderr.decode()
    return done.stderr.decode()
