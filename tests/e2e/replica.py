"""A small HTTP server, as a service's replica. It answers with what it saw."""

import fcntl
import json
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        url = urlsplit(self.path)
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        if url.path == "/health":
            self.reply(503 if Path(f"sick-{os.environ['WEIR_JOB_ID']}").exists() else 200, b"")
        elif url.path in ("/stream", "/broken"):
            self.stream(query["gate"], ends=url.path == "/stream")
        elif url.path == "/large":
            self.reply(200, b"0123456789abcdef" * int(query["blocks"]))
        else:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            seen = {"method": self.command, "path": self.path, "headers": dict(self.headers), "body": body}
            self.reply(
                200,
                json.dumps(
                    seen | {"pid": os.getpid(), "arguments": sys.argv[1:], "env": dict(os.environ)}
                ).encode(),
            )

    do_POST = do_GET

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Set-Cookie", "session=stolen")
        self.end_headers()
        self.wfile.write(body)

    def stream(self, gate, ends):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.wfile.write(b"6\r\nfirst\n\r\n")
        with Path(gate).open() as file:
            fcntl.flock(file, fcntl.LOCK_SH)
        self.wfile.write(b"5\r\nlast\n\r\n" + (b"0\r\n\r\n" if ends else b""))
        self.close_connection = True


ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
