"""Tables on a web server, which runs on this machine."""

import functools
import multiprocessing
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import arrowwood as aw


@pytest.fixture
def url(root, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=root / "testdata")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/weather.csv"
        server.shutdown()


def tree_of(data):
    return aw.train(data, "play", algorithm="id3", memory_limit="100MiB").export("text")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_url_is_read_before_and_after_a_fork(root, url):
    expected = tree_of(root / "testdata/weather.csv")
    assert tree_of(url) == tree_of(Path(url)) == expected
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(tree_of, [url]).get(timeout=120) == expected


def test_an_absent_file_is_not_found_and_its_query_is_not_shown(url):
    with pytest.raises(FileNotFoundError, match=r"weather\.csv\.gz: HTTP 404"):
        tree_of(f"{url}.gz?signature=secret")


def test_a_memory_limit_is_bytes_or_a_size(root):
    path = root / "testdata/weather.csv"
    assert aw.train(path, "play", memory_limit=50_000_000).export("text") == aw.train(path, "play").export(
        "text"
    )
    with pytest.raises(aw.ArrowwoodError, match="100 B is too little"):
        aw.train(path, "play", memory_limit=100)
