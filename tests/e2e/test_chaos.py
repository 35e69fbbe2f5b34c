"""The real server and agents are killed at random, under load.

A seed picks the jobs, the victims and how far the work gets between kills. The instants still vary.
"""

import itertools
import os
import random
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.client import HTTPException
from urllib.parse import urlsplit

import pytest
from harness import resource, wait_until

KILLS = 100
AGENTS = ("n1", "n2", "n3")
SUBMITTERS = 3
# Jobs that are acknowledged and have not begun. It keeps a queue, without one that takes long to drain.
BACKLOG = 30


def seeds():
    first, _, last = os.environ.get("WEIR_SEEDS", "1").partition("-")
    return range(int(first), int(last or first) + 1)


@pytest.fixture
def server_flags():
    return ()


@dataclass(frozen=True)
class Order:
    """One request. Each of its jobs adds a line to the file `runs` as it begins."""

    name: str
    seconds: float
    exit_code: int
    gpus: int
    elements: int
    # Without an idempotency key, a request that gets no answer is given up.
    has_key: bool

    @classmethod
    def draw(cls, name, dice):
        return cls(
            name,
            seconds=dice.choice([0, 0, 0, 0.05, 0.3, 1]),
            exit_code=dice.choice([0, 0, 0, 7]),
            gpus=dice.choice([0, 1, 1, 2]),
            elements=dice.choice([1, 1, 1, 3]),
            has_key=dice.random() < 0.5,
        )

    def manifest(self, directory):
        script = f"""
            echo {self.name} $WEIR_JOB_ID >> runs
            echo begun; sleep {self.seconds}; echo ended $WEIR_JOB_ID
            exit {self.exit_code}"""
        spec = {"displayName": self.name, "directory": str(directory), "gpus": {"count": self.gpus}}
        # A job that is preempted rightly runs again.
        spec["preemptible"] = False
        if self.elements > 1:
            spec["array"] = f"1-{self.elements}"
        if self.has_key:
            spec["idempotencyKey"] = self.name
        return resource("Job", command=["sh", "-c", script], **spec)

    def jobs(self, submission):
        indexes = range(1, self.elements + 1)
        return [f"{submission}.{index}" for index in indexes] if self.elements > 1 else [submission]


class Load:
    """Keeps submitting, and remembers what the server has acknowledged."""

    def __init__(self, cluster):
        self._cluster = cluster
        self._runs = cluster.work / "runs"
        self._runs.touch()
        self.orders = {}
        # Pairs of an order's name and a job's id.
        self.acknowledged = []
        self.is_over = threading.Event()

    def runs(self):
        return [tuple(line.split()) for line in self._runs.read_text().splitlines()]

    def count_runs(self):
        return self._runs.read_bytes().count(b"\n")

    def submit(self, seed):
        dice = random.Random(seed)
        for number in itertools.count():
            wait_until(lambda: self.is_over.is_set() or len(self.acknowledged) < self.count_runs() + BACKLOG)
            if self.is_over.is_set():
                return
            order = Order.draw(f"{seed}-{number}", dice)
            self.orders[order.name] = order
            wait_until(lambda order=order: self._send(order))

    def _send(self, order):
        """Whether that is the end of it."""
        try:
            reply = self._cluster.http("POST", "jobs", order.manifest(self._cluster.work))
        except ConnectionRefusedError:
            return self.is_over.is_set()
        except (OSError, HTTPException):
            return not order.has_key
        assert reply.status in (200, 201), reply.body
        self.acknowledged += [(order.name, job) for job in order.jobs(reply.json()["metadata"]["name"])]
        return True


class Daemons:
    """The server and the agents. Nothing waits for a restart, so the next kill may come amid it."""

    def __init__(self, cluster, server_flags):
        self._cluster = cluster
        self._server_flags = server_flags
        cluster.start_server(*server_flags)
        self._running = {"server": cluster.server} | {name: cluster.start_agent(name) for name in AGENTS}

    def kill_and_restart(self, names):
        for name in names:
            assert self._running[name].end() == -signal.SIGKILL, self._running[name].output()
        for name in names:
            self._running[name] = self._spawn(name)

    def await_server(self):
        self._running["server"].await_output("serves at")

    def check_all_run(self):
        for process in self._running.values():
            assert process.popen.poll() is None, process.output()

    def _spawn(self, name):
        if name != "server":
            return self._cluster.spawn_agent(name)
        place = ("--state-dir", self._cluster.state, "--listen", urlsplit(self._cluster.url).netloc)
        return self._cluster.spawn("server", *place, *self._server_flags)


def kill_at_random(daemons, load, dice):
    kills = 0
    while kills < KILLS:
        goal = load.count_runs() + dice.choice([0, 1, 5, 20, 40])
        wait_until(lambda goal=goal: daemons.check_all_run() or load.count_runs() >= goal)
        # Only to spread the kills over whatever is under way.
        time.sleep(dice.uniform(0, 0.05))
        agent = dice.choice(AGENTS)
        victims = dice.choice([["server"], ["server"], [agent], [agent], [agent, "server"]])[: KILLS - kills]
        daemons.kill_and_restart(victims)
        kills += len(victims)


@pytest.mark.parametrize("seed", seeds())
def test_no_acknowledged_job_is_lost_or_run_twice_in_100_kills(machine, server_flags, seed):
    daemons = Daemons(machine, server_flags)
    load = Load(machine)
    with ThreadPoolExecutor(SUBMITTERS) as threads:
        submitters = [threads.submit(load.submit, f"{seed}-{number}") for number in range(SUBMITTERS)]
        try:
            kill_at_random(daemons, load, random.Random(seed))
            daemons.await_server()
        finally:
            load.is_over.set()
            for submitter in submitters:
                submitter.result()
    wait_until(lambda: daemons.check_all_run() or not machine.json("queue")["items"])

    jobs = machine.items("jobs")
    stored = [(job["spec"]["displayName"], job["metadata"]["name"]) for job in jobs]
    assert set(load.acknowledged) <= set(stored)
    assert sorted(load.runs()) == sorted(stored)
    for name, count in Counter(name for name, _ in stored).items():
        assert count == load.orders[name].elements, name
    for (name, job), status in zip(stored, (job["status"] for job in jobs), strict=True):
        assert [attempt["exitCode"] for attempt in status["attempts"]] == [load.orders[name].exit_code], (
            status
        )
        assert machine.http("GET", f"jobs/{job}/logs").body.decode() == f"begun\nended {job}\n"
    assert machine.json("status")["gpusInUse"] == 0
