from contextlib import ExitStack, closing

import pytest

pytest.register_assert_rewrite("harness", "driver")

from driver import Driver  # noqa: E402
from fake_alibaba import FakeAlibaba  # noqa: E402
from fake_aws import FakeAws  # noqa: E402
from fake_cloud import NO_METADATA  # noqa: E402
from fake_gcp import FakeGcp  # noqa: E402

FAKES = {fake.PROVIDER: fake for fake in (FakeAws, FakeGcp, FakeAlibaba)}


def pytest_generate_tests(metafunc):
    if "cloud" in metafunc.fixturenames:
        chosen = metafunc.definition.get_closest_marker("clouds")
        metafunc.parametrize("cloud", chosen.args if chosen else FAKES, indirect=True)


@pytest.fixture
def cloud(request):
    with closing(FAKES[request.param]()) as fake:
        yield fake


@pytest.fixture
def start_driver(tmp_path):
    """Starts one with these variables. Its home is `tmp_path`."""
    with ExitStack() as drivers:
        yield lambda environment, **options: drivers.enter_context(
            closing(Driver(tmp_path, NO_METADATA | environment, **options))
        )


@pytest.fixture
def provider(cloud, start_driver, tmp_path):
    return start_driver(cloud.environment(tmp_path))
