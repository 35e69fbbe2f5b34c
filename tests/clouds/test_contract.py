"""What src/providers/provider.hpp promises, on every cloud."""

import time
from datetime import datetime

import pytest
from driver import INSTALLATION, USER_DATA, failure, group_in, launch_of, shape
from fake_cloud import Fault, now

OURS = {"weir-installation": INSTALLATION}
FAULTS_AFTER_THE_EFFECT = [Fault.LOSE_REPLY, Fault.BREAK_AFTER, Fault.GARBLE, Fault.PROXY_ERROR]


def ids(instances):
    return sorted(each["id"] for each in instances)


def test_offers_are_each_type_each_way_in_each_zone_that_sells_it(cloud, provider):
    small, large = cloud.TYPES[:2]
    cloud.not_sold.add((large, cloud.ZONES[0]))
    offers = provider.offers(
        group_in(cloud, instanceTypes=[shape(small), shape(large)], purchase=["onDemand", "spot"])
    )

    places = [(small, cloud.ZONES[0]), (small, cloud.ZONES[1]), (large, cloud.ZONES[1])]
    assert sorted((each["type"]["name"], each["zone"], each["purchase"]) for each in offers) == sorted(
        (*place, purchase) for place in places for purchase in ("onDemand", "spot")
    )
    assert {each["site"]["account"] for each in offers} == {cloud.ACCOUNT}
    assert not cloud.machines


def test_offers_have_the_providers_prices(cloud, provider):
    offers = provider.offers(group_in(cloud, purchase=["onDemand", "spot"]))
    quoted = {each["purchase"]: each["quoted"] for each in offers if each["zone"] == cloud.ZONES[0]}
    assert quoted == {
        purchase: {"amount": price, "currency": "USD"} for purchase, price in cloud.PRICES.items()
    }


@pytest.mark.parametrize("fault", [Fault.DENY, Fault.BREAK, Fault.GARBLE, Fault.SILENCE])
def test_offers_do_without_prices_that_cannot_be_had(cloud, start_driver, tmp_path, fault):
    cloud.fail("prices", fault, fault)
    offers = start_driver(cloud.environment(tmp_path), patience="3s").offers(group_in(cloud))
    assert [each.get("quoted") for each in offers] == [None, None]


def test_a_type_that_no_zone_sells_is_a_bad_configuration(cloud, provider):
    error = failure(provider.offers, group_in(cloud, instanceTypes=[shape("x9")]))
    assert error.refusal == "bad configuration"


def test_a_missing_image_is_a_bad_configuration_in_the_vendors_words(cloud, provider):
    error = failure(
        provider.offers, group_in(cloud, {"image" if cloud.PROVIDER == "gcp" else "imageId": "missing"})
    )
    assert error.refusal == "bad configuration"
    assert "there is no" in error.message


@pytest.mark.parametrize("purchase", ["onDemand", "spot"])
def test_an_instance_is_bought_as_offered_and_given_back(cloud, provider, purchase):
    group = group_in(cloud, purchase=[purchase])
    launch = launch_of(group, provider.offers(group)[1])
    instance = provider.create(launch)

    [machine] = cloud.alive()
    assert (machine.type, machine.zone, machine.is_spot) == (
        cloud.TYPES[0],
        cloud.ZONES[1],
        purchase == "spot",
    )
    assert machine.user_data == USER_DATA
    assert machine.tags.items() >= (OURS | {"weir-launch": launch["token"], "weir-group": "gpus"}).items()
    assert (
        instance.items()
        >= {
            "id": machine.id,
            "token": launch["token"],
            "state": "running",
            "zone": machine.zone,
            "privateIp": "10.0.0.7",
        }.items()
    )
    assert now(minutes=-2) < datetime.fromisoformat(instance["launchedAt"]) <= now()
    assert provider.list() == [instance] == [provider.status(machine.id)]

    assert provider.terminate(machine.id)["state"] == "terminating"
    assert not cloud.alive()
    ended = provider.terminate(machine.id)
    assert (ended["state"], ended["token"], ended["wasReclaimed"]) == ("terminated", launch["token"], False)


def test_the_largest_script_arrives_whole(cloud, provider):
    script = "#!/bin/bash\n".ljust(16_384, "?")
    provider.create(provider.prepare(group_in(cloud)), script)
    assert cloud.alive()[0].user_data == script


def test_an_instance_is_not_terminated_until_the_provider_says_so(cloud, provider):
    cloud.ends_at_once = False
    instance = provider.buy(group_in(cloud))
    assert [provider.terminate(instance["id"])["state"] for _ in range(3)] == ["terminating"] * 3
    cloud.machines[instance["id"]].end("terminated")
    assert provider.terminate(instance["id"])["state"] == "terminated"


@pytest.mark.parametrize("fault", FAULTS_AFTER_THE_EFFECT)
def test_a_launch_whose_reply_is_spoilt_is_in_doubt_and_buys_one_instance(
    cloud, start_driver, tmp_path, fault
):
    first, restarted = (start_driver(cloud.environment(tmp_path)) for _ in range(2))
    launch = first.prepare(group_in(cloud))
    cloud.fail("create", fault)
    assert failure(first.create, launch).refusal is None

    instance = restarted.create(launch)
    assert [each.id for each in cloud.alive()] == [instance["id"]]
    lost, retry = cloud.sent("create")[-2:]
    assert (lost.target, lost.body) == (retry.target, retry.body)


def test_a_token_buys_nothing_more_after_its_instance_is_gone(cloud, provider):
    launch = provider.prepare(group_in(cloud))
    instance = provider.create(launch)
    provider.terminate(instance["id"])
    again = provider.create(launch)
    assert (again["id"], again["state"]) == (instance["id"], "terminated")
    assert not cloud.alive()


def test_a_launch_is_never_refused_for_what_fails_after_it(cloud, provider):
    launch = provider.prepare(group_in(cloud))
    cloud.fail("get", Fault.THROTTLE)
    cloud.fail("operations.wait", Fault.DENY)
    assert provider.create(launch)["id"] == cloud.alive()[0].id


def test_a_new_instance_that_is_not_shown_yet_is_not_taken_for_terminated(cloud, provider):
    cloud.hides_new_machines = True
    instance = provider.buy(group_in(cloud))
    assert instance["state"] == "running"
    assert (provider.list(), provider.status(instance["id"]), provider.terminate(instance["id"])) == (
        [],
        None,
        None,
    )

    cloud.machines[instance["id"]].is_hidden = False
    assert ids(provider.list()) == [instance["id"]]


@pytest.mark.parametrize(
    ("shortage", "refusal"), [("out_of_stock", "no capacity"), ("over_quota", "over quota")]
)
def test_a_shortage_is_a_typed_refusal(cloud, provider, shortage, refusal):
    getattr(cloud, shortage).add(cloud.TYPES[0])
    error = failure(provider.create, provider.prepare(group_in(cloud)))
    assert error.refusal == refusal
    assert cloud.TYPES[0] in error.message
    assert error.is_final == (cloud.PROVIDER == "gcp")


@pytest.mark.parametrize(
    ("fault", "refusal"),
    [(Fault.THROTTLE, "throttled"), (Fault.DENY, "denied"), (Fault.BREAK, None), (Fault.REDIRECT, None)],
)
def test_errors_are_typed_and_nothing_is_sent_twice(cloud, provider, fault, refusal):
    instance = provider.buy(group_in(cloud))
    calls = {
        "create": (provider.create, provider.prepare(group_in(cloud), 2)),
        "get": (provider.status, instance["id"]),
        "list": (provider.list,),
        "terminate": (provider.terminate, instance["id"]),
    }
    for operation, call in calls.items():
        before = len(cloud.sent(operation))
        cloud.fail(operation, fault)
        error = failure(*call)
        assert (error.refusal, error.is_final, len(cloud.sent(operation))) == (refusal, False, before + 1)
    assert [each.id for each in cloud.alive()] == [instance["id"]]


def test_silence_ends_in_time_with_an_unknown_outcome(cloud, provider, start_driver, tmp_path):
    launch = provider.prepare(group_in(cloud))
    cloud.fail("create", Fault.SILENCE)
    started = time.monotonic()
    assert failure(start_driver(cloud.environment(tmp_path), patience="1s").create, launch).refusal is None
    assert time.monotonic() - started < 10


def test_a_listing_has_every_page_and_nothing_of_others(cloud, provider):
    provider.offers(group_in(cloud))
    cloud.add({"weir-installation": "another"})
    cloud.add({})
    ours = [cloud.add(OURS, zone=cloud.ZONES[number % 2]).id for number in range(7)]
    assert ids(provider.list()) == sorted(ours)


@pytest.mark.parametrize("fault", [Fault.THROTTLE, *FAULTS_AFTER_THE_EFFECT])
def test_a_listing_that_lacks_a_page_is_an_error(cloud, provider, fault):
    provider.offers(group_in(cloud))
    for _ in range(5):
        cloud.add(OURS)
    cloud.fail("list", Fault.NONE, fault)
    assert failure(provider.list).message


@pytest.mark.parametrize("tags", [{}, {"weir-installation": "another", "weir-launch": f"{INSTALLATION}-1"}])
def test_anothers_instance_is_neither_shown_nor_touched(cloud, provider, tags):
    provider.offers(group_in(cloud))
    other = cloud.add(tags, name=f"weir-{INSTALLATION}-1")
    assert (provider.status(other.id), provider.terminate(other.id)) == (None, None)
    assert failure(provider.renew, other.id, now(hours=3)).refusal
    assert cloud.alive() == [other]
    assert not cloud.sent("terminate")


def test_stopped_is_not_gone(cloud, provider):
    instance = provider.buy(group_in(cloud))
    cloud.stop(cloud.machines[instance["id"]])
    assert [each["state"] for each in provider.list()] == ["stopped"]
    provider.terminate(instance["id"])
    assert not cloud.alive()


def test_a_reclaimed_instance_says_so(cloud, provider):
    instance = provider.buy(group_in(cloud, purchase=["spot"]))
    machine = cloud.machines[instance["id"]]
    # Alibaba Cloud tells only during the notice.
    machine.cause = "reclaimed"
    assert [each["state"] for each in provider.list()] == ["running"]
    cloud.reclaim(machine)

    ended = provider.status(machine.id)
    assert (ended["state"], ended["wasReclaimed"], ended["refusal"]) == ("terminated", True, None)
    assert ended["token"] == instance["token"]
    if cloud.PROVIDER != "alibaba":
        assert now(minutes=-1) < datetime.fromisoformat(ended["terminatedAt"]) <= now()


def test_a_launch_that_is_accepted_and_then_fails_gives_its_refusal(cloud, provider):
    cloud.is_slow = True
    instance = provider.buy(group_in(cloud))
    assert instance["state"] == "running"
    cloud.abort(cloud.machines[instance["id"]])

    ended = provider.status(instance["id"])
    assert (ended["state"], ended["refusal"], ended["wasReclaimed"]) == ("terminated", "no capacity", False)
    assert "no host had room" in ended["reason"]


def test_a_diagnosis_of_a_sound_group_creates_and_ends_nothing(cloud, provider):
    instance = provider.buy(group_in(cloud))
    findings = provider.diagnose(group_in(cloud, purchase=["onDemand", "spot"]))
    assert findings.keys() > {"credentials", "listing", "offers", "prices"}
    assert [each for each in findings.values() if not each["ok"]] == []
    assert (
        [each.id for each in cloud.machines.values()]
        == [each.id for each in cloud.alive()]
        == [instance["id"]]
    )


def test_a_diagnosis_names_each_missing_right(cloud, provider):
    provider.buy(group_in(cloud))
    cloud.fail("create", Fault.DENY)
    cloud.fail("terminate", Fault.DENY)
    cloud.lacked_permissions = {"compute.instances.create", "compute.instances.delete"}
    assert {check for check, each in provider.diagnose(group_in(cloud)).items() if not each["ok"]} == {
        "aws": {"ec2:RunInstances, onDemand", "ec2:TerminateInstances"},
        "gcp": cloud.lacked_permissions,
        "alibaba": {"ecs:RunInstances, onDemand", "ecs:DeleteInstance"},
    }[cloud.PROVIDER]


def test_without_credentials_nothing_is_sent(cloud, start_driver):
    provider = start_driver({})
    assert failure(provider.offers, group_in(cloud)).refusal == "denied"
    assert [(check, each["ok"]) for check, each in provider.diagnose(group_in(cloud)).items()] == [
        ("credentials", False)
    ]
    assert not cloud.requests


def test_calls_go_through_the_proxy_of_the_environment(cloud, start_driver, tmp_path):
    provider = start_driver(cloud.environment(tmp_path) | {"http_proxy": cloud.url})
    provider.offers(group_in(cloud, {"endpoint": "http://127.0.0.1:1"}))
    assert all(each.target.startswith("http://127.0.0.1:1/") for each in cloud.requests)
