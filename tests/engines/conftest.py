from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("harness")

from harness import Cluster  # noqa: E402
from pbs_bed import Pbs  # noqa: E402
from slurm_bed import Slurm  # noqa: E402


@pytest.fixture(scope="session")
def testbed(tmp_path_factory):
    """Gives an engine by name. Each is started when it is first asked for, and runs until the end."""

    def kubernetes():
        from kubernetes_bed import Kubernetes

        return Kubernetes(tmp_path_factory.mktemp("kubernetes"))

    makers = {"Slurm": Slurm, "PBS": Pbs, "Kubernetes": kubernetes}
    started = {}
    with ExitStack() as stack:

        def get(name):
            if name not in started:
                started[name] = stack.enter_context(makers[name]())
            return started[name]

        yield get


def pytest_generate_tests(metafunc):
    if "bed" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("engines")
        metafunc.parametrize("bed", marker.args if marker else ("Slurm", "PBS", "Kubernetes"), indirect=True)


@pytest.fixture
def bed(request, testbed):
    return testbed(request.param)


@pytest.fixture
def server(bed, tmp_path):
    """A server that can reach the engine, and has no pool on it yet."""
    cluster = Cluster(tmp_path / "cluster")
    try:
        cluster.env |= bed.server_env
        cluster.start_server(prefix=bed.server_prefix)
        yield cluster
    finally:
        print(cluster.logs_of_processes())
        if cluster.server:
            cluster.server.end()
        bed.reset()
        cluster.close()
