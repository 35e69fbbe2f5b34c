"""The flags and commands for gangs, shares, labels, holds and explanations."""

import pytest
from harness import resource


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--gpus h100:0.25", {"gpus": {"model": "h100", "count": 0.25}}),
        (
            "--gpus share --gpu-memory 20Gi --tflops 9",
            {"gpus": {"share": True, "memory": "20Gi", "tflops": 9}},
        ),
        ("--total-gpus h100:3", {"totalGpus": 3, "gpus": {"model": "h100"}}),
        ("--nodes 2 --no-preempt", {"nodes": 2, "preemptible": False}),
        ("--arch aarch64", {"architecture": "arm64"}),
        ("--selector a=1 --selector b=2|3", {"nodeSelector": {"a": "1", "b": "2|3"}}),
    ],
)
def test_flags_reach_the_spec(bare, flags, expected):
    spec = bare.json("get", "job", bare.submit("true", *flags.split()))["spec"]
    for key, value in expected.items():
        assert spec[key] == (spec[key] | value if key == "gpus" else value)


def test_errors_are_in_terms_of_flags(bare):
    for flags, code, text in [
        ("--total-gpus 4 --nodes 2", 2, "--total-gpus takes the place"),
        ("--gpus share", 2, "--gpu-memory or --tflops"),
        ("--tflops 100", 2, "add --gpus"),
        ("--selector rack", 2, "KEY=VALUE"),
        ("--after-ok 1,x", 2, "--after-ok"),
        ("--arch mips", 2, "amd64"),
        ("--gpus 1.5", 1, "--gpus: "),
        ("--gpus 1 --tflops 0", 1, "--tflops: "),
        ("--nodes 0", 1, "--nodes: "),
        ("--after-ok 99", 1, "--after-ok: "),
    ]:
        assert text in bare.refusal("submit", *flags.split(), "--", "true", code=code)


def test_every_rank_of_a_gang_is_shown_in_whole_lines(cluster):
    cluster.start_agent("n2")
    script = 'printf "rank "; sleep 0.3; printf "$NODE_RANK\\nend"'
    output = cluster.weir("run", "--nodes", "2", "--gpus", "1", "--", "sh", "-c", script).stdout
    expected = ["[0] end", "[0] rank 0", "[1] end", "[1] rank 1"]
    assert sorted(output.splitlines()) == sorted(cluster.logs("1").splitlines()) == expected
    assert cluster.logs("1", "--rank", "1") == "rank 1\nend"
    assert "no rank 2" in cluster.refusal("logs", "1", "--rank", "2")
    assert "2 x 1" in cluster.weir("get", "job", "1").stdout
    assert cluster.weir("run", "--total-gpus", "4", "--", "echo", "alone").stdout == "alone\n"


def test_run_follows_a_job_through_preemption(cluster):
    script = f"echo attempt $WEIR_ATTEMPT; [ $WEIR_ATTEMPT = 2 ] || {cluster.gate().wait}"
    run = cluster.spawn("run", "--gpus", "8", "--priority", "1", "--", "sh", "-c", script)
    run.await_output("attempt 1")
    urgent = cluster.submit("true", "--gpus", "8", "--priority", "300")
    assert run.exit_code() == 0
    assert f"preempted for job {urgent}" in run.output()
    assert run.output().endswith("attempt 2\n")


def test_a_waiting_job_can_be_held_changed_and_let_go(cluster):
    cluster.apply(resource("Pool", "other", nodeGroups=["default"]))
    gate = cluster.gate()
    first = cluster.start_job(gate.wait)
    job = cluster.submit("true", "--after-ok", first)
    assert "no data yet" in cluster.weir("hold", job, "--reason", "no data yet").stdout
    changed = cluster.weir("update", job, "--priority", "7", "--name", "later", "--pool", "other").stdout
    assert changed == f"job {job} (later) has priority 7 in the pool other\n"
    assert "--priority: " in cluster.refusal("update", job, "--priority", "301")
    assert "what to change" in cluster.refusal("update", job, code=2)
    gate.open()
    cluster.weir("wait", first)
    assert cluster.json("why", job)["reason"] == "held"
    cluster.weir("unhold", job)
    cluster.weir("wait", job)


def test_why_names_the_holders_and_the_start(cluster):
    holder = cluster.start_job(cluster.gate().wait, "--gpus", "8", "--time", "2h", "--no-preempt")
    job = cluster.submit("true", "--gpus", "8")
    lines = cluster.weir("why", job).stdout.splitlines()
    assert lines[0].startswith(f"Job {job} is queued (resources): ")
    assert any(line.startswith("Estimated start: in ") for line in lines)
    assert [holder, "admin", "default", "8"] in [line.split()[:4] for line in lines]
    assert f"holder,{holder}," in cluster.weir("why", job, "-o", "csv").stdout
    assert cluster.weir("why", holder).stdout.startswith(f"Job {holder} is running")
    assert "START" in cluster.weir("queue").stdout


def test_labels_steer_jobs(cluster):
    cluster.start_agent("n2")
    assert cluster.weir("label", "n2", "rack=a", "old=1").stdout == "node n2 has old=1,rack=a\n"
    assert cluster.weir("label", "n2", "old-").stdout == "node n2 has rack=a\n"
    assert "rack=a" in cluster.weir("get", "nodes").stdout
    assert cluster.weir("run", "--selector", "rack=a", "--", "printenv", "WEIR_NODE").stdout == "n2\n"
    assert "KEY=VALUE" in cluster.refusal("label", "n2", "rack", code=2)
    cluster.apply(resource("NodeGroup", "default", provider="static", nodeLabels={"site": "x"}))
    assert "nodeLabels" in cluster.refusal("label", "n2", "site-")
