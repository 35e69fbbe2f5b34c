from harness import rented_pool, resource


def lease(cluster, *flags):
    job = cluster.weir("lease", *flags).stdout.strip()
    cluster.await_state("job", job, "running")
    return job


def test_a_lease_shows_its_default_limit_is_warned_and_expires(cluster):
    """Scenario 43."""
    cluster.apply(resource("Pool", "default", nodeGroups=["default"], defaultTimeLimit="3s"))
    made = cluster.weir("lease", "--gpus", "8")
    job = made.stdout.strip()
    assert (
        f"lease {job} lasts 3s from when it gets its GPUs, by the defaultTimeLimit of pool default"
        in made.stderr
    )
    behind = cluster.submit("true", "--gpus", "1")

    cluster.weir("wait", job, behind)
    status = cluster.status("job", job)
    assert (status["reason"], status["message"]) == ("leaseExpired", "lease expired after 3s")
    assert status["exitCode"] is None
    assert cluster.status("job", behind)["startedAt"] >= status["endedAt"]
    assert f"`weir extend {job} 1h` keeps it longer" in cluster.logs(job)
    assert [event["action"] for event in cluster.events() if event["name"] == job][-2:] == [
        "warned",
        "succeeded",
    ]


def test_a_lease_takes_no_command(machine):
    assert "write weir lease [FLAGS]" in machine.refusal("lease", "--", "bash", code=2)


def test_a_lease_on_two_nodes_is_not_preempted_and_is_released_early(cluster):
    cluster.start_agent("n2")
    job = lease(cluster, "--nodes", "2", "--gpus", "8")
    assert cluster.json("get", "job", job)["spec"]["timeLimit"] == "8h"
    urgent = cluster.submit("true", "--gpus", "1", "--priority", "300")
    assert cluster.status("job", urgent)["reason"] == "resources"

    assert "released by admin" in cluster.weir("release", job).stdout
    cluster.weir("wait", job, urgent)
    assert cluster.status("job", job)["message"] == "released by admin"
    cluster.weir("release", job)


def test_an_extension_holds_on_the_node_without_agent_or_server(bare):
    agent = bare.start_agent("n1")
    job = lease(bare, "--gpus", "1", "--time", "4s")
    # It started later, so by its end the lease's first limit has passed.
    clock = bare.start_job(bare.gate().wait, "--time", "4s")
    assert "now lasts 1h4s, until 20" in bare.weir("extend", job, "1h").stdout
    bare.weir("exec", job, "--", "true")
    agent.end()
    bare.restart_server()
    bare.start_agent("n1")
    bare.await_state("job", clock, "failed")
    assert bare.weir("exec", job, "--", "printenv", "CUDA_VISIBLE_DEVICES").stdout == "0\n"
    assert bare.status("job", job)["origins"]["timeLimit"] == "extended by admin"


def test_what_a_lease_cannot_be_is_refused(bare):
    agent = bare.start_agent("n1")
    assert "a lease must end" in bare.refusal("lease", "--time", "never")
    assert "--array" in bare.refusal("lease", "--array", "0-3")
    command = bare.start_job(bare.gate().wait)
    assert "is not a lease" in bare.refusal("release", command)
    assert "has no time limit" in bare.refusal("extend", command, "1h")

    first = lease(bare, "--gpus", "4", "--time", "2h")
    waiting = bare.submit("true", "--gpus", "8")
    job = lease(bare, "--gpus", "4", "--time", "1h")
    bare.weir("extend", first, "1m")
    assert f"job {waiting} waits for these GPUs" in bare.refusal("extend", job, "1h")
    bare.weir("cancel", waiting)
    bare.weir("extend", job, "1h")
    agent.end()
    bare.await_state("node", "n1", "unreachable")
    assert "node n1 is unreachable" in bare.refusal("extend", job, "1h")


def test_a_lease_that_waits_is_cancelled_by_its_release(bare):
    job = bare.weir("lease", "--gpus", "1").stdout.strip()
    assert bare.weir("release", job).stdout == f"job {job} was cancelled by admin\n"


def test_an_extension_on_a_rented_node_keeps_within_the_budget(bare):
    bare.apply(*rented_pool(), resource("Workspace", "default", budget={"amount": "5", "period": "month"}))
    job = lease(bare, "--pool", "elastic", "--gpus", "1", "--time", "1h")
    bare.weir("extend", job, "2h")
    assert "budget of workspace default cannot pay" in bare.refusal("extend", job, "2h")
    assert bare.json("get", "job", job)["spec"]["timeLimit"] == "3h"
