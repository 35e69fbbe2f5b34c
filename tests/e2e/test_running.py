"""What a job's process gets, and how its end is told."""

import json
import os
import pwd
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import resource

HOSTILE = [
    "$(touch hacked)",
    "`id`; 'a' \"b\" \\",
    "two\nlines\r",
    "",
    " ",
    "-n",
    "%s{}",
    "\x1b[2J",
    "é☃😀",
    "--",
]


def test_run_streams_output_while_the_job_runs(cluster):
    gate = cluster.gate()
    run = cluster.spawn("run", "--", "sh", "-c", f"echo first; {gate.wait}; echo second >&2")
    run.await_output("first\n")
    assert "second" not in run.output()
    gate.open()
    assert run.exit_code() == 0
    assert run.output().endswith("first\nsecond\n")


@pytest.mark.parametrize(("script", "code"), [("true", 0), ("exit 42", 42), ("kill -KILL $$", 137)])
def test_run_exits_with_the_code_of_the_job(cluster, script, code):
    cluster.weir("run", "--", "sh", "-c", script, code=code)
    assert cluster.status("job", "1")["exitCode"] == code


def test_a_command_that_cannot_start_says_why(cluster):
    assert "command not found" in cluster.weir("run", "--", "no-such-program", code=127).stderr
    assert "/nowhere" in cluster.weir("run", "--directory", "/nowhere", "--", "true", code=1).stderr
    assert {status["reason"] for status in cluster.statuses("jobs").values()} == {"startFailed"}


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_interrupting_run_cancels_the_job(cluster, how):
    run = cluster.spawn("run", "--", "sh", "-c", f"echo started; {cluster.gate().wait}")
    run.await_output("started")
    assert run.end(how) != 0
    assert cluster.status("job", "1")["state"] == "cancelled"


def test_run_says_why_it_waits_and_can_be_interrupted_then(bare):
    run = bare.spawn("run", "--gpus", "1", "--", "true")
    run.await_output("job 1 is queued: ")
    assert run.end(signal.SIGINT) == 1
    assert bare.status("job", "1")["state"] == "cancelled"


def test_a_job_runs_on_when_its_terminal_goes_away(cluster):
    gate = cluster.gate()
    run = cluster.spawn("run", "--", "sh", "-c", f"echo started; {gate.wait}")
    run.await_output("started")
    run.end(signal.SIGHUP)
    gate.open()
    cluster.weir("wait", "1")


def test_arguments_and_variables_arrive_unchanged(cluster):
    inherited = {f"INHERITED_{index}": text for index, text in enumerate(HOSTILE)}
    given = {f"GIVEN_{index}": f"a={text}" for index, text in enumerate(HOSTILE)}
    flags = [word for name, value in given.items() for word in ("--env", f"{name}={value}")]
    assert cluster.weir("run", "--", "printf", r"%s\0", *HOSTILE).stdout.split("\0")[:-1] == HOSTILE
    seen = cluster.weir("run", *flags, "--", "env", "-0", env=inherited).stdout.split("\0")
    assert {f"{name}={value}" for name, value in (inherited | given).items()} <= set(seen)


@pytest.mark.parametrize("text", ["[a,b]", "a,b", "'quoted'", "-x", "--help", "{}", "a b"])
def test_the_value_of_a_flag_is_taken_as_it_is(bare, text):
    job = bare.submit("true", f"--name={text}", "--env", f"[A={text}]")
    spec = bare.json("get", "job", job)["spec"]
    assert (spec["displayName"], spec["env"]) == (text, {"[A": f"{text}]"})


def test_a_job_gets_weirs_variables_and_none_of_the_submitters(cluster):
    env = {"WEIR_ANYTHING": "x", "WEIR_JOB_ID": "99", "CUDA_VISIBLE_DEVICES": "7", "BOTH": "inherited"}
    output = cluster.weir("run", "--gpus", "2", "--env", "BOTH=given", "--", "env", env=env).stdout
    seen = dict(line.split("=", 1) for line in output.splitlines())
    expected = {"WEIR_JOB_ID": "1", "WEIR_ATTEMPT": "1", "WEIR_NODE": "n1", "CUDA_VISIBLE_DEVICES": "0,1"}
    assert seen.items() >= (expected | {"BOTH": "given"}).items()
    assert not seen.keys() & {"WEIR_ANYTHING", "WEIR_TOKEN", "WEIR_URL"}


def test_a_job_runs_in_the_submitters_directory_unless_told_otherwise(cluster):
    odd = cluster.work / "a b\n$(c) 'é'"
    odd.mkdir()
    assert cluster.weir("run", "--", "pwd", "-P").stdout == f"{cluster.work}\n"
    assert cluster.weir("run", "--directory", odd.name, "--", "pwd", "-P").stdout == f"{odd}\n"


def test_bytes_that_are_not_utf8_are_never_changed_silently(cluster):
    assert "not UTF-8" in cluster.refusal("run", "--", "echo", b"\xff", code=2)
    assert "LATIN" in cluster.weir("run", "--", "true", env={"LATIN": "\udce9"}).stderr


def test_a_job_starts_with_no_signal_ignored_or_blocked(cluster):
    masks = cluster.weir("run", "--", "grep", "-E", "Sig(Ign|Blk)", "/proc/self/status").stdout.split()[1::2]
    assert [int(mask, 16) for mask in masks] == [0, 0]


def test_a_job_is_stopped_at_its_time_limit(cluster):
    job = cluster.submit(cluster.gate().wait, "--time", "200ms")
    assert "time limit" in cluster.refusal("wait", job)
    assert cluster.status("job", job)["reason"] == "timeLimit"


def test_a_cancelled_job_gets_its_signal_and_time_to_act_on_it(cluster):
    saving = cluster.gate()
    idle = "(echo ready; exec sleep 1000) & wait"
    script = f"trap 'echo warned; {saving.wait}; echo saved; exit 3' USR1; {idle}"
    cluster.apply(resource("Pool", "default", nodeGroups=["default"], scheduler={"gracePeriod": "1h"}))
    job = cluster.submit(script, "--signal", "sigusr1", "--grace", "10m")
    cluster.await_log(job, "ready")
    cluster.weir("cancel", job)
    cluster.await_log(job, "warned")
    saving.open()
    assert cluster.await_state("job", job, "cancelled")["exitCode"] == 3
    assert cluster.logs(job).endswith("saved\n")


def test_the_pool_caps_the_grace(bare):
    assert "caps --grace at 30s" in bare.weir("submit", "--grace", "1h", "--", "true").stderr


@pytest.mark.parametrize(("retries", "state", "codes"), [(1, "failed", [1, 1]), (5, "succeeded", [1, 1, 0])])
def test_a_failing_job_runs_again_while_it_has_retries(cluster, retries, state, codes):
    script = "echo try $WEIR_ATTEMPT; [ $WEIR_ATTEMPT = 3 ]"
    run = cluster.weir("run", "--retries", str(retries), "--", "sh", "-c", script, code=codes[-1])
    assert run.stdout.splitlines() == [f"try {number + 1}" for number in range(len(codes))]
    status = cluster.status("job", "1")
    assert (status["state"], [attempt["exitCode"] for attempt in status["attempts"]]) == (state, codes)
    assert cluster.logs("1", "--attempt", "2") == "try 2\n"


def test_simultaneous_submits_with_one_key_make_one_job(cluster):
    def submit(_):
        return cluster.submit("echo ran >> runs", "--idempotency-key", "nightly")

    with ThreadPoolExecutor(20) as threads:
        assert set(threads.map(submit, range(20))) == {"1"}
    cluster.weir("wait", "1")
    assert submit("after it has finished") == "1"
    cluster.restart_server()
    assert submit("after a restart") == "1"
    assert list(cluster.statuses("jobs")) == ["1"]
    assert (cluster.work / "runs").read_text() == "ran\n"


def test_an_idempotency_key_belongs_to_one_user_and_one_request(bare):
    bare.submit("true", "--idempotency-key", "k")
    assert "different request" in bare.refusal("submit", "--idempotency-key", "k", "--", "false")
    assert bare.submit("true", "--idempotency-key", "k", env=bare.add_user("ada", default="editor")) == "2"


def test_the_api_takes_a_job_as_json_or_yaml(cluster):
    job = resource("Job", command=["echo", "hello"], directory="/", idempotencyKey="k")
    assert cluster.http("POST", "jobs", job).status == 201
    as_yaml = "".join(f"{key}: {json.dumps(value)}\n" for key, value in job.items())
    assert cluster.http("POST", "jobs", as_yaml, headers={"Content-Type": "application/yaml"}).status == 200
    assert cluster.http("GET", "jobs/1?wait=1m").json()["status"]["state"] == "succeeded"
    assert cluster.http("GET", "jobs/1/logs").body == b"hello\n"


def test_wait_fails_unless_every_job_succeeds(cluster):
    good, bad, held = cluster.submit("true"), cluster.submit("exit 3"), cluster.submit(cluster.gate().wait)
    cluster.weir("wait", good)
    assert f"job {bad} failed" in cluster.refusal("wait", good, bad)
    assert "timed out" in cluster.refusal("wait", held, "--timeout", "100ms")
    assert "no job 99" in cluster.refusal("wait", held, "99")


def test_a_job_has_the_submitters_umask_and_knows_its_own_directory(cluster):
    careful = ["sh", "-c", 'umask 077; exec "$@"', "sh"]
    assert cluster.weir("run", "--", "sh", "-c", "umask", prefix=careful).stdout == "0077\n"
    assert (
        cluster.weir("run", "--directory", "/", "--", "printenv", "PWD", env={"PWD": "/old"}).stdout == "/\n"
    )


def test_a_command_that_cannot_start_for_a_common_slip_names_it(cluster):
    script = cluster.work / "windows.sh"
    script.write_bytes(b"#!/bin/sh\r\necho hello\r\n")
    script.chmod(0o755)
    assert "CRLF" in cluster.weir("run", "--", "./windows.sh", code=127).stderr
    assert "sh -c" in cluster.weir("run", "--", "echo hello", code=127).stderr


def test_an_idempotency_key_is_not_repeated_from_another_directory(bare):
    bare.submit("true", "--idempotency-key", "k")
    again = ("submit", "--idempotency-key", "k", "--directory", "/", "--", "sh", "-c", "true")
    assert "different request" in bare.refusal(*again)


def test_a_tilde_is_the_accounts_home_on_the_node(cluster):
    home = Path(pwd.getpwuid(os.geteuid()).pw_dir).resolve()
    assert cluster.weir("run", "--directory", "~", "--", "pwd", "-P").stdout == f"{home}\n"
