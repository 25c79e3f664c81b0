"""The command line's notes, as warnings."""

import json
import warnings
from collections.abc import Iterable
from typing import Any


class ArrowwoodWarning(UserWarning):
    """Something that the command line would note, such as a column left out or a level never seen."""


def warn(notes: Iterable[str], depth: int = 1) -> None:
    """Warn on behalf of the user's call, which is `depth` of our functions above this one's caller."""
    for note in notes:
        warnings.warn(note, ArrowwoodWarning, stacklevel=2 + depth)


def report(document: str, **more: Any) -> dict[str, Any]:
    """Parse a JSON report, add any `more` fields, and warn of its notes."""
    parsed: dict[str, Any] = json.loads(document) | more
    warn(parsed.get("notes", ()), depth=2)
    scored = "scored" if parsed.get("tested_on_training_rows") else "test"
    for part, rows in (("out_of_bag", "out-of-bag"), ("test", scored)):
        warn((f"on the {rows} rows: {note}" for note in parsed.get(part, {}).get("notes", ())), depth=2)
    return parsed
