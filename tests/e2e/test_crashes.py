"""Servers and agents are killed, cut off and denied their disk."""

import resource as limits
import signal
import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPException

import pytest
from harness import is_alive, rented_pool, resource, wait_until
from link import Link


@pytest.fixture
def link(bare):
    with closing(Link(bare.url)) as link:
        yield link


def set_lost_after(cluster, duration):
    cluster.apply(resource("NodeGroup", "default", provider="static", lostAfter=duration))


def test_killing_the_server_then_an_agent_disturbs_none_of_200_running_jobs(bare):
    agent = bare.start_agent("n1")
    bare.start_agent("n2")
    gates = [bare.gate() for _ in range(3)]
    waits = " ".join(f"{phase}) {gate.wait};;" for phase, gate in enumerate(gates))
    script = f"""
        i=$WEIR_ARRAY_INDEX
        echo $i $$ >> started
        echo before
        case $((i % 3)) in {waits} esac
        echo after $$
        exit $((i % 7))"""
    started = bare.work / "started"
    started.touch()
    array = bare.submit(script, "--array", "0-199")
    wait_until(lambda: started.read_text().count("\n") == 200)
    pids = dict(map(int, line.split()) for line in started.read_text().splitlines())

    def finish_phase(phase):
        gates[phase].open()
        wait_until(lambda: not any(is_alive(pid) for index, pid in pids.items() if index % 3 == phase))
        assert all(is_alive(pid) for index, pid in pids.items() if index % 3 > phase)

    bare.server.end()
    finish_phase(0)
    bare.start_server()
    wait_until(lambda: bare.status("job", array)["array"]["running"] == 133)
    agent.end()
    finish_phase(1)
    bare.start_agent("n1")
    wait_until(lambda: bare.status("job", array)["array"]["running"] == 66)
    finish_phase(2)
    bare.refusal("wait", array)

    assert started.read_text().count("\n") == 200
    statuses = bare.statuses("jobs")
    ends = Counter(event["name"] for event in bare.events() if event["action"] in ("succeeded", "failed"))
    for index, pid in pids.items():
        job = f"{array}.{index}"
        assert [attempt["exitCode"] for attempt in statuses[job]["attempts"]] == [index % 7]
        assert ends[job] == 1
        assert bare.http("GET", f"jobs/{job}/logs").body.decode() == f"before\nafter {pid}\n"


def test_every_acknowledged_job_runs_once_although_the_server_is_killed_amid_submissions(cluster):
    job = resource("Job", command=["sh", "-c", "echo $WEIR_JOB_ID >> runs"], directory=str(cluster.work))
    acknowledged = []

    def submit_until_killed():
        with suppress(OSError, HTTPException):
            while True:
                acknowledged.append(cluster.http("POST", "jobs", job).json()["metadata"]["name"])

    for target in (50, 100, 150):
        with ThreadPoolExecutor() as threads:
            submitters = [threads.submit(submit_until_killed) for _ in range(4)]
            try:
                wait_until(lambda target=target: len(acknowledged) >= target)
            finally:
                cluster.server.end()
        assert not any(submitter.exception() for submitter in submitters)
        cluster.start_server()

    stored = list(cluster.statuses("jobs"))
    assert len(set(acknowledged)) == len(acknowledged)
    assert set(acknowledged) <= set(stored)
    cluster.weir("wait", *stored)
    assert sorted((cluster.work / "runs").read_text().split()) == sorted(stored)


def test_run_and_following_logs_outlast_a_server_restart(cluster):
    gate = cluster.gate()
    run = cluster.spawn("run", "--", "sh", "-c", f"echo before; {gate.wait}; echo after; exit 5")
    run.await_output("before")
    follower = cluster.spawn("logs", "-f", "1")
    follower.await_output("before")
    cluster.server.end()
    gate.open()
    run.await_output("keeps trying")
    cluster.start_server()
    for client, code in ((run, 5), (follower, 0)):
        assert client.exit_code() == code
        assert [line for line in client.output().splitlines() if "weir:" not in line] == ["before", "after"]


def test_an_orphaned_agent_lets_its_job_finish_and_then_ends_itself(bare):
    agent = bare.start_agent("n1", "--orphan-after", "3s")
    gate = bare.gate()
    job = bare.start_job(f"{gate.wait}; touch finished")
    bare.server.end()
    gate.open()
    agent.exit_code()
    assert (bare.work / "finished").exists()
    bare.start_server()
    bare.start_agent("n1")
    bare.weir("wait", job)


def test_a_time_limit_holds_with_neither_server_nor_agent(bare):
    agent = bare.start_agent("n1")
    job = bare.submit("echo $$; exec sleep 1000", "--time", "2s")
    wait_until(lambda: bare.logs(job) or bare.status("job", job)["state"] == "failed")
    pids = bare.logs(job).split()
    bare.server.end()
    agent.end()
    wait_until(lambda: not any(map(is_alive, pids)))
    bare.start_server()
    bare.start_agent("n1")
    assert bare.await_state("job", job, "failed")["reason"] == "timeLimit"


def test_a_stale_attempt_is_killed_and_ignored_when_its_node_returns(bare, link):
    bare.start_agent("n1", url=link.url)
    stale, fresh = bare.gate(), bare.gate()
    script = f"echo $$; if [ $WEIR_ATTEMPT = 1 ]; then {stale.wait}; else {fresh.wait}; fi"
    job = bare.submit(script, "--gpus", "8", "--retries", "1")
    pid = bare.await_log(job, "\n").strip()
    link.cut()
    bare.await_state("node", "n1", "unreachable")
    set_lost_after(bare, "1s")
    bare.await_state("job", job, "queued")
    set_lost_after(bare, "1h")
    bare.start_agent("n2")
    bare.await_state("job", job, "running")
    assert is_alive(pid)

    link.is_up = True
    bare.weir("run", "--gpus", "8", "--", "test", "!", "-e", f"/proc/{pid}")
    assert bare.status("job", job)["state"] == "running"
    fresh.open()
    attempts = bare.await_state("job", job, "succeeded")["attempts"]
    outcomes = [(attempt["nodes"], attempt["cause"], attempt["exitCode"]) for attempt in attempts]
    assert outcomes == [(["n1"], "nodeLost", None), (["n2"], "completed", 0)]


def test_a_job_without_retries_fails_with_its_node_whatever_it_reports_later(bare, link):
    bare.start_agent("n1", url=link.url)
    gate = bare.gate()
    job = bare.start_job(gate.wait)
    link.cut()
    set_lost_after(bare, "1s")
    lost = bare.await_state("job", job, "failed")
    assert lost["reason"] == "nodeLost"
    assert "n1" in bare.weir("status").stdout.partition("Server:")[0]
    set_lost_after(bare, "1h")
    gate.open()
    link.is_up = True
    bare.weir("run", "--", "true")
    assert bare.status("job", job) == lost


def test_a_server_that_cannot_commit_refuses_writes_loses_nothing_and_recovers(cluster):
    gate = cluster.gate()
    job = cluster.start_job(f"{gate.wait}; echo done; exit 9")
    server = cluster.server.popen.pid
    usual = limits.prlimit(server, limits.RLIMIT_FSIZE)
    limits.prlimit(server, limits.RLIMIT_FSIZE, (0, usual[1]))

    assert "cannot write to its store" in cluster.refusal("submit", "--", "touch", "refused")
    assert cluster.http("POST", "pools", resource("Pool", "refused", nodeGroups=["default"])).status == 503
    assert list(cluster.statuses("jobs")) == [job]
    assert "cannot write to its store" in cluster.json("status")["attention"][0]
    gate.open()

    limits.prlimit(server, limits.RLIMIT_FSIZE, usual)
    assert cluster.await_state("job", job, "failed")["exitCode"] == 9
    assert cluster.logs(job) == "done\n"
    cluster.weir("run", "--", "test", "!", "-e", "refused")
    cluster.restart_server()
    assert (len(cluster.items("jobs")), list(cluster.statuses("pools"))) == (2, ["default"])


def test_a_server_outlives_the_reader_of_its_log(machine):
    machine.start_server(prefix=["bash", "-c", 'exec "$@" 2> >(grep -m1 "serves at")', "bash"])
    wait_until(lambda: machine.process_ids() == [machine.server.popen.pid])
    machine.apply(resource("Workspace", "logged"))
    machine.weir("status")


def test_one_directory_has_one_server_and_one_agent(cluster):
    second = cluster.refusal("server", "--state-dir", cluster.state, "--listen", "127.0.0.1:0")
    assert str(cluster.server.popen.pid) in second
    assert cluster.spawn_agent("n1").exit_code() == 1
    assert (cluster.state / "server.url").read_text().strip() == cluster.url
    cluster.weir("run", "--", "true")


def test_a_database_of_a_newer_weir_is_refused_and_left_alone(bare):
    assert bare.server.end(signal.SIGTERM) == 0
    path = bare.state / "weir.db"
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 999")
    before = path.read_bytes()
    assert "run a newer Weir" in bare.refusal("server", "--state-dir", bare.state, "--listen", "127.0.0.1:0")
    assert path.read_bytes() == before


def test_each_server_takes_a_new_epoch_of_the_same_installation(bare):
    before = bare.json("status")
    bare.restart_server()
    after = bare.json("status")
    assert (after["installation"], after["epoch"]) == (before["installation"], before["epoch"] + 1)


def test_a_node_that_freezes_without_closing_its_connection_is_lost_and_cleans_up_when_it_thaws(bare):
    bare.apply(resource("NodeGroup", "default", provider="static", lostAfter="3s"))
    agent = bare.start_agent("n1")
    job = bare.submit("echo $$; exec sleep 1000", "--gpus", "8")
    pid = bare.await_log(job, "\n").strip()

    agent.popen.send_signal(signal.SIGSTOP)
    assert bare.await_state("job", job, "failed")["reason"] == "nodeLost"
    assert is_alive(pid)
    agent.popen.send_signal(signal.SIGCONT)
    bare.weir("run", "--gpus", "8", "--", "sh", "-c", f"! kill -0 {pid}")


def test_timers_and_bills_run_on_after_the_clock_is_set_back(bare):
    bare.server.end(signal.SIGTERM)
    with closing(sqlite3.connect(bare.state / "weir.db")) as database, database:
        database.execute(
            "UPDATE installation SET counters = json_set(counters, '$.clock', '2099-01-01T00:00:00.000Z')"
        )
    bare.start_server()
    assert "set back" in bare.json("status")["attention"][0]

    bare.apply(*rented_pool(scaleDownAfter="100ms"))
    bare.weir("run", "--pool", "elastic", "--gpus", "1", "--", "sleep", "0.1")
    assert float(bare.await_state("node", "rented-1", "gone")["cost"]["amount"]) > 0


def test_wait_keeps_its_timeout_when_the_server_hangs(bare):
    job = bare.submit("true")
    bare.server.popen.send_signal(signal.SIGSTOP)
    bare.refusal("wait", job, "--timeout", "1ms", code=3)
