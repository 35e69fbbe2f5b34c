"""An agent that is told its cloud, and that cloud's metadata service."""

import json
import shlex
import signal

import pytest
from harness import wait_until
from stand_ins import Metadata, WebServer


def cloud_flags(metadata):
    return "--cloud", metadata.cloud, "--metadata-url", metadata.url


def start_checkpointing_job(cluster, then):
    """Gives the file that the job writes on its signal, before it does `then`."""
    checkpoint = cluster.root / "checkpoint"
    script = (
        f"trap {shlex.quote(f'echo $$ >{checkpoint}; {then}')} USR1; echo up; while :; do sleep 0.1; done"
    )
    cluster.await_log(cluster.submit(script, "--signal", "USR1", "--grace", "30s"), "up")
    return checkpoint


@pytest.mark.parametrize("cloud", ["aws", "gcp", "alibaba"])
def test_a_notice_gives_jobs_their_signal_without_a_server(bare, cloud):
    metadata = bare.adopt(Metadata(cloud))
    agent = bare.start_agent("n1", *cloud_flags(metadata))
    checkpoint = start_checkpointing_job(bare, "exit")
    bare.server.end()
    assert not checkpoint.exists()
    metadata.give_notice()
    wait_until(checkpoint.exists)
    assert "takes this node back" in agent.output()
    assert "cannot tell" not in agent.output()


def test_a_shutdown_that_is_a_notice_keeps_the_agent_until_its_jobs_are_killed_and_reported(bare):
    metadata = bare.adopt(Metadata("aws"))
    agent = bare.start_agent("n1", *cloud_flags(metadata))
    checkpoint = start_checkpointing_job(bare, ":")
    metadata.give_notice(seconds=4)
    assert agent.end(signal.SIGTERM) == 0
    assert checkpoint.exists()
    assert "killing attempt 1, since the node is about to be taken back" in agent.output()
    assert bare.items("jobs")[0]["status"]["attempts"][0]["endedAt"]


def test_a_clouds_agent_replaces_another_and_says_when_its_node_is_of_no_more_use(bare):
    flags = *cloud_flags(bare.adopt(Metadata("gcp"))), "--orphan-after", "2s"
    first = bare.start_agent("n1", *flags)
    second = bare.start_agent("n1", *flags)
    assert first.exit_code() == -signal.SIGKILL
    bare.server.end()
    assert second.exit_code() == 4


def test_the_log_goes_to_cloudwatch_to_its_last_line(bare):
    groups = {}

    def cloudwatch(call):
        if call.aws_scope() != ("eu-west-1", "logs"):
            return 403, ""
        action, request = call.headers["X-Amz-Target"].removeprefix("Logs_20140328."), json.loads(call.body)
        try:
            if action == "CreateLogGroup":
                groups[request["logGroupName"]] = {}
            elif action == "CreateLogStream":
                groups[request["logGroupName"]][request["logStreamName"]] = []
            else:
                groups[request["logGroupName"]][request["logStreamName"]] += request["logEvents"]
        except KeyError:
            return 400, '{"__type":"ResourceNotFoundException"}'
        return 200, "{}"

    flags = *cloud_flags(bare.adopt(Metadata("aws"))), "--log-group", "/weir", "--orphan-after", "2s"
    agent = bare.start_agent("n1", *flags, env={"AWS_ENDPOINT_URL": bare.adopt(WebServer(cloudwatch)).url})
    bare.server.end()
    assert agent.exit_code() == 4
    sent = [event["message"] for event in groups["/weir"]["n1"]]
    assert sent == [line.partition(" ")[2] for line in agent.output().splitlines()[:-1]]
    assert "no server and no job" in sent[-1]


@pytest.mark.parametrize(
    "flags",
    [
        ("--cloud", "aws"),
        ("--cloud", "local", "--metadata-url", "http://127.0.0.1:1"),
        ("--cloud", "gcp", "--metadata-url", "http://127.0.0.1:1", "--log-group", "a"),
        ("--log-stream", "a"),
        ("--expect-gpus", "1"),
    ],
)
def test_a_flag_that_would_have_no_effect_is_refused(machine, flags):
    assert machine.spawn_agent("n1", *flags).exit_code() == 2
