"""What Slurm and PBS have in common, and what only Slurm has."""

import json
import shutil
import stat

import pytest
from engine_pool import EnginePool
from harness import OWN_ACCOUNT, REPOSITORY, resource, wait_until

pytestmark = pytest.mark.engines("Slurm", "PBS")
only_slurm = pytest.mark.engines("Slurm")


def pool_with(server, bed, **settings):
    return EnginePool(server, bed, bed.engine(server, **settings))


def test_a_job_has_its_submitters_surroundings_and_none_of_the_servers(server, bed):
    server.server.end()
    server.start_server(env={"AWS_SECRET_ACCESS_KEY": "the-servers"})
    pool_with(server, bed)
    names = ["AWS_SECRET_ACCESS_KEY", "MINE", "odd.name", "UID"]
    script = f"import os; print(os.getcwd(), *map(os.environ.get, {names}))"
    env = {"MINE": "yes", "odd.name": "too", "UID": "7", "AWS_SECRET_ACCESS_KEY": None}
    assert (
        server.weir("run", "--", "python3", "-c", script, env=env).stdout == f"{server.work} None yes too 7\n"
    )


def test_a_jobs_files_are_private_and_go_when_it_has_ended(server, bed):
    pool_with(server, bed)
    gate = server.gate()
    job = server.start_job(f"echo hello; {gate.wait}")
    server.await_log(job, "hello")
    assert {stat.S_IMODE(each.stat().st_mode) for each in bed.spool.glob("weir-*")} == {0o600}
    gate.open()
    wait_until(lambda: not list(bed.spool.glob("weir-*")))
    assert server.logs(job) == "hello\n"


def test_a_missing_command_or_directory_is_a_failed_start(server, bed):
    pool_with(server, bed)
    assert "command not found" in server.weir("run", "--", "no-such-command", code=127).stdout
    server.weir("run", "--directory", "/no/such/place", "--", "true", code=126)
    assert [each["reason"] for each in server.statuses("jobs").values()] == ["startFailed"] * 2


def test_a_command_that_reopens_its_output_or_leaves_a_daemon_ends_with_its_whole_log(server, bed):
    pool_with(server, bed)
    gate = server.gate()
    script = f"seq 3; echo error >/dev/stderr; {gate.wait} & echo end"
    assert server.weir("run", "--", "sh", "-c", script).stdout == "1\n2\n3\nerror\nend\n"
    # This Slurm knows a job's processes only by their parents.
    gate.open()


def test_a_program_with_an_equals_sign_in_its_path_is_no_variable(server, bed):
    pool_with(server, bed)
    program = server.work / "lr=1"
    program.write_text("#!/bin/sh\necho trained\n")
    assert "permission denied" in server.weir("run", "--", "./lr=1", code=126).stdout
    program.chmod(0o755)
    assert server.weir("run", "--", "./lr=1", env={"BASH_FUNC_module%%": "() { :; }"}).stdout == "trained\n"


def test_a_job_whose_files_are_removed_does_not_run_again(server, bed):
    pool = pool_with(server, bed)
    gate = pool.fill()
    job = server.submit(pool.note("ran"), "--gpus", "4")
    pool.await_message(job, "it waits in")
    server.server.end()
    gate.open()
    wait_until(lambda: not bed.jobs())
    bed.forget()
    shutil.rmtree(bed.spool)
    server.start_server()
    assert "workDirectory" in server.await_state("job", job, "failed")["message"]
    assert pool.notes() == ["ran"]


@only_slurm
def test_a_script_of_an_earlier_server_that_goes_on_late_runs_nothing_again(server, bed):
    scripts = server.root / "scripts"
    scripts.mkdir()
    pool = pool_with(server, bed, commandPrefix=["sh", "-c", f'tee {scripts}/$$ | "$@"', "sh"])
    server.weir("wait", server.submit(pool.note("ran")))
    wait_until(lambda: not list(bed.spool.glob("weir-*")))
    server.server.end()
    [late] = [each for each in scripts.iterdir() if "sbatch" in each.read_text()]
    bed.run("sh", late)
    wait_until(lambda: not bed.jobs())
    assert pool.notes() == ["ran"]


@only_slurm
def test_where_a_pools_jobs_are_can_be_changed_only_if_it_does_not_work(server, bed):
    prefix = {"accountPrefix": ["env", "WHO={account}"]}
    pool = pool_with(server, bed, workDirectory="/proc/typo/{account}", **prefix)
    job = server.submit(server.gate().wait)
    pool.await_message(job, "/proc/typo")
    pool = pool_with(server, bed, workDirectory=str(bed.root / "spools/{account}"), **prefix)
    server.await_state("job", job, "running")
    for settings in [{"commandPrefix": ["env"]}, {"workDirectory": "/var/tmp/{account}"}]:
        manifest = resource("Pool", "remote", engine={"slurm": pool.spec["engine"]["slurm"] | settings})
        assert "would lose" in server.refusal("apply", "-f", "-", stdin=json.dumps(manifest))


def test_an_exit_code_outlasts_the_engines_memory(server, bed):
    pool_with(server, bed)
    gate = server.gate()
    job = server.start_job(f"{gate.wait}; echo bye; exit 42")
    server.server.end()
    gate.open()
    wait_until(lambda: not bed.jobs())
    bed.forget()
    server.start_server()
    assert (server.await_state("job", job, "failed")["exitCode"], server.logs(job)) == (42, "bye\n")


def test_a_job_beyond_the_queues_time_limit_is_refused_and_never_submitted(server, bed):
    """Scenario 13."""
    pool = pool_with(server, bed, **{"partition" if bed.name == "Slurm" else "queue": "short"})
    assert "time limit of 30m" in server.refusal("submit", "--time", "60m", "--", "true")
    with bed.outage():
        pool.restart_server()
        job = server.submit("true", "--time", "60m")
    assert "time limit of 30m" in server.await_state("job", job, "failed")["message"]
    assert bed.calls(bed.COMMANDS[0]) == 0
    server.weir("run", "--time", "30m", "--", "true")


def test_a_submission_that_fails_for_a_while_shows_why_and_goes_on_unaided(server, bed):
    """Scenario 15."""
    pool = pool_with(server, bed)
    with bed.fault(f"{bed.COMMANDS[0]}-fails"):
        job = server.submit(pool.note("ran"))
        status = pool.await_message(job, "the test has cut the line")
        assert (status["state"], status["reason"]) == ("queued", "engineUnavailable")
    server.weir("wait", job)
    assert (pool.notes(), len(server.status("job", job)["attempts"])) == (["ran"], 1)


def test_a_job_that_the_engine_refuses_fails_with_its_words(server, bed):
    pool_with(server, bed, arguments=["--constraint=unicorn"] if bed.name == "Slurm" else ["-l", "unicorn=1"])
    status = server.await_state("job", server.submit("true", "--retries", "3"), "failed")
    assert ("Invalid feature" if bed.name == "Slurm" else "Unknown resource") in status["message"]
    assert bed.calls(bed.COMMANDS[0]) == 1


def test_a_wrong_queue_shows_as_the_pool_is_applied(server, bed):
    engine = bed.engine(server, **{"partition" if bed.name == "Slurm" else "queue": "nope"})
    manifest = server.root / "pool.json"
    manifest.write_text(json.dumps(resource("Pool", "remote", engine=engine)))
    assert "short" in server.weir("apply", "-f", manifest).stderr
    assert "nope" in server.weir("doctor", code=1).stdout


def test_a_second_copy_of_a_job_does_not_run(server, bed):
    pool = pool_with(server, bed)
    server.start_job(f"{pool.note('ran')}; {server.gate().wait}")
    wait_until(pool.notes)
    bed.run("sh", *bed.spool.glob("*.job"))
    assert pool.notes() == ["ran"]


@only_slurm
def test_a_prefix_may_join_its_arguments_and_print_a_banner_as_ssh_does(server, bed):
    pool_with(server, bed, commandPrefix=["sh", "-c", 'echo Welcome; cat | sh -c "$*"', "ssh"])
    assert server.weir("run", "--", "printf", "%s", "a 'b'\n$c").stdout == "a 'b'\n$c"


@only_slurm
def test_jobs_run_as_their_users_account_or_not_at_all(server, bed):
    ada = server.add_user("ada", account="daemon", default="editor")
    whoami = ["run", "--directory", "/", "--", "id", "-un"]
    pool_with(server, bed)
    assert "accountPrefix" in server.refusal(*whoami, env=ada)

    pool_with(server, bed, sharedAccount=True)
    assert server.weir(*whoami, env=ada).stdout == f"{OWN_ACCOUNT}\n"

    as_account = [*bed.enter, "setpriv", "--reuid={account}", "--regid=65534", "--clear-groups"]
    own_directory = str(bed.root / "spools/{account}")
    pool_with(
        server,
        bed,
        accountPrefix=[*as_account, "env", f"PATH={bed.env['PATH']}"],
        workDirectory=own_directory,
    )
    assert server.weir(*whoami, env=ada).stdout == "daemon\n"

    pool = pool_with(server, bed, accountPrefix=["env", "WHO={account}"], workDirectory=own_directory)
    pool.await_message(server.submit("true", env=ada), f"as {OWN_ACCOUNT}, not as daemon")


@only_slurm
def test_the_example_runs_as_it_stands(server, bed):
    server.weir("apply", "-f", REPOSITORY / "examples/slurm.yaml")
    output = server.weir("run", "--pool", "campus", "--gpus", "2", "--", "printenv", "CUDA_VISIBLE_DEVICES")
    assert output.stdout == "0,1\n"


@only_slurm
@pytest.mark.parametrize("flag", ["gres", "gpus"])
def test_slurm_is_asked_for_what_the_job_needs(server, bed, flag):
    pool_with(server, bed, gpuFlag=flag, account="physics", partition="short")
    flags = ["--gpus", "h100:3", "--cpus", "2.5", "--memory", "1Gi", "--time", "90s"]
    job = server.start_job(server.gate().wait, *flags)
    shown = bed.run("scontrol", "show", "job", server.status("job", job)["attempts"][0]["engineId"])
    for expected in [
        "Account=physics",
        "Partition=short",
        "TimeLimit=00:02:00",
        "CPUs/Task=3",
        "MinMemoryNode=1G",
        "Requeue=0",
    ]:
        assert expected in shown
    assert f"TresPer{'Node' if flag == 'gres' else 'Job'}=gres:gpu:h100:3" in shown


@only_slurm
def test_the_elements_of_an_array_are_submitted_together_and_end_apart(server, bed):
    pool = pool_with(server, bed)
    gate = pool.fill()
    job = server.submit(
        'echo "$WEIR_ARRAY_INDEX$SLURM_ARRAY_TASK_ID"; exit $WEIR_ARRAY_INDEX',
        "--gpus",
        "1",
        "--array",
        "5-8",
    )
    pool.await_message(f"{job}.8", "it waits in")
    assert bed.calls("sbatch") == 3
    server.weir("cancel", f"{job}.6")
    server.await_state("job", f"{job}.6", "cancelled")
    pool.restart_server()
    gate.open()
    server.weir("wait", job, code=1)
    for index in (5, 7, 8):
        assert (server.status("job", f"{job}.{index}")["exitCode"], server.logs(f"{job}.{index}")) == (
            index,
            f"{index}\n",
        )
    assert (bed.calls("sbatch"), server.logs(f"{job}.6")) == (3, "")


@only_slurm
def test_an_array_goes_one_by_one_where_slurm_takes_none(server, bed):
    pool_with(server, bed, commandPrefix=["sh", "-c", 'sed "s/--array=0-/--array=99999-9999/" | "$@"', "sh"])
    server.weir("wait", server.submit("true", "--array", "1-3"))
    assert bed.calls("sbatch") == 4


@only_slurm
def test_a_batch_script_gets_the_real_srun_and_its_own_files(server, bed):
    pool_with(server, bed)
    (server.work / "job.sbatch").write_text(
        "#!/bin/bash\n#SBATCH -N 2 --ntasks-per-node=2 --gpus-per-node=1\n"
        "#SBATCH -J train -o %x.out -e %x.err\n"
        'srun printenv SLURMD_NODENAME | sort\necho "$SLURM_JOB_NAME $1" >&2\nexit 4\n'
    )
    job = server.weir("submit", "job.sbatch", "one two").stdout.strip()
    assert server.await_state("job", job, "failed")["exitCode"] == 4
    assert (server.work / "train.out").read_text() == "n1\nn1\nn2\nn2\n"
    assert (server.work / "train.err").read_text() == "train one two\n"
    assert sorted(server.logs(job, "--rank", "0").splitlines()) == ["n1", "n1", "n2", "n2", "train one two"]


@only_slurm
def test_a_restart_of_the_controller_fails_no_job(server, bed):
    pool = EnginePool(server, bed, timeout="2s")
    gate = server.gate()
    job = server.start_job(gate.wait)
    bed.stop_controller()
    try:
        wait_until(lambda: pool.status()["engine"]["state"] == "unreachable")
    finally:
        bed.start_controller()
    gate.open()
    server.weir("wait", job)


@only_slurm
def test_a_drained_node_shows_with_slurms_reason(server, bed):
    bed.run("scontrol", "update", "NodeName=n2", "State=DRAIN", "Reason=moving to Weir")
    try:
        pool_with(server, bed)
        status = server.status("node", "n2")
        assert (status["state"], status["message"]) == ("draining", "drained: moving to Weir")
        # The same host can then join by its agent, under the same name.
        server.start_agent("n2")
        assert (
            server.weir("run", "--pool", "default", "--gpus", "1", "--", "printenv", "WEIR_NODE").stdout
            == "n2\n"
        )
    finally:
        bed.run("scontrol", "update", "NodeName=n2", "State=RESUME")
