"""AWS PCS, through the real boto3 and aws command. Every reply to boto3 is held against the model."""

import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from clients import AWS_TOOLS, CLUSTER, GROUP, NO_KEY, Boto3, call_pcs, needs_aws_clients, signed
from cloud_node import CloudNode
from fake_aws import FakeAws
from fake_cloud import Fault
from harness import NO_CLOUDS, PATIENCE, wait_until

pytestmark = needs_aws_clients

IN_LAB = {"clusterIdentifier": "lab"}
OF_GROUP = IN_LAB | {"computeNodeGroupIdentifier": "gpus"}
OF_QUEUE = IN_LAB | {"queueIdentifier": "train"}
CUSTOM = [{"parameterName": "Weight", "parameterValue": "7"}]
SCRIPTS = {
    "scriptCachingPolicy": "REFRESH_ON_REBOOT",
    "stages": {
        "nodeBootstrapped": [
            {
                "name": "mount it",
                "scriptSource": {
                    "scriptLocation": "s3://bucket/a.sh",
                    "s3VersionId": "v1",
                    "checksum": "aB" * 32,
                },
                "arguments": ["a b", "$(c)"],
                "onError": "STOP_SEQUENCE",
                "executionPolicy": "EVERY_BOOT",
            }
        ],
        "nodeReady": [{"name": "plain", "scriptSource": {"scriptLocation": "https://example.org/b.sh"}}],
    },
}


@pytest.fixture(scope="module")
def boto3():
    driver = Boto3()
    yield driver
    driver.close()


class Pcs:
    def __init__(self, cluster, boto3):
        self.cluster = cluster
        self.pair = cluster.json("key", "create", "--aws")
        self._boto3 = boto3

    def __call__(self, operation, *parts, **parameters):
        reply = self._call(operation, parts, parameters)
        assert reply["status"] == 200, reply["body"]
        return reply["body"]

    def refusal(self, operation, *parts, **parameters):
        """The status, the class of boto3's exception, and the body."""
        reply = self._call(operation, parts, parameters)
        return reply["status"], reply["error"], reply["body"]

    def group(self):
        return self("GetComputeNodeGroup", OF_GROUP)["computeNodeGroup"]

    def await_group(self, status):
        return wait_until(lambda: (group := self.group())["status"] == status and group)

    def add_queue(self, **group):
        made = self("CreateComputeNodeGroup", GROUP, group)["computeNodeGroup"]
        listed = [{"computeNodeGroupId": made["id"]}]
        return self("CreateQueue", IN_LAB, queueName="train", computeNodeGroupConfigurations=listed)["queue"]

    def _call(self, operation, parts, parameters):
        whole = {name: value for part in [*parts, parameters] for name, value in part.items()}
        return self._boto3.call(self.cluster.url, self.pair, operation, whole)


@pytest.fixture
def pcs(machine, boto3):
    """The cluster lab, on the local provider."""
    machine.start_server("--pcs-provider", "local")
    pcs = Pcs(machine, boto3)
    pcs("CreateCluster", CLUSTER)
    return pcs


@pytest.fixture
def cloud(machine):
    cloud = machine.adopt(FakeAws())
    cloud.subnets = {GROUP["subnetIds"][0]: cloud.ZONES[0]}
    cloud.template_versions = [{"imageId": "ami-1"}]
    return cloud


@pytest.fixture
def on_aws(machine, cloud, boto3):
    """The same, on a fake of EC2."""
    machine.start_server(env=cloud.environment(None) | {"AWS_ENDPOINT_URL": cloud.url})
    pcs = Pcs(machine, boto3)
    pcs("CreateCluster", CLUSTER)
    return pcs


def test_the_aws_command_makes_a_cluster_that_runs_a_job_and_deletes_it_all(machine):
    machine.start_server("--pcs-provider", "local", "--pcs-region", "eu-north-1")
    exports = machine.weir("key", "create", "--aws").stdout.splitlines()
    env = dict(line.removeprefix("export ").split("=") for line in exports) | NO_CLOUDS
    env |= {"AWS_ENDPOINT_URL": machine.url, "AWS_REGION": "eu-north-1", "HOME": str(machine.root)}

    def aws(command, request, *flags):
        words = [AWS_TOOLS / "aws", "pcs", command, "--cli-input-json", json.dumps(request), *flags]
        return json.loads(subprocess.check_output(words, env=env, timeout=PATIENCE) or "{}")

    assert ":eu-north-1:" in aws("create-cluster", CLUSTER)["cluster"]["arn"]
    group = aws("create-compute-node-group", GROUP)["computeNodeGroup"]
    listed = [{"computeNodeGroupId": group["id"]}]
    aws("create-queue", IN_LAB | {"queueName": "train", "computeNodeGroupConfigurations": listed})
    aws("create-queue", IN_LAB | {"queueName": "empty"})
    assert [each["name"] for each in aws("list-queues", IN_LAB, "--page-size", "1")["queues"]] == [
        "empty",
        "train",
    ]

    assert (
        machine.weir("run", "--pool", "train", "--gpus", "l4:1", "--", "printenv", "WEIR_NODE").stdout
        == "gpus-1\n"
    )
    assert machine.status("node", "gpus-1")["instanceType"] == "g6.xlarge"
    assert "lists no node group" in machine.refusal("submit", "--pool", "empty", "--", "true")

    aws("delete-queue", IN_LAB | {"queueIdentifier": "empty"})
    aws("delete-queue", OF_QUEUE)
    machine.await_state("node", "gpus-1", "gone")
    aws("delete-compute-node-group", OF_GROUP)
    aws("delete-cluster", IN_LAB)
    assert aws("list-clusters", {}) == {"clusters": []}
    assert [each["metadata"]["name"] for each in machine.json("get", "nodegroups")["items"]] == ["default"]


def test_boto3_makes_a_cluster_that_runs_a_job_and_deletes_it_all(pcs):
    queue = pcs.add_queue(slurmConfiguration={"scaleDownIdleTimeInSeconds": 0})
    group = pcs.await_group("ACTIVE")
    assert queue["computeNodeGroupConfigurations"] == [{"computeNodeGroupId": group["id"]}]
    pcs.cluster.weir("run", "--pool", "train", "--workspace", "lab", "--gpus", "1", "--", "true")
    pcs.cluster.await_state("node", "gpus-1", "gone")

    for operation, request, dependent in (
        ("DeleteCluster", IN_LAB, "train"),
        ("DeleteComputeNodeGroup", OF_GROUP, "train"),
    ):
        status, error, body = pcs.refusal(operation, request)
        assert (status, error, dependent in body["message"]) == (409, "ConflictException", True)
    assert pcs("DeleteQueue", IN_LAB, queueIdentifier=queue["id"]) == {}
    pcs(
        "DeleteComputeNodeGroup", clusterIdentifier=group["clusterId"], computeNodeGroupIdentifier=group["id"]
    )
    status, error, body = pcs.refusal("GetComputeNodeGroup", OF_GROUP)
    assert (status, error) == (404, "ResourceNotFoundException")
    assert (body["resourceType"], body["resourceId"]) == ("ComputeNodeGroup", "gpus")
    pcs("DeleteCluster", IN_LAB)
    assert pcs.refusal("GetCluster", IN_LAB)[2]["resourceType"] == "Cluster"


def test_every_setting_of_a_group_reads_back_also_after_a_restart(pcs):
    settings = {
        "amiId": "ami-0123abcd",
        "purchaseOption": "SPOT",
        "spotOptions": {"allocationStrategy": "lowest-price"},
        "instanceConfigs": [{"instanceType": "g6.xlarge"}, {"instanceType": "c6i.2xlarge"}],
        "slurmConfiguration": {
            "scaleDownIdleTimeInSeconds": 90,
            "slurmCustomSettings": CUSTOM,
            "gresCustomSettings": [{"Name": "gpu", "File": "/dev/nvidia0"}],
        },
        "nodeLifecycleActions": SCRIPTS,
    }
    made = pcs("CreateComputeNodeGroup", GROUP, settings, tags={"team": "vision"})["computeNodeGroup"]
    assert made["status"] == "CREATING"
    pcs.cluster.restart_server()

    group = pcs.await_group("ACTIVE")
    sent = {
        name: value for name, value in (GROUP | settings).items() if not name.endswith(("Name", "Identifier"))
    }
    assert group.items() > sent.items()
    assert [each["code"] for each in group["errorInfo"]] == ["NotActedOn"] * 2
    native = pcs.cluster.json("get", "nodegroup", "gpus")
    assert (native["spec"]["scaleDownAfter"], native["spec"]["maxNodes"]) == ("1m30s", 2)
    assert (native["spec"]["instanceTypes"][1]["cpus"], native["spec"]["instanceTypes"][1]["memory"]) == (
        8,
        "16Gi",
    )
    assert native["spec"]["lifecycle"]["nodeBootstrapped"][0]["onError"] == "stopSequence"
    assert all(
        word in str(native["status"]["notActedOn"]) for word in ("Weight", "gresCustomSettings", "amiId")
    )
    assert pcs.cluster.apply(native) == "nodegroup/gpus unchanged\n"


def test_a_clusters_settings_read_back_and_an_update_changes_only_what_it_names(pcs):
    slurm = {
        "scaleDownIdleTimeInSeconds": 30,
        "slurmCustomSettings": CUSTOM,
        "slurmdbdCustomSettings": [],
        "cgroupCustomSettings": CUSTOM,
        "accounting": {"mode": "STANDARD", "defaultPurgeTimeInDays": 7},
        "slurmRest": {"mode": "NONE"},
    }
    made = pcs("CreateCluster", CLUSTER, clusterName="other", slurmConfiguration=slurm)["cluster"]
    assert (made["slurmConfiguration"], made["networking"], made["size"]) == (
        slurm,
        CLUSTER["networking"],
        "SMALL",
    )
    assert len(made["errorInfo"]) == 3

    change = {
        "slurmConfiguration": {"accounting": {"defaultPurgeTimeInDays": -1}},
        "scheduler": {"version": "26.05"},
    }
    changed = pcs("UpdateCluster", change, clusterIdentifier=made["id"])["cluster"]
    assert changed["slurmConfiguration"] == slurm | {
        "accounting": {"mode": "STANDARD", "defaultPurgeTimeInDays": -1}
    }
    assert changed["scheduler"] == {"type": "SLURM", "version": "26.05"}
    assert (changed["createdAt"], changed["modifiedAt"] > made["modifiedAt"]) == (made["createdAt"], True)


def test_a_group_follows_its_clusters_idle_time_unless_it_has_its_own(pcs):
    def idle_time(operation, request, seconds):
        pcs(operation, request, slurmConfiguration={"scaleDownIdleTimeInSeconds": seconds})
        return pcs.cluster.json("get", "nodegroup", "gpus")["spec"]["scaleDownAfter"]

    pcs("CreateComputeNodeGroup", GROUP)
    assert pcs.cluster.json("get", "nodegroup", "gpus")["spec"]["scaleDownAfter"] == "10m"
    assert idle_time("UpdateCluster", IN_LAB, 120) == "2m"
    assert idle_time("UpdateComputeNodeGroup", OF_GROUP, 60) == "1m"
    assert idle_time("UpdateCluster", IN_LAB, 180) == "1m"
    assert idle_time("UpdateComputeNodeGroup", OF_GROUP, -1) == "3m"
    assert pcs.group()["slurmConfiguration"] == {}


def test_a_native_change_shows_in_pcs_and_outlasts_an_update(pcs):
    pcs("CreateComputeNodeGroup", GROUP, nodeLifecycleActions=SCRIPTS)
    native = pcs.cluster.json("get", "nodegroup", "gpus")
    native["spec"] |= {"maxNodes": 7, "scaleDownAfter": "45s", "nodeLabels": {"rack": "a"}, "lifecycle": None}
    pcs.cluster.apply(native)

    group = pcs("UpdateComputeNodeGroup", OF_GROUP, amiId="ami-2")["computeNodeGroup"]
    assert group["scalingConfiguration"] == {"minInstanceCount": 0, "maxInstanceCount": 7}
    assert group["slurmConfiguration"] == {"scaleDownIdleTimeInSeconds": 45}
    assert "nodeLifecycleActions" not in group
    assert pcs.cluster.json("get", "nodegroup", "gpus")["spec"]["nodeLabels"] == {"rack": "a"}

    pcs.cluster.weir("suspend", "--group", "gpus")
    pcs.await_group("SUSPENDED")


def test_a_queues_groups_can_be_changed_and_two_clusters_can_use_one_name(pcs):
    pcs.add_queue()
    changed = pcs(
        "UpdateQueue",
        OF_QUEUE,
        computeNodeGroupConfigurations=[],
        slurmConfiguration={"slurmCustomSettings": CUSTOM},
    )
    assert changed["queue"]["slurmConfiguration"] == {"slurmCustomSettings": CUSTOM}
    assert "Weight" in pcs.cluster.status("pool", "train")["notActedOn"][0]
    assert pcs.cluster.status("nodegroup", "gpus")["dependents"] == []

    pcs("CreateCluster", CLUSTER, clusterName="other")
    assert pcs("CreateQueue", clusterIdentifier="other", queueName="train")["queue"]["name"] == "train"
    assert set(pcs.cluster.statuses("pools")) == {"default", "train", "other.train"}
    foreign = [{"computeNodeGroupId": pcs.group()["id"]}]
    assert (
        pcs.refusal(
            "UpdateQueue", OF_QUEUE, clusterIdentifier="other", computeNodeGroupConfigurations=foreign
        )[0]
        == 404
    )
    for operation, request in (
        ("CreateCluster", CLUSTER),
        ("CreateComputeNodeGroup", GROUP),
        ("CreateQueue", IN_LAB | {"queueName": "train"}),
    ):
        assert pcs.refusal(operation, request)[:2] == (409, "ConflictException")


def test_a_repeated_client_token_gives_the_first_reply_and_changes_nothing(pcs):
    queue = IN_LAB | {"queueName": "train"}
    first = pcs("CreateQueue", queue, clientToken="create-it")
    pcs("DeleteQueue", OF_QUEUE, clientToken="delete-it")
    pcs.cluster.restart_server()
    assert pcs("CreateQueue", queue, clientToken="create-it") == first
    assert pcs("ListQueues", IN_LAB)["queues"] == []

    second = pcs("CreateQueue", queue)
    assert second["queue"]["id"] != first["queue"]["id"]
    assert pcs("DeleteQueue", OF_QUEUE, clientToken="delete-it") == {}
    assert pcs("GetQueue", OF_QUEUE) == second
    assert pcs.refusal("CreateQueue", queue, queueName="other", clientToken="create-it")[0] == 409

    # A refusal leaves the token free.
    assert pcs.refusal("CreateQueue", queue, clientToken="try-again")[0] == 409
    pcs("CreateQueue", queue, queueName="third", clientToken="try-again")


def test_pages_neither_skip_nor_repeat_while_the_list_changes(pcs):
    names = [f"queue-{number:02}" for number in range(12)]
    for name in names:
        pcs("CreateQueue", IN_LAB, queueName=name)
    first = pcs("ListQueues", IN_LAB)
    pcs("DeleteQueue", IN_LAB, queueIdentifier=names[0])
    rest = pcs("ListQueues", IN_LAB, nextToken=first["nextToken"])
    assert (len(first["queues"]), "nextToken" in rest) == (10, False)
    assert [each["name"] for each in first["queues"] + rest["queues"]] == names
    assert pcs.refusal("ListComputeNodeGroups", IN_LAB, nextToken=first["nextToken"])[0] == 400


def test_tags_are_kept_for_each_kind_and_do_not_disturb_a_group(pcs):
    queue = pcs.add_queue(tags={"kept": "", "gone": "x"})
    group = pcs.await_group("ACTIVE")
    for each in (pcs("GetCluster", IN_LAB)["cluster"], group, queue):
        of_it = {"resourceArn": each["arn"]}
        pcs("TagResource", of_it, tags={"kept": "é" * 256, "gone": "y"})
        pcs("UntagResource", of_it, tagKeys=["gone", "never"])
        assert pcs("ListTagsForResource", of_it) == {"tags": {"kept": "é" * 256}}
        many = {f"key-{number}": "" for number in range(200)}
        assert pcs.refusal("TagResource", of_it, tags=many)[:2] == (402, "ServiceQuotaExceededException")
        assert pcs.refusal("ListTagsForResource", resourceArn=each["arn"] + "x")[0] == 404
    assert "updating" not in pcs.cluster.weir("get", "nodegroup", "gpus").stdout


def script(**changes):
    usual = {"name": "s", "scriptSource": {"scriptLocation": "s3://bucket/key"}}
    return {"nodeLifecycleActions": {"stages": {"nodeReady": [usual | changes]}}}


BROKEN_GROUPS = [
    ({"computeNodeGroupName": "with_underscore"}, "computeNodeGroupName"),
    ({"computeNodeGroupName": "n" * 26}, "computeNodeGroupName"),
    ({"clusterIdentifier": "a"}, "clusterIdentifier"),
    ({"amiId": "image-1"}, "amiId"),
    ({"subnetIds": ["subnet-1"]}, "subnetIds"),
    ({"subnetIds": []}, "subnetIds"),
    ({"purchaseOption": "ON_DEMAND"}, "purchaseOption"),
    ({"spotOptions": {"allocationStrategy": "cheap"}}, "spotOptions.allocationStrategy"),
    ({"iamInstanceProfileArn": "arn:aws:iam::1:instance-profile/x"}, "iamInstanceProfileArn"),
    ({"customLaunchTemplate": {"id": "lt-1"}}, "customLaunchTemplate.version"),
    ({"scalingConfiguration": {"minInstanceCount": 3, "maxInstanceCount": 2}}, "scalingConfiguration"),
    ({"instanceConfigs": []}, "instanceConfigs"),
    ({"instanceConfigs": [{"instanceType": "z9.huge"}]}, "instanceConfigs"),
    ({"slurmConfiguration": {"scaleDownIdleTimeInSeconds": 10_000_001}}, "slurmConfiguration"),
    ({"clientToken": "short"}, "clientToken"),
    ({"tags": {"k" * 129: ""}}, "tags"),
    ({"nodeLifecycleActions": {"stages": {"nodeReady": []}}}, "nodeLifecycleActions"),
    (script(name="-s"), "nodeLifecycleActions"),
    (script(arguments=["a"] * 21), "nodeLifecycleActions"),
    (script(onError="IGNORE"), "nodeLifecycleActions"),
    (script(scriptSource={"scriptLocation": "http://example.org/a"}), "nodeLifecycleActions"),
    (script(scriptSource={"scriptLocation": "s3://B/a"}), "nodeLifecycleActions"),
    (script(scriptSource={"scriptLocation": "s3://bucket/a", "checksum": "0"}), "nodeLifecycleActions"),
]
BROKEN_CLUSTERS = [
    ({"clusterName": "pcs_lab"}, "clusterName"),
    ({"size": "HUGE"}, "size"),
    ({"scheduler": {"version": "25.11"}}, "scheduler.type"),
    ({"networking": {"securityGroupIds": ["group"]}}, "networking.securityGroupIds"),
    ({"slurmConfiguration": {"scaleDownIdleTimeInSeconds": 0}}, "slurmConfiguration"),
    (
        {"slurmConfiguration": {"accounting": {"mode": "NONE", "defaultPurgeTimeInDays": 0}}},
        "slurmConfiguration",
    ),
]


def test_what_breaks_the_model_is_refused_by_its_field(pcs):
    cases = [("CreateComputeNodeGroup", GROUP | change, field) for change, field in BROKEN_GROUPS]
    cases += [
        ("CreateCluster", CLUSTER | {"clusterName": "new"} | change, field)
        for change, field in BROKEN_CLUSTERS
    ]
    cases += [
        ("ListClusters", {"maxResults": 101}, "maxResults"),
        ("ListTagsForResource", {"resourceArn": "lab"}, "resourceArn"),
    ]
    for operation, request, field in cases:
        status, error, body = pcs.refusal(operation, request)
        assert (status, error, body["reason"]) == (400, "ValidationException", "fieldValidationFailed"), field
        assert body["fieldList"][0]["name"].startswith(field)
    assert set(pcs.cluster.statuses("nodegroups")) == {"default"}

    for operation, body, reason in (
        ("ListClusters", "{", "cannotParse"),
        ("SubmitJob", "{}", "unknownOperation"),
    ):
        assert call_pcs(pcs.cluster, pcs.pair, operation, body).json()["reason"] == reason


def test_the_groups_of_a_cluster_stay_within_its_size(pcs):
    def scaled(most):
        return {"scalingConfiguration": {"minInstanceCount": 0, "maxInstanceCount": most}}

    pcs("CreateComputeNodeGroup", GROUP, scaled(30))
    status, error, body = pcs.refusal("CreateComputeNodeGroup", GROUP, scaled(3), computeNodeGroupName="more")
    assert (status, error, body["serviceCode"]) == (402, "ServiceQuotaExceededException", "pcs")
    pcs("UpdateComputeNodeGroup", OF_GROUP, scaled(32))


def test_only_a_fresh_signature_over_the_whole_request_is_taken(pcs):
    cluster, pair, now = pcs.cluster, pcs.pair, datetime.now(UTC)
    assert call_pcs(cluster, pair, "ListClusters", {}, at=now - timedelta(minutes=2)).status == 200
    plain = cluster.weir("key", "create").stdout.split(".")
    headers = signed(cluster, pair, "GetCluster", json.dumps(IN_LAB))
    refused = [
        call_pcs(cluster, pair, "ListClusters", {}, at=now - timedelta(minutes=10)),
        call_pcs(cluster, pair, "ListClusters", {}, at=now + timedelta(minutes=10)),
        call_pcs(cluster, pair, "ListClusters", {}, service="ec2"),
        call_pcs(cluster, pair, "ListClusters", {}, covers=("host", "x-amz-date")),
        call_pcs(cluster, pair | {"secretAccessKey": "wrong"}, "ListClusters", {}),
        call_pcs(
            cluster,
            {"accessKeyId": f"WEIR0000{plain[1].upper()}", "secretAccessKey": plain[2]},
            "ListClusters",
            {},
        ),
        cluster.http("POST", "/", {"clusterIdentifier": "other"}, NO_KEY, headers),
        cluster.http(
            "POST",
            "/",
            IN_LAB,
            NO_KEY,
            headers | {"x-amz-target": "AWSParallelComputingService.DeleteCluster"},
        ),
        cluster.http("POST", "/", IN_LAB, headers={"x-amz-target": headers["x-amz-target"]}),
    ]
    cluster.weir("key", "revoke", pair["id"])
    refused.append(call_pcs(cluster, pair, "ListClusters", {}))
    assert [(each.status, each.json()["__type"]) for each in refused] == [
        (403, "AccessDeniedException")
    ] * len(refused)
    assert all(
        pair["secretAccessKey"].encode() not in file.read_bytes() for file in cluster.state.glob("weir.db*")
    )


def test_a_group_on_aws_launches_as_it_was_set_and_its_node_can_register(on_aws, cloud):
    on_aws.add_queue(
        purchaseOption="SPOT", scalingConfiguration={"minInstanceCount": 1, "maxInstanceCount": 1}
    )
    [instance] = wait_until(cloud.alive)
    [fleet], [template] = cloud.sent("CreateFleet"), cloud.sent("CreateLaunchTemplate")
    assert fleet.params["SpotOptions.AllocationStrategy"] == "price-capacity-optimized"
    assert template.params["LaunchTemplateData.IamInstanceProfile.Arn"] == GROUP["iamInstanceProfileArn"]

    registered = on_aws("RegisterComputeNodeGroupInstance", IN_LAB, bootstrapId="gpus-1")
    assert registered["sharedSecret"] in instance.user_data
    assert (registered["nodeID"], registered["computeNodeGroupName"]) == ("gpus-1", "gpus")
    assert on_aws.refusal("RegisterComputeNodeGroupInstance", IN_LAB, bootstrapId="i-other")[0] == 403

    CloudNode(on_aws.cluster, cloud, instance).boot()
    on_aws.cluster.weir("run", "--pool", "train", "--gpus", "1", "--upload", "--", "true")


def test_a_group_on_aws_tells_of_its_providers_refusal_and_recovers(on_aws, cloud):
    on_aws("CreateComputeNodeGroup", GROUP, subnetIds=["subnet-00000000"])
    assert "InvalidSubnetID.NotFound" in on_aws.await_group("CREATE_FAILED")["errorInfo"][0]["message"]
    on_aws("UpdateComputeNodeGroup", OF_GROUP, subnetIds=GROUP["subnetIds"])
    assert "errorInfo" not in on_aws.await_group("ACTIVE")

    changed = on_aws("UpdateComputeNodeGroup", OF_GROUP, amiId="ami-arm")["computeNodeGroup"]
    assert changed["status"] == "UPDATING"
    on_aws.await_group("UPDATE_FAILED")

    on_aws(
        "UpdateComputeNodeGroup",
        OF_GROUP,
        amiId="ami-1",
        scalingConfiguration={"minInstanceCount": 1, "maxInstanceCount": 1},
    )
    wait_until(cloud.alive)
    cloud.fail("terminate", *[Fault.DENY] * 1000)
    on_aws("DeleteComputeNodeGroup", OF_GROUP)
    assert on_aws.group()["status"] in ("DELETING", "DELETE_FAILED")
    assert on_aws.refusal("UpdateComputeNodeGroup", OF_GROUP, amiId="ami-1")[0] == 409
    on_aws.await_group("DELETE_FAILED")


def test_a_capacity_block_is_the_launch_templates_and_nothing_is_bought_without_it(on_aws, cloud):
    block = {
        "purchaseOption": "CAPACITY_BLOCK",
        "scalingConfiguration": {"minInstanceCount": 1, "maxInstanceCount": 1},
    }
    on_aws("CreateComputeNodeGroup", GROUP, block)
    assert "names none" in on_aws.await_group("CREATE_FAILED")["errorInfo"][0]["message"]

    described = {
        "instanceType": "g6.xlarge",
        "availabilityZone": cloud.ZONES[0],
        "state": "active",
        "availableInstanceCount": 1,
    }
    cloud.reservations = [described | {"capacityReservationId": "cr-1", "reservationType": "capacity-block"}]
    aimed = {"capacityReservationTarget": {"capacityReservationId": "cr-1"}}
    cloud.template_versions.append(
        {
            "imageId": "ami-1",
            "instanceMarketOptions": {"marketType": "capacity-block"},
            "capacityReservationSpecification": aimed,
        }
    )
    on_aws("UpdateComputeNodeGroup", OF_GROUP, customLaunchTemplate={"id": "lt-1", "version": "2"})
    wait_until(cloud.alive)
    launch = cloud.sent("RunInstances")[-1]
    assert (
        launch.params["CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationId"]
        == "cr-1"
    )
    assert launch.params["InstanceMarketOptions.MarketType"] == "capacity-block"


def test_a_clusters_workspace_cannot_go_before_its_members_and_a_copy_is_no_member(pcs):
    pcs.add_queue()
    assert "Pool train, NodeGroup gpus" in pcs.cluster.refusal("delete", "workspace", "lab")
    copy = pcs.cluster.json("get", "nodegroup", "gpus")
    pcs.cluster.apply(copy | {"metadata": {"name": "copy", "annotations": copy["metadata"]["annotations"]}})
    assert [each["id"] for each in pcs("ListComputeNodeGroups", IN_LAB)["computeNodeGroups"]] == [
        pcs.group()["id"]
    ]
    pcs("DeleteQueue", OF_QUEUE)
    pcs("DeleteComputeNodeGroup", OF_GROUP)
    wait_until(lambda: pcs.cluster.statuses("nodegroups")["gpus"]["state"] == "deleted")
    assert pcs.cluster.status("nodegroup", "copy")["state"] == "active"
