"""Sick GPUs, sick nodes and idle jobs, with the real agent over a stand-in for nvidia-smi."""

import json
import os
import shutil
import signal

import pytest
from gpu_tools import Gpu, GpuNode
from harness import resource, wait_until


@pytest.fixture
def gpus():
    return [Gpu(f"GPU-{letter}") for letter in "abcd"]


@pytest.fixture
def node(bare, gpus):
    """Not yet started."""
    node = GpuNode(bare)
    node.show(gpus)
    return node


def held_by(node, job):
    return [gpu["uuid"] for gpu in node.status()["gpus"] if job in gpu["jobs"]]


def causes(cluster, job):
    return [attempt["cause"] for attempt in cluster.status("job", job)["attempts"]]


def attention(cluster):
    return "\n".join(cluster.json("status")["attention"])


def history(cluster, action):
    return [each["message"] for each in cluster.events() if each["action"] == action]


@pytest.mark.skipif(any(map(shutil.which, ("nvidia-smi", "rocm-smi"))), reason="this machine has GPUs")
def test_a_machine_without_a_tool_has_no_gpus_and_no_fault(bare):
    status = GpuNode(bare, tool="other").start().status()
    assert (status["state"], status["gpus"], status["message"]) == ("ready", [], "")


def test_use_and_memory_are_shown_and_jobs_start_no_samplers(bare, node, gpus):
    gpus[1].use = 87
    node.show(gpus)
    node.start(every="10m")
    job = bare.submit("true", "--gpus", "0.02", "--array", "1-60")
    bare.weir("wait", job)
    assert node.looks() < 15
    assert any(
        "GPU-b" in line and "87%" in line and "1Gi/" in line for line in bare.weir("gpus").stdout.splitlines()
    )


def test_a_gpu_with_ecc_errors_is_withheld_until_it_is_mended_and_the_connection_stays(bare, node, gpus):
    node.start()
    running = bare.start_job(bare.gate().wait, "--gpus", "1")
    gpus[0].ecc_errors = gpus[1].ecc_errors = 2
    node.show(gpus)
    assert node.await_message("GPUs 0,1 are not offered: it has uncorrectable ECC errors")["state"] == "ready"
    assert "ECC" in attention(bare)

    large = bare.submit("true", "--gpus", "3")
    assert bare.status("job", large)["reason"] == "nodesUnavailable"
    gate = bare.gate()
    small = bare.start_job(gate.wait, "--gpus", "2", "--no-preempt")
    assert held_by(node, small) == ["GPU-c", "GPU-d"]
    gate.open()
    gpus[1].ecc_errors = 0
    node.show(gpus)
    bare.weir("wait", large)
    assert bare.status("job", running)["state"] == "running"
    assert node.agent.output().count("connected to") == 1


def test_a_stranger_holds_a_gpu_and_a_jobs_own_process_does_not(bare, node, gpus):
    node.start()
    job = bare.submit(f"env -i sh -c 'echo $$; {bare.gate().wait}'", "--gpus", "0.5")
    gpus[0].pids = [int(bare.await_log(job, "\n"))]
    gpus[1].pids = [os.getpid()]
    node.show(gpus)
    status = node.await_message(f"GPU 1 is not offered: it is held by process {os.getpid()} (miner)")
    assert [bool(gpu["fault"]) for gpu in status["gpus"]] == [False, True, False, False]
    gpus[1].pids = []
    node.show(gpus)
    node.await_status(lambda status: status["message"] == "")


def test_a_node_that_comes_back_with_a_gpu_less_is_drained_until_that_is_accepted(bare, node, gpus):
    """Scenario 30. The tool numbers what is left anew, and a running job must keep its own."""
    node.start()
    first = bare.start_job(bare.gate().wait, "--gpus", "1")
    second = bare.start_job(bare.gate().wait, "--gpus", "1")
    bare.weir("cancel", first)
    bare.await_state("job", first, "cancelled")
    node.agent.end()
    node.show(gpus[1:])
    status = node.start().await_message("GPUs are missing: GPU-a")
    assert (status["state"], status["missingGpus"]) == ("draining", ["GPU-a"])
    assert "GPU-a" in attention(bare)
    waiting = bare.submit(bare.gate().wait, "--gpus", "2")
    assert bare.status("job", waiting)["reason"] == "nodesUnavailable"

    bare.weir("resume", "n1")
    bare.await_state("job", waiting, "running")
    assert (held_by(node, second), held_by(node, waiting)) == (["GPU-b"], ["GPU-c", "GPU-d"])
    assert attention(bare) == ""


def test_a_gpu_that_went_after_the_last_job_fails_the_check_before_the_next(bare, node, gpus):
    """Scenario 31. No regular look comes in time."""
    node.start(every="10m")
    bare.weir("run", "--gpus", "4", "--", "true")
    node.show([*gpus[:3], Gpu("GPU-other")])
    job = bare.submit("echo ran", "--gpus", "4")
    node.await_message("GPUs are missing: GPU-d")
    wait_until(lambda: causes(bare, job) == ["nodeFault"])
    assert history(bare, "requeued") == ["GPU 3 (GPU-d) is missing"]
    assert "ran" not in bare.logs(job)

    node.agent.end()
    node.show(gpus)
    node.start()
    bare.weir("resume", "n1")
    bare.weir("wait", job)


def test_a_tool_that_hangs_holds_up_nothing_but_its_gpus(bare, node):
    node.start("--gpu-tool-timeout", "1s")
    node.do_first(f"exec {bare.gate().wait}")
    status = node.await_message("`nvidia-smi` does not answer within 1s")
    assert (len(status["gpus"]), status["missingGpus"]) == (4, [])
    job = bare.submit("true", "--gpus", "1")
    bare.weir("run", "--", "true")
    assert bare.status("job", job)["state"] == "queued"
    node.do_first("")
    bare.weir("wait", job)


def test_an_agent_starts_and_ends_beside_a_tool_that_never_returns(bare, node):
    gate = bare.gate()
    node.do_first(gate.wait)
    node.start("--gpu-tool-timeout", "1h")
    bare.weir("run", "--", "true")
    assert "not been listed" in node.status()["message"]
    assert node.agent.end(signal.SIGTERM) == 0
    assert node.looks() == 1
    gate.open()


def test_an_extension_counts_even_if_it_comes_while_the_gpus_are_checked(bare, node):
    node.start("--gpu-tool-timeout", "1h", every="10m")
    gate, looks = bare.gate(), node.looks()
    node.do_first(gate.wait)
    lease = bare.weir("lease", "--gpus", "1", "--time", "1s").stdout.strip()
    wait_until(lambda: node.looks() > looks)
    bare.weir("extend", lease, "1h")
    gate.open()
    bare.await_state("job", lease, "running")
    # It starts later, and outlasts the lease's first length.
    bare.weir("wait", bare.weir("lease", "--time", "2s").stdout.strip())
    assert bare.status("job", lease)["state"] == "running"


def test_a_tool_that_fails_says_why(bare, node):
    node.do_first("echo 'Failed to initialize NVML: Driver/library version mismatch'; exit 18")
    node.start().await_message("exit code 18: Failed to initialize NVML")
    node.do_first("")
    node.await_status(lambda status: len(status["gpus"]) == 4 and not status["message"])


def test_a_gpu_is_disabled_by_hand_through_drains_and_restarts(bare, node):
    node.start()
    assert "offers 3 of its 4" in bare.weir("gpu", "disable", "n1", "0", "--reason", "runs hot").stdout
    bare.weir("drain", "n1")
    bare.weir("resume", "n1")
    bare.restart_server()
    node.await_message("GPU 0 is not offered: disabled: runs hot")
    gate = bare.gate()
    assert held_by(node, bare.start_job(gate.wait, "--gpus", "1")) == ["GPU-b"]
    gate.open()
    job = bare.submit("true", "--gpus", "4")
    assert "not offered" in bare.status("job", job)["message"]
    assert "no GPU" in bare.refusal("gpu", "disable", "n1", "9")
    bare.weir("gpu", "enable", "n1", "GPU-a")
    bare.weir("wait", job)


def test_a_second_agent_offers_the_gpus_of_another_model(bare, node, gpus):
    gpus[0].model = "NVIDIA L4"
    node.show(gpus)
    node.start().await_message("GPU 0 is not offered: a node offers one model")
    bare.refusal("submit", "--gpus", "4", "--", "true")
    other = GpuNode(bare, "n2")
    other.show(gpus)
    other.start("--devices", "l4")
    assert held_by(other, bare.start_job(bare.gate().wait, "--gpus", "l4:1")) == ["GPU-a"]
    assert held_by(node, bare.start_job(bare.gate().wait, "--gpus", "h100:3")) == ["GPU-b", "GPU-c", "GPU-d"]


def test_a_node_that_fails_every_start_is_quarantined_and_its_jobs_lose_no_retry(bare):
    """Scenario 29."""
    bare.start_agent("broken", "--work-dir", bare.root / "unmounted")
    job = bare.submit("true", "--upload")
    assert "quarantined" in bare.await_state("node", "broken", "draining")["message"]
    assert "unmounted" in attention(bare)
    bare.start_agent("sound")
    bare.weir("wait", job)
    assert causes(bare, job) == ["nodeFault"] * 3 + ["completed"]
    bare.weir("resume", "broken")
    assert bare.status("node", "broken")["state"] == "ready"


def test_only_failed_starts_of_several_users_count_against_a_node(cluster):
    users = [cluster.add_user(name, default="editor") for name in ("ada", "bob", "cy")]
    nowhere = ("--directory", "/no/such/place")
    for env in users:
        cluster.weir("run", "--", "no-such-command", env=env, code=127)
    for env in (users[0], users[0], users[0], users[1]):
        cluster.await_state("job", cluster.submit("true", *nowhere, env=env), "failed")
    assert cluster.status("node", "n1")["state"] == "ready"
    job = cluster.submit("true", *nowhere, env=users[2])
    cluster.await_state("node", "n1", "draining")
    assert cluster.status("job", job)["state"] == "queued"


def test_only_the_job_that_is_measured_as_idle_is_warned_and_reclaimed(bare, node, gpus):
    """Scenario 44."""
    gpus[2].use = None
    node.show(gpus)
    # It is busy in one look of three.
    node.do_first('[ $(($(wc -l <calls) % 3)) != 0 ] || exec sed "s/>0 %</>90 %</2" "says$*"')
    node.start()
    bare.start_agent("simulated", gpus="t4:1")
    gate = bare.gate()
    idle, bursty, unknown, spared, simulated = (
        bare.start_job(gate.wait, "--gpus", model, "--idle-timeout", "2s", "--time", "1h", *flags)
        for model, flags in (
            *[("h100:1", ())] * 3,
            ("h100:1", ("--enforce-idle-timeout", "false")),
            ("t4:1", ()),
        )
    )
    assert bare.await_state("job", idle, "failed")["reason"] == "idle"
    assert "taken back in 1s unless work resumes" in bare.logs(idle)
    wait_until(lambda: len(history(bare, "warned")) == 2)
    node.await_looks(15)
    assert {each["name"] for each in bare.events() if each["action"] == "warned"} == {idle, spared}
    assert {bare.status("job", job)["state"] for job in (bursty, unknown, spared, simulated)} == {"running"}

    gpus[3].use = 50
    node.show(gpus)
    wait_until(lambda: history(bare, "reprieved"))


def test_a_gang_is_idle_only_when_all_of_its_nodes_are(bare):
    nodes = [GpuNode(bare, name) for name in ("n1", "n2")]
    for node, use in zip(nodes, (0, 90), strict=True):
        node.show([Gpu(f"GPU-{node.name}", use=use)])
        node.start()
    job = bare.start_job(
        bare.gate().wait, "--gpus", "1", "--nodes", "2", "--idle-timeout", "400ms", "--time", "1h"
    )
    nodes[0].await_looks(12)
    assert history(bare, "warned") == []
    nodes[1].show([Gpu("GPU-n2", use=1)])
    assert bare.await_state("job", job, "failed")["reason"] == "idle"


def test_a_gang_meets_on_its_groups_interface_and_waits_for_nodes_that_have_it(cluster):
    cluster.start_agent("n2")
    addresses = cluster.status("node", "n1")["addresses"]
    assert addresses["lo"] == "127.0.0.1"
    cluster.apply(resource("NodeGroup", "default", provider="static", interface="weir-none0"))
    script = "echo $MASTER_ADDR $NCCL_SOCKET_IFNAME $GLOO_SOCKET_IFNAME"
    job = cluster.submit(script, "--nodes", "2", "--env", "GLOO_SOCKET_IFNAME=own")
    assert "interface" in cluster.status("job", job)["message"]
    assert "weir-none0" in cluster.status("node", "n1")["message"]
    cluster.weir("run", "--", "true")

    # The job only prints the address. One that is not the agents' own shows the choice, where there is one.
    interface = max(addresses, key=lambda name: name != "lo")
    cluster.apply(resource("NodeGroup", "default", provider="static", interface=interface))
    cluster.weir("wait", job)
    assert cluster.logs(job, "--rank", "1") == f"{addresses[interface]} {interface} own\n"
    group = resource("NodeGroup", "default", provider="static", interface="a/b")
    assert "not the name of a network interface" in cluster.refusal(
        "apply", "-f", "-", stdin=json.dumps(group)
    )
