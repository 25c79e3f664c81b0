"""Fixtures for running exports in the programs that they are for. `just test-exports` runs these tests."""

from collections.abc import Iterator
from pathlib import Path

import pytest
from command import Arrowwood
from databases import Database, DuckDb, Postgres, Sqlite, postgres_server


@pytest.fixture
def arrowwood(tmp_path: Path) -> Arrowwood:
    return Arrowwood(tmp_path)


@pytest.fixture(scope="session")
def postgres_address() -> Iterator[str]:
    with postgres_server() as address:
        yield address


@pytest.fixture(params=["duckdb", "sqlite", "postgres"])
def database(request: pytest.FixtureRequest) -> Iterator[Database]:
    opened: Database
    if request.param == "postgres":
        opened = Postgres(request.getfixturevalue("postgres_address"))
    else:
        opened = DuckDb() if request.param == "duckdb" else Sqlite()
    yield opened
    opened.connection.close()
