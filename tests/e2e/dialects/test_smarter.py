"""Smarter's LLMHostCompute and LLMHost, through weir apply and through the routes of its own command line."""

import json
import sys
from pathlib import Path

import pytest
import yaml
from clients import call_smarter, compute, host
from harness import resource, wait_until

REPLICA = Path(__file__).parents[1] / "replica.py"
COMPUTE = """---
# As Smarter's own files are written.
apiVersion: smarter.sh/v1
kind: LLMHostCompute
metadata:
  name: gpu-L4
  description: 'One L4'
  version: 1.0.0
  tags:
  - gpu
  annotations:
  - smarter.sh/owner: ml
  - weight: 1.5
    shared: true
spec:
  node:
    instanceType: g6.2xlarge
    cpu: 8
    memoryGb: 32
    gpu: {type: L4, count: 1, memoryGb: 24}
  cost:
    perHour: 0.9770
"""


def status(cluster, kind, name):
    return cluster.status(f"llm{kind}", name)


def without_nodes(cluster):
    """Hosts then stay as they were applied."""
    cluster.weir("cloud", "stop")
    return cluster


def apply_refusal(cluster, *manifests, **options):
    return cluster.refusal("apply", "-f", "-", stdin="\n---\n".join(map(json.dumps, manifests)), **options)


def test_a_compute_is_a_node_group_and_reads_back_with_its_status(bare):
    assert (
        bare.weir("apply", "-f", "-", stdin=COMPUTE).stdout
        == "nodegroup/gpu_l4 created\npool/gpu_l4 created\n"
    )
    bare.restart_server()
    printed = bare.weir("get", "llmhostcompute", "gpu-l4", "-o", "yaml").stdout
    got, sent = yaml.safe_load(printed), yaml.safe_load(COMPUTE)
    assert got["metadata"] == sent["metadata"] | {"name": "gpu_l4"}
    defaults = {"diskSizeGb": 100, "capacityType": "ON_DEMAND", "amiType": "AL2023_x86_64_NVIDIA"}
    sent["spec"]["node"]["gpu"]["resource"] = "nvidia.com/gpu"
    assert got["spec"] == {
        "node": sent["spec"]["node"] | defaults,
        "nodeGroup": {"maxNodes": 4},
        "cost": {"perHour": "0.9770", "currency": "USD"},
    }
    group = bare.json("get", "nodegroup", "gpu_l4")
    assert (
        got["status"].items()
        > {
            "username": "admin",
            "recordLocator": group["metadata"]["uid"],
            "created": group["metadata"]["createdAt"],
            "dependencies": [],
            "nodeGroupName": "gpu_l4",
            "nodeGroupStatus": "absent",
            "desiredNodes": 0,
            "readyNodes": 0,
            "hosts": [],
        }.items()
    )
    assert ("simulated" in got["status"]["message"], "diskSizeGb" in got["status"]["notActedOn"][0]) == (
        True,
        True,
    )
    assert bare.weir("apply", "-f", "-", stdin=printed).stdout.count("unchanged") == 2

    group["spec"]["maxNodes"] = 2
    bare.apply(group)
    assert bare.json("get", "llmhostcompute", "gpu_l4")["spec"]["nodeGroup"] == {"maxNodes": 2}
    assert "smarter.sh/v1" in bare.weir("explain", "llmhostcompute.spec.node").stdout


def test_a_host_rents_its_node_serves_and_keeps_its_compute_from_changing_or_going(bare):
    engine = {
        "name": "vllm",
        "command": ["sh", "-c", 'echo started; exec "$@"', "sh", sys.executable, str(REPLICA)],
        "args": ["$(PORT)"],
        "env": {"A": "1"},
    }
    bare.apply(host("chat", engine=engine, healthCheck={"periodSeconds": 1}), compute("l4"))
    served = wait_until(lambda: (got := status(bare, "host", "chat"))["hostStatus"] == "active" and got)
    assert (served["healthy"], served["readyReplicas"], served["compute"]) == (True, 1, "l4")
    seen = bare.http("GET", served["endpoint"].removeprefix(bare.url) + "/").json()
    assert (seen["env"]["MODEL"], seen["env"]["A"]) == ("org/model", "1")
    assert (
        status(bare, "hostcompute", "l4").items()
        > {"nodeGroupStatus": "ACTIVE", "readyNodes": 1, "hosts": ["chat"]}.items()
    )
    wait_until(lambda: "started" in call_smarter(bare, "logs/llmhost?name=chat").json()["data"]["logs"]["1"])

    assert "spec.node: this cannot change" in apply_refusal(bare, compute("l4", cpu=16))
    bare.apply(compute("l4", most=2))
    assert "LLMHost chat" in bare.refusal("delete", "llmhostcompute", "l4")
    assert (
        call_smarter(bare, "undeploy/llmhost?name=chat").json()["data"]["status"]["hostStatus"] == "inactive"
    )
    assert "LLMHost chat" in bare.refusal("delete", "llmhostcompute", "l4")

    wait_until(lambda: bare.status("service", "chat")["replicas"] == [])
    bare.weir("delete", "llmhost", "chat")
    bare.weir("delete", "llmhostcompute", "l4")
    bare.await_state("node", "l4-1", "gone")
    assert set(bare.statuses("pools")) == {"default"}


@pytest.mark.parametrize(
    ("name", "resources", "price"),
    [
        ("cpu_small", {}, "0.1179"),
        ("gpu_l4_1x", {"gpuCount": 1}, "0.9776"),
        ("gpu_l40s_4x", {"gpuCount": 1, "cpu": "4", "memory": "24Gi"}, "2.6232"),
        ("gpu_h100_8x", {"gpuCount": 2, "cpu": "4", "memory": "24Gi"}, "13.7600"),
    ],
)
def test_a_replica_costs_its_largest_share_of_a_built_in_compute(bare, name, resources, price):
    without_nodes(bare).apply(host("chat", compute=name, resources=resources))
    assert status(bare, "host", "chat").items() > {"costPerHour": price, "hostStatus": "provisioning"}.items()


def test_a_replica_must_fit_what_the_system_leaves_of_a_node(bare):
    without_nodes(bare).apply(compute("l4"))
    bare.apply(
        host(
            "chat",
            compute="l4",
            resources={"gpuCount": 1, "cpu": "7340m", "memory": "30249Mi", "vramRequiredGb": 24},
        )
    )
    for resources, words in (
        ({"cpu": "7341m"}, "7.34 to give"),
        ({"memory": "30250Mi"}, "30249Mi to give"),
        ({"gpuCount": 2}, "a node has 1"),
        ({"gpuCount": 1, "vramRequiredGb": 24.5}, "would have 24"),
    ):
        assert words in apply_refusal(bare, host("chat", compute="l4", resources=resources))
    assert "there is no LLMHostCompute" in apply_refusal(bare, host("chat", compute="missing"))


def test_a_host_gets_the_cheapest_whole_node_that_fits(bare):
    computes = [
        compute("four", 48, 384, ("L40S", 4, 48), "3"),
        compute("one_b", gpus=("L40S", 1, 48), price="2"),
        compute("one_a", gpus=("L40S", 1, 48), price="2"),
        compute("small", price="0.5"),
        compute("unpriced", gpus=("L40S", 1, 48), price=None),
        compute("processors", gpus=None, price="9"),
    ]
    without_nodes(bare).apply(*computes)
    for resources, chosen in (
        ({"gpuCount": 1}, "small"),
        ({"gpuCount": 1, "vramRequiredGb": 40}, "one_a"),
        ({"gpuCount": 2}, "four"),
        ({}, "processors"),
        ({"cpu": "20"}, "four"),
    ):
        bare.apply(host("chat", resources=resources))
        assert status(bare, "host", "chat")["compute"] == chosen
    assert "no LLMHostCompute fits" in apply_refusal(bare, host("chat", resources={"gpuCount": 8}))


def test_as_many_nodes_are_rented_as_first_fit_needs(bare):
    # Two would fit the whole node's memory, but not what the system leaves of it.
    large = host("large", 3, resources={"gpuCount": 1, "memory": "31Gi"})
    bare.apply(compute("two", 16, 64, ("L4", 2, 24), most=2), large, host("small", resources={"gpuCount": 1}))
    got = wait_until(lambda: (got := status(bare, "hostcompute", "two"))["readyNodes"] == 2 and got)
    assert (got["neededNodes"], got["desiredNodes"], "maxNodes is 2" in got["message"]) == (3, 2, True)
    replicas = wait_until(
        lambda: (
            (each := bare.status("service", "large")["replicas"])
            and [r["node"] for r in each].count(None) == 1
            and each
        )
    )
    assert len({each["node"] for each in replicas}) == 3


def test_every_setting_of_a_host_reads_back_and_those_without_effect_are_named(bare):
    spec = {
        "compute": "l4",
        "resources": {
            "gpuCount": 1,
            "vramRequiredGb": 20.5,
            "cpu": "4",
            "memory": "24Gi",
            "shmSize": "2Gi",
            "gpuResource": "nvidia.com/gpu",
            "nodeSelector": {"zone": "a"},
            "tolerations": [{"key": "k", "operator": "Exists", "tolerationSeconds": 5}],
            "serviceAccountName": "models",
        },
        "scaling": {"replicas": 2},
        "model": {
            "repository": "org/model",
            "source": "huggingface",
            "task": "embedding",
            "revision": "main",
            "file": "a.gguf",
            "servedName": "chat",
            "tokenSecret": "hf",
            "license": "apache-2.0",
            "architecture": "llama",
            "parameterCount": 8_000_000_000,
            "contextWindow": 8192,
            "embeddingDimensions": 768,
            "quantization": "bf16",
            "capabilities": {"functionCalling": True, "reasoning": False, "streaming": True, "vision": False},
        },
        "engine": {
            "name": "vllm",
            "image": "vllm/vllm-openai",
            "port": 8000,
            "args": ["--seed", "1"],
            "env": {"PRIVATE": "for the owner"},
            "apiFormat": "openai",
            "contextLength": 4096,
            "dtype": "bfloat16",
            "gpuMemoryUtilization": 0.9,
            "tensorParallelSize": 1,
            "maxConcurrentRequests": 16,
            "trustRemoteCode": True,
        },
        "storage": {"size": "80Gi", "accessMode": "ReadWriteMany", "storageClass": "efs", "retain": False},
        "network": {
            "ingress": True,
            "hostname": "chat.example.org",
            "apiKeySecret": "k",
            "allowUnauthenticated": True,
        },
        "healthCheck": {"path": "/ping", "periodSeconds": 5, "startupTimeoutSeconds": 600},
    }
    without_nodes(bare).apply(compute("l4"))
    bare.weir("apply", "-f", "-", stdin=yaml.safe_dump(host("chat") | {"spec": spec}))
    got = bare.json("get", "llmhost", "chat")
    assert got["spec"] == spec
    assert {line.split(":")[0] for line in got["status"]["notActedOn"]} == {
        *("engine.port", "file", "storage", "network", "model.tokenSecret", "resources.gpuResource"),
        *("resources.nodeSelector", "resources.tolerations", "resources.serviceAccountName"),
        "model.task, model.quantization",
    }
    service = bare.json("get", "service", "chat")
    assert service["status"]["command"][-4:] == ["--gpu-memory-utilization", "0.9", "--seed", "1"]
    assert (
        service["spec"]["replicas"],
        service["spec"]["shmSize"],
        service["spec"]["healthCheck"]["path"],
    ) == (2, "2Gi", "/ping")
    assert bare.apply(got) == "service/chat unchanged\n"

    bare.weir("secret", "set", "hf", stdin="v")
    bare.apply(got)
    assert bare.json("get", "service", "chat")["spec"]["secrets"] == {"HF_TOKEN": "hf"}
    viewer = bare.add_user("viewer", default="viewer")
    assert all(
        "for the owner" not in bare.weir("get", kind, "chat", "-o", "json", env=viewer).stdout
        for kind in ("llmhost", "service")
    )


def test_a_bad_manifest_is_refused_by_its_line_and_changes_nothing(bare):
    bare.apply(resource("Service", "plain", command=["true"], replicas=0))
    for manifest, words in (
        (compute("default"), "is not an LLMHostCompute"),
        (compute("c" * 51), "at most 50"),
        (compute("c", most=101), "spec.nodeGroup.maxNodes"),
        (compute("c", gpus=("L4", 17, 24)), "spec.node.gpu.count"),
        (compute("c", price="-1"), "spec.cost.perHour"),
        (compute("c") | {"apiVersion": "smarter.sh/v2"}, "expected smarter.sh/v1"),
        (host("plain"), "is not an LLMHost"),
        (host("h", replica=2), "unknown key"),
        (host("h", scaling={"replicas": 2}), "ReadWriteMany"),
        (host("h", resources={"memory": "lots"}), "spec.resources.memory"),
        (host("h", engine={"name": "custom", "port": 80}), "spec.engine.image"),
        (host("h", healthCheck={"startupTimeoutSeconds": 5}), "from 60 to 21600"),
    ):
        refused = apply_refusal(bare, compute("fine"), manifest)
        assert (words in refused, "stdin:3:" in refused) == (True, True), refused
    assert bare.items("llmhostcomputes") == bare.items("llmhosts") == []


def test_a_mangled_annotation_makes_a_service_no_host(bare):
    without_nodes(bare).apply(compute("l4"), host("chat"))
    service = bare.json("get", "service", "chat")
    annotations = service["metadata"]["annotations"]
    for mangled in ("{", annotations["weir/smarter-host"].replace('"8Gi"', '"0"')):
        bare.apply(service | {"metadata": {"name": "chat", "annotations": {"weir/smarter-host": mangled}}})
        assert bare.items("llmhosts") == []


def test_a_compute_takes_its_cloud_from_the_group_called_smarter(lab):
    pattern = {"provider": "aws", "aws": lab.cloud.settings(), "instanceTypes": ["g6.xlarge"], "maxNodes": 0}
    lab.cluster.apply(
        resource("NodeGroup", "smarter", **pattern, serverUrl=lab.cluster.url.replace("http:", "https:"))
    )
    manifest = compute("l4")
    manifest["spec"]["node"] |= {"instanceType": "g6.2xlarge", "diskSizeGb": 150, "capacityType": "SPOT"}
    manifest["spec"]["nodeGroup"]["subnetIds"] = ["subnet-b"]
    lab.cluster.apply(manifest, host("chat"))
    wait_until(lab.cloud.alive)
    params = lab.cloud.sent("create")[-1].params
    assert (params["InstanceType"], params["SubnetId"], params["InstanceMarketOptions.MarketType"]) == (
        "g6.2xlarge",
        "subnet-b",
        "spot",
    )
    assert "150" in [value for name, value in params.items() if name.endswith("VolumeSize")]


def test_smarters_own_routes_take_yaml_that_is_labelled_json(bare):
    def ask(command, body=None):
        reply = call_smarter(without_nodes(bare), command, body)
        assert (reply.status, reply.json()["api"]) == (200, "smarter.sh/v1"), reply.body
        return reply.json()["data"]

    def refusal(command, body=None):
        reply = call_smarter(bare, command, body)
        assert reply.json()["description"] == reply.json()["error"]["description"]
        return reply.status

    assert ask("apply", COMPUTE)["metadata"]["name"] == "gpu_l4"
    for kind in ("llmhostcompute", "llmhost"):
        ask("apply", yaml.safe_dump(ask(f"example-manifest/{kind}")))
        assert "spec" in ask(f"json-schema/{kind}")["required"]
    assert ask("describe/llmhostcompute?name=gpu_l4_1x")["status"]["hosts"] == ["chat"]
    listed = ask("get/llmhostcompute?i=1&desc=true")
    [row] = listed["data"]["items"]
    assert (row["name"], listed["metadata"], [each["name"] for each in listed["data"]["titles"]]) == (
        "gpu_l4_1x",
        {"count": 1},
        list(row),
    )

    def demand():
        return ask("deploy/llmhostcompute?name=gpu_l4_1x")["needed"]

    ask("undeploy/llmhost?name=chat")
    ask("apply", yaml.safe_dump(ask("example-manifest/llmhost")))
    assert demand() == 0
    ask("deploy/llmhost?name=chat")
    assert demand() == 1
    assert ask("whoami")["user"]["username"] == "admin"

    assert refusal("delete/llmhostcompute?name=gpu_l4_1x") == 400
    assert refusal("apply", yaml.safe_dump(resource("Pool", "p", nodeGroups=["default"]))) == 400
    assert refusal("describe/llmhost?name=missing") == 404
    assert refusal("undeploy/llmhostcompute?name=gpu_l4") == refusal("get/chatbots") == 501
    ask("delete/llmhost?name=chat")
    ask("delete/llmhostcompute?name=gpu_l4_1x")


def test_native_changes_show_and_those_that_smarter_forbids_lose_no_host(bare):
    without_nodes(bare).apply(compute("one"), host("chat"))
    group, service = bare.json("get", "nodegroup", "one"), bare.json("get", "service", "chat")
    group["spec"]["instanceTypes"] = ["p5.48xlarge"]
    service["spec"] |= {"replicas": 2, "cpus": 3}
    service["spec"]["preset"]["model"] = "org/other"
    bare.apply(group, service)

    got = bare.json("get", "llmhostcompute", "one")["spec"]
    assert (got["node"]["cpu"], got["node"]["gpu"]["count"], got["node"]["gpu"]["memoryGb"]) == (192, 8, 80)
    assert got["cost"]["perHour"] == "55.04"
    assert call_smarter(bare, "undeploy/llmhost?name=chat").status == 200
    got = bare.json("get", "llmhost", "chat")["spec"]
    assert (got["model"]["repository"], got["resources"]["cpu"], got["scaling"]["replicas"]) == (
        "org/other",
        "3",
        1,
    )
