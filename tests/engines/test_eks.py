"""EKS node groups: a real Kubernetes, whose nodes follow the instances of a fake of EKS."""

import json
import re
import subprocess
import urllib.request
from decimal import Decimal

import pytest
import yaml
from engine_pool import EnginePool
from fake_cloud import Fault
from fake_eks import FakeEks
from harness import PATIENCE, REPOSITORY, resource, wait_until
from test_aws_references import KEY, TOOLS, moto  # noqa: F401

pytestmark = pytest.mark.engines("Kubernetes")

# The cluster's own nodes have four GPUs, so only this can run a job that asks for more.
TYPE = {"name": "p5.48xlarge", "pricePerHour": "3600"}


class Lab:
    def __init__(self, server, bed, cloud, settings, environment):
        self.server, self.bed, self.cloud, self.settings = server, bed, cloud, settings
        self.joined = {}
        server.env |= environment
        server.server.end()
        server.start_server(prefix=bed.server_prefix)

    def group(self, **more):
        usual = {
            "provider": "eks",
            "instanceTypes": [TYPE],
            "maxNodes": 2,
            "scaleDownAfter": "0",
            "eks": self.settings,
        }
        return resource("NodeGroup", "burst", **usual | more)

    def declare(self, **more):
        self.server.apply(self.group(**more))
        self.server.await_state("nodegroup", "burst", "active")
        self.pool = EnginePool(self.server, self.bed, pool={"nodeGroups": ["burst"]})

    def boot(self, count):
        """Waits for so many instances, and lets them join the cluster."""
        wait_until(lambda: len(self.cloud.alive()) == count)
        request = self.cloud.the_group().request
        taints = [each | {"effect": "NoSchedule"} for each in request["taints"]]
        for machine in self.cloud.alive():
            if machine.id not in self.joined:
                name = self.joined[machine.id] = f"ip-{machine.id[-4:]}"
                self.bed.add_node(
                    name,
                    8,
                    labels=request["labels"],
                    taints=taints,
                    provider_id=f"aws:///{machine.zone}/{machine.id}",
                )

    def instance_of(self, job):
        [node] = self.server.status("job", job)["attempts"][-1]["nodes"]
        return next(instance for instance, name in self.joined.items() if name == node)


@pytest.fixture
def lab(server, bed):
    cloud = server.adopt(FakeEks())
    lab = Lab(server, bed, cloud, cloud.settings(), cloud.environment(None))
    yield lab
    for name in lab.joined.values():
        bed.remove_node(name)
    assert cloud.scaled_in == []


def test_a_group_is_made_on_first_need_grows_with_its_pods_and_loses_only_empty_nodes(server, bed, lab):
    lab.declare(
        nodeLabels={"team": "vision"}, purchase=["spot"], instanceTypes=[TYPE | {"spotPricePerHour": "1800"}]
    )
    server.weir("run", "--gpus", "1", "--", "true")
    assert lab.cloud.groups == {}

    long_gate, short_gate = server.gate(), server.gate()
    first = server.submit(long_gate.wait, "--gpus", "8")
    assert lab.pool.await_message(first, "to be ready")["reason"] == "nodeStarting"
    lab.boot(1)
    server.await_state("job", first, "running")
    second = server.submit(short_gate.wait, "--gpus", "8")
    lab.boot(2)
    server.await_state("job", second, "running")
    third = server.submit("true", "--gpus", "8")
    assert lab.pool.await_message(third, "maxNodes")["reason"] == "maxNodes"

    group = lab.cloud.the_group()
    assert {
        key: group.request[key]
        for key in ("amiType", "capacityType", "diskSize", "subnets", "labels", "taints")
    } == {
        "amiType": "AL2023_x86_64_NVIDIA",
        "capacityType": "SPOT",
        "diskSize": 100,
        "subnets": ["subnet-a", "subnet-b"],
        "labels": {"team": "vision", "weir/node-group": "burst"},
        "taints": [{"key": "weir/node-group", "value": "burst", "effect": "NO_SCHEDULE"}],
    }
    assert group.suspended == ["AZRebalance"]

    server.weir("cancel", third)
    server.await_state("job", third, "cancelled")
    short_gate.open()
    wait_until(lambda: [each.id for each in lab.cloud.alive()] == [lab.instance_of(first)])
    assert bed.api("GET", f"/api/v1/nodes/{lab.joined[lab.instance_of(second)]}", None)["spec"][
        "unschedulable"
    ]
    long_gate.open()
    server.weir("wait", first, second)
    wait_until(
        lambda: (
            [each["state"] for each in server.statuses("nodes").values() if each["nodeGroup"]] == ["gone"] * 2
        )
    )

    nodes = sum(Decimal(each["cost"]["amount"]) for each in server.statuses("nodes").values())
    jobs = sum(Decimal(each["cost"]["amount"]) for each in server.statuses("jobs").values())
    [total] = server.json("cost")["totals"]
    assert 0 < jobs < nodes == Decimal(total["amount"])

    server.apply(resource("Workspace", "default"))
    server.weir("delete", "pool", "remote")
    server.weir("delete", "nodegroup", "burst")
    wait_until(lambda: lab.cloud.groups == {})


def test_lost_replies_and_a_crash_buy_one_node_and_give_back_one(server, lab):
    lab.declare()
    lab.cloud.fail("CreateNodegroup", Fault.LOSE_REPLY)
    lab.cloud.fail("TerminateInstanceInAutoScalingGroup", Fault.LOSE_REPLY)
    job = server.submit("true", "--gpus", "8")
    wait_until(lab.cloud.alive)
    lab.pool.restart_server()
    lab.boot(1)
    server.weir("wait", job)
    server.await_state("node", "burst-1", "gone")
    assert (len(lab.cloud.machines), lab.cloud.the_group().desired) == (1, 0)


def test_a_node_with_anothers_pod_is_kept_until_that_has_gone(server, bed, lab):
    lab.declare()
    gate = server.gate()
    job = server.submit(gate.wait, "--gpus", "8")
    lab.boot(1)
    server.await_state("job", job, "running")
    [name] = lab.joined.values()
    container = {"name": "main", "image": "any", "command": ["sh", "-c", f"exec {server.gate().wait}"]}
    pods = "/api/v1/namespaces/default/pods"
    bed.api(
        "POST", pods, {"metadata": {"name": "other"}, "spec": {"nodeName": name, "containers": [container]}}
    )
    gate.open()
    wait_until(lambda: bed.api("GET", f"/api/v1/nodes/{name}", None)["spec"].get("unschedulable"))
    looks = len(lab.cloud.sent("DescribeNodegroup"))
    wait_until(lambda: len(lab.cloud.sent("DescribeNodegroup")) > looks + 1)
    assert (server.status("node", "burst-1")["state"], len(lab.cloud.alive())) == ("terminating", 1)
    bed.api("DELETE", f"{pods}/other?gracePeriodSeconds=0", None)
    server.await_state("node", "burst-1", "gone")


def test_an_instance_that_never_comes_is_called_off_without_touching_a_busy_one(server, lab):
    lab.declare()
    busy = server.submit(server.gate().wait, "--gpus", "8")
    lab.boot(1)
    server.await_state("job", busy, "running")
    lab.cloud.out_of_stock.add(TYPE["name"])
    job = server.submit("true", "--gpus", "8")
    lab.pool.await_message(job, "no capacity for this type")
    server.weir("cancel", job)
    server.await_state("job", job, "cancelled")
    server.weir("delete", "node", "burst-2")
    server.await_state("node", "burst-2", "gone")
    group = lab.cloud.the_group()
    assert (group.desired, group.protected) == (1, {lab.instance_of(busy)})


def test_a_job_rents_only_once_its_workspace_can_pay(server, lab):
    lab.declare()
    lab.pool.apply(budget={"amount": "100"})
    assert server.status("job", server.submit("true", "--gpus", "8", "--time", "1h"))["reason"] == "budget"
    server.weir("cancel", "1")
    lab.pool.fill()
    job = server.submit("true", "--gpus", "4", "--time", "1h")
    lab.pool.await_message(job, "nvidia.com/gpu")
    assert lab.cloud.groups == {}

    lab.pool.apply(budget={"amount": "10000"})
    lab.boot(1)
    server.weir("wait", job)


def test_a_job_stays_with_kubernetes_while_launches_are_stopped(server, bed, lab):
    lab.declare(scaleDownAfter="never")
    gate = server.gate()
    first = server.submit(gate.wait, "--gpus", "8")
    lab.boot(1)
    server.await_state("job", first, "running")
    server.weir("cloud", "stop")
    second = server.submit("true", "--gpus", "8")
    assert lab.pool.await_message(second, "it waits in Kubernetes as")["state"] == "queued"
    assert lab.pool.await_message(second, "stopped all launches")["reason"] == "cannotRent"
    names = bed.jobs()
    gate.open()
    server.weir("wait", second)
    assert server.status("job", second)["attempts"][0]["engineId"].partition("/")[0] in names
    assert len(lab.cloud.machines) == 1


def test_what_would_lose_sight_of_a_groups_nodes_is_refused(server, lab):
    def refusal(*resources):
        return server.refusal("apply", "-f", "-", stdin="\n---\n".join(map(json.dumps, resources)))

    lab.declare(minNodes=1)
    lab.boot(1)
    assert "gives them back" in refusal(lab.group(eks=lab.settings | {"diskSize": "200Gi"}))
    assert "make a new group" in refusal(lab.group(eks=lab.settings | {"cluster": "other"}))
    assert "still has nodes" in refusal(resource("Pool", "remote", engine=lab.pool.spec["engine"]))
    assert "one pool" in refusal(resource("Pool", "second", **lab.pool.spec))
    assert "no agent" in refusal(resource("Pool", "agents", nodeGroups=["burst"]))
    assert "no such setting" in refusal(lab.group(warm={"nodes": 1}))


def test_the_manuals_example_is_accepted(server):
    manifests = re.search(r"```yaml\n(.*?)```", (REPOSITORY / "docs/eks.md").read_text(), re.DOTALL)[1]
    assert len(server.apply(*yaml.safe_load_all(manifests)).splitlines()) == 2


@pytest.mark.skipif(not (TOOLS / "moto_server").exists(), reason="run scripts/install_moto.sh")
def test_moto_takes_the_calls_that_make_grow_and_delete_a_group(server, bed, moto):  # noqa: F811
    def call(method, path, body=None):
        scope = "AWS4-HMAC-SHA256 Credential=testing/20260101/us-east-1/eks/aws4_request, Signature=0"
        data = json.dumps(body).encode() if body else None
        headers = {"Authorization": scope, "Content-Type": "application/json"}
        request = urllib.request.Request(moto.url + path, data, headers, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            request, timeout=PATIENCE
        ) as reply:
            return json.load(reply)

    def groups():
        names = call("GET", "/clusters/lab/node-groups")["nodegroups"]
        return [call("GET", f"/clusters/lab/node-groups/{name}")["nodegroup"] for name in names]

    role = "arn:aws:iam::123456789012:role/nodes"
    call(
        "POST",
        "/clusters",
        {"name": "lab", "roleArn": role, "resourcesVpcConfig": {"subnetIds": ["subnet-a"]}},
    )
    lab = Lab(
        server,
        bed,
        None,
        {"region": "us-east-1", "endpoint": moto.url, "cluster": "lab", "nodeRole": role},
        KEY,
    )
    lab.declare()
    for size in (1, 2):
        server.submit("true", "--gpus", "8")
        wait_until(lambda size=size: [each["scalingConfig"]["desiredSize"] for each in groups()] == [size])
    assert [(each["instanceTypes"], each["subnets"]) for each in groups()] == [
        (["p5.48xlarge"], ["subnet-a"])
    ]

    server.weir("suspend", "--group", "burst")
    server.weir("cancel", "1", "2")
    server.await_state("nodegroup", "burst", "suspended")
    server.weir("wait", "1", "2", code=1)
    server.apply(resource("Workspace", "default"))
    server.weir("delete", "pool", "remote")
    server.weir("delete", "nodegroup", "burst")
    wait_until(lambda: call("GET", "/clusters/lab/node-groups")["nodegroups"] == [])


@pytest.mark.skipif(not (TOOLS / "python").exists(), reason="run scripts/install_moto.sh")
def test_botocore_accepts_every_request_that_a_groups_life_takes(server, lab):
    lab.declare()
    job = server.submit("true", "--gpus", "8")
    lab.boot(1)
    server.weir("wait", job)
    server.await_state("node", "burst-1", "gone")
    check = """
import json, sys
from botocore.session import Session
from botocore.validate import validate_parameters
eks, scaling = map(Session().get_service_model, ["eks", "autoscaling"])
for name, path, body, params in json.load(sys.stdin):
    if name in eks.operation_names and body:
        validate_parameters(json.loads(body) | {"clusterName": "lab"}, eks.operation_model(name).input_shape)
    if name in scaling.operation_names:
        known = {"Action", "Version", *scaling.operation_model(name).input_shape.members}
        assert {key.split(".")[0] for key in params} <= known
    print(name)
"""
    requests = [(each.operation, each.path, each.body.decode(), each.params) for each in lab.cloud.requests]
    checked = subprocess.check_output(
        [TOOLS / "python", "-c", check], input=json.dumps(requests), text=True, env=server.env
    )
    assert {"CreateNodegroup", "SuspendProcesses", "TerminateInstanceInAutoScalingGroup"} <= set(
        checked.split()
    )


def test_a_compute_of_smarters_is_a_managed_group_beside_the_one_called_smarter(server, bed, lab):
    server.apply(lab.group(maxNodes=0) | {"metadata": {"name": "smarter"}})
    lab.pool = EnginePool(server, bed, pool={"nodeGroups": ["smarter"]})
    node = {"instanceType": "p5.48xlarge", "cpu": 192, "memoryGb": 2048, "diskSizeGb": 300}
    node["gpu"] = {"type": "H100", "count": 8, "memoryGb": 80}
    host = {
        "model": {"repository": "org/model"},
        "engine": {"name": "vllm"},
        "resources": {"gpuCount": 8},
    }
    for kind, spec in (("LLMHostCompute", {"node": node}), ("LLMHost", host)):
        server.apply({"apiVersion": "smarter.sh/v1", "kind": kind, "metadata": {"name": "big"}, "spec": spec})

    wait_until(lab.cloud.alive)
    request = lab.cloud.the_group().request
    assert (request["diskSize"], request["labels"]["smarter.sh/compute"]) == (300, "big")
    assert server.status("llmhostcompute", "big")["desiredNodes"] == 1
    server.weir("delete", "llmhost", "big")
