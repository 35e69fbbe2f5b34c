from datetime import datetime, timedelta

import pytest
from driver import INSTALLATION, JOIN_TOKEN, failure, group_in, launch_of
from fake_aws import FakeAws, tags_in
from fake_cloud import Fault, now, records, stamp, under

pytestmark = pytest.mark.clouds("aws")

EVERY_SETTING = {
    "securityGroupIds": ["sg-1", "sg-2"],
    "instanceProfile": "nodes",
    "keyName": "ops",
    "rootVolume": {"size": "200Gi", "type": "gp3"},
    "publicIp": False,
    "instanceName": "trainer",
    "ownershipTag": {"key": "owner", "value": "ml"},
    "tags": {"team": "a&b=<c> é", "empty": ""},
    "placementGroup": "close",
}
FLEET = {"purchase": ["spot"], "spot": {"maxPrice": "0.75", "allocationStrategy": "capacity-optimized"}}


def reservation(reservation_id, **more):
    place = {"instanceType": FakeAws.TYPES[0], "availabilityZone": FakeAws.ZONES[1]}
    return {"capacityReservationId": reservation_id, "state": "active", **place, **more}


def last_launch(cloud):
    return cloud.sent("create")[-1].params


def test_every_setting_reaches_the_launch(cloud, provider):
    provider.buy(group_in(cloud, EVERY_SETTING, extraParams={"CpuOptions.ThreadsPerCore": "1"}))
    params = last_launch(cloud)
    expected = {
        "ImageId": "ami-1",
        "KeyName": "ops",
        "IamInstanceProfile.Name": "nodes",
        "Placement.GroupName": "close",
        "CpuOptions.ThreadsPerCore": "1",
        "MinCount": "1",
        "MaxCount": "1",
        "InstanceInitiatedShutdownBehavior": "terminate",
        "MetadataOptions.HttpTokens": "required",
    }
    assert params.items() >= expected.items()
    assert records(params, "NetworkInterface") == [
        {
            "DeviceIndex": "0",
            "SubnetId": "subnet-a",
            "SecurityGroupId.1": "sg-1",
            "SecurityGroupId.2": "sg-2",
            "AssociatePublicIpAddress": "false",
            "DeleteOnTermination": "true",
        }
    ]
    for resource in ("instance", "volume", "network-interface"):
        assert (
            tags_in(params, resource).items()
            > {"Name": "trainer", "owner": "ml", **EVERY_SETTING["tags"]}.items()
        )


def test_every_volume_ends_with_its_instance(cloud, provider):
    scratch = {"deviceName": "/dev/sdf", "ebs": {"volumeSize": 500, "deleteOnTermination": False}}
    cloud.template_versions = [
        {"blockDeviceMappingSet": [scratch, {"deviceName": "/dev/sdc", "noDevice": ""}]}
    ]
    extras = {
        "BlockDeviceMapping.1.Ebs.Iops": "6000",
        "BlockDeviceMapping.2.DeviceName": "/dev/sdg",
        "BlockDeviceMapping.2.Ebs.VolumeSize": "9",
    }
    settings = {"launchTemplate": {"id": "lt-1"}, "rootVolume": {"size": "200Gi"}}
    provider.buy(group_in(cloud, settings, extraParams=extras))
    ends = {"Ebs.DeleteOnTermination": "true"}
    assert {each.pop("DeviceName"): each for each in records(last_launch(cloud), "BlockDeviceMapping")} == {
        "/dev/sda1": ends | {"Ebs.VolumeSize": "200", "Ebs.Iops": "6000"},
        "/dev/sdb": ends | {"Ebs.VolumeSize": "8"},
        "/dev/sdc": {"NoDevice": ""},
        "/dev/sdf": ends | {"Ebs.VolumeSize": "500"},
        "/dev/sdg": ends | {"Ebs.VolumeSize": "9"},
    }


def test_a_launch_keeps_the_template_version_of_its_offer(cloud, provider):
    interface = {"deviceIndex": 0, "subnetId": "subnet-b", "groupSet": ["sg-9"], "interfaceType": "efa"}
    tags = {"resourceType": "instance", "tagSet": [{"key": "from", "value": "template"}]}
    data = {
        "imageId": "ami-1",
        "networkInterfaceSet": [interface],
        "tagSpecificationSet": [tags],
        "userData": "b2xk",
    }
    cloud.template_versions = [{}, data]
    settings = {"imageId": None, "subnetIds": None, "launchTemplate": {"name": "gpus", "version": "$Latest"}}
    launch = provider.prepare(group_in(cloud, settings))
    cloud.template_versions.append({})
    provider.create(launch)

    params = last_launch(cloud)
    assert under(params, "LaunchTemplate.") == {"LaunchTemplateId": "lt-1", "Version": "2"}
    assert (
        under(params, "NetworkInterface.1.").items()
        > {"SecurityGroupId.1": "sg-9", "InterfaceType": "efa"}.items()
    )
    [machine] = cloud.alive()
    assert (machine.zone, machine.tags["from"], JOIN_TOKEN in machine.user_data) == (
        cloud.ZONES[1],
        "template",
        True,
    )


@pytest.mark.parametrize(
    ("data", "obstacle"),
    [
        ({"disableApiTermination": True}, "termination protection"),
        ({"hibernationOptions": {"configured": True}}, "hibernation"),
        ({"instanceMarketOptions": {"marketType": "spot"}}, "a purchase option"),
        ({"securityGroupIdSet": ["sg-1"]}, "publicIp"),
    ],
)
def test_a_template_that_would_defeat_weir_is_refused(cloud, provider, data, obstacle):
    cloud.template_versions = [data]
    error = failure(provider.offers, group_in(cloud, {"launchTemplate": {"id": "lt-1"}, "publicIp": True}))
    assert error.refusal == "bad configuration"
    assert obstacle in error.message


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"imageId": "ami-arm"}, "is for arm64"),
        ({"subnetIds": ["subnet-z"]}, "InvalidSubnetID.NotFound"),
        ({"keyName": "missing"}, "InvalidKeyPair.NotFound"),
    ],
)
def test_what_cannot_launch_is_found_before_any_launch(cloud, provider, settings, words):
    error = failure(provider.offers, group_in(cloud, settings))
    assert error.refusal == "bad configuration"
    assert words in error.message


def test_an_error_that_quotes_the_user_data_does_not_show_it(cloud, provider):
    launch = provider.prepare(group_in(cloud))
    launch["settings"]["aws"]["keyName"] = "missing"
    assert failure(provider.create, launch).message.endswith("for [hidden]")


def test_a_changed_request_under_an_old_token_is_in_doubt(cloud, provider):
    launch = provider.prepare(group_in(cloud))
    provider.create(launch)
    error = failure(provider.create, launch, "another script")
    assert error.refusal is None
    assert "IdempotentParameterMismatch" in error.message


def test_spot_is_bought_once_under_its_cap(cloud, provider):
    provider.buy(group_in(cloud, purchase=["spot"], spot={"maxPrice": "0.75"}))
    assert under(last_launch(cloud), "InstanceMarketOptions.SpotOptions.") == {
        "MaxPrice": "0.75",
        "SpotInstanceType": "one-time",
        "InstanceInterruptionBehavior": "terminate",
    }


def test_list_prices_are_asked_for_once(cloud, provider):
    assert provider.offers(group_in(cloud)) == provider.offers(group_in(cloud))
    assert len(cloud.sent("prices")) == 1


@pytest.mark.parametrize(
    ("purchase", "described", "market", "closes_ahead"),
    [
        ("reservation", {}, None, None),
        ("interruptibleReservation", {"interruptible": True}, "interruptible-capacity-reservation", 0),
        ("capacityBlock", {"reservationType": "capacity-block"}, "capacity-block", 30),
    ],
)
def test_a_reservation_is_offered_as_described_and_launched_into(
    cloud, provider, purchase, described, market, closes_ahead
):
    end = now(days=2)
    cloud.reservations = [
        reservation("cr-old", state="expired"),
        reservation("cr-full", endDate=stamp(end), availableInstanceCount=0, **described),
        reservation("cr-1", endDate=stamp(end), availableInstanceCount=2, **described),
    ]
    group = group_in(
        cloud, {"capacityReservationIds": ["cr-forgotten", "cr-old", "cr-full", "cr-1"]}, purchase=[purchase]
    )
    offer = provider.offers(group)[0]
    assert (offer["purchase"], offer["zone"], offer.get("opensAt")) == (purchase, cloud.ZONES[1], None)
    if closes_ahead is None:
        assert "closesAt" not in offer
    else:
        assert datetime.fromisoformat(offer["closesAt"]) == end - timedelta(minutes=closes_ahead)

    provider.create(launch_of(group, offer))
    params = last_launch(cloud)
    assert (
        params["CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationId"] == "cr-1"
    )
    assert (params.get("InstanceMarketOptions.MarketType"), params["SubnetId"]) == (market, "subnet-b")


def test_a_block_that_begins_later_says_when(cloud, provider):
    start = now(days=1)
    dates = {"startDate": stamp(start), "endDate": stamp(now(days=2))}
    cloud.reservations = [reservation("cr-1", state="scheduled", reservationType="capacity-block", **dates)]
    [offer] = provider.offers(
        group_in(cloud, {"capacityReservationIds": ["cr-1"]}, purchase=["capacityBlock"])
    )
    assert datetime.fromisoformat(offer["opensAt"]) == start


@pytest.mark.parametrize(
    ("described", "way_out"),
    [
        ({"instanceType": "p5.48xlarge"}, "instanceTypes"),
        ({"interruptible": True}, "purchase"),
        ({"availabilityZone": "us-east-1f"}, "subnetIds"),
    ],
)
def test_a_reservation_that_the_group_cannot_use_is_an_error(cloud, provider, described, way_out):
    cloud.reservations = [reservation("cr-1", **described)]
    group = group_in(cloud, {"capacityReservationIds": ["cr-1"]}, purchase=["onDemand", "reservation"])
    assert failure(provider.offers, group).message.endswith(f"under {way_out}")


@pytest.fixture
def fleet_launch(cloud, provider):
    group = group_in(cloud, {"securityGroupIds": ["sg-1"]}, **FLEET)
    first, *others = provider.offers(group)
    return launch_of(group, first, alternatives=others)


def test_a_fleet_chooses_among_the_zones_and_leaves_no_template(cloud, provider, fleet_launch):
    cloud.out_of_stock.add(cloud.ZONES[0])
    cloud.hides_new_machines = True
    instance = provider.create(fleet_launch)

    [machine] = cloud.alive()
    assert (instance["id"], instance["zone"]) == (machine.id, cloud.ZONES[1])
    assert (machine.tags["weir-launch"], JOIN_TOKEN in machine.user_data) == (fleet_launch["token"], True)
    [fleet], [template] = cloud.sent("CreateFleet"), cloud.sent("CreateLaunchTemplate")
    assert (fleet.params["Type"], fleet.params["SpotOptions.AllocationStrategy"]) == (
        "instant",
        "capacity-optimized",
    )
    assert [each["MaxPrice"] for each in records(fleet.params, "LaunchTemplateConfigs.1.Overrides")] == [
        "0.75"
    ] * 2
    data = under(template.params, "LaunchTemplateData.")
    assert (data["InstanceInitiatedShutdownBehavior"], data["SecurityGroupId.1"]) == ("terminate", "sg-1")
    assert not cloud.own_templates


@pytest.mark.parametrize("step", ["CreateLaunchTemplate", "CreateFleet"])
def test_a_fleet_launch_that_loses_a_reply_buys_one_instance(cloud, provider, fleet_launch, step):
    cloud.fail(step, Fault.LOSE_REPLY)
    assert failure(provider.create, fleet_launch).refusal is None
    assert provider.create(fleet_launch) == provider.create(fleet_launch)
    assert (len(cloud.machines), cloud.own_templates) == (1, {})


def test_a_fleet_that_finds_no_capacity_is_refused_for_good(cloud, provider, fleet_launch):
    cloud.out_of_stock.add(cloud.TYPES[0])
    error = failure(provider.create, fleet_launch)
    assert (error.refusal, error.is_final, cloud.own_templates) == ("no capacity", True, {})


def test_a_listing_deletes_only_our_own_templates_that_no_launch_needs(cloud, provider, fleet_launch):
    for number in (1, 2):
        cloud.fail("CreateFleet", Fault.BREAK)
        failure(provider.create, fleet_launch | {"token": f"{INSTALLATION}-{number}"})
    cloud.own_templates[f"weir-{INSTALLATION}-1"]["created_at"] = now(hours=-1)
    cloud.own_templates["weir-another-1"] = {"params": {}, "created_at": now(hours=-1)}
    assert provider.list() == []
    assert set(cloud.own_templates) == {f"weir-{INSTALLATION}-2", "weir-another-1"}


def test_a_diagnosis_tries_the_rights_of_a_fleet(cloud, provider):
    cloud.fail("CreateFleet", Fault.DENY)
    findings = provider.diagnose(group_in(cloud, **FLEET))
    assert (findings["ec2:CreateLaunchTemplate"]["ok"], findings["ec2:CreateFleet"]["ok"]) == (True, False)
    assert not cloud.own_templates
