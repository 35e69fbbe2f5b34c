import gzip
import json
import os
import re
import uuid
from pathlib import Path

import pytest
from driver import INSTALLATION, USER_DATA, failure, group_in, shape, wire_time
from fake_cloud import Fault, now
from fake_gcp import sku
from harness import REPOSITORY

pytestmark = pytest.mark.clouds("gcp")

DISCOVERY = (
    Path(os.environ.get("WEIR_DATA", REPOSITORY / "../shared/data"))
    / "api-models/gcp-compute/compute.v1.json.gz"
)
T4 = shape("n1-standard-8", gpus={"model": "t4", "count": 2}, accelerator="nvidia-tesla-t4")
EVERY_SETTING = {
    "bootDisk": {"size": "200Gi", "type": "pd-ssd"},
    "network": "ml",
    "subnetwork": "gpus",
    "networkTags": ["nodes"],
    "labels": {"team": "a", "empty": ""},
    "serviceAccount": "nodes@my-project.iam.gserviceaccount.com",
    "scopes": ["compute", "https://www.googleapis.com/auth/logging.write"],
    "namePrefix": "ml-",
}
EXTRAS = {
    "metadata.enable-oslogin": "true",
    "shieldedInstanceConfig.enableSecureBoot": "true",
    "minCpuPlatform": "Intel Skylake",
    "disks[1].type": "SCRATCH",
    "disks[1].initializeParams.diskType": "zones/us-central1-a/diskTypes/local-ssd",
    "disks[2].source": "zones/us-central1-a/disks/datasets",
    "disks[3].initializeParams.diskSizeGb": '"500"',
}


def full_group(cloud):
    return group_in(cloud, EVERY_SETTING, instanceTypes=[T4], purchase=["spot"], extraParams=EXTRAS)


def test_every_setting_reaches_the_launch(cloud, provider):
    launch = provider.prepare(full_group(cloud)) | {"group": "Big.GPUs"}
    assert provider.create(launch)["id"] == f"us-central1-a/ml-{INSTALLATION}-1"

    [request] = cloud.sent("create")
    assert uuid.UUID(request.params["requestId"]).version == 4
    body = request.json()
    labels = {
        "team": "a",
        "empty": "",
        "weir-installation": INSTALLATION,
        "weir-launch": launch["token"],
        "weir-group": "big_gpus",
    }
    assert body["labels"].items() > labels.items()
    boot, scratch, shared, data = body["disks"]
    assert boot["initializeParams"] == {
        "sourceImage": cloud.settings()["image"],
        "diskType": "zones/us-central1-a/diskTypes/pd-ssd",
        "diskSizeGb": "200",
        "labels": labels,
    }
    assert [each["autoDelete"] for each in (boot, scratch, shared, data)] == [True, True, False, True]
    assert body["networkInterfaces"] == [
        {
            "network": "global/networks/ml",
            "subnetwork": "regions/us-central1/subnetworks/gpus",
            "accessConfigs": [{"type": "ONE_TO_ONE_NAT"}],
        }
    ]
    scopes = [f"https://www.googleapis.com/auth/{each}" for each in ("compute", "logging.write")]
    assert body["serviceAccounts"] == [{"email": EVERY_SETTING["serviceAccount"], "scopes": scopes}]
    assert body["guestAccelerators"] == [
        {"acceleratorType": "zones/us-central1-a/acceleratorTypes/nvidia-tesla-t4", "acceleratorCount": 2}
    ]
    assert body["scheduling"] == {
        "provisioningModel": "SPOT",
        "automaticRestart": False,
        "onHostMaintenance": "TERMINATE",
        "instanceTerminationAction": "DELETE",
    }
    assert body["metadata"]["items"] == [
        {"key": "startup-script", "value": USER_DATA},
        {"key": "enable-oslogin", "value": "true"},
    ]
    assert (body["tags"], body["shieldedInstanceConfig"], body["minCpuPlatform"]) == (
        {"items": ["nodes"]},
        {"enableSecureBoot": True},
        "Intel Skylake",
    )


def test_by_default_a_node_has_no_identity_and_may_have_no_address(cloud, provider):
    provider.buy(group_in(cloud, {"externalIp": False}))
    body = cloud.sent("create")[0].json()
    assert body["networkInterfaces"] == [{"network": "global/networks/default"}]
    assert "serviceAccounts" not in body


def faults_in(value, schema, schemas, path):
    schema = schemas.get(schema.get("$ref"), schema)
    kind = {"object": dict, "array": list, "string": str, "boolean": bool, "integer": int}[schema["type"]]
    if not isinstance(value, kind) or value not in schema.get("enum", [value]):
        yield f"{path} is {value}"
    elif kind is list:
        for each in value:
            yield from faults_in(each, schema["items"], schemas, f"{path}[]")
    elif kind is dict:
        for key, each in value.items():
            inner = schema.get("properties", {}).get(key, schema.get("additionalProperties"))
            yield from faults_in(each, inner, schemas, f"{path}.{key}") if inner else [f"{path} has no {key}"]


@pytest.mark.skipif(not DISCOVERY.exists(), reason="needs Compute Engine's discovery document in WEIR_DATA")
def test_requests_and_the_fakes_replies_follow_the_discovery_document(cloud, provider):
    provider.buy(group_in(cloud), 2)
    instance = provider.buy(full_group(cloud))
    assert len(provider.list()) == 2
    provider.terminate(instance["id"])
    provider.status(instance["id"])

    document = json.loads(gzip.decompress(DISCOVERY.read_bytes()))
    methods = [method for each in document["resources"].values() for method in each["methods"].values()]
    used = set()
    for request in cloud.requests:
        if not request.path.startswith(document["basePath"]):
            continue
        path = request.path.removeprefix(document["basePath"])
        [(method, match)] = [
            (each, match)
            for each in methods
            if each["httpMethod"] == request.method
            and (match := re.fullmatch(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", each["flatPath"]), path))
        ]
        used.add(method["id"])
        for name, value in (match.groupdict() | request.params).items():
            assert re.fullmatch(method["parameters"][name].get("pattern", ".*"), value)
        if request.body:
            assert list(faults_in(request.json(), method["request"], document["schemas"], "request")) == []
        if request.reply:
            assert list(faults_in(request.reply, method["response"], document["schemas"], "reply")) == []
    assert len(used) == 11


def test_attached_gpus_are_offered_only_where_the_zone_has_them(cloud, provider):
    assert [each["zone"] for each in provider.offers(group_in(cloud, instanceTypes=[T4]))] == [cloud.ZONES[0]]
    error = failure(provider.offers, group_in(cloud, instanceTypes=[T4 | {"accelerator": None}]))
    assert "name an accelerator" in error.message


def test_the_name_guards_a_retry_whose_request_id_is_forgotten(cloud, provider):
    cloud.honours_request_ids = False
    launch = provider.prepare(group_in(cloud))
    assert provider.create(launch) == provider.create(launch)
    assert len(cloud.sent("create")) == len(cloud.machines) + 1


def test_anothers_instance_of_the_same_name_is_not_adopted(cloud, provider):
    cloud.add({}, name=f"weir-{INSTALLATION}-1")
    assert failure(provider.buy, group_in(cloud)).refusal == "bad configuration"


def test_a_failed_operation_is_final_only_once_the_instance_is_known_to_be_absent(cloud, provider):
    cloud.out_of_stock.add(cloud.TYPES[0])
    launch = provider.prepare(group_in(cloud))
    cloud.fail("get", Fault.THROTTLE)
    assert failure(provider.create, launch).refusal is None
    assert failure(provider.create, launch).is_final


def test_an_instance_whose_creation_is_failing_waits_for_its_reason(cloud, provider):
    cloud.is_slow = True
    machine = cloud.machines[provider.buy(group_in(cloud))["id"]]
    machine.state = "STOPPING"
    assert [each["state"] for each in provider.list()] == ["running"]
    cloud.abort(machine)
    machine.state = "STOPPING"
    assert [(each["state"], each["refusal"]) for each in provider.list()] == [("stopped", "no capacity")]


def test_a_creation_that_outlasts_the_operation_timeout_is_reported_and_can_be_deleted(cloud, provider):
    cloud.is_slow = True
    launch = provider.prepare(group_in(cloud, {"operationTimeout": "1m"}))
    provider.create(launch | {"askedAt": wire_time(now(minutes=-2))})
    [instance] = provider.list()
    assert (instance["state"], instance["refusal"]) == ("stopped", "no capacity")
    assert "operationTimeout" in instance["reason"]
    provider.terminate(instance["id"])
    assert not cloud.alive()


def test_an_instance_that_restarts_later_is_not_overdue(cloud, provider):
    instance = provider.create(provider.prepare(group_in(cloud)) | {"askedAt": wire_time(now(hours=-1))})
    cloud.machines[instance["id"]].state = "STAGING"
    assert provider.status(instance["id"])["state"] == "running"


@pytest.mark.parametrize(
    "gap",
    [
        {"unreachables": ["zones/us-central1-b"]},
        {"warning": {"code": "PARTIAL_SUCCESS"}},
        {"items": {"zones/us-central1-b": {"warning": {"code": "UNREACHABLE"}}}},
    ],
)
def test_a_listing_that_may_lack_a_zone_is_an_error(cloud, provider, gap):
    provider.offers(group_in(cloud))
    cloud.listing_extras = gap
    assert "the listing" in failure(provider.list).message


def test_a_price_is_the_sum_of_all_parts_or_nothing(cloud, start_driver, tmp_path):
    def quote():
        group = group_in(cloud, instanceTypes=[shape("a2-ultragpu-1g")])
        return start_driver(cloud.environment(tmp_path)).offers(group)[0].get("quoted", {}).get("amount")

    cloud.skus = [
        sku("A2 Instance Core running in Americas", 0.03),
        sku("A2 Instance Ram running in Americas", 0.004, "GiBy.h"),
        sku("Nvidia Tesla A100 GPU running in Americas", 2.9),
        sku("Nvidia Tesla A100 80GB GPU running in Americas", 3.9),
    ]
    assert quote() is None
    cloud.skus.append(sku("SSD backed Local Storage", 0.073, "GiBy.mo"))
    assert float(quote()) == pytest.approx(12 * 0.03 + 170 * 0.004 + 3.9 + 375 * 0.073 / 730)
    cloud.skus.append(sku("A2 Instance Core running in Iowa", 0.04))
    assert quote() is None


def test_the_price_list_is_read_once_even_if_that_takes_several_calls(cloud, provider):
    cloud.fail("prices", Fault.NONE, Fault.NONE, Fault.BREAK)
    assert ["quoted" in provider.offers(group_in(cloud))[0] for _ in range(3)] == [False, True, True]
    assert [each.params.get("pageToken") for each in cloud.sent("prices")] == [None, "2", "4", "4", "6", "8"]
