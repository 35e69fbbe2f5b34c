import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

from harness import PROGRAMS, WEIR, rented_pool, resource, wait_until

ELASTIC = ("--pool", "elastic")

# Stands in for the `weir` beside weir-server, which the local provider starts its agents from.
ONE_GPU_SHORT = f"""#!/bin/bash
[[ $1 != server ]] || exec "$0-server" "${{@:2}}"
exec {shlex.quote(str(WEIR))} "${{@/l4:4/l4:3}}"
"""


def states(cluster):
    return sorted(status["state"] for status in cluster.statuses("nodes").values())


def test_a_pool_goes_from_no_nodes_to_three_and_back_across_a_server_restart(bare):
    bare.apply(*rented_pool(scaleDownAfter="500ms"))
    assert states(bare) == []
    gate = bare.gate()
    array = bare.submit(gate.wait, *ELASTIC, "--gpus", "4", "--array", "0-4")
    wait_until(lambda: states(bare) == ["ready"] * 3)
    assert bare.status("job", f"{array}.4")["reason"] == "maxNodes"

    bare.restart_server()
    wait_until(lambda: states(bare) == ["ready"] * 3)
    gate.open()
    bare.weir("wait", array)
    wait_until(lambda: states(bare) == ["gone"] * 3)
    assert bare.json("get", "nodes")["items"] == []
    assert not list(bare.state.glob("local/*/agent"))
    assert bare.process_ids() == [bare.server.popen.pid]


def test_a_server_killed_while_it_launches_rents_no_node_twice(bare):
    bare.apply(*rented_pool(maxNodes=9))
    bare.await_state("nodegroup", "rented", "active")
    gate = bare.gate()
    array = bare.submit(gate.wait, *ELASTIC, "--gpus", "4", "--array", "0-2")
    bare.restart_server()
    wait_until(lambda: bare.status("job", array)["array"]["running"] == 3)
    gate.open()
    bare.weir("wait", array)
    wait_until(lambda: states(bare).count("ready") == len(list(bare.state.glob("local/*/agent"))) == 3)


def test_neither_polls_nor_a_restart_move_an_idle_nodes_deadline(bare):
    bare.apply(*rented_pool(scaleDownAfter="1h"))
    bare.weir("run", *ELASTIC, "--gpus", "1", "--", "true")
    [(name, before)] = bare.statuses("nodes").items()
    assert "due to be given back at" in before["message"]
    bare.restart_server()
    after = bare.await_state("node", name, "ready")
    assert (after["idleSince"], after["message"]) == (before["idleSince"], before["message"])

    bare.apply(*rented_pool(scaleDownAfter="2s"))
    bare.restart_server()
    gone = bare.await_state("node", name, "gone")
    idle_for = datetime.fromisoformat(gone["goneAt"]) - datetime.fromisoformat(before["idleSince"])
    assert idle_for >= timedelta(seconds=2)


def test_min_nodes_are_kept_and_named_as_the_reason(bare):
    bare.apply(*rented_pool(minNodes=1, scaleDownAfter="0"))
    wait_until(lambda: states(bare) == ["ready"])
    [node] = bare.statuses("nodes").values()
    assert node["instanceType"] == "small"
    assert "minNodes" in node["message"]
    bare.apply(*rented_pool(minNodes=0, scaleDownAfter="0"))
    wait_until(lambda: states(bare) == ["gone"])


def test_a_job_that_fits_an_idle_node_rents_no_other(bare):
    bare.apply(*rented_pool())
    for gpus in ("4", "1", "3"):
        bare.weir("run", *ELASTIC, "--gpus", gpus, "--", "true")
    assert [node["instanceType"] for node in bare.statuses("nodes").values()] == ["large"]


def test_owned_nodes_come_first_and_then_the_cheapest_type_that_fits(cluster):
    cluster.apply(*rented_pool(), resource("Pool", "both", nodeGroups=["rented", "default"]))
    cluster.start_job(cluster.gate().wait, "--pool", "both", "--gpus", "8")
    assert list(cluster.statuses("nodes")) == ["n1"]
    cluster.weir("run", "--pool", "both", "--gpus", "1", "--", "true")
    assert [node["instanceType"] for node in cluster.statuses("nodes").values()] == ["", "small"]


def test_50_simultaneous_submits_launch_one_node_where_one_is_the_limit(bare):
    bare.apply(*rented_pool(maxNodes=1))
    with ThreadPoolExecutor(50) as threads:
        jobs = list(threads.map(lambda _: bare.submit("true", *ELASTIC, "--gpus", "1"), range(50)))
    bare.weir("wait", *jobs)
    assert len(set(jobs)) == 50
    assert [event["action"] for event in bare.events()].count("launching") == 1
    assert len(list(bare.state.glob("local/*"))) == 1


def test_a_job_whose_rented_node_dies_runs_again_without_using_a_retry(bare):
    bare.apply(*rented_pool())
    job = bare.start_job(f"[ $WEIR_ATTEMPT = 2 ] || {bare.gate().wait}", *ELASTIC, "--gpus", "1")
    [agent] = bare.state.glob("local/*/agent")
    bare.weir("halt", "--state-dir", agent)
    attempts = bare.await_state("job", job, "succeeded")["attempts"]
    assert [attempt["cause"] for attempt in attempts] == ["interrupted", "completed"]
    assert states(bare) == ["gone", "ready"]


def test_nodes_that_never_get_their_gpus_are_removed_and_pause_the_group(machine):
    shutil.copy(PROGRAMS / "weir-server", machine.root)
    image = machine.root / "weir"
    image.write_text(ONE_GPU_SHORT)
    image.chmod(0o755)
    machine.start_server(program=image)
    machine.apply(*rented_pool(bootTimeout="1s"))
    job = machine.submit("true", *ELASTIC, "--gpus", "4", "--array", "0-2")

    group = machine.await_state("nodegroup", "rented", "paused")
    assert "boot" in " ".join(group["errors"])
    wait_until(lambda: set(states(machine)) == {"gone"})
    assert machine.status("job", f"{job}.0")["reason"] == "cannotRent"

    (machine.root / "mended").symlink_to(WEIR)
    (machine.root / "mended").replace(image)
    machine.apply(*rented_pool())
    machine.weir("resume", "--group", "rented")
    machine.weir("wait", job)
