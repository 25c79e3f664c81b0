"""A real S3 server gives what the same files on disk do."""

from pathlib import Path

import deltalake
import pyarrow as pa
import pytest
from conftest import Command
from servers import HOST, S3, Proxy
from tables import NAMES, partitioned, saved

SMALL = ("--memory-limit", "16MiB")


@pytest.mark.parametrize("name", NAMES)
def test_every_format_in_every_command(arrowwood: Command, s3: S3, table: pa.Table, name: str) -> None:
    s3.put(name, saved(table, name))
    url = f"s3://bucket/{name}"
    assert arrowwood.model(url, "--test", url) == arrowwood.model(name)
    for before, after in [
        (["predict", "model.json"], ["--keep", "x5"]),
        (["predict", "model.json"], ["--keep", "x5", *SMALL]),
        (["evaluate", "model.json"], ["--json"]),
        (["rules", "model.json", "--data"], ["--json"]),
        (["prune", "model.json", "-o", "pruned.json", "--validation"], ["--json"]),
        (["rank"], ["--target", "y", "--json"]),
        (["counts"], ["--target", "y", "--features", "city"]),
        (["entropy"], ["--of", "y", "--given", "city", "--json"]),
    ]:
        assert arrowwood.run(*before, url, *after) == arrowwood.run(*before, name, *after)


@pytest.mark.parametrize(
    "path", ["hive", "hive/", "hive/day=1*", "hive/day=?/*/part-1?.parquet", "hi*/**/*-[03].parquet"]
)
def test_prefixes_and_patterns(arrowwood: Command, s3: S3, table: pa.Table, path: str) -> None:
    for key, content in {**partitioned(table, "hive"), "hive2.csv": b"other\n1\n"}.items():
        s3.put(key, content)
    arrowwood.model("hive")
    keep = ("--keep", "day,at,x0")
    assert arrowwood.run("predict", "model.json", f"s3a://bucket/{path}", *keep) == arrowwood.run(
        "predict", "model.json", path, *keep
    )


def test_only_the_needed_chunks_are_fetched(
    arrowwood: Command, s3: S3, proxy: Proxy, table: pa.Table
) -> None:
    content = saved(table, "t.parquet")
    s3.put("chunks.parquet", content)
    arrowwood.model("s3://bucket/chunks.parquet", "--features", "x0")
    assert len(content) / 7 < proxy.bytes < len(content) / 5


def test_small_row_groups_share_requests(arrowwood: Command, s3: S3, proxy: Proxy, table: pa.Table) -> None:
    s3.put("groups.parquet", saved(table, "t.parquet", group_rows=200))
    assert arrowwood.model("s3://bucket/groups.parquet") == arrowwood.model("t.parquet")
    # The logs of Delta Lake, Hudi and Iceberg are each sought once.
    assert proxy.listings == 3
    assert proxy.requests - proxy.listings < 10


@pytest.mark.parametrize("name", ["t.parquet", "t.csv"])
def test_dropped_connections_are_resumed(
    arrowwood: Command, s3: S3, proxy: Proxy, table: pa.Table, name: str
) -> None:
    s3.put(f"dropped/{name}", saved(table, name))
    proxy.drops = 4
    assert arrowwood.model(f"s3://bucket/dropped/{name}") == arrowwood.model(name)
    assert proxy.drops == 0


@pytest.mark.parametrize("name", ["t.parquet", "t.arrow", "t.csv"])
def test_an_object_that_changes_between_passes_is_refused(
    arrowwood: Command, s3: S3, proxy: Proxy, table: pa.Table, name: str
) -> None:
    key, other, content = f"changing/{name}", saved(table[::-1], name), saved(table, name)
    s3.put(key, content)

    def change() -> None:
        if proxy.bytes > 0.9 * len(content):
            s3.put(key, other)
            proxy.on_request = lambda: None

    proxy.on_request = change
    message = arrowwood.refusal("rank", f"s3://bucket/{key}", "--target", "y", *SMALL)
    assert f"s3://bucket/{key}: it changed while it was being read" in message


def test_a_presigned_url(arrowwood: Command, s3: S3, table: pa.Table) -> None:
    s3.put("signed/a b+c.parquet", saved(table, "t.parquet"))
    url = f"http://{HOST}:{s3.port}{s3.signed('GET', 'signed/a b+c.parquet')}"
    assert arrowwood.model(url) == arrowwood.model("t.parquet")
    assert "a%20b%2Bc.parquet has no column" in arrowwood.refusal("rank", url, "--target", "z")
    assert "HTTP 403" in arrowwood.refusal(
        "rank", url.replace("Expires=3600", "Expires=3601"), "--target", "y"
    )


def test_failures_name_the_object_and_the_cause(arrowwood: Command, s3: S3) -> None:
    s3.put("empty.csv", b"")
    s3.put("delta/_delta_log/0.json", b"{}")
    for path, cause in [
        ("s3://bucket/absent", "no data files are in or match s3://bucket/absent"),
        ("s3://bucket/empty.csv", "s3://bucket/empty.csv is empty"),
        ("s3://bucket/delta", "Delta Lake"),
        ("s3://bucket/a//b", "a name in its path is empty"),
        ("s3://id:sec/secret@bucket/t.csv", "s3://bucket/t.csv: its credentials belong in the environment"),
        ("s3://bucket/t.csv?X-Amz-Signature=secret", "s3://bucket/t.csv: its credentials belong"),
    ]:
        assert cause in arrowwood.refusal("rank", path, "--target", "y")
    arrowwood.environment["AWS_SECRET_ACCESS_KEY"] = "wrong-secret"
    for path in ("s3://bucket/empty.csv", "s3://bucket/delta/"):
        assert "access is denied" in arrowwood.refusal("rank", path, "--target", "y")


def test_a_delta_table_is_refused_by_any_path(arrowwood: Command, s3: S3) -> None:
    deltalake.write_deltalake("lake", pa.table({"year": [1, 1, 2], "y": [1, 2, 3]}), partition_by=["year"])
    deltalake.DeltaTable("lake").delete("y = 1")
    for file in filter(Path.is_file, Path("lake").rglob("*")):
        s3.put(str(file), file.read_bytes())
    one = next(Path("lake").rglob("*.parquet"))
    for path in ("lake", "lake/*", "lake/**/*.parquet", "lake/year=1", "lak?/year=1/", one):
        message = arrowwood.refusal("rank", f"s3://bucket/{path}", "--target", "y")
        assert "s3://bucket/lake holds a Delta Lake table" in message


def test_only_committed_objects_are_read_and_only_once(arrowwood: Command, s3: S3, table: pa.Table) -> None:
    kept, lost = saved(table[:500], "kept.parquet"), saved(table[500:900], "lost.parquet")
    for key, content in {
        "stream/part-0.parquet": kept,
        "stream/part-1.parquet": lost,
        "stream/_spark_metadata/0": b'v1\n{"path":"s3a://old/stream/part-0.parquet","action":"add"}',
        "job/part-0-tid-1-a.parquet": kept,
        "job/part-0-tid-2-a.parquet": lost,
        "job/_committed_1": b'{"added":["part-0-tid-1-a.parquet"],"removed":[]}',
        "job/_started_2": b"",
    }.items():
        s3.put(key, content)
    for paths in (
        ["stream", "stream/*"],
        ["stream/part-0.parquet", "stream/part-1.parquet"],
        ["job"],
        ["job/part-0-tid-1-a.parquet", "job/part-0-tid-2-a.parquet"],
    ):
        assert arrowwood.model(*(f"s3://bucket/{path}" for path in paths)) == arrowwood.model("kept.parquet")
