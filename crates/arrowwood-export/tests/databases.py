"""Databases that can hold an Arrow table as `t`. Each compares text without regard to case."""

import contextlib
import datetime
import os
import secrets
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import duckdb
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession, functions


class Database:
    dialect: str
    connection: Any

    def load(self, table: pa.Table) -> None:
        """Replaces `t` with the table, and a column `row_id` that counts from 0."""
        columns = [plain(column) for column in table.columns] + [pa.array(range(len(table)))]
        self.drop()
        self.create(pa.table(columns, names=[*table.column_names, "row_id"]))

    def drop(self) -> None:
        self.connection.execute("DROP TABLE IF EXISTS t")

    def close(self) -> None:
        self.connection.close()

    def rows(self, query: str) -> list[Any]:
        return list(self.connection.execute(query).fetchall())

    def create(self, table: pa.Table) -> None:
        raise NotImplementedError

    def column(self, query: str) -> list[Any]:
        return [row[0] for row in self.rows(query)]


class DuckDb(Database):
    dialect = "duckdb"

    def __init__(self) -> None:
        self.connection = duckdb.connect(config={"autoinstall_known_extensions": False})
        self.connection.execute("SET default_collation = 'nocase'; SET TimeZone = 'Asia/Tokyo'")

    def create(self, table: pa.Table) -> None:
        self.connection.from_arrow(table).create("t")


class Sqlite(Database):
    dialect = "sqlite"

    def __init__(self) -> None:
        self.connection = sqlite3.connect(":memory:")

    def create(self, table: pa.Table) -> None:
        columns = ", ".join(f"{quoted(name)} COLLATE NOCASE" for name in table.column_names)
        self.connection.execute(f"CREATE TABLE t ({columns})")
        rows = zip(*map(self.cells, table.columns), strict=True)
        self.connection.executemany(f"INSERT INTO t VALUES ({', '.join('?' * table.num_columns)})", rows)

    @staticmethod
    def cells(column: pa.ChunkedArray) -> list[Any]:
        if pa.types.is_decimal(column.type):
            return [None if cell is None else float(cell) for cell in column.to_pylist()]
        if pa.types.is_timestamp(column.type) and column.type.unit == "ns":
            return list(column.cast(pa.string()).to_pylist())
        spelt = (datetime.date, datetime.time)
        return [cell.isoformat() if isinstance(cell, spelt) else cell for cell in column.to_pylist()]


class ImportedSqlite(Sqlite):
    """Every cell is text, as after `.import`."""

    def create(self, table: pa.Table) -> None:
        texts = [column.cast(pa.string()).fill_null("") for column in table.columns[:-1]]
        super().create(pa.table([*texts, table["row_id"]], names=table.column_names))


class Postgres(Database):
    dialect = "postgres"
    TYPES: ClassVar = {
        "string": "text COLLATE pg_temp.nocase",
        "binary": "bytea",
        "bool": "boolean",
        "int": "bigint",
        "uint": "numeric",
        "decimal": "numeric",
        "float": "real",
        "double": "double precision",
        "date": "date",
        "timestamp[us, tz": "timestamptz",
        "timestamp": "timestamp",
        "time": "time",
        "duration": "interval",
    }

    def __init__(self, address: str) -> None:
        self.connection = psycopg.connect(address, autocommit=True)
        self.connection.execute("SET jit = off; SET TimeZone = 'Asia/Tokyo'")
        self.connection.execute(
            "CREATE COLLATION pg_temp.nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
        )

    def create(self, table: pa.Table) -> None:
        def declared(field: pa.Field) -> str:
            kind = next(kind for prefix, kind in self.TYPES.items() if str(field.type).startswith(prefix))
            return f"{quoted(field.name)} {kind}"

        self.connection.execute(f"CREATE TEMP TABLE t ({', '.join(map(declared, table.schema))})")
        with self.connection.cursor().copy("COPY t FROM STDIN") as copy:
            for row in zip(*(column.to_pylist() for column in table.columns), strict=True):
                copy.write_row(row)


class Spark(Database):
    """It reads a Parquet file, since rows that it is handed never meet its generated code."""

    dialect = "spark"

    def __init__(self, session: SparkSession, folder: Path) -> None:
        self.session, self.folder = session, folder

    def create(self, table: pa.Table) -> None:
        def column(position: int, field: pa.Field) -> Any:
            stored = functions.col(f"c{position}")
            if pa.types.is_duration(field.type):
                stored = stored * functions.expr("INTERVAL '0.000001' SECOND")
            return (stored.cast("string COLLATE UTF8_LCASE") if field.type == pa.string() else stored).alias(
                field.name
            )

        path = self.folder / f"{secrets.token_hex()}.parquet"
        pq.write_table(table.rename_columns([f"c{at}" for at in range(table.num_columns)]), path)
        frame = self.session.read.parquet(str(path)).select(
            *map(column, range(table.num_columns), table.schema)
        )
        frame.createOrReplaceTempView("t")

    def drop(self) -> None:
        self.session.catalog.dropTempView("t")

    close = drop

    def rows(self, query: str) -> list[Any]:
        return self.session.sql(query).collect()


@contextlib.contextmanager
def spark_session(folder: Path) -> Iterator[SparkSession]:
    """Runs Spark in one process, on loopback."""
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost")
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.warehouse.dir": str(folder),
        "spark.sql.session.timeZone": "Asia/Tokyo",
        "spark.sql.shuffle.partitions": "1",
    }
    with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as session:
        session.sparkContext.setLogLevel("OFF")
        yield session


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    return column.cast(pa.string()) if pa.types.is_large_string(column.type) else column


@contextlib.contextmanager
def postgres_server() -> Iterator[str]:
    """Runs a new server on loopback, and yields its address."""
    # Debian keeps the server's programs off the path.
    path = os.pathsep.join([os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))])
    user = "nobody" if os.geteuid() == 0 else None
    password = secrets.token_hex()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    with tempfile.TemporaryDirectory() as folder:

        def run(program: str, *arguments: str) -> None:
            found = shutil.which(program, path=path)
            assert found, f"{program} is not installed"
            subprocess.run([found, "-D", "data", *arguments], cwd=folder, user=user, check=True)

        Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, user)
        run(
            "initdb",
            "-U",
            "test",
            "-A",
            "password",
            "--pwfile=password",
            "-E",
            "UTF8",
            "--no-locale",
            "--no-sync",
        )
        run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
        try:
            yield f"host=127.0.0.1 port={port} user=test password={password} dbname=postgres"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
