"""The release binary, run on URLs. `just test-remote` runs these tests.

Each run's whole environment is explicit credentials and endpoints, so it reaches only these servers.
"""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from servers import HOST, KEY_ID, REGION, S3, SECRET, Proxy, Web, seaweed

BINARY = Path(__file__).resolve().parents[4] / "target" / "release" / "arrowwood"


class Command:
    def __init__(self, environment: dict[str, str]) -> None:
        self.environment = environment

    def attempt(self, *words: object) -> subprocess.CompletedProcess[str]:
        command = [os.fspath(BINARY), *map(str, words)]
        done = subprocess.run(
            command, env=self.environment, capture_output=True, text=True, timeout=120, check=False
        )
        for secret in (KEY_ID, "secret", "Signature=", "X-Amz", "c2VjcmV0"):
            assert secret not in done.stdout + done.stderr
        return done

    def run(self, *words: object) -> str:
        done = self.attempt(*words)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def refusal(self, *words: object) -> str:
        done = self.attempt(*words)
        assert done.returncode in (1, 2), done.stderr
        return done.stderr

    def model(self, *words: object) -> bytes:
        self.run(
            "train", *words, "--target", "y", "--algorithm", "cart", "--max-depth", 4, "-o", "model.json"
        )
        return Path("model.json").read_bytes()


@pytest.fixture(autouse=True)
def in_temporary_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def table() -> pa.Table:
    random, rows = np.random.default_rng(1), 200_000
    columns = {f"x{index}": random.normal(size=rows) for index in range(6)}
    city = random.choice(["Oslo", "Lima", "Pune"], rows)
    label = np.where(columns["x0"] + (city == "Lima") > columns["x1"], "yes", "no")
    return pa.table({**columns, "city": city, "y": label})


@pytest.fixture(scope="session")
def s3() -> Iterator[S3]:
    weed = shutil.which("weed")
    assert weed, "these tests need SeaweedFS's `weed` on the path"
    # The paths of its sockets must be short.
    with tempfile.TemporaryDirectory() as folder, seaweed(weed, Path(folder)) as store:
        yield store


@pytest.fixture
def proxy(s3: S3) -> Iterator[Proxy]:
    proxy = Proxy(s3.port)
    with proxy.listener:
        yield proxy


@pytest.fixture
def web() -> Iterator[Web]:
    with Web() as server:
        yield server
        server.shutdown()


@pytest.fixture
def arrowwood(proxy: Proxy, web: Web) -> Command:
    account = {
        "gcs_base_url": web.url,
        "disable_oauth": True,
        "client_email": "",
        "private_key": "",
        "private_key_id": "",
    }
    return Command(
        {
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": REGION,
            "AWS_ENDPOINT_URL": f"http://{HOST}:{proxy.port}",
            "GOOGLE_SERVICE_ACCOUNT_KEY": json.dumps(account),
            "AZURE_STORAGE_ACCOUNT_NAME": "account",
            "AZURE_STORAGE_ACCOUNT_KEY": "c2VjcmV0",
            "AZURE_STORAGE_ENDPOINT": web.url,
        }
    )
