import pytest
from harness import is_alive, resource, wait_until

# Three processes that ignore SIGTERM: an orphan in a session of its own, one like it that has also dropped
# its environment, and the job's first.
STUBBORN = """
trap '' TERM
(setsid sh -c 'echo $$; exec sleep 1000' &)
(env -i setsid sh -c 'echo $$; exec sleep 1000' &)
echo $$
exec sleep 1000
"""


@pytest.fixture(params=["on", "off"], ids=["cgroups", "subreaper"])
def one_gpu(bare, request):
    agent = bare.start_agent("n1", gpus="h100:1", env={"WEIR_CGROUPS": request.param})
    has_cgroups = "in cgroups" in agent.output()
    if request.param == "on" and not has_cgroups:
        pytest.skip("cannot make cgroups")
    assert has_cgroups == (request.param == "on")
    return bare


def await_pids(cluster, job, count):
    return wait_until(lambda: len(pids := cluster.logs(job).split()) == count and pids)


def test_a_job_that_hides_and_ignores_sigterm_is_gone_before_its_gpu_is_reused(one_gpu):
    job = one_gpu.submit(STUBBORN, "--gpus", "1", "--grace", "300ms")
    pids = await_pids(one_gpu, job, 3)
    successor = one_gpu.submit(" && ".join(f"[ ! -e /proc/{pid} ]" for pid in pids), "--gpus", "1")
    one_gpu.weir("cancel", job)
    one_gpu.await_state("job", job, "cancelled")
    assert not any(map(is_alive, pids))
    one_gpu.weir("wait", successor)


def test_a_job_shows_as_cancelled_only_once_its_last_process_is_gone(one_gpu):
    one_gpu.apply(resource("Pool", "default", nodeGroups=["default"], scheduler={"gracePeriod": "1h"}))
    gate = one_gpu.gate()
    script = (
        f"""(setsid sh -c "trap '' TERM; echo \\$\\$; {gate.wait}" &); echo $$ > first; exec sleep 1000"""
    )
    job = one_gpu.submit(script, "--gpus", "1")
    [straggler] = await_pids(one_gpu, job, 1)
    first = wait_until(lambda: (path := one_gpu.work / "first").exists() and path.read_text().strip())
    one_gpu.weir("cancel", job)
    wait_until(lambda: not is_alive(first))

    assert is_alive(straggler)
    assert one_gpu.status("job", job)["state"] == "stopping"
    assert one_gpu.json("status")["gpusInUse"] == 1
    gate.open()
    one_gpu.await_state("job", job, "cancelled")
    assert not is_alive(straggler)


def test_what_a_finished_job_leaves_behind_is_killed(one_gpu):
    script = "trap '' TERM; setsid sleep 1000 & echo $!"
    assert not is_alive(one_gpu.weir("run", "--grace", "100ms", "--", "sh", "-c", script).stdout.strip())


def test_a_waiting_job_is_cancelled_at_once_and_never_runs(bare):
    job = bare.submit("touch ran")
    assert bare.weir("cancel", job).stdout == f"job {job} was cancelled by admin\n"
    bare.start_agent("n1")
    bare.weir("run", "--", "true")
    assert bare.status("job", job)["attempts"] == []
    assert bare.logs(job, "-f") == ""


def test_cancel_leaves_a_finished_job_alone_and_goes_on_after_an_unknown_one(cluster):
    cluster.weir("run", "--", "true")
    held = cluster.start_job(cluster.gate().wait, "--retries", "3")
    assert "no job 99" in cluster.weir("cancel", "1", "99", held, code=1).stderr
    assert cluster.status("job", "1")["state"] == "succeeded"
    assert len(cluster.await_state("job", held, "cancelled")["attempts"]) == 1


def test_a_job_cancelled_while_its_agent_is_away_is_stopped_on_its_return(bare):
    agent = bare.start_agent("n1")
    job = bare.submit("echo $$; exec sleep 1000")
    [pid] = await_pids(bare, job, 1)
    agent.end()
    bare.weir("cancel", job)
    bare.restart_server()
    assert (bare.status("job", job)["state"], is_alive(pid)) == ("stopping", True)
    bare.start_agent("n1")
    bare.await_state("job", job, "cancelled")
    assert not is_alive(pid)
