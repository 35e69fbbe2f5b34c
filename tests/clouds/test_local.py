"""What the provider local shares with the clouds. Its agents find no server, and keep trying."""

import pytest
from driver import launch_of, shape
from harness import wait_until

GROUP = {"provider": "local", "instanceTypes": [shape("small", pricePerHour="1")]}


@pytest.fixture
def local(start_driver):
    provider = start_driver({"WEIR_CGROUPS": "off"})
    yield provider
    for instance in provider.list():
        provider.terminate(instance["id"])


def test_a_token_buys_one_instance_and_nothing_more_once_that_is_gone(local):
    launch = launch_of(GROUP, local.offers(GROUP)[0])
    instance = local.create(launch)
    assert (local.create(launch)["id"], instance["token"]) == (instance["id"], launch["token"])
    assert [each["id"] for each in local.list()] == [instance["id"]]

    assert wait_until(lambda: local.terminate(instance["id"])["terminatedAt"])
    assert local.create(launch)["state"] == local.status(instance["id"])["state"] == "terminated"


def test_an_unknown_instance_is_nothing(local):
    local.offers(GROUP)
    assert local.status("i-unknown") is local.terminate("i-unknown") is None
