"""The real server and providers, against fake clouds that lose replies, hide instances and sell out."""

import pytest
from fake_alibaba import FakeAlibaba
from fake_aws import FakeAws
from fake_cloud import Fault, now, stamp
from fake_gcp import FakeGcp
from harness import instance_type, wait_until

ON_CLOUD = ("--pool", "cloud", "--gpus", "1", "--directory", "/")
EVERY_CLOUD = (FakeAws, FakeGcp, FakeAlibaba)
FOR_A_LONG_TIME = 1000


def on(*fakes):
    return pytest.mark.parametrize("lab", fakes, indirect=True)


def restart(lab):
    """A server lists and renews its instances when it starts, so this also saves waiting for that."""
    lab.cluster.server.end()
    lab.cluster.start_server(env=lab.cloud.environment(lab.cluster.root))


def rehearsal(lab):
    """Lets the dry run pass that comes with a group's offers, where the cloud has one."""
    return [] if lab.cloud.PROVIDER == "gcp" else [Fault.NONE]


def messages(lab):
    return "\n".join(each.get("message", "") for each in lab.cluster.events())


def await_adoption(lab, machine):
    wait_until(lambda: f"as the instance {machine.id}" in messages(lab))


@on(*EVERY_CLOUD)
def test_a_job_rents_an_instance_at_the_providers_price_which_is_then_given_back(lab):
    lab.declare({"pricePerHour": None, "currency": "USD"}, scaleDownAfter="0s")
    lab.cluster.await_state("nodegroup", "burst", "active")
    job = lab.cluster.submit("true", *ON_CLOUD)
    lab.await_instance().boot()
    lab.cluster.await_state("job", job, "succeeded")
    lab.await_node("gone")
    assert [each.cause for each in lab.cloud.machines.values()] == ["terminated"]
    assert f"at {lab.cloud.PRICES['onDemand']} USD an hour" in messages(lab)


@on(*EVERY_CLOUD)
def test_an_instance_that_came_with_an_error_is_adopted_and_only_our_strays_are_ended(lab):
    other = lab.cloud.add({"weir-installation": "another", "weir-launch": "another-1"})
    lab.cloud.fail("create", *rehearsal(lab), Fault.BREAK_AFTER)
    lab.declare(minNodes=1)
    [ours] = wait_until(lambda: [each for each in lab.cloud.alive() if each is not other])
    await_adoption(lab, ours)

    lab.cloud.add(ours.tags)
    restart(lab)
    wait_until(lambda: lab.cloud.alive() == [other, ours])
    assert len(lab.cloud.machines) == 3


@on(*EVERY_CLOUD)
def test_a_server_that_dies_during_a_launch_ends_up_with_one_instance(lab):
    lab.cloud.hides_new_machines = True
    lab.cloud.fail("create", *rehearsal(lab), Fault.SILENCE_AFTER)
    machine = lab.launch().machine
    restart(lab)
    await_adoption(lab, machine)
    assert list(lab.cloud.machines.values()) == [machine]


@on(*EVERY_CLOUD)
def test_an_instance_that_appears_after_its_launch_was_given_up_is_removed(lab):
    lab.cloud.hides_new_machines = True
    lab.cloud.fail("create", *rehearsal(lab), Fault.LOSE_REPLY, *[Fault.BREAK] * FOR_A_LONG_TIME)
    lab.cloud.fail("terminate", Fault.BREAK, Fault.BREAK)
    machine = lab.launch(bootTimeout="1s").machine
    lab.await_node("terminating")

    machine.is_hidden = False
    restart(lab)
    lab.await_node("gone")
    assert (lab.cloud.alive(), len(lab.cloud.sent("terminate"))) == ([], 3)


@on(*EVERY_CLOUD)
def test_a_launch_falls_through_to_the_first_offer_that_can_be_had(lab):
    cheapest, second, third = lab.cloud.TYPES
    lab.cloud.out_of_stock.add(cheapest)
    lab.cloud.over_quota.add(second)
    types = [instance_type(name, 1, str(price)) for price, name in enumerate(lab.cloud.TYPES, 1)]
    assert lab.launch(instanceTypes=types).machine.type == third
    errors = lab.await_error()
    assert f"has no {cheapest} left" in errors
    assert f"no more {second} for you" in errors


@on(FakeAws, FakeGcp)
def test_a_launch_that_fails_after_it_was_accepted_shows_why_and_frees_its_place(lab):
    lab.cloud.is_slow = True
    first = lab.launch().machine
    await_adoption(lab, first)
    lab.cloud.abort(first)
    restart(lab)
    lab.await_node("gone")
    assert "no host had room" in messages(lab)
    assert lab.await_instance().machine is not first


@on(FakeAlibaba)
def test_a_job_moves_its_instances_release_time_past_its_own_end(lab):
    machine = lab.join(orphanAfter="1h").machine
    assert lab.cloud.release_times[machine.id] < stamp(now(hours=4))
    lab.cluster.start_job(lab.cluster.gate().wait, *ON_CLOUD, "--time", "20h")
    restart(lab)
    wait_until(lambda: lab.cloud.release_times[machine.id] > stamp(now(hours=21)))
