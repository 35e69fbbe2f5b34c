"""From a launch at a fake cloud, through the user data that it was given, to a node that runs jobs."""

import base64
import os
import re
import signal

import pytest
from cloud_node import ONE_GPU
from fake_alibaba import FakeAlibaba
from fake_aws import FakeAws
from fake_cloud import Fault
from fake_gcp import FakeGcp
from harness import needs_root, rented_pool, resource, wait_until
from stand_ins import ROLE_KEY_ID, ROLE_SECRET, ROLE_TOKEN, WebServer

ON_CLOUD = ("--pool", "cloud", "--gpus", "1", "--directory", "/")


def on(*fakes):
    return pytest.mark.parametrize("lab", fakes, indirect=True)


def join_token_in(node):
    return re.search(r"weir-launch\.[\w.-]+", node.machine.user_data)[0]


@on(FakeAws, FakeGcp, FakeAlibaba)
def test_an_instance_joins_by_its_user_data_and_runs_a_job(lab):
    node = lab.join()
    assert lab.cluster.weir("run", *ON_CLOUD, "--", "printenv", "CUDA_VISIBLE_DEVICES").stdout == "0\n"
    [gpu] = lab.await_node("ready")["gpus"]
    assert (gpu["uuid"], gpu["model"], gpu["simulated"]) == ("GPU-5b1c", "NVIDIA L4", False)
    assert node.metadata.calls
    assert node.calls("poweroff") == []
    assert node.home.stat().st_mode & 0o077 == 0


def test_an_instance_with_amds_gpus_joins(lab):
    node = lab.launch(shape={"gpus": {"model": "v520", "count": 1}})
    node.gpus.unlink()
    node.stand_in(
        "rocm-smi", """echo '{"card0": {"Unique ID": "0x5b1c", "Card Series": "Radeon Pro V520"}}'"""
    )
    node.boot()
    assert [gpu["vendor"] for gpu in lab.await_node("ready")["gpus"]] == ["amd"]


def test_the_token_in_the_user_data_is_worth_nothing_once_the_node_has_joined(lab):
    node = lab.launch()
    token = join_token_in(node)
    forged = {"WEIR_TOKEN": ".".join([*token.split(".")[:2], "0" * 64])}
    assert lab.cluster.http("GET", "bootstrap/agent", env=forged).status == 401
    assert lab.cluster.http("GET", "bootstrap/agent").status == 401
    node.boot()
    lab.await_node("ready")
    assert lab.cluster.http("GET", "bootstrap/agent", env={"WEIR_TOKEN": token}).status == 401
    assert lab.cluster.http("POST", "bootstrap/failure", "oops", env={"WEIR_TOKEN": token}).status == 401
    assert lab.cluster.status("node", "burst-1")["state"] == "ready"


def test_a_retry_sends_the_same_user_data_though_the_server_has_another_address(lab):
    def launches():
        return [each.params["UserData"] for each in lab.cloud.sent("create") if "DryRun" not in each.params]

    lab.declare(serverUrl="")
    lab.cluster.await_state("nodegroup", "burst", "active")
    lab.cloud.hides_new_machines = True
    lab.cloud.fail("create", Fault.SILENCE)
    lab.cluster.submit("true", *ON_CLOUD)
    wait_until(launches)
    lab.cluster.server.end()
    moved = "--advertise-url", "https://localhost:1"
    lab.cluster.start_server(*moved, env=lab.cloud.environment(lab.cluster.root))
    wait_until(lambda: len(launches()) > 1)
    [user_data] = set(launches())
    assert lab.cluster.url.encode() in base64.b64decode(user_data)


def test_pre_join_runs_once_and_as_it_was_written(lab):
    text = 'it\'s "$HOME" `id` \\ é $(id)'
    node = lab.join(preJoin=f"cat >>$WEIR_NODE_ROOT/trace <<'EOF'\n{text}\nEOF\n")
    assert node.service.end(signal.SIGTERM) == 0
    lab.await_node("unreachable")
    node.boot()
    lab.await_node("ready")
    assert (node.root / "trace").read_text() == f"{text}\n"
    assert node.calls("poweroff") == []


def test_a_failed_pre_join_ends_the_node_and_the_server_knows_why(lab):
    node = lab.launch(preJoin="echo no such VPN; exit 3")
    node.boot()
    node.await_end()
    assert "run_pre_join failed with exit code 3: no such VPN" in lab.await_node("gone")["message"]
    assert node.machine.state == "gone"


def test_the_download_waits_for_a_server_that_is_away(lab):
    node = lab.launch()
    lab.cluster.server.end()
    node.boot()
    wait_until(lambda: (log := node.home / "fetch_agent.log").exists() and "curl" in log.read_text())
    lab.cluster.start_server(env=lab.cloud.environment(lab.cluster.root))
    lab.await_node("ready")


def test_no_agent_comes_from_a_server_under_another_ca_though_the_system_trusts_it(lab):
    impostor = lab.cluster.adopt(WebServer.with_tls(lambda _: (200, ""), lab.cluster.root))
    node = lab.launch(serverUrl=impostor.url, orphanAfter="1s")
    node.env |= {"SSL_CERT_FILE": impostor.certificate, "CURL_CA_BUNDLE": impostor.certificate}
    node.boot()
    assert "certificate" in node.await_end()
    assert impostor.calls == []


def test_an_agent_that_does_not_match_its_checksum_is_not_run(lab):
    ran = lab.cluster.root / "ran"
    damaged = lab.cluster.adopt(
        WebServer(lambda _: (200, f"#!/bin/sh\ntouch {ran}", {"Weir-Sha256": "0" * 64}))
    )
    node = lab.launch(serverUrl=damaged.url, orphanAfter="1s")
    node.boot()
    assert "did NOT match" in node.await_end()
    assert not ran.exists()


def test_a_node_that_is_cut_off_outlives_its_agents_and_ends_only_after_its_job(lab):
    node = lab.join(orphanAfter="1s")
    gate, done = lab.cluster.gate(), lab.cluster.root / "done"
    lab.cluster.start_job(f"{gate.wait}; touch {done}", *ON_CLOUD)
    lab.cluster.server.end()
    for crashes in range(1, 4):
        os.kill(node.agent_pid(), signal.SIGKILL)
        wait_until(lambda crashes=crashes: node.service.output().count("took over 1 attempt") == crashes)
    assert node.calls("poweroff") == []
    gate.open()
    assert "no server and no job for 1s" in node.await_end()
    assert done.exists()


def test_a_node_whose_agent_cannot_stay_up_ends_itself(lab):
    node = lab.join(orphanAfter="2s")
    (node.home / "agent/authority.json").write_text("damaged")
    os.kill(node.agent_pid(), signal.SIGKILL)
    assert "its agent keeps failing" in node.await_end()


def test_a_node_that_the_server_has_forgotten_ends_itself(lab):
    node = lab.join()
    lab.cluster.weir("delete", "node", "burst-1")
    assert "the server refused this node" in node.await_end()


@on(FakeGcp, FakeAlibaba)
@pytest.mark.parametrize("has_role", [True, False])
def test_where_powering_off_does_not_stop_the_bill_a_node_deletes_itself(lab, has_role):
    node = lab.join(orphanAfter="1s")
    lab.cluster.server.end()
    if lab.cloud.PROVIDER == "gcp":
        lab.cloud.tokens.add(ROLE_TOKEN)
    else:
        lab.cloud.keys[ROLE_KEY_ID] = {"secret": ROLE_SECRET, "token": ROLE_TOKEN}
    if not has_role:
        node.metadata.drop_role()
    node.await_end()
    assert node.machine.state == ("gone" if has_role else "running")


def test_a_notice_puts_the_nodes_job_back_in_the_queue_and_the_node_is_given_back(lab):
    node = lab.join()
    job = lab.cluster.start_job(lab.cluster.gate().wait, *ON_CLOUD)
    node.metadata.give_notice()
    [attempt] = lab.cluster.await_state("job", job, "queued")["attempts"]
    assert attempt["cause"] == "interrupted"
    assert "taking it back" in lab.await_node("gone")["message"]


def test_an_image_that_was_made_from_a_node_joins_as_a_new_one(lab):
    old = lab.join()
    assert old.service.end(signal.SIGTERM) == 0
    lab.cluster.weir("delete", "node", "burst-1")
    old.machine = wait_until(lambda: [each for each in lab.cloud.alive() if each is not old.machine])[0]
    old.boot()
    lab.cluster.await_state("node", "burst-2", "ready")


def test_the_agent_runs_in_a_container(lab):
    node = lab.launch(agent={"image": "registry.test/cuda:12", "runtime": "nvidia", "network": "bridge"})
    node.stand_in("docker", '[ "$1" != exec ] || { shift 2; WEIR_IN_IMAGE=1 CUDA_HOME=/cuda exec "$@"; }')
    node.boot()
    variables = lab.cluster.weir("run", *ON_CLOUD, "--", "env").stdout
    assert "CUDA_HOME=/cuda\n" in variables
    assert "WEIR_IN_IMAGE" not in variables
    _, run, start, execute = node.calls("docker")
    assert "--gpus all" in run
    assert f"--network=bridge --runtime=nvidia --env WEIR_IN_IMAGE=1 --volume {node.home}:{node.home}" in run
    assert run.endswith("--entrypoint sleep registry.test/cuda:12 infinity")
    assert start == "start weir-agent"
    assert execute.startswith(f"exec weir-agent {node.home}/weir agent")


def test_gpus_are_counted_after_the_script_that_installs_their_driver(lab):
    driver = {"name": "driver", "inline": f"echo '{ONE_GPU}' >$WEIR_NODE_ROOT/gpus"}
    node = lab.launch(
        lifecycle={"nodeBootstrapped": [driver], "nodeReady": [{"name": "a", "inline": "true"}]}
    )
    node.gpus.unlink()
    node.boot()
    lab.await_node("ready")
    steps = [event["action"] for event in lab.cluster.events() if event["name"] == "burst-1"]
    assert steps[steps.index("joined") :][:4] == ["joined", "changed", "prepared", "prepared"]


def test_gpus_that_appear_late_are_found(lab):
    node = lab.launch()
    node.gpus.unlink()
    node.boot()
    wait_until(lambda: "it reports 0 of its 1 GPUs" in lab.cluster.status("node", "burst-1")["message"])
    node.gpus.write_text(ONE_GPU)
    lab.await_node("ready")


def test_an_agent_that_restarts_waits_for_the_script_that_is_running(lab):
    gate = lab.cluster.gate()
    script = {"name": "slow", "inline": f"echo ran >>$WEIR_NODE_ROOT/trace; {gate.wait}"}
    node = lab.launch(lifecycle={"nodeReady": [script]})
    node.boot()
    wait_until((node.home / "agent/lifecycle/slow.run").exists)
    os.kill(node.agent_pid(), signal.SIGKILL)
    wait_until(lambda: node.service.output().count("connected to") == 2)
    gate.open()
    lab.await_node("ready")
    assert (node.root / "trace").read_text() == "ran\n"


def test_a_script_comes_from_s3_and_the_log_goes_to_cloudwatch_as_the_instances_role(lab):
    def aws(call):
        if call.aws_scope() == ("eu-west-1", "s3"):
            return 301, "", {"x-amz-bucket-region": "us-east-2"}
        if call.aws_scope() == ("us-east-2", "s3") and call.target == "/tools/a%20b/c%2B.sh?versionId=v%2F1":
            return 200, "true"
        return 200 if call.aws_scope() == ("eu-west-1", "logs") else 403, "{}"

    script = {"name": "a", "location": "s3://tools/a b/c+.sh", "s3VersionId": "v/1"}
    log = {"logGroup": "/weir/nodes", "logStream": "#nodes/all"}
    node = lab.launch(lifecycle={"nodeReady": [script]}, aws=lab.cloud.settings() | log)
    services = lab.cluster.adopt(WebServer(aws))
    node.env["AWS_ENDPOINT_URL"] = services.url
    node.boot()
    lab.await_node("ready")
    names = b'{"logGroupName":"/weir/nodes","logStreamName":"#nodes/all"'
    wait_until(lambda: any(call.body.startswith(names) for call in services.calls))


@needs_root
def test_a_node_creates_accounts_with_their_numbers_and_never_shares_a_uid_or_an_images_group(lab):
    node = lab.launch()
    node.keep_accounts(
        passwd="root:x:0:0::/root:/bin/sh\nsys:x:3:3::/:/bin/sh\nubuntu:x:1000:1000::/home/ubuntu:/bin/sh\n",
        group="root:x:0:\nubuntu:x:1000:\ngoogle-sudoers:x:1001:\nsudo:x:27:\n",
    )
    node.boot()

    def run_id(account, code=0, **ids):
        editor = [{"name": "default", "role": "editor"}]
        lab.cluster.apply(resource("User", account, unixAccount=account, workspaces=editor, **ids))
        key = {"WEIR_TOKEN": lab.cluster.weir("key", "create", "--user", account).stdout.strip()}
        done = lab.cluster.weir("run", *ON_CLOUD, "--", "id", env=key, code=code)
        return done.stderr if code else done.stdout

    assert run_id("ada", uid=1000, gid=2000).startswith("uid=1000(ada) gid=2000(ada)")
    assert "ubuntu:x:59000:" in (node.root / "etc/passwd").read_text()
    assert run_id("grace").startswith("uid=59001(grace) gid=59001(grace)")
    assert 'uid 1000 belongs to the account "ada"' in run_id("alan", code=1, uid=1000)
    assert 'uid 3 belongs to the account "sys"' in run_id("edsger", code=1, uid=3)
    assert (
        run_id("barbara", uid=1001, gid=1001) == "uid=1001(barbara) gid=1001(barbara) groups=1001(barbara)\n"
    )
    assert run_id("frances", uid=1002, gid=1001).startswith("uid=1002(frances) gid=1001(barbara)")
    assert "gid 27 belongs to the system's group" in run_id("ken", code=1, uid=1003, gid=27)


# Without an endpoint on loopback. The harness's proxy would stop any call to it.
FAR_CLOUD = {"project": "lab", "zones": ["us-central1-a"], "image": "projects/lab/global/images/family/gpu"}


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"serverUrl": "https://weir.test:7420"}, "restart the server with --tls-name weir.test"),
        ({"serverUrl": "http://weir.test:7420"}, "use https://"),
        (
            {"provider": "gcp", "aws": None, "gcp": FAR_CLOUD},
            "give the group a serverUrl",
        ),
        ({"shape": {"name": "g9g.xlarge", "architecture": "arm64"}}, "weir-arm64"),
    ],
)
def test_a_group_whose_nodes_could_not_join_calls_no_cloud(lab, settings, advice):
    lab.declare(minNodes=1, **settings)
    assert advice in lab.await_error()
    assert lab.cloud.sent("create") == lab.cloud.sent("prices") == []


def test_a_silent_cloud_holds_up_no_other_provider(lab):
    lab.declare(maxNodes=10)
    lab.cluster.await_state("nodegroup", "burst", "active")
    before = len(lab.cloud.sent("create"))
    lab.cloud.fail("create", *[Fault.SILENCE] * 20)
    lab.cluster.submit("true", *ON_CLOUD, "--array", "1-10")
    wait_until(lambda: len(lab.cloud.sent("create")) >= before + 8)
    lab.cluster.apply(*rented_pool())
    lab.cluster.weir(
        "wait", lab.cluster.submit("true", "--pool", "elastic", "--gpus", "1"), "--timeout", "15s"
    )
