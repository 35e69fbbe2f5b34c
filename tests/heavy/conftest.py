import os
from pathlib import Path

import pytest
from harness import REPOSITORY, Cluster

TORCH = Path(os.environ.get("WEIR_TORCH", REPOSITORY / "build/tools/torch"))


@pytest.fixture
def pair(tmp_path):
    """A server and the nodes n1 and n2. The user has `torchrun` on PATH, and train.py in their directory."""
    if not (TORCH / "bin/torchrun").exists():
        pytest.skip("needs PyTorch: run `make test-heavy`")
    cluster = Cluster(tmp_path / "cluster")
    try:
        cluster.start_server()
        for name in ("n1", "n2"):
            cluster.start_agent(name)
        cluster.env |= {"PATH": f"{TORCH}/bin:{cluster.env['PATH']}", "GLOO_SOCKET_IFNAME": "lo"}
        (cluster.work / "train.py").write_text(Path(__file__).with_name("train.py").read_text())
        yield cluster
    finally:
        print(cluster.logs_of_processes())
        cluster.close()
