"""Web servers, and stand-ins for Google's and Azure's stores."""

import contextlib
import itertools
import ssl
import subprocess
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pytest
from conftest import Command
from servers import HOST, Handler, Web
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


def test_a_redirect_takes_no_secret_along(arrowwood: Command, web: Web, table: pa.Table) -> None:
    heard = []

    def redirect(request: Handler) -> bool:
        request.reply(302, b"", {"Location": f"{other.url}/first"})
        return True

    def listen(request: Handler) -> bool:
        heard.append(f"{request.path}{request.headers}")
        if request.path == "/first":
            request.reply(302, b"", {"Location": "/bucket/t.csv"})
        return request.path == "/first"

    del arrowwood.environment["AZURE_STORAGE_ACCOUNT_KEY"]
    with Web() as other:
        other.files["t.csv"], web.intercept, other.intercept = saved(table[:100], "t.csv"), redirect, listen
        for url in (f"{web.url}/t.csv?sig=secret".replace("//", "//me:pw@"), "az://bucket/t.csv?sig=secret"):
            assert arrowwood.model(url) == arrowwood.model("t.csv")
        other.shutdown()
    assert heard
    assert not [text for text in heard if "secret" in text or "authorization" in text.lower()]


@pytest.mark.parametrize("habit", ["file name", "chunks", "no total", "busy"])
def test_unusual_answers(arrowwood: Command, web: Web, table: pa.Table, habit: str) -> None:
    content, refusals = saved(table[:20_000], "t.parquet"), [503, 503]

    def answer(request: Handler) -> bool:
        status, body, headers = 200, content, {"ETag": '"1"'}
        if (asked := request.headers["Range"]) and habit != "busy":
            first, last = map(int, asked.removeprefix("bytes=").split("-"))
            status, body = 206, content[first : last + 1]
            total = "*" if habit == "no total" else len(content)
            headers["Content-Range"] = f"bytes {first}-{first + len(body) - 1}/{total}"
        if habit == "busy" and not asked and refusals:
            request.reply(refusals.pop(), b"")
        elif habit == "chunks":
            request.protocol_version = "HTTP/1.1"
            request.send_response(status)
            for name, value in {**headers, "Transfer-Encoding": "chunked", "Connection": "close"}.items():
                request.send_header(name, value)
            request.end_headers()
            request.wfile.write(b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body))
        else:
            odd = {"Content-Disposition": 'attachment; filename="café"', "Last-Modified": "2024-01-01"}
            with contextlib.suppress(OSError):
                request.reply(status, body, headers | odd if habit == "file name" else headers)
        return True

    web.intercept = answer
    assert arrowwood.model(f"{web.url}/t.parquet") == arrowwood.model("t.parquet")


@pytest.mark.parametrize("root", ["s3://bucket", "gs://bucket", "az://bucket"])
def test_odd_keys_and_narrow_rights(arrowwood: Command, web: Web, table: pa.Table, root: str) -> None:
    def deny(request: Handler) -> bool:
        is_denied = "team/t/" not in unquote(request.path)
        if is_denied:
            request.reply(403, b"")
        return is_denied

    arrowwood.environment["AWS_ENDPOINT_URL"], web.intercept = web.url, deny
    markers = dict.fromkeys(["v1.2/", "v1.2", "v1.3/", "_logs//a", "/"], b"")
    files = {**markers, "v1.2/a.parquet": saved(table[:500], "t.parquet")}
    web.files = {f"team/t/{key}": content for key, content in files.items()}
    assert arrowwood.model(f"{root}/team/t") == arrowwood.model("t.parquet")
    web.files["team/t/old//b.csv"] = b"x"
    assert arrowwood.model(f"{root}/team/t/*/*.parquet") == arrowwood.model("t.parquet")
    assert '"team/t/old//b.csv"' in arrowwood.refusal("rank", f"{root}/team/t", "--target", "y")
    assert "HTTP 403" in arrowwood.refusal("rank", f"{root}/team/u", "--target", "y")
