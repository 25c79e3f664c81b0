"""The release binary, run on files that other libraries write. `just test-files` runs these tests."""

from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def in_temporary_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
