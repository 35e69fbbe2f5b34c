"""What the fakes of the three clouds share: a server on loopback, an inventory, and ways to misbehave."""

import json
import threading
import traceback
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from email.message import Message
from enum import Enum, auto
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

# With these, a program that finds no other credentials still calls no metadata address.
NO_METADATA = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "NO_GCE_CHECK": "true",
    "ALIBABA_CLOUD_ECS_METADATA_DISABLED": "true",
}

# By why a machine has ended.
REASONS = {"terminated": "its owner asked", "reclaimed": "another needs it", "stockout": "no host had room"}


def now(**shift):
    return datetime.now(UTC).replace(microsecond=0) + timedelta(**shift)


def stamp(time):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ")


def numbered(params, name):
    """The values of "name.1", "name.2" and so on."""
    values = []
    while (key := f"{name}.{len(values) + 1}") in params:
        values.append(params[key])
    return values


def under(params, prefix):
    return {key.removeprefix(prefix): value for key, value in params.items() if key.startswith(prefix)}


def records(params, name):
    """What is under "name.1.", "name.2." and so on."""
    found = []
    while record := under(params, f"{name}.{len(found) + 1}."):
        found.append(record)
    return found


class Fault(Enum):
    NONE = auto()
    # These come instead of the request's effect.
    BREAK = auto()
    THROTTLE = auto()
    DENY = auto()
    SILENCE = auto()
    REDIRECT = auto()
    # These come after it.
    LOSE_REPLY = auto()
    BREAK_AFTER = auto()
    SILENCE_AFTER = auto()
    GARBLE = auto()
    PROXY_ERROR = auto()


class ApiError(Exception):
    def __init__(self, status, code, message="as the fake was told"):
        self.status, self.code, self.message = status, code, message


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes
    # The vendor's name for it.
    operation: str = ""
    # The body of a successful reply.
    reply: str | dict = ""

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def params(self):
        is_form = "urlencoded" in self.headers.get("content-type", "")
        text = urlsplit(self.target).query + "&" + (self.body.decode() if is_form else "")
        return dict(parse_qsl(text, keep_blank_values=True))

    def json(self):
        return json.loads(self.body)


@dataclass
class Machine:
    id: str
    tags: dict
    type: str
    zone: str
    is_spot: bool = False
    user_data: str = ""
    # running, stopped, terminating or gone; or one of the vendor's own.
    state: str = "running"
    # One of REASONS.
    cause: str = ""
    # Whether the vendor does not show it yet.
    is_hidden: bool = False
    created_at: datetime = field(default_factory=now)
    ended_at: datetime | None = None

    def end(self, cause):
        self.state, self.cause, self.ended_at = "gone", cause, now()


class FakeCloud:
    """A subclass gives `route` and `error_body`, and its vendor's words in OPERATIONS and ERRORS."""

    def __init__(self):
        self.machines = {}
        self.requests = []
        self.out_of_stock = set()
        self.over_quota = set()
        self.hides_new_machines = False
        self.ends_at_once = True
        self.page_size = 2
        # Seconds that the temporary credentials which it gives out last.
        self.credentials_last = 3600
        self.bugs = []
        self._faults = defaultdict(list)
        self._lock = threading.RLock()
        self._closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.cloud = self
        self.host = f"127.0.0.1:{self._server.server_port}"
        self.url = f"http://{self.host}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()
        assert not self.bugs, self.bugs[0]

    def serve_tls(self, context):
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"https://{self.host}"

    def fail(self, operation, *faults):
        """The next requests get these faults. `operation` is the vendor's, or a key of OPERATIONS."""
        with self._lock:
            self._faults[self.OPERATIONS.get(operation, operation)] = list(faults)

    def sent(self, operation):
        return [each for each in self.requests if each.operation == self.OPERATIONS.get(operation, operation)]

    def alive(self):
        with self._lock:
            return [each for each in self.machines.values() if each.state != "gone"]

    def add(self, tags, type_name=None, zone=None, name=None, **more):
        with self._lock:
            zone = zone or self.ZONES[0]
            machine_id = self.new_id(zone, name or f"other-{len(self.machines)}")
            machine = Machine(machine_id, tags, type_name or self.TYPES[0], zone, **more)
            self.machines[machine_id] = machine
            return machine

    def new_id(self, zone, name):
        return f"i-{len(self.machines) + 1:017x}"

    def buy(self, tags, type_name, zone, **more):
        self.check_stock(type_name, zone)
        return self.add(tags, type_name, zone, is_hidden=self.hides_new_machines, **more)

    def check_stock(self, type_name, zone):
        if {type_name, zone} & self.out_of_stock:
            raise ApiError(*self.ERRORS["stock"], f"{zone} has no {type_name} left")
        if type_name in self.over_quota:
            raise ApiError(*self.ERRORS["quota"], f"no more {type_name} for you")

    def release(self, machine):
        if self.ends_at_once:
            machine.end("terminated")
        else:
            machine.state = "terminating"

    def stop(self, machine):
        machine.state, machine.created_at = "stopped", now(hours=-1)

    def reclaim(self, machine):
        machine.end("reclaimed")

    def abort(self, machine):
        """Fails a launch that was accepted."""
        machine.end("stockout")

    def page(self, items, token):
        """Those from `token` on, and the token of the rest."""
        start = int(token or 0)
        end = start + self.page_size
        return items[start:end], str(end) if end < len(items) else ""

    def answer(self, request):
        """The status and the body, or nothing for a connection that just closes."""
        with self._lock:
            request.operation, perform = self.route(request)
            self.requests.append(request)
            faults = self._faults[request.operation]
            fault = faults.pop(0) if faults else Fault.NONE
        if fault is Fault.SILENCE:
            self._closing.wait()
            return None
        if fault is Fault.REDIRECT:
            return 307, ""
        try:
            if fault in (Fault.BREAK, Fault.THROTTLE, Fault.DENY):
                raise ApiError(*self.ERRORS[fault])
            with self._lock:
                request.reply = perform(request)
            if fault is Fault.BREAK_AFTER:
                raise ApiError(*self.ERRORS[Fault.BREAK])
        except ApiError as error:
            return error.status, self.error_body(request, error)
        if fault is Fault.SILENCE_AFTER:
            self._closing.wait()
        spoilt = {
            Fault.SILENCE_AFTER: None,
            Fault.LOSE_REPLY: None,
            Fault.GARBLE: (200, "{}"),
            Fault.PROXY_ERROR: (403, "<html><body>Blocked</body></html>"),
        }
        return spoilt.get(fault, (200, request.reply))


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        cloud = self.server.cloud
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        try:
            reply = cloud.answer(Request(self.command, self.path, self.headers, body))
        except Exception:
            cloud.bugs.append(traceback.format_exc())
            return
        if reply is None:
            return
        status, content = reply
        payload = (content if isinstance(content, str) else json.dumps(content)).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Length", str(len(payload)))
            self.send_header("Location", cloud.url + self.path)
            self.end_headers()
            self.wfile.write(payload)

    do_GET = do_POST = do_PUT = do_DELETE = serve

    def log_message(self, *_):
        pass
