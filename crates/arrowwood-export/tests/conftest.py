"""Fixtures for running exports in the programs that they are for. `just test-exports` runs these tests."""

from collections.abc import Iterator
from pathlib import Path

import pytest
from command import Arrowwood
from databases import Database, DuckDb, Postgres, Spark, Sqlite, postgres_server, spark_session
from pyspark.sql import SparkSession


@pytest.fixture
def arrowwood(tmp_path: Path) -> Arrowwood:
    return Arrowwood(tmp_path)


@pytest.fixture(scope="session")
def postgres_address() -> Iterator[str]:
    with postgres_server() as address:
        yield address


@pytest.fixture(scope="session")
def spark(tmp_path_factory: pytest.TempPathFactory) -> Iterator[SparkSession]:
    with spark_session(tmp_path_factory.mktemp("warehouse")) as session:
        yield session


@pytest.fixture(params=["duckdb", "sqlite", "postgres", "spark"])
def database(request: pytest.FixtureRequest) -> Iterator[Database]:
    opened: Database
    if request.param == "postgres":
        opened = Postgres(request.getfixturevalue("postgres_address"))
    elif request.param == "spark":
        opened = Spark(request.getfixturevalue("spark"), request.getfixturevalue("tmp_path"))
    else:
        opened = DuckDb() if request.param == "duckdb" else Sqlite()
    yield opened
    opened.close()
