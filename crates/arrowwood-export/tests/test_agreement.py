"""`predict`, the rules and each SQL dialect give the same answer for every row."""

import json
import math
import os
import pty
import random
import subprocess
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from command import BINARY, FLIGHTS, Arrowwood, Refused, awkward_table
from databases import Database, ImportedSqlite, Postgres, Sqlite

RULES_IN_A_QUERY = 100
SPARK_RULES = 12


def assert_agree(arrowwood: Arrowwood, database: Database, rows: pa.Table, with_rules: bool = True) -> None:
    is_classes = "counts" in arrowwood.nodes()[0]
    expected = arrowwood.predict(rows, *["--proba"] * is_classes).to_pydict()
    database.load(rows)

    def computed(output: str) -> list[Any]:
        expression = arrowwood.export("sql", "--dialect", database.dialect, "--output", output)
        # Users put the expression inside queries of their own, which must leave room to parse it.
        return database.column(f"SELECT a FROM (SELECT row_id, ({expression}) AS a FROM t) s ORDER BY row_id")

    assert computed("leaf") == expected["leaf"]
    assert computed("prediction") == expected["prediction"]
    for name in [name for name in expected if name.startswith("proba_")][-2:]:
        assert computed(name.replace("_", ":", 1)) == pytest.approx(expected[name], rel=1e-12, abs=0)

    rules = arrowwood.rules("--dialect", database.dialect) if with_rules else []
    # Spark takes seconds to compile each query, so it is given only a spread of the nodes. A split can have
    # two rules: one for the rows that it shares, and one for those that stop there.
    leaves = sorted({rule["leaf"] for rule in rules})
    if database.dialect == "spark":
        leaves = leaves[:: 1 + len(leaves) // SPARK_RULES]
    fitted, rules = [], [rule for rule in rules if rule["leaf"] in leaves]
    for start in range(0, len(rules), RULES_IN_A_QUERY):
        some = list(enumerate(rules))[start : start + RULES_IN_A_QUERY]
        query = " UNION ALL ".join(f"SELECT row_id, {at} FROM t WHERE {rule['sql']}" for at, rule in some)
        fitted += [(row, rules[at]["leaf"]) for row, at in database.rows(query)]
    is_checked = {leaf: leaf in leaves or database.dialect != "spark" for leaf in expected["leaf"]}
    assert not with_rules or sorted(fitted) == [
        row for row in enumerate(expected["leaf"]) if is_checked[row[1]]
    ]


def random_table(seed: int, rows: int, classes: int, is_later: bool) -> pa.Table:
    """Columns of every type. A later table has unseen levels, and gaps in the columns that had none."""
    rng = random.Random(seed)
    words = ["a", "A", "b", "B", "a ", "", "é", "It's", "\\n", "z"]
    infinite = [-math.inf, -1e300, -0.0, 5e-324, 1e-7, 0.1, 1 / 3, 1.7e308, math.inf]
    pools: dict[str, tuple[pa.DataType, list[Any]]] = {
        "text": (pa.string(), words + ["Z", "new"] * is_later),
        "flag": (pa.bool_(), [False, True]),
        "bytes": (pa.binary(), [b"", b"\x00", b"\xff'", b"a"] + [b"A"] * is_later),
        "code": (pa.float64(), [0.1, 2.0, 3.5, math.nan] + [7.0] * is_later),
        "small": (pa.int8(), list(range(-6, 6))),
        "huge": (pa.int64(), [2**62 + step for step in range(6)]),
        "single": (pa.float32(), [step / 10 for step in range(0, 12, 2 - is_later)] + [math.nan]),
        "double": (pa.float64(), infinite + [math.nan] * is_later),
        "price": (pa.decimal128(12, 2), [Decimal(cents) / 100 for cents in range(-3, 9)]),
        "day": (pa.date32(), list(range(-3, 5))),
        "at": (pa.timestamp("us"), [10**15 + step for step in range(-3, 4)]),
        "zoned": (pa.timestamp("us", "UTC"), [10**15 + step * 500_000 for step in range(6)]),
        "clock": (pa.time64("us"), [3_600_000_000 + step for step in range(-2, 3)]),
        "grade": (pa.int8(), list(range(4 + is_later))),
    }
    signal = [rng.random() for _ in range(rows)]
    columns = {}
    for position, (name, (kind, pool)) in enumerate(pools.items()):
        gaps = 0.1 if is_later or position % 2 == 0 else 0
        draws = [None if rng.random() < gaps else rng.randrange(len(pool)) for _ in range(rows)]
        signal = [sum + (0.7 if at is None else math.sin(at)) for sum, at in zip(signal, draws, strict=True)]
        columns[name] = pa.array([None if at is None else pool[at] for at in draws], kind)
    grades = ["low", "fair", "high", "best", "novel"][: 4 + is_later]
    columns["grade"] = pa.DictionaryArray.from_arrays(columns["grade"], grades, ordered=True)
    columns["y"] = pa.array([f"k{int(sum) % classes}" for sum in signal] if classes else signal)
    return pa.table(columns)


@pytest.mark.parametrize(
    ("seed", "classes", "options"),
    [
        (1, 2, "--algorithm cart"),
        (2, 0, "--algorithm cart --min-leaf 2"),
        (3, 3, "--algorithm id3"),
        (4, 0, "--algorithm cart --categorical-split multiway --min-leaf 2"),
        (5, 3, "--algorithm cart --categorical-split one-vs-rest --class-weight balanced"),
        (6, 2, "--algorithm c45"),
        (7, 4, "--algorithm c45 --prune none"),
        (8, 3, "--algorithm c45 --categorical-split subset"),
        (9, 0, "--algorithm auto"),
    ],
)
def test_random_tables(
    arrowwood: Arrowwood, database: Database, seed: int, classes: int, options: str
) -> None:
    lacking = ["clock"] if database.dialect == "spark" else []
    training = random_table(seed, 400, classes, is_later=False).drop_columns(lacking)
    arrowwood.train(training, options + " --categorical code")
    assert len(arrowwood.nodes()) > 5
    assert_agree(
        arrowwood, database, random_table(-seed - 100, 1500, classes, is_later=True).drop_columns(lacking)
    )


@pytest.mark.parametrize("algorithm", ["auto", "c45", "id3 --max-depth 3"])
def test_flights(arrowwood: Arrowwood, database: Database, algorithm: str) -> None:
    flights = pq.read_table(FLIGHTS)
    arrowwood.train(flights[::20], f"--algorithm {algorithm}", "late")
    assert_agree(arrowwood, database, flights[1::100])


@pytest.mark.skipif("ARROWWOOD_SHARED" not in os.environ, reason="needs the reference data")
@pytest.mark.parametrize("algorithm", ["auto", "c45"])
@pytest.mark.parametrize("name", ["adult", "mushroom", "titanic"])
def test_reference_tables(arrowwood: Arrowwood, database: Database, name: str, algorithm: str) -> None:
    folder = Path(os.environ["ARROWWOOD_SHARED"], "data/tables")
    target = json.loads((folder / "index.json").read_text())[name]["target"]
    arrowwood.train(pq.read_table(folder / f"{name}.train.parquet"), f"--algorithm {algorithm}", target)
    assert_agree(arrowwood, database, pq.read_table(folder / f"{name}.test.parquet")[:3000])


@pytest.mark.parametrize("algorithm", ["cart", "id3"])
def test_awkward_text_stays_text(arrowwood: Arrowwood, database: Database, algorithm: str) -> None:
    table = awkward_table()
    if database.dialect == "spark":
        arrowwood.train(table)
        with pytest.raises(Refused, match="taken for a variable"):
            arrowwood.export("sql", "--dialect", "spark")
        table = table.rename_columns([name.replace("${", "$ {") for name in table.column_names])
    arrowwood.train(table, f"--algorithm {algorithm}")
    assert_agree(arrowwood, database, table)


def test_a_name_cannot_steer_the_terminal(arrowwood: Arrowwood) -> None:
    arrowwood.train(pa.table({"\x1b[2J": [1, 2], "y": ["a", "b"]}))
    screen, terminal = pty.openpty()
    command = [str(BINARY), "export", "model", "--format", "sql"]
    subprocess.run(command, cwd=arrowwood.folder, stdout=terminal, stderr=terminal, check=False)
    shown = os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert b"write to a file with -o" in shown and b"\x1b" not in shown


def alternating(values: pa.Array) -> pa.Table:
    """A tree of it cuts between every two values."""
    return pa.table({"x": values, "y": [row % 2 == 0 for row in range(len(values))]})


def test_a_deep_chain(arrowwood: Arrowwood, database: Database) -> None:
    table = alternating(pa.array(range(1200)))
    arrowwood.train(table)
    assert len(arrowwood.nodes()) == 2399
    assert_agree(arrowwood, database, table)


@pytest.mark.parametrize("runs", [40, 50, 51, 64])
def test_a_deep_sum_fits_sqlite_or_is_refused(arrowwood: Arrowwood, runs: int) -> None:
    rows = range(100 * runs)
    at = pa.array([row // 100 for row in rows], pa.timestamp("us"))
    arrowwood.train(
        pa.table({"at": at, "y": ["ab"[row // 100 % 2] if row > 9 else "c" for row in rows]}),
        "--algorithm c45",
    )
    try:
        assert_agree(arrowwood, Sqlite(), pa.table({"at": pa.array([None, *range(runs)], at.type)}))
    except Refused as refusal:
        assert runs > 40 and "too large for sqlite" in str(refusal)


def test_a_bushy_tree(arrowwood: Arrowwood, database: Database) -> None:
    table = pa.table({"x": range(2**11), "y": [row + 0.1 for row in range(2**11)]})
    arrowwood.train(table)
    assert_agree(arrowwood, database, table, with_rules=False)


def test_neighbouring_doubles(arrowwood: Arrowwood, database: Database) -> None:
    rng = random.Random(0)
    cuts = [rng.uniform(-1, 1) * 10.0 ** rng.randint(-320, 300) for _ in range(150)]
    cuts += [round(rng.uniform(-100, 100), rng.randint(0, 13)) for _ in range(150)]
    table = alternating(pa.array(sorted({x for cut in cuts for x in (cut, math.nextafter(cut, math.inf))})))
    arrowwood.train(table)
    assert_agree(arrowwood, database, table)


@pytest.mark.parametrize(
    ("values", "refusals"),
    [
        (pa.array([20180130, 20180131]), {}),
        (pa.array([-(2**63), 1 - 2**63]), {}),
        (pa.array([-math.inf, -1.0, 1.0, math.inf]), {}),
        (pa.array([0.1, 0.10000001, 16777216.0, 16777218.0], pa.float32()), {}),
        (pa.array([2**64 - 2, 2**64 - 1], pa.uint64()), {"sqlite": "64 bits"}),
        (pa.array([Decimal(f"1.{'0' * 29}{last}") for last in "12"]), {"sqlite": "15 digits"}),
        (
            pa.array([10**18 + step for step in range(3)], pa.timestamp("ns")),
            {"postgres": "microseconds", "spark": "microseconds"},
        ),
        (pa.array([-(10**13), 10**13, 10**13 + 1], pa.duration("us")), {"sqlite": "no durations"}),
        (pa.array(["a\0b", "a\0c"]), {"postgres": "NUL"}),
    ],
    ids=lambda case: str(getattr(case, "type", "")),
)
def test_fine_cuts_agree_or_are_refused(
    arrowwood: Arrowwood, database: Database, values: pa.Array, refusals: dict[str, str]
) -> None:
    arrowwood.train(alternating(values))
    assert len(arrowwood.nodes()) == 2 * len(values) - 1
    if database.dialect in refusals:
        with pytest.raises(Refused, match=f'column "x".*{refusals[database.dialect]}'):
            arrowwood.export("sql", "--dialect", database.dialect)
    else:
        assert_agree(arrowwood, database, alternating(values))


def test_nan_in_a_column_that_was_whole(arrowwood: Arrowwood, database: Database) -> None:
    arrowwood.train(pa.table({"x": [1, 2, 3, 9], "y": list("aaab")}))
    assert_agree(arrowwood, database, pa.table({"x": [math.nan, None, 6.0, 6.5]}))


def test_a_single_leaf(arrowwood: Arrowwood, database: Database) -> None:
    table = pa.table({"x": [1, 2], "y": ["a", "a"]})
    arrowwood.train(table)
    assert_agree(arrowwood, database, table)


def test_an_absent_column_is_an_error(arrowwood: Arrowwood, database: Database) -> None:
    arrowwood.train(pa.table({"height": [1, 2], "y": ["a", "b"]}))
    database.load(pa.table({"width": [1]}))
    expression = arrowwood.export("sql", "--dialect", database.dialect)
    with pytest.raises(Exception, match="height"):
        database.column(f"SELECT {expression} FROM t")


@pytest.mark.parametrize("algorithm", ["cart", "id3", "c45"])
def test_sqlite_after_import(arrowwood: Arrowwood, algorithm: str) -> None:
    table = random_table(1, 300, 2, is_later=False).select(["flag", "small", "price", "day", "y"])
    table = table.append_column("word", pa.array([None, "p", "q"] * 100))
    arrowwood.train(table, f"--algorithm {algorithm}")
    assert_agree(arrowwood, ImportedSqlite(), table)


def test_sqlite_refuses_text_that_it_would_misread(arrowwood: Arrowwood) -> None:
    arrowwood.train(alternating(pa.array([5, 1200])))
    database = Sqlite()
    database.load(pa.table({"x": ["$1,200"]}))
    with pytest.raises(Exception, match=r"convert the column x.*\$1,200"):
        database.column(f"SELECT {arrowwood.export('sql', '--dialect', 'sqlite')} FROM t")


@pytest.mark.parametrize("levels", [["a  ", "bb ", "ccc", None], ["a", "bb", "ccc", None]])
def test_postgres_char(arrowwood: Arrowwood, postgres_address: str, levels: list[str | None]) -> None:
    table = pa.table({"x": levels, "y": list("pqrs")})
    arrowwood.train(table)
    database = Postgres(postgres_address)
    database.load(table)
    database.connection.execute("ALTER TABLE t ALTER x TYPE char(3)")
    expression = arrowwood.export("sql", "--dialect", "postgres")
    assert database.column(f"SELECT {expression} FROM t ORDER BY row_id") == list("pqrs")


@pytest.mark.parametrize("database", ["duckdb", "spark"], indirect=True)
def test_structs_and_int96_in_the_file_that_was_trained_on(arrowwood: Arrowwood, database: Database) -> None:
    rows = range(24)
    columns = {
        "t": [{"in": {"ci.ty": "ab"[row % 2]}} for row in rows],
        "flat.name": [row // 2 % 2 for row in rows],
        "at": pa.array([row // 4 * 3600 for row in rows], pa.timestamp("s")),
        "y": [row + 0.5 for row in rows],
    }
    path = str(arrowwood.folder / "t.parquet")
    pq.write_table(pa.table(columns), path, use_deprecated_int96_timestamps=True, store_schema=False)
    arrowwood.run("train", path, "--target", "y", "--algorithm", "cart", "-o", "model")
    table = f"parquet.`{path}`" if database.dialect == "spark" else f"'{path}'"
    expression = arrowwood.export("sql", "--dialect", database.dialect)
    assert database.column(f"SELECT {expression} FROM {table} t ORDER BY y") == columns["y"]
