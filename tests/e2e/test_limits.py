"""What a node holds a job to."""

from pathlib import Path

import pytest
from harness import in_namespace

# Needs 200 MiB, since `tail` keeps a whole line.
GLUTTON = "head -c 200M /dev/zero | tail -n 1 >/dev/null"


def need_memory_limits(cluster):
    if "memory" in cluster.status("node", "n1").get("unenforced", []):
        pytest.skip("needs the memory controller")


def test_a_job_that_outgrows_its_memory_is_killed_and_told_so(cluster):
    need_memory_limits(cluster)
    cluster.weir("run", "--memory", "512Mi", "--", "sh", "-c", GLUTTON)
    job = cluster.submit(GLUTTON, "--memory", "32Mi")
    status = cluster.await_state("job", job, "failed")
    assert status["reason"] == "outOfMemory"
    assert "32Mi" in status["message"]


def test_exec_is_held_to_the_leases_memory_and_the_lease_survives_it(cluster):
    need_memory_limits(cluster)
    lease = cluster.weir("lease", "--memory", "32Mi", "--time", "1h").stdout.strip()
    cluster.weir("exec", lease, "--", "sh", "-c", GLUTTON, code=137)
    cluster.weir("exec", lease, "--", "true")


def test_a_node_with_only_version_1_has_limits(bare):
    if not Path("/sys/fs/cgroup/memory/memory.limit_in_bytes").exists():
        pytest.skip("needs the memory controller of version 1")
    agent = bare.start_agent("n1", prefix=in_namespace("--mount", "umount --all --lazy --types cgroup2"))
    assert "with the limits of cgroups version 1" in agent.output()
    job = bare.submit(GLUTTON, "--memory", "32Mi")
    assert bare.await_state("job", job, "failed")["reason"] == "outOfMemory"


def test_a_node_without_cgroups_says_that_it_enforces_nothing(bare):
    bare.start_agent("n1", env={"WEIR_CGROUPS": "off"})
    assert {"memory", "cpus", "devices"} <= set(bare.status("node", "n1")["unenforced"])
    bare.weir("run", "--memory", "32Mi", "--", "sh", "-c", GLUTTON)
