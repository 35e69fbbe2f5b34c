"""The exchanges of Determined's det command, and the import of its master.yaml."""

import hashlib

import pytest
import yaml
from clients import NO_KEY
from harness import resource

POOL_KEYS = {
    str: (
        *("name", "description", "location", "imageId", "instanceType", "masterUrl", "masterCertName"),
        *("startupScript", "containerStartupScript", "agentDockerNetwork", "agentDockerRuntime"),
        *("agentDockerImage", "agentFluentImage", "clusterName", "type", "schedulerType"),
        *("schedulerFittingPolicy", "slotType"),
    ),
    int: (
        *("numAgents", "slotsAvailable", "slotsUsed", "auxContainerCapacity", "auxContainersRunning"),
        *(
            "auxContainerCapacityPerAgent",
            "minAgents",
            "maxAgents",
            "maxIdleAgentPeriod",
            "maxAgentStartingPeriod",
        ),
    ),
    bool: ("defaultComputePool", "defaultAuxPool", "preemptible"),
    dict: ("details", "resourceManagerMetadata"),
}
MASTER = """
db: {password: hunter2}
resource_manager:
  type: agent
  default_compute_resource_pool: spot
  scheduler: {type: priority, preemption: true, default_priority: 30, fitting_policy: worst}
resource_pools:
  - pool_name: default
    description: The basement
    max_aux_containers_per_agent: 7
    agent_reconnect_wait: 90s
    scheduler: {type: fair_share}
  - pool_name: spot
    provider:
      type: aws
      region: eu-west-1
      image_id: ami-0123abcd
      instance_type: g4dn.12xlarge
      root_volume_size: 300
      ssh_key_name: ops
      tag_key: owner
      tag_value: ml
      iam_instance_profile_arn: arn:aws:iam::123456789012:instance-profile/nodes
      network_interface: {public_ip: false, subnet_id: subnet-1, security_group_id: sg-1}
      spot: true
      spot_max_price: "1.25"
      custom_tags: [{key: team, value: vision}]
      log_group: /ml/agents
      max_instances: 9
      max_idle_agent_period: 5m
      startup_script: mount /data
      container_startup_script: export A=1
      launch_error_retries: 3
  - pool_name: google
    provider:
      type: gcp
      project: my-project
      zone: us-central1-a
      boot_disk_source_image: projects/p/global/images/i
      network_interface: {network: ml, external_ip: true}
      network_tags: [gpu]
      service_account: {email: nodes@my-project.iam.gserviceaccount.com, scopes: [cloud-platform]}
      instance_type: {machine_type: n1-standard-8, gpu_type: nvidia-tesla-v100, gpu_num: 2, preemptible: true}
"""


def det(cluster, method, path, body=None, env=None):
    reply = cluster.http(method, f"/api/v1/{path}", body, env)
    assert reply.status == 200, reply.body
    return reply.json()


def refusal(cluster, method, path, body=None, env=None):
    reply = cluster.http(method, f"/api/v1/{path}", body, env)
    return reply.status, reply.json()["error"]["reason"]


def pools(cluster):
    listed = det(cluster, "GET", "resource-pools")["resourcePools"]
    for pool in listed:
        assert all(type(pool[key]) is kind for kind, keys in POOL_KEYS.items() for key in keys)
    return {each["name"]: each for each in listed}


def queue(cluster, query="", env=None):
    return [
        each["full"]
        for each in det(cluster, "GET", f"job-queues-v2?limit=100&offset=0{query}", env=env)["jobs"]
    ]


def log_in(cluster, user, password):
    hashed = hashlib.sha512(f"GubPEmmotfiK9TMD6Zdw{password}".encode()).hexdigest()
    return cluster.http(
        "POST", "/api/v1/auth/login", {"username": user, "password": hashed, "isHashed": True}, NO_KEY
    )


def test_a_key_is_the_password_and_its_sessions_end_with_it(bare):
    key = bare.add_user("researcher", default="editor")["WEIR_TOKEN"]
    assert [log_in(bare, *each).status for each in (("admin", key), ("researcher", ""), ("", key))] == [
        401,
        401,
        400,
    ]
    first = {"WEIR_TOKEN": log_in(bare, "researcher", key).json()["token"]}
    plain = {"username": "researcher", "password": key}
    second = {"WEIR_TOKEN": det(bare, "POST", "auth/login", plain, NO_KEY)["token"]}
    user = det(bare, "GET", "me", env=first)["user"]
    assert (user["username"], user["admin"], user["active"], user["id"] > 0) == (
        "researcher",
        False,
        True,
        True,
    )
    assert log_in(bare, "researcher", first["WEIR_TOKEN"]).status == 401

    for env in (first, {"WEIR_TOKEN": key}):
        det(bare, "POST", "auth/logout", env=env)
    assert refusal(bare, "GET", "me", env=first) == (401, "Unauthenticated")
    det(bare, "GET", "me", env=second)
    bare.weir("key", "revoke", key)
    assert refusal(bare, "GET", "me", env=second)[0] == 401


def test_logins_do_not_pile_up(bare):
    for _ in range(105):
        token = log_in(bare, "admin", bare.env["WEIR_TOKEN"]).json()["token"]
    assert len(bare.items("keys", env={"WEIR_TOKEN": token})) == 101


def test_a_pool_counts_its_slots_and_jobs_as_determined_does(cluster):
    cluster.start_agent("n2", gpus="h100:4")
    gate = cluster.gate()
    cluster.start_job(gate.wait, "--gpus", "6")
    cluster.start_job(gate.wait)
    cluster.submit(gate.wait, "--gpus", "8")
    expected = {
        "type": "RESOURCE_POOL_TYPE_STATIC",
        "location": "on-prem",
        "numAgents": 2,
        "slotsAvailable": 12,
        "slotsUsed": 6,
        "slotsPerAgent": -1,
        "slotType": "TYPE_CUDA",
        "auxContainerCapacity": 200,
        "auxContainersRunning": 1,
        "defaultComputePool": True,
        "stats": {"queuedCount": 1, "scheduledCount": 2},
    }
    assert pools(cluster)["default"].items() > expected.items()
    assert (
        det(cluster, "GET", "job-queues/stats?resourcePools=default")["results"][0]["stats"]
        == expected["stats"]
    )
    cluster.weir("drain", "n1")
    assert pools(cluster)["default"]["slotsAvailable"] == 10


def test_lists_are_paged(bare):
    bare.apply(*(resource("Pool", name, nodeGroups=["default"]) for name in "abc"))

    def page(query):
        reply = det(bare, "GET", f"resource-pools?{query}")
        return (
            [each["name"] for each in reply["resourcePools"]],
            reply["pagination"]["endIndex"],
            reply["pagination"]["total"],
        )

    assert page("offset=1&limit=2") == (["b", "c"], 3, 4)
    assert page("offset=-1") == (["default"], 4, 4)
    assert page("offset=4&limit=0") == ([], 4, 4)
    assert refusal(bare, "GET", "resource-pools?offset=5") == (400, "InvalidArgument")
    assert refusal(bare, "GET", "experiments") == (501, "Unimplemented")


def test_slots_lead_to_their_tasks(cluster):
    job = cluster.start_job(cluster.gate().wait, "--gpus", "2", "--name", "train")
    [agent] = det(cluster, "GET", "agents")["agents"]
    assert (agent["id"], agent["resourcePools"], agent["enabled"], len(agent["slots"])) == (
        "n1",
        ["default"],
        True,
        8,
    )
    assert agent["slotStats"]["typeStats"]["TYPE_CUDA"] == {
        "total": 8,
        "disabled": 0,
        "draining": 0,
        "states": {"STATE_RUNNING": 2},
    }
    task = det(cluster, "GET", "tasks")["allocationIdToSummary"][job]
    held = [slot["container"]["id"] for slot in agent["slots"].values() if "container" in slot]
    assert (task["name"], held) == ("train", [task["resources"][0]["containerId"]] * 2)
    assert det(cluster, "GET", "agents?excludeSlots=true")["agents"][0]["slots"] == {}


def test_draining_lets_jobs_finish_and_disabling_puts_them_back_in_the_queue(cluster):
    job = cluster.start_job(cluster.gate().wait, "--gpus", "8")

    def switch(path, body=None):
        [shown] = det(cluster, "POST", f"agents/n1/{path}", body).values()
        return shown["enabled"], shown["draining"]

    assert switch("disable", {"drain": True}) == (False, True)
    assert (cluster.status("node", "n1")["state"], cluster.status("job", job)["state"]) == (
        "draining",
        "running",
    )
    assert switch("disable") == (False, False)
    assert cluster.await_state("job", job, "queued")["attempts"][0]["cause"] == "interrupted"
    assert switch("enable") == (True, False)
    cluster.await_state("job", job, "running")

    assert switch("slots/3/disable", {"drain": True}) == (False, True)
    assert cluster.status("job", job)["state"] == "running"
    assert switch("slots/3/disable", {}) == (False, False)
    cluster.await_state("job", job, "queued")
    assert switch("slots/3/enable") == (True, False)
    cluster.await_state("job", job, "running")
    assert (
        refusal(cluster, "POST", "agents/n1/slots/8/enable")
        == refusal(cluster, "POST", "agents/n2/enable")
        == (404, "NotFound")
    )


def test_the_queue_is_in_true_order_and_a_smaller_priority_goes_first(cluster):
    scheduler = {"type": "priority", "preemption": False}
    cluster.apply(
        *(
            resource("Pool", name, nodeGroups=["default"], scheduler=scheduler)
            for name in ("default", "other")
        )
    )
    running = cluster.start_job(cluster.gate().wait, "--gpus", "8", "--priority", "300")
    first, second = (cluster.submit("true", "--gpus", "1") for _ in range(2))
    assert [(each["jobId"], each["priority"], each["summary"]) for each in queue(cluster)] == [
        (running, 1, {"state": "STATE_SCHEDULED", "jobsAhead": 0}),
        (first, 42, {"state": "STATE_QUEUED", "jobsAhead": 1}),
        (second, 42, {"state": "STATE_QUEUED", "jobsAhead": 2}),
    ]

    unset = {"priority": None, "resourcePool": None, "weight": None}
    det(cluster, "POST", "job-queues", {"updates": [unset | {"jobId": second, "priority": 10}]})
    assert cluster.json("get", "job", second)["spec"]["priority"] == 133
    assert [each["jobId"] for each in queue(cluster, "&orderBy=ORDER_BY_DESC&states=STATE_QUEUED")] == [
        first,
        second,
    ]

    moved = {"jobId": first, "resourcePool": "other"}
    for wrong in ({"priority": 100}, {"weight": 2.0}, {"aheadOf": first}, {"resourcePool": "nowhere"}):
        assert (
            refusal(cluster, "POST", "job-queues", {"updates": [moved, {"jobId": second} | wrong]})[0] == 400
        )
    assert queue(cluster, "&resourcePool=other") == []
    det(cluster, "POST", "job-queues", {"updates": [moved]})
    assert [each["jobId"] for each in det(cluster, "GET", "job-queues?resourcePool=other")["jobs"]] == [first]


def test_an_imported_master_applies_and_its_pools_read_back(bare):
    (bare.work / "master.yaml").write_bytes(("\ufeff" + MASTER.replace("\n", "\r\n")).encode())
    imported = bare.weir("import", "determined", "master.yaml", env={"WEIR_URL": None, "WEIR_TOKEN": None})
    assert [line.split(": ")[1] for line in imported.stderr.splitlines() if "not carried over" in line] == [
        "db",
        "resource_pools[1].provider.launch_error_retries",
    ]
    assert "hunter2" not in imported.stdout + imported.stderr
    bare.weir("apply", "-f", "-", stdin=imported.stdout)
    assert bare.json("get", "nodegroup", "default")["spec"]["lostAfter"] == "1m30s"
    assert bare.json("get", "pool", "spot")["spec"]["defaultPriority"] == 113

    listed = pools(bare)
    basement = {
        "description": "The basement",
        "auxContainerCapacityPerAgent": 7,
        "schedulerType": "SCHEDULER_TYPE_FAIR_SHARE",
        "defaultAuxPool": True,
    }
    assert listed["default"].items() > basement.items()
    assert (
        listed["spot"].items()
        > {
            "type": "RESOURCE_POOL_TYPE_AWS",
            "location": "eu-west-1",
            "instanceType": "g4dn.12xlarge",
            "slotsPerAgent": 4,
            "preemptible": True,
            "maxAgents": 9,
            "maxIdleAgentPeriod": 300,
            "maxAgentStartingPeriod": 1200,
            "startupScript": "********",
            "containerStartupScript": "********",
            "defaultComputePool": True,
            "schedulerType": "SCHEDULER_TYPE_PRIORITY",
            "schedulerFittingPolicy": "FITTING_POLICY_WORST",
        }.items()
    )
    assert listed["spot"]["details"] == {
        "priorityScheduler": {"preemption": True, "defaultPriority": 30, "k8Priorities": []},
        "aws": {
            "region": "eu-west-1",
            "rootVolumeSize": 300,
            "imageId": "ami-0123abcd",
            "tagKey": "owner",
            "tagValue": "ml",
            "instanceName": "determined-ai-agent",
            "sshKeyName": "ops",
            "publicIp": False,
            "subnetId": "subnet-1",
            "securityGroupId": "sg-1",
            "iamInstanceProfileArn": "arn:aws:iam::123456789012:instance-profile/nodes",
            "instanceType": "g4dn.12xlarge",
            "logGroup": "/ml/agents",
            "logStream": "",
            "spotEnabled": True,
            "spotMaxPrice": "1.25",
            "customTags": [{"key": "team", "value": "vision"}],
        },
    }
    assert listed["google"]["details"]["gcp"] == {
        "project": "my-project",
        "zone": "us-central1-a",
        "bootDiskSize": 200,
        "bootDiskSourceImage": "projects/p/global/images/i",
        "labelKey": "managed-by",
        "labelValue": "weir",
        "namePrefix": "weir-",
        "network": "ml",
        "subnetwork": "",
        "externalIp": True,
        "networkTags": ["gpu"],
        "serviceAccountEmail": "nodes@my-project.iam.gserviceaccount.com",
        "serviceAccountScopes": ["cloud-platform"],
        "machineType": "n1-standard-8",
        "gpuType": "nvidia-tesla-v100",
        "gpuNum": 2,
        "preemptible": True,
        "operationTimeoutPeriod": 300,
    }


def test_an_import_says_what_determined_would_have_found_out_by_itself(machine):
    text = "resource_pools: [{pool_name: default, provider: {type: aws, region: us-east-1}}]"
    imported = machine.weir("import", "determined", "-", stdin=text)
    group, pool = yaml.safe_load_all(imported.stdout)
    assert (
        group["spec"]["maxNodes"],
        pool["spec"]["nodeGroups"],
        pool["spec"]["scheduler"]["preemption"],
    ) == (5, ["default-aws"], False)
    assert "mend the spec.aws.imageId of NodeGroup default-aws" in imported.stderr


def test_an_import_makes_an_engine_of_a_resource_manager_that_is_one(machine):
    text = "resource_manager: {type: slurm, job_storage_root: /x}\nresource_pools: [{pool_name: gpu}]"
    imported = machine.weir("import", "determined", "-", stdin=text)
    assert yaml.safe_load(imported.stdout)["spec"]["engine"]["slurm"]["partition"] == "gpu"
    assert "resource_manager.job_storage_root: not carried over" in imported.stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is not one master.yaml"),
        ("resource_pools: {pool_name: a}", "stdin:1:1: resource_pools: expected a list"),
        (
            "resource_pools:\n- pool_name: a\n- pool_name: a",
            "stdin:3:3: resource_pools[1].pool_name: another pool",
        ),
        ("resource_pools: [{description: x}]", "a name is required"),
        ("resource_manager:\n  scheduler: {default_priority: 0}", "default_priority: must be from 1 to 99"),
        ("resource_pools: [{pool_name: a, provider: {type: aws, max_idle_agent_period: 5}}]", "needs a unit"),
    ],
)
def test_an_import_names_the_line_of_what_is_wrong(machine, text, words):
    assert words in machine.refusal("import", "determined", "-", stdin=text)
