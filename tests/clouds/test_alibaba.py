import base64
from datetime import datetime, timedelta

import pytest
from driver import INSTALLATION, USER_DATA, failure, group_in, wire_time
from fake_cloud import Fault, now, stamp

pytestmark = pytest.mark.clouds("alibaba")


def last_launch(cloud):
    return cloud.sent("create")[-1].params


def test_every_setting_reaches_the_launch(cloud, provider):
    settings = {
        "ramRole": "nodes",
        "keyName": "ops",
        "systemDisk": {"size": "200Gi", "type": "cloud_essd"},
        "publicBandwidth": 50,
        "tags": {"team": "a&b *~é", "empty": ""},
    }
    extras = {"DataDisk.1.Size": "500", "SpotDuration": "0"}
    provider.buy(
        group_in(cloud, settings, purchase=["spot"], spot={"maxPrice": "0.7509"}, extraParams=extras)
    )
    expected = {
        "RegionId": "ap-southeast-1",
        "ImageId": "m-1",
        "SecurityGroupIds.1": "sg-1",
        "RamRoleName": "nodes",
        "KeyPairName": "ops",
        "SystemDisk.Size": "200",
        "SystemDisk.Category": "cloud_essd",
        "InternetMaxBandwidthOut": "50",
        "SpotStrategy": "SpotWithPriceLimit",
        "SpotPriceLimit": "0.750",
        "SpotInterruptionBehavior": "Terminate",
        "DataDisk.1.DeleteWithInstance": "true",
        "InstanceChargeType": "PostPaid",
        "DeletionProtection": "false",
        "Amount": "1",
    }
    assert last_launch(cloud).items() > (expected | extras).items()
    assert cloud.alive()[0].tags.items() > settings["tags"].items()


def test_an_instance_has_a_release_time_that_can_be_moved(cloud, provider):
    minute = now().replace(second=0)
    launch = provider.prepare(group_in(cloud, orphanAfter="6h")) | {"askedAt": wire_time(minute)}
    instance_id = provider.create(launch)["id"]
    assert datetime.fromisoformat(cloud.release_times[instance_id]) == minute + timedelta(hours=8)

    provider.renew(instance_id, minute + timedelta(hours=9, seconds=1))
    assert cloud.release_times[instance_id] == stamp(minute + timedelta(hours=9, minutes=1))


def test_a_node_that_may_be_an_orphan_for_ever_has_no_release_time(cloud, provider):
    provider.buy(group_in(cloud, orphanAfter="never"))
    assert cloud.release_times == {}


def test_the_stop_before_the_first_start_is_part_of_booting(cloud, provider):
    instance = provider.buy(group_in(cloud))
    cloud.machines[instance["id"]].state = "stopped"
    assert provider.status(instance["id"])["state"] == "running"


def test_an_instance_that_cannot_be_released_yet_is_not_taken_for_released(cloud, provider):
    machine = cloud.machines[provider.buy(group_in(cloud))["id"]]
    machine.state = "Pending"
    assert "IncorrectInstanceStatus" in failure(provider.terminate, machine.id).message
    machine.is_hidden = True
    assert provider.status(machine.id) is None


def test_a_listing_goes_past_the_thousand_that_a_tag_finds(cloud, provider):
    provider.offers(group_in(cloud))
    cloud.page_size = 100
    cloud.add({})
    for _ in range(1001):
        cloud.add({"weir-installation": INSTALLATION})
    assert len(provider.list()) == 1001


def test_a_sold_out_type_is_still_offered_in_the_accounts_currency(cloud, provider):
    cloud.currency = "CNY"
    cloud.out_of_stock.add(cloud.TYPES[0])
    assert [each["quoted"] for each in provider.offers(group_in(cloud))] == [
        {"amount": "2.125", "currency": "CNY"}
    ] * 2


@pytest.mark.parametrize(("version", "number"), [(None, "1"), ("$Latest", "3"), ("2", "2")])
def test_a_template_gives_its_version_and_its_vswitch(cloud, provider, version, number):
    cloud.template_versions = [{"VSwitchId": "vsw-b"}] * 3
    instance = provider.buy(
        group_in(cloud, {"vSwitchIds": None, "launchTemplate": {"name": "gpus", "version": version}})
    )
    assert (last_launch(cloud)["LaunchTemplateVersion"], instance["zone"]) == (number, cloud.ZONES[1])


@pytest.mark.parametrize(
    "data",
    [
        {"AutoReleaseTime": "2030-01-01T00:00:00Z"},
        {"SystemDisk.DeleteWithInstance": False},
        {"DataDisks": {"DataDisk": [{"DeleteWithInstance": False}]}},
    ],
)
def test_a_template_that_would_defeat_weir_is_refused(cloud, provider, data):
    cloud.template_versions = [data]
    assert failure(provider.offers, group_in(cloud, {"launchTemplate": {"id": "lt-1"}})).message.endswith(
        "remove that"
    )


def test_a_changed_request_under_an_old_token_is_in_doubt(cloud, provider):
    launch = provider.prepare(group_in(cloud))
    cloud.fail("create", Fault.LOSE_REPLY)
    failure(provider.create, launch)
    assert failure(provider.create, launch, "another script").refusal is None


def test_an_error_that_quotes_the_request_does_not_show_the_user_data(cloud, provider):
    launch = provider.prepare(group_in(cloud))
    launch["settings"]["alibaba"]["imageId"] = "missing"
    message = failure(provider.create, launch).message
    assert "UserData=[hidden]" in message
    assert base64.b64encode(USER_DATA.encode()).decode()[:12] not in message
