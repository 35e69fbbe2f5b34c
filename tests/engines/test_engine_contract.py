"""What holds on every engine."""

import json
from decimal import Decimal

import pytest
from engine_pool import EnginePool
from harness import PATIENCE, is_alive, resource, wait_until

REASONS = {"Slurm": "Resources", "PBS": "ngpus", "Kubernetes": "nvidia.com/gpu"}
AWKWARD = 'it\'s "$(touch pwned)" `id` $HOME $(WEIR_JOB_ID) \\n %j\n#SBATCH --hold\n#PBS -h\nä'


@pytest.fixture
def pool(server, bed):
    return EnginePool(server, bed)


def test_a_job_runs_and_its_output_and_exit_code_come_back(server, bed, pool):
    done = server.weir(
        "run", "--gpus", "h100:2", "--", "sh", "-c", "echo out $WEIR_NODE; echo err >&2; exit 7", code=7
    )
    status = server.status("job", "1")
    [attempt] = status["attempts"]
    assert done.stdout.splitlines() == [f"out {attempt['nodes'][0]}", "err"]
    assert (status["state"], status["reason"], status["exitCode"]) == ("failed", "nonZeroExit", 7)
    assert (attempt["ranks"][0]["gpus"], bool(attempt["engineId"])) == (2, True)
    wait_until(lambda: not bed.jobs())


def test_users_text_reaches_the_job_unchanged(server, pool):
    server.weir("secret", "set", "token", stdin=AWKWARD)
    show = "import json, os, sys; print(json.dumps([sys.argv[1:], os.environ['A'], os.environ['B']]))"
    flags = ["--name", "#SBATCH -H $(id) 'x'", "--env", f"A={AWKWARD}", "--secret", "B=token"]
    words = [AWKWARD, "", "#SBATCH --hold", "-x"]
    output = server.weir("run", *flags, "--", "python3", "-c", show, *words).stdout
    assert json.loads(output) == [words, AWKWARD, AWKWARD]
    assert not list(server.root.rglob("pwned"))


def test_a_log_is_followed_while_its_job_runs_and_is_bounded(server, bed):
    EnginePool(server, bed, pool={"maxLogSize": "8Ki"})
    gate = server.gate()
    job = server.submit(f"echo first; {gate.wait}; seq 100000; echo last")
    server.await_log(job, "first")
    gate.open()
    server.weir("wait", job)
    log = server.logs(job)
    assert log.startswith("first\n1\n2\n")
    assert log.endswith("100000\nlast\n")
    assert len(log) <= 8192
    assert "left out" in log


def test_an_array_runs_each_element_once_within_its_limit(server, pool):
    job = server.submit(
        f"{pool.note('+$WEIR_ARRAY_INDEX')}; {pool.note('-')}", "--gpus", "1", "--array", "0-5%1"
    )
    server.weir("wait", job)
    assert pool.notes() == [note for index in range(6) for note in (f"+{index}", "-")]


def test_a_gang_runs_once_on_each_node(server, pool):
    job = server.submit(
        "echo $NODE_RANK of $NNODES on $WEIR_NODE at $MASTER_ADDR:$MASTER_PORT", "--total-gpus", "8"
    )
    server.weir("wait", job)
    nodes = server.status("job", job)["attempts"][0]["nodes"]
    lines = [server.logs(job, "--rank", str(rank)).split() for rank in range(2)]
    assert sorted(nodes) == ["n1", "n2"]
    assert [line[:5] for line in lines] == [[str(rank), "of", "2", "on", nodes[rank]] for rank in range(2)]
    assert lines[0][-1] == lines[1][-1]
    assert all(lines[0][-1].split(":"))


def test_a_gang_fails_together_and_names_the_rank(server, pool):
    script = f'if [ "$NODE_RANK" = 1 ]; then exit 3; fi; exec {server.gate().wait}'
    status = server.await_state("job", server.submit(script, "--nodes", "2", "--gpus", "4"), "failed")
    assert (status["reason"], status["exitCode"]) == ("nonZeroExit", 3)
    assert "rank 1" in status["message"]


@pytest.mark.parametrize("nodes", [1, 2])
def test_a_cancelled_job_is_warned_and_then_killed(server, pool, nodes):
    script = f"trap '{pool.note('warned')}' TERM; {pool.note('$$')}; while :; do sleep 0.1; done"
    job = server.start_job(script, "--nodes", str(nodes), "--gpus", "4", "--grace", "3s")
    wait_until(lambda: len(pool.notes()) == nodes)
    server.weir("cancel", job)
    server.await_state("job", job, "cancelled")
    assert pool.notes()[nodes : 2 * nodes] == ["warned"] * nodes
    wait_until(lambda: not any(is_alive(int(pid)) for pid in pool.notes()[:nodes]))


def test_a_time_limit_ends_a_job_even_if_it_exits_with_zero(server, pool):
    job = server.submit("trap 'exit 0' TERM; while :; do sleep 0.1; done", "--time", "1s", "--retries", "1")
    status = server.await_state("job", job, "failed")
    assert (status["reason"], len(status["attempts"])) == ("timeLimit", 1)


def test_a_job_that_was_warned_has_not_succeeded_if_it_ends_while_the_server_is_away(server, bed, pool):
    gate = server.gate()
    trap = f"trap '{pool.note('warned')}; {gate.wait}; exit 0' TERM"
    job = server.submit(f"{trap}; {pool.note('up')}; while :; do sleep 0.1; done")
    wait_until(pool.notes)
    server.weir("cancel", job)
    wait_until(lambda: "warned" in pool.notes())
    server.server.end()
    gate.open()
    wait_until(lambda: not bed.jobs())
    server.start_server(prefix=bed.server_prefix)
    server.await_state("job", job, "cancelled")


def test_a_failed_job_is_retried_as_often_as_it_asks(server, pool):
    job = server.submit('echo attempt $WEIR_ATTEMPT; [ "$WEIR_ATTEMPT" = 2 ]', "--retries", "1")
    server.weir("wait", job)
    assert [each["cause"] for each in server.status("job", job)["attempts"]] == ["nonZeroExit", "completed"]
    assert server.logs(job, "--attempt", "1") == "attempt 1\n"


def test_a_waiting_job_is_queued_with_the_engines_reason_and_can_be_held_or_cancelled(server, bed, pool):
    gate = pool.fill()
    held, cancelled = (server.submit(pool.note(name), "--gpus", "4") for name in ("held", "cancelled"))
    status = pool.await_message(held, REASONS[bed.name])
    assert (status["state"], status["reason"], status["attempts"]) == ("queued", "engine", [])
    assert REASONS[bed.name] in server.weir("why", held).stdout

    server.weir("hold", held)
    server.weir("cancel", cancelled)
    assert server.await_state("job", cancelled, "cancelled")["attempts"] == []
    wait_until(lambda: len(bed.jobs()) == 2)
    gate.open()
    wait_until(lambda: not bed.jobs())
    assert (pool.notes(), server.status("job", held)["reason"]) == ([], "held")
    server.weir("unhold", held)
    server.weir("wait", held)
    assert pool.notes() == ["held"]


def test_few_jobs_wait_in_the_engine_and_an_urgent_one_goes_before_them(server, bed):
    pool = EnginePool(server, bed, maxWaiting=3)
    server.start_job(server.gate().wait, "--gpus", "4")
    gate = server.gate()
    server.start_job(gate.wait, "--gpus", "4")
    array = server.submit(pool.note("usual"), "--gpus", "4", "--array", "1-5")
    wait_until(lambda: len(bed.jobs()) == 5)
    assert "maxWaiting" in server.status("job", f"{array}.5")["message"]
    before = set(bed.jobs())

    urgent = server.submit(pool.note("urgent"), "--gpus", "4", "--priority", "200")
    pool.await_message(urgent, REASONS[bed.name])
    wait_until(lambda: len(before & set(bed.jobs())) == 2)
    gate.open()
    server.weir("wait", array, urgent)
    assert pool.notes() == ["urgent"] + ["usual"] * 5
    assert all(len(each["attempts"]) == 1 for name, each in server.statuses("jobs").items() if "." in name)


def test_a_workspaces_limit_and_budget_hold_and_its_cost_is_counted(server, bed):
    pool = EnginePool(server, bed, pricePerGpuHour="3600", basis="cash")
    pool.apply(maxGpus=4, budget={"amount": "2000"})
    gate = server.gate()
    first = server.start_job(gate.wait, "--gpus", "3", "--time", "5m")
    over_limit = server.submit("true", "--gpus", "2", "--time", "1m")
    over_budget = server.submit("true", "--gpus", "1", "--time", "1h")
    assert [server.status("job", job)["reason"] for job in (over_limit, over_budget)] == ["limit", "budget"]
    assert len(bed.jobs()) == 1
    assert "10800.00 USD" in server.weir("status").stdout
    assert "7200.00 USD an hour" in server.weir("quote", "--gpus", "2").stdout

    gate.open()
    server.weir("wait", first, over_limit)
    costs = [Decimal(server.status("job", job)["cost"]["amount"]) for job in (first, over_limit)]
    assert costs[0] > 0
    assert Decimal(server.status("workspace", "default")["budget"]["spent"]) == sum(costs)


def test_the_engines_nodes_and_gpus_show(server, pool):
    nodes = server.statuses("nodes")
    assert {name: (each["state"], each["pool"], len(each["gpus"])) for name, each in nodes.items()} == {
        "n1": ("ready", "remote", 4),
        "n2": ("ready", "remote", 4),
    }
    assert (pool.status()["nodes"], pool.status()["gpus"]) == (2, 8)
    assert "change it there" in server.refusal("drain", "n1")
    assert "largest have 4" in server.refusal("submit", "--gpus", "5", "--", "true")
    assert "a100" in server.refusal("submit", "--gpus", "a100:1", "--", "true")


def test_what_an_engine_cannot_do_is_refused_by_name(server, bed, pool):
    for flags, name in [
        (["--gpus", "0.5"], "share a GPU"),
        (["--upload"], "upload"),
        (["--output", "results"], "outputs"),
        (["--checkpoint", "state"], "checkpoint"),
        (["--gpus", "1", "--time", "1h", "--idle-timeout", "5m"], "idle"),
    ]:
        refusal = server.refusal("submit", *flags, "--", "true")
        assert name in refusal
        assert bed.name in refusal
    assert "lease" in server.refusal("lease", "--gpus", "1")
    assert "cannot enter" in server.refusal("exec", server.start_job(server.gate().wait), "--", "true")


def test_a_job_that_is_cancelled_behind_weirs_back_does_not_run_again(server, bed, pool):
    job = server.start_job(f"{pool.note('ran')}; exec {server.gate().wait}")
    wait_until(pool.notes)
    bed.cancel(bed.jobs()[0])
    wait_until(lambda: server.status("job", job)["state"] in ("cancelled", "failed"))
    assert pool.notes() == ["ran"]


@pytest.mark.parametrize("is_forgotten", [False, True])
def test_a_kill_between_submitting_and_storing_runs_the_job_once(server, bed, pool, is_forgotten):
    lost = bed.lose_next_reply()
    job = server.submit(f"{pool.note('ran')}; echo out; exit 5")
    assert lost.wait(PATIENCE)
    server.server.end()
    if is_forgotten:
        # Kubernetes holds it back until its id is stored.
        for name in bed.jobs() if bed.name == "Kubernetes" else []:
            bed.cancel(name)
        wait_until(lambda: not bed.jobs())
        bed.forget()
    server.start_server(prefix=bed.server_prefix)
    status = server.await_state("job", job, "failed")
    assert (status["exitCode"], server.logs(job), pool.notes()) == (5, "out\n", ["ran"])


def test_jobs_outlive_the_server_and_an_outage_of_the_engine(server, bed, pool):
    gate = server.gate()
    running = server.start_job(f"{pool.note('ran')}; echo before; {gate.wait}; echo after")
    server.await_log(running, "before")
    with bed.outage():
        pool.restart_server()
        wait_until(lambda: pool.status()["engine"]["state"] == "unreachable")
        later = server.submit("true")
        gate.open()
        assert server.status("job", later)["reason"] == "engineUnavailable"
        assert server.status("job", running)["state"] == "running"
        assert f"pool remote: {bed.name} cannot be used" in server.weir("status").stdout
    server.weir("wait", running, later)
    assert (server.logs(running), pool.notes()) == ("before\nafter\n", ["ran"])


def test_an_engine_that_says_nothing_times_out_alone(server, bed):
    """Scenario 37."""
    pool = EnginePool(server, bed, timeout="3s")
    server.start_agent("own")
    with bed.silence():
        job = server.submit(pool.note("ran"))
        assert server.weir("run", "--pool", "default", "--", "echo", "elsewhere").stdout == "elsewhere\n"
        wait_until(lambda: server.status("job", job)["reason"] == "engineUnavailable")
    server.weir("wait", job)
    assert pool.notes() == ["ran"]


def test_a_pool_whose_engine_is_gone_for_good_can_be_deleted_once_its_jobs_are_cancelled(server, bed, pool):
    job = server.start_job(f"exec {server.gate().wait}")
    server.apply(resource("Workspace", "default"))
    with bed.outage():
        assert f"Job {job}" in server.refusal("delete", "pool", "remote")
        server.weir("cancel", job)
        wait_until(lambda: pool.status()["engine"]["state"] == "unreachable")
        server.weir("delete", "pool", "remote")
        assert "may still run" in server.await_state("job", job, "cancelled")["message"]
