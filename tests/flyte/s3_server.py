"""A real S3 server on loopback, and a proxy by which a test can come between it and a client."""

import http.client
import json
import socket
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import need_installed, wait_until

# The SDKs sign with the task's key, which is checked. The tests themselves come in unsigned.
IDENTITIES = [
    {
        "name": "task",
        "credentials": [{"accessKey": "tests", "secretKey": "tests-secret"}],
        "actions": ["Admin", "Read", "Write", "List"],
    },
    {"name": "anonymous", "actions": ["Admin", "Read", "Write", "List"]},
]


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


class S3:
    def __init__(self, port):
        self.port = port
        self.endpoint = f"http://127.0.0.1:{port}"

    def request(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    def get(self, uri):
        return self.request("GET", uri.removeprefix("s3:/"))

    def put(self, uri, body=b""):
        return self.request("PUT", uri.removeprefix("s3:/"), body).status == 200

    @contextmanager
    def proxy(self, meddle):
        """Gives an endpoint. `meddle(method, path)` sees each request first, and may give a status for it."""
        server = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def relay(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, headers, answer = meddle(self.command, self.path), [("Content-Length", "0")], b""
                if not status:
                    response = server.request(self.command, self.path, body, dict(self.headers))
                    status, headers, answer = response.status, response.getheaders(), response.body
                self.send_response_only(status)
                for name, value in headers:
                    if name != "Transfer-Encoding":
                        self.send_header(name, value)
                self.send_header("Connection", "close")
                with suppress(ConnectionError):
                    self.end_headers()
                    self.wfile.write(answer)

            do_GET = do_HEAD = do_PUT = do_POST = relay

        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
            threading.Thread(target=proxy.serve_forever, daemon=True).start()
            try:
                yield f"http://127.0.0.1:{proxy.server_port}"
            finally:
                proxy.shutdown()


@contextmanager
def serve(folder):
    (folder / "s3.json").write_text(json.dumps({"identities": IDENTITIES}))
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [
        *(need_installed("seaweedfs/bin/weed"), "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=."),
        *("-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-master.raftHashicorp"),
        *("-volume.minFreeSpace=0", "-volume.max=30", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    s3 = S3(ports["s3.port"])
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as weed,
    ):

        def is_ready():
            assert weed.poll() is None, (folder / "log").read_text()
            with suppress(ConnectionError):
                s3.put("s3://bucket")
                return s3.put("s3://bucket/ready", b"yes")

        try:
            wait_until(is_ready)
            yield s3
        finally:
            weed.kill()
