"""The provider aws against what others have written: moto's EC2, and botocore's signer and models."""

import base64
import json
import re
import subprocess
import urllib.request
from pathlib import Path
from urllib.parse import urlencode

import pytest
from driver import USER_DATA, group_in, launch_of, shape
from fake_cloud import NO_METADATA, now, stamp
from harness import PATIENCE, REPOSITORY, wait_until
from test_aws import EVERY_SETTING, reservation

TOOLS = REPOSITORY / "build/tools/moto/bin"
KEY = {"AWS_ACCESS_KEY_ID": "testing", "AWS_SECRET_ACCESS_KEY": "testing"}

pytestmark = [
    pytest.mark.clouds("aws"),
    pytest.mark.skipif(not (TOOLS / "moto_server").exists(), reason="run scripts/install_moto.sh"),
]


def ask_botocore(question, content=None):
    command = [TOOLS / "python", Path(__file__).with_name("ask_botocore.py"), question]
    return json.loads(subprocess.check_output(command, input=json.dumps(content), text=True, env=NO_METADATA))


def faults_in_exchanges(cloud):
    secrets = {key_id: key["secret"] for key_id, key in cloud.keys.items()}
    exchanges = [
        {
            "operation": each.operation,
            "url": cloud.url + each.target,
            "headers": {name.lower(): value for name, value in each.headers.items()},
            "body": each.body.decode(),
            "reply": each.reply,
            "secrets": secrets,
        }
        for each in cloud.requests
    ]
    faults = ask_botocore("check", exchanges)
    print(*faults, sep="\n")
    return faults


def test_botocore_agrees_with_every_signature_request_and_fake_reply(cloud, start_driver, tmp_path):
    (tmp_path / "config").write_text(
        "[profile role]\nrole_arn = arn:role\nexternal_id = 7\ncredential_source = Environment"
    )
    provider = start_driver(cloud.environment(tmp_path) | {"AWS_CONFIG_FILE": str(tmp_path / "config")})
    cloud.reservations = [
        reservation("cr-1"),
        reservation("cr-2", interruptible=True),
        reservation("cr-3", reservationType="capacity-block", endDate=stamp(now(days=1))),
    ]
    settings = EVERY_SETTING | {"profile": "role", "endpoint": cloud.url + "/behind/a-proxy"}
    purchases = ["onDemand", "spot", "reservation", "interruptibleReservation", "capacityBlock"]
    direct = group_in(
        cloud,
        settings | {"capacityReservationIds": ["cr-1", "cr-2", "cr-3"]},
        purchase=purchases,
        spot={"maxPrice": "1.5"},
    )
    fleet = group_in(
        cloud,
        settings,
        purchase=["spot"],
        spot={"maxPrice": "1.5", "allocationStrategy": "price-capacity-optimized"},
    )
    launches = [(group, offer) for group in (direct, fleet) for offer in provider.offers(group)]
    for number, (group, offer) in enumerate(launches, 1):
        provider.terminate(provider.create(launch_of(group, offer, number))["id"])
    assert len(provider.list()) == len(launches) == 9
    assert faults_in_exchanges(cloud) == []


def test_all_that_a_template_can_hold_is_passed_on_under_names_that_ec2_knows(cloud, provider):
    data = ask_botocore("template")
    # Weir refuses these.
    del data["instanceMarketOptions"], data["instanceRequirements"]
    del data["capacityReservationSpecification"]["capacityReservationTarget"]
    # EC2 refuses groups beside interfaces, and a fixed address for more than one node.
    del data["securityGroupIdSet"], data["networkInterfaceSet"][0]["ipv6AddressesSet"]
    del data["secondaryInterfaceSet"][0]["privateIpAddressesSet"]
    cloud.template_versions = [data]
    settings = {"launchTemplate": {"id": "lt-1"}}
    provider.buy(group_in(cloud, settings))
    provider.buy(group_in(cloud, settings, purchase=["spot"], spot={"allocationStrategy": "lowest-price"}), 2)
    assert faults_in_exchanges(cloud) == []


class Moto:
    PROVIDER = "aws"
    TYPES = ("p5.48xlarge",)

    def __init__(self, url):
        self.url = url
        self.image = self.first(
            "imageId", "DescribeImages", {"Filter.1.Name": "architecture", "Filter.1.Value.1": "x86_64"}
        )

    def settings(self):
        return {"region": "us-east-1", "endpoint": self.url, "imageId": self.image}

    def call(self, action, params):
        form = urlencode({"Action": action, "Version": "2016-11-15", **params}).encode()
        scope = "AWS4-HMAC-SHA256 Credential=testing/20260101/us-east-1/ec2/aws4_request, Signature=0"
        request = urllib.request.Request(self.url, form, {"Authorization": scope})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            request, timeout=PATIENCE
        ) as reply:
            return reply.read().decode()

    def first(self, element, action, params):
        return re.search(f"<{element}>(.*?)</{element}>", self.call(action, params))[1]

    def attribute(self, instance, name):
        return self.first(
            "value", "DescribeInstanceAttribute", {"InstanceId": instance["id"], "Attribute": name}
        )


@pytest.fixture(scope="module")
def moto(tmp_path_factory):
    log = tmp_path_factory.mktemp("moto") / "log"
    with log.open("w") as output:
        command = [TOOLS / "moto_server", "-H", "127.0.0.1", "-p", "0"]
        server = subprocess.Popen(command, stdout=output, stderr=output, env=NO_METADATA | KEY)
    try:
        yield Moto(wait_until(lambda: re.search(r"http://127.0.0.1:\d+", log.read_text()))[0])
    finally:
        server.kill()
        server.wait()


@pytest.mark.parametrize("purchase", ["onDemand", "spot"])
def test_moto_sells_lists_and_takes_back_an_instance(moto, start_driver, purchase):
    provider = start_driver(KEY)
    other = moto.first("instanceId", "RunInstances", {"ImageId": moto.image, "MinCount": 1, "MaxCount": 1})
    group = group_in(
        moto, {"tags": {"team": "a&b"}, "rootVolume": {"size": "200Gi", "type": "gp3"}}, purchase=[purchase]
    )
    launch = provider.prepare(group)
    instance = provider.create(launch)

    [listed] = [each for each in provider.list() if each["state"] == "running"]
    assert (listed["id"], listed["token"], listed["zone"]) == (
        instance["id"],
        launch["token"],
        launch["offer"]["zone"],
    )
    assert moto.attribute(instance, "instanceType") == moto.TYPES[0]
    assert base64.b64decode(moto.attribute(instance, "userData")).decode() == USER_DATA
    assert (
        moto.first(
            "size",
            "DescribeVolumes",
            {"Filter.1.Name": "attachment.instance-id", "Filter.1.Value.1": instance["id"]},
        )
        == "200"
    )
    assert [each for each in provider.diagnose(group).values() if not each["ok"]] == []

    assert provider.terminate(other) is provider.status("i-0123456789abcdef0") is None
    assert provider.terminate(instance["id"])["state"] == "terminating"
    ended = provider.status(instance["id"])
    assert (ended["state"], bool(ended["terminatedAt"])) == ("terminated", True)


def test_moto_launches_a_fleet_from_a_copy_of_the_groups_template(moto, start_driver):
    provider = start_driver(KEY)
    data = {
        "LaunchTemplateName": "gpus",
        "LaunchTemplateData.ImageId": moto.image,
        "LaunchTemplateData.EbsOptimized": "true",
    }
    moto.call("CreateLaunchTemplate", data)
    group = group_in(
        moto,
        {"imageId": None, "launchTemplate": {"name": "gpus", "version": "$Latest"}},
        instanceTypes=[shape("g5.xlarge")],
        purchase=["spot"],
        spot={"allocationStrategy": "capacity-optimized"},
    )
    launch = provider.prepare(group, 2)
    instance = provider.create(launch)
    assert provider.status(instance["id"])["token"] == launch["token"]
    assert moto.attribute(instance, "instanceType") == "g5.xlarge"
    assert re.findall("<launchTemplateName>(.*?)<", moto.call("DescribeLaunchTemplates", {})) == ["gpus"]
    assert provider.terminate(instance["id"])["state"] == "terminating"
