"""Runs the real programs in one test's own folder, and drives them as a user would."""

import fcntl
import http.client
import ipaddress
import itertools
import json
import os
import pwd
import shlex
import signal
import subprocess
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
PROGRAMS = Path(os.environ.get("WEIR_BIN_DIR", REPOSITORY / "build/release")).resolve()
WEIR = PROGRAMS / "weir"
OWN_ACCOUNT = pwd.getpwuid(os.geteuid()).pw_name
# Seconds. Only a failing test ever waits this long.
PATIENCE = 60

# Nothing listens here, so a call to a cloud that the test has not set up never leaves this machine.
NOWHERE = "127.0.0.1:1"
NO_CLOUDS = {
    "AWS_ENDPOINT_URL": f"http://{NOWHERE}",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_EC2_METADATA_SERVICE_ENDPOINT": f"http://{NOWHERE}",
    "GCE_METADATA_HOST": NOWHERE,
    "ALIBABA_CLOUD_ECS_METADATA_DISABLED": "true",
    # For the calls that no other variable redirects. Weir's own connections never use a proxy.
    "https_proxy": f"http://{NOWHERE}",
    "http_proxy": f"http://{NOWHERE}",
    "no_proxy": "127.0.0.1,localhost",
}

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def wait_until(condition):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0] != b"Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def in_namespace(flag, setup):
    """A command prefix that runs `setup`, then the command, in a new namespace. Skips if it cannot."""
    prefix = ["unshare", flag, "sh", "-c", f'{setup} && exec "$@"', "sh"]
    if subprocess.run([*prefix, "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip(f"cannot use unshare {flag}")
    return prefix


def resource(kind, name=None, **spec):
    return {"apiVersion": "weir/v1", "kind": kind, "metadata": {"name": name} if name else {}, "spec": spec}


def instance_type(name, gpus, price):
    shape = {"cpus": 8 * gpus, "memory": f"{32 * gpus}Gi", "gpus": {"model": "l4", "count": gpus}}
    return {"name": name, **shape, "pricePerHour": price}


def rented_pool(**settings):
    """The pool `elastic`, over the local provider's group `rented`."""
    types = [instance_type("small", 1, "1.10"), instance_type("large", 4, "4.70")]
    defaults = {"provider": "local", "instanceTypes": types, "maxNodes": 3, "scaleDownAfter": "never"}
    return [
        resource("NodeGroup", "rented", **defaults | settings),
        resource("Pool", "elastic", nodeGroups=["rented"]),
    ]


class Gate:
    """Holds every job that runs the shell command `wait`, until the test opens it."""

    def __init__(self, path):
        self.path = path
        self._file = path.open("w")
        fcntl.flock(self._file, fcntl.LOCK_EX)
        self.wait = f"flock --shared {shlex.quote(str(path))} true"

    def open(self):
        self._file.close()


@dataclass
class Process:
    """A program in the background, with its standard output and error in one file."""

    popen: subprocess.Popen
    log: Path

    def output(self):
        return self.log.read_text(errors="replace")

    def await_output(self, text):
        wait_until(lambda: self.popen.poll() is not None or text in self.output())
        assert text in self.output()

    def exit_code(self):
        return self.popen.wait(PATIENCE)

    def end(self, how=signal.SIGKILL):
        self.popen.send_signal(how)
        return self.exit_code()


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


class Cluster:
    """A server, its agents and a user's shell, all under `root`. It starts with nothing running."""

    def __init__(self, root):
        self.root = root
        self.state = root / "server"
        self.work = root / "work"
        self.work.mkdir(parents=True)
        self.env = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": str(root / "home")} | NO_CLOUDS
        self.server = None
        self.url = "http://127.0.0.1:0"
        self._sources = itertools.repeat("127.0.0.1")
        self._processes = []
        self._gates = []
        self._adopted = []

    def weir(self, *words, code=0, stdin=b"", env=None, prefix=()):
        """Runs a command and checks its exit code, unless `code` is None. No byte of its output is lost."""
        done = subprocess.run(
            [*prefix, WEIR, *words],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            env=self._environment(env),
            cwd=self.work,
            capture_output=True,
            timeout=PATIENCE,
            check=False,
        )
        done.stdout, done.stderr = os.fsdecode(done.stdout), os.fsdecode(done.stderr)
        assert code in (None, done.returncode), done.stderr
        return done

    def refusal(self, *words, code=1, **options):
        """The error message of a command that must fail."""
        done = self.weir(*words, code=code, **options)
        assert done.stdout == ""
        return done.stderr

    def spawn(self, *words, env=None, prefix=(), program=WEIR):
        log = self.root / f"{len(self._processes)}-{program.name}.log"
        with log.open("w") as output:
            popen = subprocess.Popen(
                [*prefix, program, *words],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=self._environment(env),
                cwd=self.work,
                start_new_session=True,
            )
        self._processes.append(Process(popen, log))
        return self._processes[-1]

    def start_server(self, *flags, listen=None, **options):
        """Logs in as admin. A restarted server keeps its port."""
        listen = listen or urlsplit(self.url).netloc
        options["env"] = {"WEIR_TOKEN": None} | options.get("env", {})
        self.server = self.spawn("server", "--state-dir", self.state, "--listen", listen, *flags, **options)
        self.server.await_output("serves at")
        self.log_in()

    def log_in(self):
        self.url = (self.state / "server.url").read_text().strip()
        self.env |= {"WEIR_URL": self.url, "WEIR_TOKEN": (self.state / "admin.token").read_text().strip()}

    def restart_server(self):
        self.server.end()
        self.start_server()

    def spawn_agent(self, name, *flags, gpus="h100:8", directory=None, token=None, url=None, **options):
        options["env"] = {"WEIR_TOKEN": None} | options.get("env", {})
        return self.spawn(
            *("agent", "--state-dir", self.root / (directory or name), "--server", url or self.url),
            *("--join-token-file", token or self.state / "join.token", "--name", name),
            *("--simulate-gpus", gpus, "--cpus", "16", "--memory", "64Gi", *flags),
            **options,
        )

    def start_agent(self, name, *flags, **options):
        agent = self.spawn_agent(name, *flags, **options)
        agent.await_output("connected to")
        return agent

    def join_token(self, group, *flags):
        """The file of a new token."""
        token = self.weir("join-token", "create", group, *flags).stdout
        path = self.root / f"{token.split('.')[1]}.token"
        path.write_text(token)
        return path

    def add_user(self, name, account=OWN_ACCOUNT, **roles):
        """Gives an environment in which commands run as the new user. `roles` are by workspace."""
        workspaces = [{"name": workspace, "role": role} for workspace, role in roles.items()]
        self.apply(resource("User", name, unixAccount=account, workspaces=workspaces))
        return {"WEIR_TOKEN": self.weir("key", "create", "--user", name).stdout.strip()}

    def http(self, method, path, body=None, env=None, headers=None, url=None):
        """One request with the key in WEIR_TOKEN. A path without a leading slash is in the native API."""
        token = self._environment(env).get("WEIR_TOKEN")
        address = urlsplit(url or self.url).netloc
        source = (next(self._sources), 0)
        with closing(
            http.client.HTTPConnection(address, timeout=PATIENCE, source_address=source)
        ) as connection:
            connection.request(
                method,
                path if path.startswith("/") else f"/weir/v1/{path}",
                json.dumps(body) if isinstance(body, dict) else body,
                ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {}),
            )
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def vary_sources(self):
        """Has `http` call from a new address each time, to stay within the limit on failed logins."""
        self._sources = (str(address) for address in ipaddress.ip_network("127.1.0.0/16").hosts())

    def json(self, *words, **options):
        return json.loads(self.weir(*words, "-o", "json", **options).stdout)

    def items(self, kind, **options):
        """All of a kind, with finished jobs and nodes that are gone."""
        return self.json("get", kind, "--all", **options)["items"]

    def statuses(self, kind, **options):
        return {each["metadata"]["name"]: each["status"] for each in self.items(kind, **options)}

    def status(self, kind, name):
        return self.json("get", kind, name)["status"]

    def await_state(self, kind, name, state):
        return wait_until(lambda: (status := self.status(kind, name))["state"] == state and status)

    def events(self, **options):
        return [each["spec"] for each in self.items("events", **options)]

    def apply(self, *resources):
        return self.weir("apply", "-f", "-", stdin="\n---\n".join(map(json.dumps, resources))).stdout

    def submit(self, script, *flags, **options):
        return self.weir("submit", *flags, "--", "sh", "-c", script, **options).stdout.removesuffix("\n")

    def start_job(self, script, *flags, **options):
        job = self.submit(script, *flags, **options)
        self.await_state("job", job, "running")
        return job

    def logs(self, job, *flags):
        return self.weir("logs", job, *flags).stdout

    def await_log(self, job, text):
        return wait_until(lambda: text in (log := self.logs(job)) and log)

    def gate(self):
        self._gates.append(Gate(self.root / f"gate-{len(self._gates)}"))
        return self._gates[-1]

    def adopt(self, closable):
        """Closes it after the test's processes have ended."""
        self._adopted.append(closable)
        return closable

    def process_ids(self):
        """Of every process that runs under `root` or was given a path there."""
        mark = os.fsencode(f"{self.root}/")
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                directory = os.readlink(bytes(process / "cwd"))
                given = (process / "environ").read_bytes() + (process / "cmdline").read_bytes()
                if directory.startswith(mark) or mark in given:
                    found.append(int(process.name))
        return found

    def close(self):
        """Ends all that the test started, and fails if any process outlives that."""
        for process in self._processes:
            process.end()
        for flags in list(self.root.rglob("up.json")):
            self.weir("down", "--force", "--state-dir", flags.parent)
        try:
            wait_until(self._halt_nodes)
        finally:
            for pid in self.process_ids():
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            for gate in self._gates:
                gate.open()
            for closable in self._adopted:
                closable.close()

    def logs_of_processes(self):
        return "".join(f"--- {each.popen.args}\n{each.output()[-2000:]}" for each in self._processes)

    def _halt_nodes(self):
        """Whether nothing is left. An agent that a server launched as it ended takes a second look."""
        for attempts in list(self.root.rglob("attempts")):
            if (attempts.parent / "lock").exists():
                self.weir("halt", "--state-dir", attempts.parent)
        return not self.process_ids()

    def _environment(self, changes):
        return {name: value for name, value in (self.env | (changes or {})).items() if value is not None}
