import os
import random

from harness import rented_pool, resource, wait_until


def test_megabytes_of_binary_output_arrive_unchanged(cluster):
    data = random.Random(1).randbytes(5_000_001)
    (cluster.work / "data").write_bytes(data)
    assert os.fsencode(cluster.weir("run", "--", "cat", "data").stdout) == data
    assert os.fsencode(cluster.logs("1")) == data


def test_output_over_the_cap_keeps_its_start_and_end_and_the_job_runs_on(cluster):
    cluster.apply(resource("Pool", "default", nodeGroups=["default"], maxLogSize="64Ki"))
    cluster.weir("run", "--", "seq", "1000000")
    log = cluster.logs("1")
    assert len(log) <= 64 * 1024
    assert log.startswith("1\n2\n3\n")
    assert log.endswith("999999\n1000000\n")
    [notice] = [line for line in log.splitlines() if line and not line.isdigit()]
    assert "weir" in notice


def test_logs_prints_what_there_is_and_follow_waits_for_the_rest(cluster):
    gate = cluster.gate()
    job = cluster.submit(f"printf 'no newline'; {gate.wait}; echo ', then the rest'")
    assert cluster.await_log(job, "newline") == "no newline"
    follower = cluster.spawn("logs", "--follow", job)
    follower.await_output("newline")
    gate.open()
    assert follower.exit_code() == 0
    assert follower.output() == "no newline, then the rest\n"
    assert "has had 1 attempt" in cluster.refusal("logs", job, "--attempt", "2")


def test_logs_outlive_the_node_and_the_server_process(bare):
    bare.apply(*rented_pool(scaleDownAfter="0"))
    job = bare.submit("seq 100000", "--pool", "elastic", "--gpus", "1")
    wait_until(lambda: [node["state"] for node in bare.statuses("nodes").values()] == ["gone"])
    bare.restart_server()
    assert bare.logs(job).split() == [str(number + 1) for number in range(100000)]


def test_a_browser_is_told_that_a_log_is_only_text(cluster):
    cluster.weir("run", "--", "echo", "<script>alert(1)</script>")
    headers = cluster.http("GET", "jobs/1/logs").headers
    assert (headers.get_content_type(), headers["X-Content-Type-Options"]) == ("text/plain", "nosniff")
