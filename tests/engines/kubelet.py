"""Stands in for the kubelets of all nodes, inside the control plane's network namespace.

A container is a plain process in this namespace: there is no image, volume, limit, account or DNS. Otherwise
it does what Weir relies on. It expands $(VAR), reports states, probes, restarts, honours grace and deadlines,
serves logs with timestamps, and discards those of a deleted pod as soon as it has ended.

An image named `missing` cannot be pulled, and a SIGKILL from elsewhere counts as one for want of memory.
Replicas share the namespace, so they must listen on POD_IP.
"""

import base64
import http.client
import itertools
import json
import os
import re
import signal
import socket
import ssl
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

API_PORT = 6443
PORT = 10250
# The API server proxies to no loopback address. These exist only in the namespace.
NETWORK = "198.18"
ADDRESS = f"{NETWORK}.0.1"
TICK = 0.02


class Api:
    """The API server as its admin, through the socket that leads into the namespace."""

    def __init__(self, root):
        self.root = root
        self.context = ssl.create_default_context(cafile=root / "ca.crt")

    def open(self, method, path, body=None):
        plain = socket.socket(socket.AF_UNIX)
        connection = http.client.HTTPConnection("localhost")
        with plain:
            plain.connect(str(self.root / "api.sock"))
            connection.sock = self.context.wrap_socket(plain, server_hostname="localhost")
        kind = "strategic-merge-patch+json" if method == "PATCH" else "json"
        token = (self.root / "admin.token").read_text()
        headers = {"Authorization": f"Bearer {token}", "Content-Type": f"application/{kind}"}
        connection.request(method, path, None if body is None else json.dumps(body), headers)
        return connection

    def call(self, method, path, body=None):
        with closing(self.open(method, path, body)) as connection:
            response = connection.getresponse()
            return response.status, response.read()


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def expand(text, variables):
    def replace(match):
        return "$" if match[0] == "$$" else variables.get(match[1], match[0])

    return re.sub(r"\$\$|\$\(([^)]*)\)", replace, text)


class Log:
    def __init__(self, pipe):
        self.pieces = []
        self.is_closed = False
        self.reader = threading.Thread(target=self._read, args=[pipe], daemon=True)
        self.reader.start()

    def _read(self, pipe):
        """As a runtime does, it holds a line back until its end."""
        pending = b""
        with pipe:
            while data := os.read(pipe.fileno(), 1 << 16):
                *lines, pending = (pending + data).split(b"\n")
                self._add([line + b"\n" for line in lines])
        self._add([pending] if pending else [])
        self.is_closed = True

    def _add(self, lines):
        stamp = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%f000Z ").encode()
        self.pieces.append(b"".join(stamp + line for line in lines))


class Pod(threading.Thread):
    def __init__(self, api, pod, number):
        super().__init__(daemon=True)
        self.api, self.pod = api, pod
        self.container = pod["spec"]["containers"][0]
        self.namespace = pod["metadata"]["namespace"]
        self.path = f"/api/v1/namespaces/{self.namespace}/pods/{pod['metadata']['name']}"
        self.address = f"{NETWORK}.{1 + number // 250}.{1 + number % 250}"
        self.began, self.began_at = time.monotonic(), now()
        self.is_gone = False
        self.log = self.process = self.last = None
        self.restarts = 0

    def is_deleted(self):
        return self.is_gone or "deletionTimestamp" in self.pod["metadata"]

    def is_late(self):
        return time.monotonic() - self.began > self.pod["spec"].get("activeDeadlineSeconds", float("inf"))

    def run(self):
        state = self.run_container()
        while self.pod["spec"]["restartPolicy"] == "Always" and not self.is_deleted():
            self.last = state
            self.report("Running", {"waiting": {"reason": "CrashLoopBackOff", "message": "back-off 1s"}})
            time.sleep(1)
            self.restarts += 1
            state = self.run_container()
        if self.is_deleted():
            self.log = None
        more = {"reason": "DeadlineExceeded"} if self.is_late() else {}
        self.report("Failed" if state["terminated"]["exitCode"] or more else "Succeeded", state, **more)
        while not self.is_deleted():
            time.sleep(TICK)
        self.log = None
        self.api.call("DELETE", self.path, {"gracePeriodSeconds": 0})

    def run_container(self):
        variables = self.variables()
        if self.container["image"] == "missing":
            self.report("Pending", {"waiting": {"reason": "ErrImagePull", "message": "missing: not found"}})
            while not self.is_deleted():
                time.sleep(TICK)
        if self.is_deleted() or variables is None:
            return {"terminated": {"exitCode": 137, "reason": "ContainerStatusUnknown"}}
        work = self.api.root / "work" / self.namespace
        try:
            self.process = subprocess.Popen(
                [expand(word, variables) for word in self.container.get("command", ["sleep", "inf"])],
                env={"PATH": "/usr/bin:/bin", "POD_IP": self.address} | variables,
                cwd=self.container.get("workingDir", work if work.exists() else "/"),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            times = {"startedAt": "1970-01-01T00:00:00Z", "finishedAt": now()}
            return {"terminated": {"exitCode": 128, "reason": "StartError", "message": str(error), **times}}
        self.log = Log(self.process.stdout)
        started = {"startedAt": now()}
        was_killed = self.supervise({"running": started})
        self.kill()
        self.log.reader.join()
        code = self.process.returncode
        reason = (
            "OOMKilled" if code == -signal.SIGKILL and not was_killed else "Error" if code else "Completed"
        )
        end = {"exitCode": 128 - code if code < 0 else code, "reason": reason, "finishedAt": now()}
        return {"terminated": started | end}

    def supervise(self, state):
        """Whether it had to kill the process."""
        warned_at = was_ready = None
        while self.process.poll() is None:
            if warned_at is None and (self.is_deleted() or self.is_late()):
                warned_at = time.monotonic()
                self.process.terminate()
            usual = self.pod["spec"]["terminationGracePeriodSeconds"]
            grace = 0 if self.is_gone else self.pod["metadata"].get("deletionGracePeriodSeconds", usual)
            if warned_at is not None and time.monotonic() >= warned_at + grace:
                self.kill()
                self.process.wait()
                return True
            if (is_ready := self.probe()) != was_ready:
                self.report("Running", state, is_ready)
            was_ready = is_ready
            time.sleep(0.1 if "readinessProbe" in self.container else TICK)
        return False

    def kill(self):
        if self.process and not self.log.is_closed:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)

    def probe(self):
        if not (probe := self.container.get("readinessProbe")):
            return True
        check = probe.get("httpGet") or probe["tcpSocket"]
        with (
            suppress(OSError),
            closing(http.client.HTTPConnection(self.address, check["port"])) as connection,
        ):
            connection.connect()
            if "path" not in check:
                return True
            connection.request("GET", check["path"])
            return connection.getresponse().status < 400
        return False

    def variables(self):
        """Nothing if the pod is deleted while a Secret is missing."""
        variables = {}
        for each in self.container.get("env", []):
            source = each.get("valueFrom", {})
            if secret := source.get("secretKeyRef"):
                path = f"/api/v1/namespaces/{self.namespace}/secrets/{secret['name']}"
                while (reply := self.api.call("GET", path))[0] != 200:
                    if self.is_deleted():
                        return None
                    time.sleep(TICK)
                value = base64.b64decode(json.loads(reply[1])["data"][secret["key"]]).decode()
            elif field := source.get("fieldRef"):
                value = self.pod
                for key in re.findall(r"(?<=')[^']+(?=')|\w+", field["fieldPath"]):
                    value = value[key]
            else:
                value = expand(each.get("value", ""), variables)
            variables[each["name"]] = value
        return variables

    def report(self, phase, state, is_ready=False, **more):
        container = {"name": self.container["name"], "image": self.container["image"], "imageID": ""}
        container |= {
            "state": state,
            "lastState": self.last or {},
            "restartCount": self.restarts,
            "ready": is_ready,
        }
        status = {
            "phase": phase,
            "startTime": self.began_at,
            "podIP": self.address,
            "podIPs": [{"ip": self.address}],
            "conditions": [{"type": "Ready", "status": str(is_ready)}],
            "containerStatuses": [container],
        }
        code, reply = self.api.call("PATCH", f"{self.path}/status", {"status": status | more})
        assert code in (200, 404), reply


class LogHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        url = urlsplit(self.path)
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        _, _, namespace, name, _ = url.path.split("/")
        log = getattr(self.server.pods.get((namespace, name)), "log", None)
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        with suppress(OSError):
            for piece in self.pieces(log, query) if log else [b"unable to retrieve container logs"]:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
            self.wfile.write(b"0\r\n\r\n")

    def pieces(self, log, query):
        since = query.get("sinceTime", "")[:19].encode()
        sent = 0
        while True:
            is_last = log.is_closed or "follow" not in query
            fresh = log.pieces[sent:]
            sent += len(fresh)
            yield from (piece for piece in fresh if piece and piece[:19] >= since)
            if is_last:
                return
            time.sleep(TICK)

    def log_message(self, *_):
        pass


def pump(source, sink):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


def bridge(outer):
    with outer, suppress(OSError), socket.create_connection(("127.0.0.1", API_PORT)) as inner:
        inner.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        back = threading.Thread(target=pump, args=[inner, outer], daemon=True)
        back.start()
        pump(outer, inner)
        back.join()


def serve_bridge(listener):
    while True:
        threading.Thread(target=bridge, args=[listener.accept()[0]], daemon=True).start()


def watch_pods(api, pods, numbers):
    with closing(
        api.open("GET", "/api/v1/pods?watch=true&resourceVersion=0&timeoutSeconds=86400")
    ) as connection:
        response = connection.getresponse()
        for line in response if response.status == 200 else []:
            event = json.loads(line)
            pod = event["object"]
            key = pod["metadata"].get("namespace"), pod["metadata"].get("name")
            if key in pods:
                pods[key].pod = pod
                if event["type"] == "DELETED":
                    pods.pop(key).is_gone = True
            elif event["type"] != "DELETED" and pod.get("spec", {}).get("nodeName"):
                pods[key] = Pod(api, pod, next(numbers))
                pods[key].start()


def main(root):
    server = ThreadingHTTPServer((ADDRESS, PORT), LogHandler, bind_and_activate=False)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(root / "server.crt", root / "server.key")
    server.socket = context.wrap_socket(socket.create_server((ADDRESS, PORT)), server_side=True)
    server.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server.pods = {}
    threading.Thread(target=server.serve_forever, daemon=True).start()
    listener = socket.create_server(str(root / "api.sock"), family=socket.AF_UNIX)
    threading.Thread(target=serve_bridge, args=[listener], daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    numbers = itertools.count()
    try:
        while True:
            with suppress(OSError, http.client.HTTPException):
                watch_pods(Api(root), server.pods, numbers)
            time.sleep(0.2)
    finally:
        for pod in list(server.pods.values()):
            pod.kill()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
