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


def report(document: str) -> dict[str, Any]:
    """Parse a JSON report, and warn of its notes."""
    parsed: dict[str, Any] = json.loads(document)
    warn(parsed.get("notes", ()), depth=2)
    return parsed
