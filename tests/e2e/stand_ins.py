"""What a node calls besides its server, on loopback: its cloud's metadata service, and any HTTP server."""

import hashlib
import hmac
import json
import re
import ssl
import subprocess
import threading
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ROLE_KEY_ID = "ROLEKEY"
ROLE_SECRET = "role/secret+1"
ROLE_TOKEN = "role/session+token=="


@dataclass
class Call:
    method: str
    target: str
    headers: Message
    body: bytes

    def _canonical_digest(self, authorization):
        names = authorization["SignedHeaders"]
        path, _, query = self.target.partition("?")
        lines = "".join(f"{name}:{self.headers[name]}\n" for name in names.split(";"))
        parts = [self.method, path, query, lines, names, hashlib.sha256(self.body).hexdigest()]
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()

    def _authorization(self):
        fields = self.headers.get("Authorization", "").partition(" ")[2]
        return dict(field.strip().split("=") for field in fields.split(",") if field)

    def aws_scope(self):
        """The region and service that the instance's role has signed it for, or nothing."""
        if not (authorization := self._authorization()) or self.headers["X-Amz-Security-Token"] != ROLE_TOKEN:
            return None
        key_id, *steps = authorization["Credential"].split("/")
        key = f"AWS4{ROLE_SECRET}".encode()
        for step in steps:
            key = hmac.digest(key, step.encode(), "sha256")
        lines = ["AWS4-HMAC-SHA256", self.headers["X-Amz-Date"], "/".join(steps)]
        text = "\n".join([*lines, self._canonical_digest(authorization)])
        signature = hmac.digest(key, text.encode(), "sha256").hex()
        return tuple(steps[1:3]) if (key_id, signature) == (ROLE_KEY_ID, authorization["Signature"]) else None


class WebServer:
    """Answers each Call with `answer(call)`: a status, a body and perhaps headers."""

    def __init__(self, answer, identity=None):
        self.calls = calls = []

        class Handler(BaseHTTPRequestHandler):
            def serve(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                call = Call(self.command, self.path, self.headers, body)
                calls.append(call)
                status, content, *headers = answer(call)
                content = content if isinstance(content, bytes) else content.encode()
                self.send_response(status)
                for name, value in dict(*headers, **{"Content-Length": len(content)}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

            do_GET = do_PUT = do_POST = do_DELETE = serve

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if identity:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*identity)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if identity else 'http'}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    @classmethod
    def with_tls(cls, answer, folder):
        """Under a self-signed certificate, whose path is `certificate`."""
        identity = certificate, key = folder / "site.crt", folder / "site.key"
        request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=site"
        files = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
        subprocess.run([*request.split(), *files], check=True, capture_output=True)
        server = cls(answer, identity)
        server.certificate = str(certificate)
        return server

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class Metadata(WebServer):
    """A metadata service in its strictest mode, for an instance with a role."""

    def __init__(self, cloud, instance_id="zone/name"):
        self.cloud = cloud
        zone, _, name = instance_id.partition("/")
        aws_keys = {"AccessKeyId": ROLE_KEY_ID, "SecretAccessKey": ROLE_SECRET, "Token": ROLE_TOKEN}
        alibaba_keys = {
            "AccessKeyId": ROLE_KEY_ID,
            "AccessKeySecret": ROLE_SECRET,
            "SecurityToken": ROLE_TOKEN,
        }
        self.items = {
            "aws": {
                "placement/region": "eu-west-1",
                "iam/security-credentials/": "node",
                "iam/security-credentials/node": json.dumps(aws_keys, indent=2),
            },
            "gcp": {
                "instance/preempted": "FALSE",
                "project/project-id": "lab",
                "instance/zone": f"projects/123/zones/{zone}",
                "instance/name": name,
                "instance/service-accounts/default/token": json.dumps({"access_token": ROLE_TOKEN, "a": "b"}),
            },
            "alibaba": {
                "instance-id": instance_id,
                "ram/security-credentials/": "node",
                "ram/security-credentials/node": json.dumps(alibaba_keys, indent=2, separators=(",", " : ")),
            },
        }[cloud]
        super().__init__(self._answer)

    def drop_role(self):
        self.items = {
            path: item for path, item in self.items.items() if not re.search("credentials|token", path)
        }

    def give_notice(self, seconds=120):
        time = f"{datetime.now(UTC) + timedelta(seconds=seconds):%FT%TZ}"
        self.items |= {
            "aws": {"spot/instance-action": json.dumps({"action": "terminate", "time": time})},
            "gcp": {"instance/preempted": "TRUE"},
            "alibaba": {"instance/spot/termination-time": time},
        }[self.cloud]

    def _answer(self, call):
        tree, header, proof = {
            "aws": ("/latest/meta-data/", "X-aws-ec2-metadata-token", "session"),
            "gcp": ("/computeMetadata/v1/", "Metadata-Flavor", "Google"),
            "alibaba": ("/latest/meta-data/", "X-aliyun-ecs-metadata-token", "session"),
        }[self.cloud]
        if (call.method, call.target) == ("PUT", "/latest/api/token"):
            return (200, proof) if f"{header}-ttl-seconds" in call.headers else (400, "")
        if call.headers[header] != proof:
            return 401, ""
        item = self.items.get(call.target.removeprefix(tree))
        return (404, "") if item is None else (200, item)
