"""Backups, and the hold that follows a restore."""

import signal
import tarfile
from contextlib import suppress
from pathlib import Path

import pytest
from harness import is_alive, rented_pool, resource, wait_until


def back_up(cluster):
    cluster.weir("backup", "weir.backup")
    return cluster.work / "weir.backup"


def lose_and_restore(cluster, *flags, env=None):
    cluster.server.end()
    cluster.state.rename(cluster.root / "lost")
    cluster.weir("restore", "weir.backup", "--state-dir", cluster.state, *flags)
    cluster.start_server(*flags, env=env or {})


def review(cluster, subject):
    return [item["name"] for item in cluster.json("review")["items"] if item["subject"] == subject]


def accept_once_heard(cluster, *flags):
    wait_until(lambda: not review(cluster, "node"))
    cluster.weir("review", "accept", *flags)


def test_a_restore_brings_back_everything_and_disturbs_no_job_that_it_knows(machine, new_store):
    machine.start_server(*new_store())
    machine.start_agent("n1", url=machine.url.replace("http:", "https:"))
    machine.weir("secret", "set", "KEY", stdin="secret")
    machine.weir("run", "--upload", "--output", "result", "--", "sh", "-c", "echo logged; echo kept >result")
    gate = machine.gate()
    running = machine.start_job(f"echo before; {gate.wait}; echo after")
    machine.await_log(running, "before")
    assert back_up(machine).stat().st_mode & 0o777 == 0o600
    later = machine.submit("true")
    machine.weir("wait", later)

    lose_and_restore(machine, *new_store())
    assert "weir review" in machine.json("status")["attention"][0]
    accept_once_heard(machine)
    gate.open()
    machine.weir("wait", running)
    assert (machine.logs("1"), machine.logs(running)) == ("logged\n", "before\nafter\n")
    machine.weir("fetch", "1")
    assert next(machine.work.rglob("result")).read_text() == "kept\n"
    new = machine.submit("echo $KEY", "--secret", "KEY")
    assert int(new) > int(later)
    assert machine.await_log(new, "\n") == "secret\n"


def test_a_held_server_starts_and_kills_nothing_until_an_admin_accepts(cluster):
    user = cluster.add_user("ada", default="editor")
    gate = cluster.gate()
    first = cluster.start_job(gate.wait, "--gpus", "8")
    queued = cluster.submit("echo ran >>runs", "--gpus", "8")
    back_up(cluster)
    gate.open()
    cluster.weir("wait", queued)
    pid = cluster.await_log(cluster.submit("echo $$; exec sleep 1000"), "\n").strip()
    key = user["WEIR_TOKEN"].split(".")[1]
    cluster.weir("key", "revoke", key)

    lose_and_restore(cluster)
    wait_until(lambda: review(cluster, "attempt"))
    assert review(cluster, "job") == [queued]
    assert key in review(cluster, "key")
    assert "restored from a backup" in cluster.refusal("status", env=user)
    assert "--end-unknown" in cluster.refusal("review", "accept")
    cluster.restart_server()
    wait_until(lambda: review(cluster, "attempt"))
    assert is_alive(pid)

    cluster.weir("review", "accept", "--end-unknown")
    wait_until(lambda: not is_alive(pid))
    cluster.weir("run", "--gpus", "8", "--", "true")
    assert [cluster.status("job", job)["reason"] for job in (first, queued)] == ["held", "held"]
    assert (cluster.work / "runs").read_text() == "ran\n"
    cluster.weir("unhold", queued)
    cluster.weir("wait", queued)


def test_an_instance_that_the_backup_lacks_lives_until_the_restore_is_accepted(lab):
    cluster = lab.cluster
    lab.declare()
    cluster.await_state("nodegroup", "burst", "active")
    back_up(cluster)
    instance = lab.launch().machine

    lose_and_restore(cluster, env=lab.cloud.environment(cluster.root))
    assert wait_until(lambda: review(cluster, "instance")) == [instance.id]
    assert instance.id in cluster.refusal("review", "accept")
    assert lab.cloud.sent("terminate") == []
    cluster.weir("review", "accept", "--end-unknown")
    wait_until(lambda: not lab.cloud.alive())


def test_a_held_server_shows_and_takes_every_kind(bare):
    def declare(name):
        bare.apply(
            resource("Service", name, command=["true"]),
            resource("Pool", name, engine={"slurm": {"commandPrefix": ["false"]}}),
            rented_pool(minNodes=1)[0] | {"metadata": {"name": name}},
        )
        for pool in ("default", name):
            job = bare.submit("true", "--pool", pool)
            bare.weir("why", job)
            bare.weir("quote", "--pool", pool)

    declare("before")
    wait_until(lambda: bare.status("nodegroup", "before")["readyNodes"])
    back_up(bare)
    lose_and_restore(bare)
    declare("after")
    for path, operations in bare.http("GET", "openapi.json").json()["paths"].items():
        if "get" in operations and "{" not in path:
            assert bare.http("GET", path).status < 500, path
    assert list(bare.statuses("nodes")) == ["before-1"]


@pytest.mark.parametrize(("fate", "state"), [("run", "succeeded"), ("cancel", "cancelled")])
def test_an_admin_chooses_what_becomes_of_jobs_that_waited(bare, fate, state):
    job = bare.submit("true")
    back_up(bare)
    lose_and_restore(bare)
    bare.weir("review", "accept", "--jobs", fate)
    bare.start_agent("n1")
    bare.await_state("job", job, state)
    assert "not held" in bare.refusal("review", "accept")


def test_a_damaged_backup_is_refused_and_a_restore_overwrites_nothing(bare):
    path = back_up(bare)
    with tarfile.open(path) as archive:
        assert {"backup.json", "master.key", "weir.db", "keys/ca"} <= set(archive.getnames())
    whole = path.read_bytes()
    middle = len(whole) // 2
    target = bare.root / "restored"
    for damaged in (
        whole[:middle],
        whole[:-1],
        whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :],
        b"",
    ):
        path.write_bytes(damaged)
        assert "weir.backup" in bare.refusal("restore", "weir.backup", "--state-dir", target)
        assert {each.name for each in target.iterdir()} <= {"lock"}

    assert "not a plain file" in bare.refusal("restore", "/dev/stdin", "--state-dir", target, stdin=whole)
    path.write_bytes(whole)
    bare.weir("restore", "weir.backup", "--state-dir", target)
    assert "overwrites nothing" in bare.refusal("restore", "weir.backup", "--state-dir", target)


def test_a_backup_that_fails_leaves_the_last_one(bare):
    whole = back_up(bare).read_bytes()
    bare.server.end()
    bare.refusal("backup", "weir.backup", code=3)
    assert [each.read_bytes() for each in bare.work.iterdir()] == [whole]


def test_a_node_that_joined_after_the_backup_blocks_the_review_and_metrics_tell_of_the_hold(bare):
    scraper = bare.add_user("prometheus")
    back_up(bare)
    bare.start_agent("n1", token=bare.join_token("default"))
    lose_and_restore(bare)
    [stranger] = wait_until(lambda: review(bare, "node"))
    assert stranger in bare.refusal("review", "accept")
    assert b"weir_held 1" in bare.http("GET", "/metrics", env=scraper).body


def test_a_backup_that_is_interrupted_leaves_nothing(bare):
    bare.server.popen.send_signal(signal.SIGSTOP)
    backup = bare.spawn("backup", "weir.backup")
    descriptors = Path(f"/proc/{backup.popen.pid}/fd")

    def has_draft():
        with suppress(OSError):
            return any(each.readlink().is_relative_to(bare.work) for each in descriptors.iterdir())

    wait_until(has_draft)
    backup.end(signal.SIGTERM)
    assert list(bare.work.iterdir()) == []
