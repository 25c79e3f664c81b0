"""Servers on the loopback interface: a real S3 store, a proxy that misbehaves, and a stand-in for the rest."""

import contextlib
import hashlib
import hmac
import http.client
import json
import socket
import ssl
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, quote, unquote, urlencode, urlsplit

HOST = "127.0.0.1"
KEY_ID, SECRET, REGION = "arrowwood-test-id", "arrowwood-test-secret", "us-east-1"
DATE = "Mon, 01 Jan 2024 00:00:00 GMT"


class S3:
    """SeaweedFS, with one bucket."""

    def __init__(self, port: int) -> None:
        self.port = port

    def signed(self, method: str, key: str) -> str:
        """The path and query of a presigned request, by AWS Signature Version 4."""
        stamp = datetime.now(UTC).strftime("%Y%m%dT%H%M%SZ")
        scope = [stamp[:8], REGION, "s3", "aws4_request"]
        path = quote(f"/bucket/{key}".rstrip("/"))
        query = urlencode(
            {
                "X-Amz-Algorithm": "AWS4-HMAC-SHA256",
                "X-Amz-Credential": "/".join([KEY_ID, *scope]),
                "X-Amz-Date": stamp,
                "X-Amz-Expires": 3600,
                "X-Amz-SignedHeaders": "host",
            }
        )
        request = f"{method}\n{path}\n{query}\nhost:{HOST}:{self.port}\n\nhost\nUNSIGNED-PAYLOAD"
        text = f"AWS4-HMAC-SHA256\n{stamp}\n{'/'.join(scope)}\n{hashlib.sha256(request.encode()).hexdigest()}"
        signature = f"AWS4{SECRET}".encode()
        for part in (*scope, text):
            signature = hmac.digest(signature, part.encode(), "sha256")
        return f"{path}?{query}&X-Amz-Signature={signature.hex()}"

    def put(self, key: str, content: bytes) -> None:
        with contextlib.closing(http.client.HTTPConnection(HOST, self.port, timeout=60)) as connection:
            connection.request("PUT", self.signed("PUT", key), content)
            answer = connection.getresponse()
            if answer.status != 200:
                raise OSError(answer.read())


@contextlib.contextmanager
def seaweed(weed: str, folder: Path) -> Iterator[S3]:
    names = [
        f"{server}.port{kind}" for server in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    ]
    with contextlib.ExitStack() as stack:
        ports = {
            name: stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for name in names
        }
    identity = {
        "name": "test",
        "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}],
        "actions": ["Admin"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    options = {
        **ports,
        "dir": folder,
        "ip": HOST,
        "ip.bind": HOST,
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 256,
        "volume.max": 32,
        "filer.localSocket": folder / "filer",
        "s3": "true",
        "s3.config": folder / "s3.json",
        "s3.localSocket": folder / "s3",
        "s3.port.iceberg": 0,
    }
    command = [weed, "server", *(f"-{name}={value}" for name, value in options.items())]
    with (
        (folder / "log").open("wb") as log,
        subprocess.Popen(command, cwd=folder, env={}, stdout=log, stderr=log) as server,
    ):
        try:
            store, deadline = S3(ports["s3.port"]), time.monotonic() + 120
            for key in ("", "ready"):
                while True:
                    try:
                        store.put(key, key.encode())
                        break
                    except OSError:
                        if server.poll() is not None or time.monotonic() > deadline:
                            raise
                        time.sleep(0.2)
            yield store
        finally:
            server.kill()


class Proxy:
    """Passes connections on to a port, and counts what goes by."""

    def __init__(self, port: int) -> None:
        self.listener = socket.create_server((HOST, 0), backlog=128)
        self.port = self.listener.getsockname()[1]
        self.bytes = self.requests = self.listings = 0
        # The next so many connections are cut once they have carried 100 kB.
        self.drops = 0
        # Called before each request is passed on.
        self.on_request: Callable[[], None] = lambda: None
        self.lock = threading.Lock()
        threading.Thread(target=self.accept, args=(port,), daemon=True).start()

    def accept(self, port: int) -> None:
        with contextlib.suppress(OSError):
            while True:
                client, server = self.listener.accept()[0], socket.create_connection((HOST, port))
                for pump in (self.ask, self.answer):
                    threading.Thread(target=pump, args=(client, server), daemon=True).start()

    def ask(self, client: socket.socket, server: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while request := client.recv(1 << 16):
                with self.lock:
                    self.requests += request.count(b" HTTP/1.1\r\n")
                    self.listings += request.count(b"list-type=2")
                    self.on_request()
                server.sendall(request)
            server.shutdown(socket.SHUT_RDWR)

    def answer(self, client: socket.socket, server: socket.socket) -> None:
        carried = 0
        with contextlib.suppress(OSError), client, server:
            while answer := server.recv(1 << 16):
                carried += len(answer)
                with self.lock:
                    self.bytes += len(answer)
                    if self.drops and carried > 100_000:
                        self.drops -= 1
                        break
                client.sendall(answer)
            client.shutdown(socket.SHUT_RDWR)


class Web(ThreadingHTTPServer):
    """Serves `files` under /bucket/, and lists them as Google's and Azure's stores do."""

    request_queue_size = 128

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        super().__init__((HOST, 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://{HOST}:{self.server_port}"
        self.files: dict[str, bytes] = {}
        self.has_ranges = True
        self.tag: str | None = '"{}"'
        # Answers a request in the server's place, if it returns true.
        self.intercept: Callable[[Handler], bool] = lambda _: False
        # Text that each request's path or headers must hold.
        self.required = ""
        self.on_request: Callable[[], None] = lambda: None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    server: Web

    def log_message(self, *_: object) -> None:
        pass

    def do_GET(self) -> None:
        self.server.on_request()
        if self.server.intercept(self):
            return
        url = urlsplit(self.path)
        query, content = (
            parse_qs(url.query),
            self.server.files.get(unquote(url.path).removeprefix("/bucket/")),
        )
        if self.server.required not in f"{self.path}{self.headers}":
            # As real stores do, it repeats the request in its refusal.
            self.reply(403, f"<Error><Code>AccessDenied</Code>{self.path}{self.headers}</Error>".encode())
        elif "list-type" in query or "comp" in query:
            self.reply(200, self.listing(query.get("prefix", [""])[0], is_azure="comp" in query).encode())
        elif content is None:
            self.reply(404, b"")
        elif not self.server.has_ranges:
            # With no length, the end of the connection ends the file.
            self.send_response(200)
            self.end_headers()
            with contextlib.suppress(OSError):
                self.wfile.write(content)
        else:
            headers = (
                {"ETag": self.server.tag.format(hashlib.md5(content).hexdigest())} if self.server.tag else {}
            )
            if asked := self.headers["Range"]:
                first, last = map(int, asked.removeprefix("bytes=").split("-"))
                last = min(last, len(content) - 1)
                headers["Content-Range"] = f"bytes {first}-{last}/{len(content)}"
                self.reply(206 if first <= last else 416, content[first : last + 1], headers)
            else:
                self.reply(200, content, headers)

    do_HEAD = do_GET

    def listing(self, prefix: str, is_azure: bool) -> str:
        sizes = [(key, len(content)) for key, content in self.server.files.items() if key.startswith(prefix)]
        if is_azure:
            blob = (
                "<Blob><Name>{}</Name><Properties><Content-Length>{}</Content-Length>"
                f"<Last-Modified>{DATE}</Last-Modified><Content-Type/></Properties></Blob>"
            )
            return f"<EnumerationResults><Blobs>{''.join(blob.format(*size) for size in sizes)}</Blobs></EnumerationResults>"
        entry = "<Contents><Key>{}</Key><Size>{}</Size><LastModified>2024-01-01T00:00:00Z</LastModified></Contents>"
        return f"<ListBucketResult>{''.join(entry.format(*size) for size in sizes)}</ListBucketResult>"

    def reply(self, status: int, content: bytes, headers: dict[str, str] | None = None) -> None:
        self.send_response(status)
        for name, value in {
            "Content-Length": str(len(content)),
            "Last-Modified": DATE,
            **(headers or {}),
        }.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)
