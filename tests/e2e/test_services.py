import http.client
import json
import os
import signal
import socket
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from harness import PATIENCE, instance_type, resource, wait_until

REPLICA = Path(__file__).with_name("replica.py")
ENDPOINT = "services/chat/endpoint"


def service(cluster, version="1", **changes):
    spec = {
        "command": [sys.executable, str(REPLICA), "$(PORT)"],
        "directory": str(cluster.work),
        "gpus": {"count": 1},
        "env": {"VERSION": version},
        "healthCheck": {"path": "/health", "period": "100ms", "timeout": "30s"},
    }
    return resource("Service", "chat", **spec | changes)


def serve(cluster, **changes):
    cluster.apply(service(cluster, **changes))
    return await_ready(cluster)


def await_ready(cluster):
    return cluster.await_state("service", "chat", "ready")


def jobs_of(status):
    return {replica["job"] for replica in status["replicas"]}


def ask(cluster, **options):
    reply = cluster.http("GET", f"{ENDPOINT}/", **options)
    assert reply.status == 200, reply.body
    return reply.json()


def connect(cluster):
    return closing(http.client.HTTPConnection(urlsplit(cluster.url).netloc, timeout=PATIENCE))


def begin(cluster, connection, path):
    key = {"Authorization": f"Bearer {cluster.env['WEIR_TOKEN']}"}
    connection.request("GET", f"/weir/v1/{ENDPOINT}{path}", headers=key)
    return connection.getresponse()


def test_one_endpoint_spreads_requests_over_replicas_and_hides_the_callers_key(cluster):
    cluster.weir("secret", "set", "TOKEN", stdin="hunter2\n")
    status = serve(cluster, replicas=2, secrets={"HF_TOKEN": "TOKEN"})
    assert status["endpoint"] == f"{cluster.url}/weir/v1/{ENDPOINT}"
    assert {ask(cluster)["env"]["WEIR_JOB_ID"] for _ in range(4)} == jobs_of(status)

    reply = cluster.http(
        "POST", f"{ENDPOINT}/v1/a%2Fb//c/?x=1&x=2", "prompt", headers={"X-Own": "kept", "Cookie": "a"}
    )
    seen = reply.json()
    assert (seen["method"], seen["path"], seen["body"]) == ("POST", "/v1/a%2Fb//c/?x=1&x=2", "prompt")
    assert (seen["headers"]["X-Own"], seen["headers"]["Weir-User"]) == ("kept", "admin")
    assert not {"Authorization", "Cookie"} & seen["headers"].keys()
    assert "Set-Cookie" not in reply.headers
    assert (seen["env"]["HF_TOKEN"], seen["arguments"]) == ("hunter2", [seen["env"]["PORT"]])


def test_only_members_call_a_service_and_only_its_owner_changes_it(cluster):
    cluster.apply(resource("Workspace", "other"))
    owner, colleague = (cluster.add_user(name, default="editor") for name in ("owner", "colleague"))
    viewer = cluster.add_user("viewer", default="viewer")
    outsider = cluster.add_user("outsider", other="editor")
    assert cluster.http("PUT", "services/chat", service(cluster), viewer).status == 403
    assert cluster.http("PUT", "services/chat", service(cluster, user="admin"), owner).status == 403
    assert cluster.http("PUT", "services/chat", service(cluster), owner).status == 201
    await_ready(cluster)

    assert ask(cluster, env=viewer)["headers"]["Weir-User"] == "viewer"
    assert cluster.http("GET", ENDPOINT, env=outsider).status == 403
    assert cluster.http("GET", ENDPOINT, env={"WEIR_TOKEN": None}).status == 401
    assert cluster.items("services", env=outsider) == []
    assert "env" not in cluster.json("get", "service", "chat", env=colleague)["spec"]
    hijack = json.dumps(service(cluster, command=["env"]))
    assert "only they or an admin" in cluster.refusal("apply", "-f", "-", stdin=hijack, env=colleague)
    assert cluster.apply(service(cluster)) == "service/chat unchanged\n"


def test_answers_stream_and_one_that_breaks_off_is_seen_to(cluster):
    serve(cluster)
    gate = cluster.gate()
    with connect(cluster) as connection, connect(cluster) as second:
        whole = begin(cluster, connection, f"/stream?gate={gate.path}")
        broken = begin(cluster, second, f"/broken?gate={gate.path}")
        assert whole.readline() == broken.readline() == b"first\n"
        gate.open()
        assert whole.read() == b"last\n"
        with pytest.raises(http.client.IncompleteRead):
            broken.read()
        # The same connection, and far more than any window.
        assert begin(cluster, connection, "/large?blocks=1000000").read() == b"0123456789abcdef" * 1_000_000
        assert begin(cluster, connection, "/health").read() == b""


def test_a_replica_that_dies_or_falls_sick_is_replaced(cluster):
    [first] = jobs_of(serve(cluster))
    os.kill(ask(cluster)["pid"], signal.SIGKILL)
    cluster.await_state("job", first, "failed")
    [second] = jobs_of(await_ready(cluster))

    (cluster.work / f"sick-{second}").touch()
    sick = cluster.await_state("job", second, "failed")
    assert (sick["reason"], sick["service"]) == ("unhealthy", "chat")
    assert sick["message"] == "failed 3 health checks in a row: GET /health answered 503"
    assert jobs_of(await_ready(cluster)) == {ask(cluster)["env"]["WEIR_JOB_ID"]} != {second}


def test_a_service_that_cannot_start_backs_off_and_says_why(cluster):
    cluster.apply(service(cluster, command=["sh", "-c", "exit 3"]))
    wait_until(
        lambda: (
            "exited with code 3; see `weir logs 1`; the next is made at"
            in cluster.status("service", "chat")["message"]
        )
    )
    assert cluster.status("service", "chat")["state"] == "failing"
    refusal = cluster.http("GET", ENDPOINT)
    assert (refusal.status, b"no ready replica" in refusal.body) == (503, True)
    serve(cluster)


def test_a_rolling_update_fails_no_request_and_lets_old_ones_finish(cluster):
    old = jobs_of(serve(cluster, replicas=2))
    gate = cluster.gate()
    with connect(cluster) as connection:
        under_way = begin(cluster, connection, f"/stream?gate={gate.path}")
        assert under_way.readline() == b"first\n"
        cluster.apply(service(cluster, "2", replicas=2))

        def is_updated():
            ask(cluster)
            status = cluster.status("service", "chat")
            assert status["readyReplicas"] >= 2
            return not any(replica["ready"] and replica["job"] in old for replica in status["replicas"])

        wait_until(is_updated)
        gate.open()
        assert under_way.read() == b"last\n"
    assert jobs_of(await_ready(cluster)).isdisjoint(old)
    assert ask(cluster)["env"]["VERSION"] == "2"


def test_a_fixed_port_is_handed_from_the_old_replica_to_the_new(cluster):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    serve(cluster, port=port)
    status = serve(cluster, version="2", port=port)
    assert (ask(cluster)["env"]["VERSION"], status["replicas"][0]["port"]) == ("2", port)
    assert [job["state"] for job in cluster.statuses("jobs").values()] == ["cancelled", "running"]


def test_replicas_outlive_the_server_and_go_with_their_service(cluster):
    before = jobs_of(serve(cluster, replicas=2))
    cluster.restart_server()
    assert jobs_of(await_ready(cluster)) == before
    assert jobs_of(serve(cluster, replicas=1)) >= {ask(cluster)["env"]["WEIR_JOB_ID"]}
    assert "Service chat" in cluster.refusal("delete", "workspace", "default")
    cluster.weir("delete", "service", "chat")
    for job in before:
        cluster.await_state("job", job, "cancelled")
    assert cluster.http("GET", ENDPOINT).status == 404


def test_with_no_group_named_it_gets_the_cheapest_that_fits_and_pays_its_share(bare):
    for name, gpus, price in (("tiny", 1, "0.50"), ("cheap", 4, "4.00"), ("dear", 2, "6.00")):
        types = [instance_type(name, gpus, price)]
        bare.apply(
            resource("NodeGroup", name, provider="local", instanceTypes=types),
            resource("Pool", name, nodeGroups=[name]),
        )
        bare.await_state("nodegroup", name, "active")
    status = serve(bare, gpus={"count": 2})
    assert bare.status("node", status["replicas"][0]["node"])["nodeGroup"] == "cheap"
    assert status["costPerHour"] == {"amount": "2.00", "currency": "USD"}

    status = serve(bare, gpus={"count": 2}, nodeGroup="dear")
    assert bare.status("node", status["replicas"][-1]["node"])["nodeGroup"] == "dear"
    bare.apply(service(bare, replicas=0))
    wait_until(lambda: not bare.status("service", "chat")["replicas"])
    charged = sum(round(float(job["cost"]["amount"]) * 1e6) for job in bare.statuses("jobs").values())
    assert round(float(bare.status("service", "chat")["cost"]["amount"]) * 1e6) == charged > 0


def test_a_preset_becomes_the_engines_command_and_health_check(cluster):
    engine = cluster.root / "bin/vllm"
    engine.parent.mkdir()
    engine.write_text(f'#!/bin/sh\nexec {sys.executable} {REPLICA} "$@"\n')
    engine.chmod(0o755)
    preset = {"engine": "vllm", "model": "Qwen/Qwen3-8B", "contextLength": 8192}
    serve(
        cluster,
        command=[],
        preset=preset,
        gpus={"count": 2},
        env={"PATH": str(engine.parent)},
        healthCheck={},
    )
    seen = ask(cluster)
    assert " ".join(seen["arguments"]) == (
        f"serve Qwen/Qwen3-8B --host 127.0.0.1 --port {seen['env']['PORT']} "
        "--tensor-parallel-size 2 --max-model-len 8192"
    )
    cluster.await_log(seen["env"]["WEIR_JOB_ID"], "GET /health")


def test_a_service_that_could_never_run_is_refused(cluster):
    for changes, complaint in (
        ({"gpus": {"count": 16}}, "16 GPUs"),
        ({"secrets": {"A": "missing"}}, "has a secret missing"),
        ({"command": [], "preset": {"engine": "tei", "model": "m", "file": "f"}}, "spec.preset.file"),
        ({"nodeGroup": "nowhere"}, "there is no NodeGroup"),
    ):
        assert complaint in cluster.refusal("apply", "-f", "-", stdin=json.dumps(service(cluster, **changes)))
