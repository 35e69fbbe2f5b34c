"""Two servers on one real PostgreSQL."""

import json
import shutil
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from fake_aws import FakeAws
from fake_cloud import Fault
from harness import instance_type, resource, wait_until
from link import Link


def start_on_a_fixed_port(cluster, database, env=None):
    """A server that steps down starts afresh, and with port 0 would get another."""
    cluster.start_server("--database", database)
    cluster.server.end(signal.SIGTERM)
    cluster.start_server("--database", database, env=env or {})


class Pair:
    """The cluster's server leads, and reaches the database through `link`. Clients have both addresses."""

    def __init__(self, cluster, postgres, env=None):
        self.cluster = cluster
        self.database = postgres.new_database()
        self.link = cluster.adopt(Link(self.database))
        self.linked = self.database.replace(f":{postgres.port}/", f":{self.link.port}/")
        start_on_a_fixed_port(cluster, self.linked, env)
        self.leader, self.leader_url = cluster.server, cluster.url
        self.standby_state = cluster.root / "standby"
        self.standby_state.mkdir()
        shutil.copy(cluster.state / "master.key", self.standby_state)
        self.standby = cluster.spawn(*self.standby_command(), env=env)
        self.standby.await_output("standing by")
        self.standby_url = (self.standby_state / "server.url").read_text().strip()
        # With TLS, which shows that both have the one CA.
        self.urls = f"{self.leader_url},{self.standby_url}".replace("http:", "https:")
        cluster.env["WEIR_URL"] = self.urls

    def standby_command(self):
        return (
            "server",
            "--state-dir",
            self.standby_state,
            "--listen",
            "127.0.0.1:0",
            "--database",
            self.database,
        )

    def await_takeover(self):
        self.standby.await_output("serves at")
        self.cluster.url = self.standby_url

    def fail(self, how):
        if how == "cut off":
            self.link.flowing.clear()
        else:
            self.leader.popen.send_signal({"killed": signal.SIGKILL, "paused": signal.SIGSTOP}[how])

    def mend(self):
        self.link.flowing.set()
        self.leader.popen.send_signal(signal.SIGCONT)


@pytest.fixture
def pair(machine, postgres):
    return Pair(machine, postgres)


@pytest.mark.parametrize("how", ["killed", "paused", "cut off"])
def test_the_standby_takes_over_with_jobs_logs_uploads_and_secrets(machine, pair, how):
    machine.start_agent("n1", url=pair.urls)
    gate = machine.gate()
    running = machine.start_job(f"echo before; {gate.wait}; echo after", "--gpus", "8")
    machine.await_log(running, "before")
    (machine.work / "file").write_text("uploaded ")
    machine.weir("secret", "set", "KEY", stdin="secret")
    queued = machine.submit("cat file; echo $KEY", "--gpus", "8", "--upload", "--secret", "KEY")
    epoch = machine.json("status")["epoch"]

    pair.fail(how)
    pair.await_takeover()
    assert machine.json("status")["epoch"] == epoch + 1
    gate.open()
    machine.weir("wait", running, queued)
    assert (machine.logs(running), machine.logs(queued)) == ("before\nafter\n", "uploaded secret\n")
    assert [len(status["attempts"]) for status in machine.statuses("jobs").values()] == [1, 1]


@pytest.mark.parametrize("how", ["paused", "cut off"])
def test_an_old_leader_commits_nothing_and_becomes_the_standby(machine, pair, how):
    def write_to_old_leader():
        try:
            return machine.http(
                "POST", "workspaces", resource("Workspace", "late"), url=pair.leader_url
            ).status
        except ConnectionError:
            return None

    pair.fail(how)
    with ThreadPoolExecutor(1) as background:
        late = background.submit(write_to_old_leader)
        pair.await_takeover()
        machine.apply(resource("Workspace", "new"))
        pair.mend()
        assert late.result() in (None, 503)
    pair.leader.await_output("standing by")

    assert pair.standby.end(signal.SIGTERM) == 0
    assert list(machine.statuses("workspaces")) == ["default", "new"]


def test_every_acknowledged_job_runs_once_across_a_failover(machine, pair):
    machine.start_agent("n1", url=pair.urls)
    acknowledged, done = [], threading.Event()

    def submit_until_done(client):
        for number in range(10_000):
            if done.is_set():
                return
            command = (
                "submit",
                "--idempotency-key",
                f"{client}-{number}",
                "--",
                "sh",
                "-c",
                "echo $WEIR_JOB_ID >>runs",
            )
            if job := machine.weir(*command, code=None).stdout.strip():
                acknowledged.append(job)

    with ThreadPoolExecutor(2) as background:
        clients = [background.submit(submit_until_done, name) for name in "ab"]
        try:
            wait_until(lambda: len(acknowledged) > 20)
            pair.fail("killed")
            pair.await_takeover()
            enough = len(acknowledged) + 20
            wait_until(lambda: len(acknowledged) > enough)
        finally:
            done.set()
        for client in clients:
            client.result()
    jobs = list(machine.statuses("jobs"))
    machine.weir("wait", *jobs)
    assert set(acknowledged) <= set(jobs)
    assert Counter((machine.work / "runs").read_text().split()) == Counter(jobs)


def test_a_launch_that_a_paused_leader_began_gives_one_instance(machine, postgres):
    cloud = machine.adopt(FakeAws())
    pair = Pair(machine, postgres, cloud.environment(machine.root))
    cloud.hides_new_machines = True
    # The first is the dry run that comes with a group's offers.
    cloud.fail("create", Fault.NONE, Fault.SILENCE_AFTER)
    types = [instance_type(cloud.TYPES[0], 1, "1.10")]
    machine.apply(
        resource(
            "NodeGroup",
            "burst",
            provider="aws",
            aws=cloud.settings(),
            instanceTypes=types,
            minNodes=1,
            maxNodes=1,
            serverUrl=pair.urls.split(",")[0],
        )
    )
    [instance] = wait_until(cloud.alive)
    pair.fail("paused")
    pair.await_takeover()
    wait_until(lambda: machine.status("node", "burst-1").get("instanceId") == instance.id)
    pair.mend()
    pair.leader.await_output("standing by")
    assert list(cloud.machines.values()) == cloud.alive() == [instance]


def test_jobs_outlast_a_crash_of_the_database(machine, postgres):
    start_on_a_fixed_port(machine, postgres.new_database())
    machine.start_agent("n1")
    gate = machine.gate()
    job = machine.start_job(f"{gate.wait}; echo done")
    postgres.crash()
    try:
        machine.weir("submit", "--", "touch", "refused", code=None)
        gate.open()
        machine.server.await_output("stepping down")
    finally:
        postgres.start()
    wait_until(lambda: machine.server.output().count("serves at") == 2)
    machine.weir("wait", job)
    assert (machine.logs(job), list(machine.statuses("jobs"))) == ("done\n", [job])
    assert postgres.password not in machine.server.output()


def test_a_standby_says_that_it_is_one_and_needs_the_master_key(machine, pair):
    assert machine.http("GET", "/healthz", url=pair.standby_url).status == 503
    assert "stands by" in machine.refusal("status", env={"WEIR_URL": pair.standby_url})
    pair.standby.end()
    key = pair.standby_state / "master.key"
    key.write_text(key.read_text().strip()[::-1])
    assert "not this installation's" in machine.refusal(*pair.standby_command())
    key.unlink()
    assert "copy it from another of its servers" in machine.refusal(*pair.standby_command())
    assert machine.json("status")["epoch"] == 2


def test_a_store_moves_to_postgresql_while_its_jobs_run(cluster, postgres):
    cluster.weir("run", "--", "echo", "finished")
    gate = cluster.gate()
    job = cluster.start_job(f"echo before; {gate.wait}; echo after")
    cluster.await_log(job, "before")
    events = cluster.events()
    flags = ("--state-dir", cluster.state, "--database", postgres.new_database())
    assert f"{cluster.server.popen.pid}; stop it, then move" in cluster.refusal("move-store", *flags)
    cluster.server.end(signal.SIGTERM)
    assert "weir move-store" in cluster.refusal("server", *flags, "--listen", "127.0.0.1:0")

    cluster.weir("move-store", *flags)
    assert "moved already" in cluster.refusal("move-store", *flags)
    assert "--database" in cluster.refusal("server", *flags[:2], "--listen", "127.0.0.1:0")
    shutil.rmtree(cluster.state / "logs")
    cluster.start_server(*flags[2:])
    gate.open()
    cluster.weir("wait", job)
    assert (cluster.logs("1"), cluster.logs(job)) == ("finished\n", "before\nafter\n")
    assert cluster.events()[: len(events)] == events


def test_a_mistyped_database_never_becomes_a_new_installation(machine, postgres):
    machine.start_server("--database", postgres.new_database())
    machine.server.end()
    server = (
        "server",
        "--state-dir",
        machine.state,
        "--listen",
        "127.0.0.1:0",
        "--log-format",
        "json",
        "--database",
    )
    empty = postgres.new_database()
    assert "the database is empty" in json.loads(machine.refusal(*server, empty))["message"]
    assert postgres.sql(empty, "SELECT count(*) FROM pg_tables WHERE schemaname = 'weir'") == "0"
    assert "%40" in machine.refusal(*server, "postgresql://weir:hun@localhost@127.0.0.1:1/weir", code=2)
