import pytest

pytest.register_assert_rewrite("harness", "cloud_node", "host", "clients", "postgres")

from cloud_node import Lab  # noqa: E402
from fake_aws import FakeAws  # noqa: E402
from harness import Cluster  # noqa: E402
from host import Host, build_package  # noqa: E402
from postgres import Postgres  # noqa: E402


@pytest.fixture
def machine(tmp_path):
    """Nothing runs yet."""
    cluster = Cluster(tmp_path / "cluster")
    yield cluster
    print(cluster.logs_of_processes())
    cluster.close()


@pytest.fixture
def bare(machine):
    """A server without nodes."""
    machine.start_server()
    return machine


@pytest.fixture
def cluster(bare):
    """A server and the node n1, which has 8 H100s, 16 CPUs and 64Gi."""
    bare.start_agent("n1")
    return bare


@pytest.fixture
def lab(machine, request):
    """A server and a fake cloud: AWS, unless the test is parametrised with another."""
    return Lab.start(machine, getattr(request, "param", FakeAws))


@pytest.fixture
def host(machine):
    """Weir is not installed on it yet."""
    made = Host(machine)
    yield made
    made.close()


@pytest.fixture(scope="session")
def package(tmp_path_factory):
    return build_package(tmp_path_factory.mktemp("package"), "1")


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.close()


@pytest.fixture(params=["sqlite", "postgres"])
def new_store(request):
    """Gives the flags for an empty store. The test runs once with each kind."""
    if request.param == "sqlite":
        return tuple
    server = request.getfixturevalue("postgres")
    return lambda: ("--database", server.new_database())
