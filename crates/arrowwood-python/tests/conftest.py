from pathlib import Path

import pyarrow.parquet as pq
import pytest

ROOT = Path(__file__).resolve().parents[3]


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def flights():
    return pq.read_table(ROOT / "testdata/flights.parquet").take(list(range(0, 300_000, 100)))
