"""Web servers, and stand-ins for Google's and Azure's stores."""

import itertools
import ssl
import subprocess
from pathlib import Path

import pyarrow as pa
import pytest
from conftest import Command
from servers import HOST, Web
from tables import NAMES, partitioned, saved


@pytest.mark.parametrize(
    ("has_ranges", "tag"), [(True, '"{}"'), (True, 'W/"{}"'), (True, None), (False, None)]
)
def test_any_web_server(
    arrowwood: Command, web: Web, table: pa.Table, has_ranges: bool, tag: str | None
) -> None:
    web.has_ranges, web.tag = has_ranges, tag
    for name in NAMES:
        web.files[name] = saved(table[:20_000], name)
        assert arrowwood.model(f"{web.url}/bucket/{name}") == arrowwood.model(name)


def test_a_change_is_seen_though_the_server_ignores_conditions(
    arrowwood: Command, web: Web, table: pa.Table
) -> None:
    versions = itertools.chain([saved(table, "t.arrow")] * 2, itertools.repeat(saved(table[::-1], "t.arrow")))
    web.on_request = lambda: web.files.update({"t.arrow": next(versions)})
    assert "it changed while" in arrowwood.refusal("rank", f"{web.url}/bucket/t.arrow", "--target", "y")


def test_https_needs_a_trusted_certificate(arrowwood: Command, table: pa.Table) -> None:
    request = f"req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN={HOST}"
    extensions = f"-addext subjectAltName=IP:{HOST} -addext basicConstraints=CA:FALSE"
    subprocess.run(["openssl", *request.split(), *extensions.split()], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert.pem", "key.pem")
    with Web(tls) as web:
        web.files["t.parquet"], url = saved(table[:20_000], "t.parquet"), f"{web.url}/bucket/t.parquet"
        assert "certificate" in arrowwood.refusal("rank", f"{url}?secret", "--target", "y")
        arrowwood.environment["SSL_CERT_FILE"] = str(Path("cert.pem").resolve())
        assert arrowwood.model(url) == arrowwood.model("t.parquet")
        web.shutdown()


@pytest.mark.parametrize(
    "root", ["gs://bucket", "gcs://bucket", "az://bucket", "abfss://bucket@account.dfs.core.windows.net"]
)
def test_google_and_azure(arrowwood: Command, web: Web, table: pa.Table, root: str) -> None:
    web.files = {
        **partitioned(table, "hive"),
        "hive/day=1": b"",
        "t.parquet": saved(table[:20_000], "t.parquet"),
    }
    for path in ("t.parquet", "hive", "hive/day=2/*/*.parquet"):
        assert arrowwood.model(f"{root}/{path}") == arrowwood.model(path)


def test_secrets_in_urls_are_sent_but_never_shown(arrowwood: Command, web: Web, table: pa.Table) -> None:
    web.files["t.csv"] = saved(table[:100], "t.csv")
    with_user = f"{web.url}/bucket/t.csv".replace("//", "//me:my%2Fsecret@")
    with_query = f"{web.url}/bucket/t.csv?sig=secret"
    del arrowwood.environment["AZURE_STORAGE_ACCOUNT_KEY"]
    for url, sent in [
        (with_user, "Basic bWU6bXkvc2VjcmV0"),
        (with_query, "?sig=secret"),
        ("az://bucket/t.csv?sv=1&sig=secret", "sig=secret"),
    ]:
        web.required = sent
        assert arrowwood.model(url) == arrowwood.model("t.csv")
        assert "t.csv has no column" in arrowwood.refusal("rank", url, "--target", "z")
        web.required = "something else"
        assert "t.csv: HTTP 403" in arrowwood.refusal("rank", url, "--target", "y")
        assert "only tables can be read from one" in arrowwood.refusal("predict", url, "t.csv")
        assert "only tables" in arrowwood.refusal("train", "t.csv", "--target", "y", "-o", url)
        assert "t.csv" in arrowwood.refusal("predict", "model.json", "t.csv", "-o", url)
        assert "unexpected argument" in arrowwood.refusal("export", "model.json", url)
    assert "a kind of URL" in arrowwood.refusal("rank", with_user.replace("http", "ftp"), "--target", "y")
