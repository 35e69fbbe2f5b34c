import pytest
from harness import rented_pool, resource, wait_until

HOLD_GPUS_ALONE = """
gpus=$(echo $CUDA_VISIBLE_DEVICES | tr , ' ')
locks=$(for gpu in $gpus; do echo flock --nonblock held-$WEIR_NODE-$gpu; done)
$locks sleep 0.02 && echo $WEIR_NODE $gpus > used-$WEIR_JOB_ID
"""


def reason(cluster, job):
    status = cluster.status("job", job)
    assert status["state"] == "queued"
    assert status["message"]
    return status["reason"]


def test_two_agents_run_200_jobs_and_no_gpu_is_held_twice(cluster):
    cluster.start_agent("n2")
    gate = cluster.gate()
    cluster.submit(gate.wait, "--gpus", "8", "--array", "0-1")
    sizes = [1, 2, 1, 3, 1, 4, 1, 8] * 25
    jobs = [cluster.submit(HOLD_GPUS_ALONE, "--gpus", str(size)) for size in sizes]
    gate.open()
    cluster.weir("wait", *jobs)
    used = [(cluster.work / f"used-{job}").read_text().split() for job in jobs]
    assert sorted(len(gpus) for _, *gpus in used) == sorted(sizes)
    assert {node for node, *_ in used} == {"n1", "n2"}


def test_jobs_go_by_priority_then_age_as_the_queue_shows(cluster):
    gate = cluster.gate()
    blocker = cluster.start_job(gate.wait, "--gpus", "8", "--priority", "1", "--no-preempt")
    low, usual, high, later = (
        cluster.submit("echo $WEIR_JOB_ID >> order", "--gpus", "8", *flags)
        for flags in (["--priority", "5"], [], ["--priority", "300"], [])
    )
    expected = [high, usual, later, low]
    assert [job["metadata"]["name"] for job in cluster.json("queue")["items"]] == [blocker, *expected]
    gate.open()
    cluster.weir("wait", *expected)
    assert (cluster.work / "order").read_text().split() == expected


def test_the_brief_queue_has_the_same_jobs_page_by_page(bare):
    array = bare.submit("true", "--array", "1-3", "--gpus", "h100:2", "--name", "sweep")
    first = bare.http("GET", "queue/brief?limit=2").json()
    rest = bare.http("GET", f"queue/brief?limit=2&after={first['next']}").json()
    assert "next" not in rest
    assert [
        (each["id"], each["title"], each["gpus"], each["position"]) for each in first["items"] + rest["items"]
    ] == [(f"{array}.{index}", "sweep", "h100:2", index) for index in (1, 2, 3)]


def test_the_queue_can_be_filtered(bare):
    bare.apply(resource("Pool", "other", nodeGroups=["default"]), resource("Workspace", "vision"))
    wanted = {
        ("--pool", "other"): bare.submit("true", "--pool", "other"),
        ("--workspace", "vision"): bare.submit("true", "--workspace", "vision"),
        ("--user", "ada"): bare.submit("true", env=bare.add_user("ada", default="editor")),
    }
    for flags, job in wanted.items():
        assert [each["metadata"]["name"] for each in bare.json("queue", *flags)["items"]] == [job]


def test_a_job_goes_to_the_node_that_it_fills_best_and_has_its_model(cluster):
    cluster.start_agent("n2", gpus="NVIDIA A100-SXM4-80GB:2")
    for gpus, node in {"2": "n2", "3": "n1", "H100:1": "n1", "a100:1": "n2"}.items():
        assert cluster.weir("run", "--gpus", gpus, "--", "printenv", "WEIR_NODE").stdout == f"{node}\n"


@pytest.mark.parametrize("flags", [("--gpus", "5"), ("--cpus", "9"), ("--memory", "33Gi")], ids=" ".join)
def test_a_job_waits_for_whichever_resource_is_short(cluster, flags):
    gate = cluster.gate()
    cluster.start_job(gate.wait, *flags)
    second = cluster.submit("true", *flags)
    assert reason(cluster, second) == "resources"
    gate.open()
    cluster.weir("wait", second)


def test_a_small_job_passes_a_large_one_only_if_it_can_be_preempted(cluster):
    cluster.start_job(cluster.gate().wait, "--gpus", "4")
    large = cluster.submit("true", "--gpus", "8")
    small = cluster.submit("true", "--gpus", "1", "--no-preempt")
    assert (reason(cluster, large), reason(cluster, small)) == ("resources", "priority")
    assert "priority: " in cluster.weir("queue").stdout
    cluster.weir("run", "--gpus", "1", "--", "true")


def test_auxiliary_jobs_run_beside_full_gpus_up_to_their_places(cluster):
    cluster.apply(resource("Pool", "default", nodeGroups=["default"], auxiliaryPlacesPerNode=1))
    gate = cluster.gate()
    cluster.start_job(gate.wait, "--gpus", "8")
    first = cluster.start_job(f'echo "[${{CUDA_VISIBLE_DEVICES-unset}}]"; {gate.wait}')
    assert cluster.await_log(first, "]") == "[]\n"
    assert reason(cluster, cluster.submit("true")) == "resources"
    pool = cluster.status("pool", "default")
    assert (pool["gpusInUse"], pool["auxiliaryPlacesInUse"], pool["jobsQueued"]) == (8, 1, 1)


def test_a_job_waits_for_the_first_node_of_a_group(bare):
    job = bare.submit("true", "--gpus", "8")
    assert reason(bare, job) == "noNodes"
    bare.start_agent("n1")
    bare.weir("wait", job)


def test_a_shape_that_no_node_could_supply_is_refused_with_the_nearest(cluster):
    cluster.apply(*rented_pool())
    for flags in (("--gpus", "9"), ("--gpus", "a100:1"), ("--cpus", "17"), ("--memory", "1Ti")):
        assert "the nearest have 8 h100 GPUs" in cluster.refusal("submit", *flags, "--", "true")
    assert "4 l4 GPUs" in cluster.refusal("submit", "--pool", "elastic", "--gpus", "5", "--", "true")
    assert cluster.items("jobs") == []


def test_a_drained_node_finishes_its_job_and_takes_no_more_until_resumed(cluster):
    gate = cluster.gate()
    running = cluster.start_job(gate.wait, "--gpus", "1")
    assert "draining, with 1 job" in cluster.weir("drain", "n1", "--reason", "new driver").stdout
    waiting = cluster.submit("true", "--gpus", "1")
    gate.open()
    cluster.weir("wait", running)
    cluster.restart_server()
    assert "new driver" in cluster.await_state("node", "n1", "draining")["message"]
    assert reason(cluster, waiting) == "nodesUnavailable"
    cluster.weir("resume", "n1")
    cluster.weir("wait", waiting)


def test_an_array_runs_each_index_once_and_no_more_at_a_time_than_its_limit(cluster):
    gate = cluster.gate()
    array = cluster.submit(f"echo $WEIR_ARRAY_INDEX; {gate.wait}", "--gpus", "1", "--array", "0-9%3")
    counts = cluster.status("job", array)["array"]
    assert (counts["running"], counts["queued"]) == (3, 7)
    assert reason(cluster, f"{array}.3") == "arrayLimit"
    gate.open()
    cluster.weir("wait", array)
    assert [cluster.logs(f"{array}.{index}") for index in range(10)] == [f"{index}\n" for index in range(10)]
    assert f"such as {array}.0" in cluster.refusal("logs", array)


def test_an_array_can_be_cancelled_by_element_or_whole(cluster):
    array = cluster.submit(f"[ $WEIR_ARRAY_INDEX = 0 ] || {cluster.gate().wait}", "--array", "0-5%2")
    cluster.weir("wait", f"{array}.0")
    cluster.weir("cancel", f"{array}.1")
    wait_until(lambda: cluster.status("job", f"{array}.3")["state"] == "running")
    cluster.weir("cancel", array)
    cluster.refusal("wait", array)
    counts = cluster.status("job", array)["array"]
    assert counts == {"queued": 0, "running": 0, "succeeded": 1, "failed": 0, "cancelled": 5}
