"""A real etcd, kube-apiserver and kube-scheduler, with nodes that exist only as objects."""

import http.client
import itertools
import json
import secrets
import ssl
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from queues import GPUS, Shell, wait_until
from slurm_queue import leave_the_network

TOOLS = Path(__file__).resolve().parents[1] / "build/tools/kubernetes/bin"
HOST, PORT = "127.0.0.1", 16443
MOST_WATCHES = 100
PODS = "/api/v1/namespaces/default/pods"
POD = {
    "metadata": {"generateName": "job-"},
    "spec": {
        "containers": [{"name": "job", "image": "none", "resources": {"limits": {"nvidia.com/gpu": 1}}}]
    },
}


class Kubernetes:
    """etcd syncs to disk, as it does by default. The scheduler's rate limit is lifted."""

    def __init__(self, folder: Path, stack: ExitStack, nodes: int) -> None:
        leave_the_network()
        self._shell = Shell(folder, stack)
        self._shell.env["PATH"] += f":{TOOLS}"
        self._shell.env["TOKEN"] = self._token = secrets.token_hex(16)
        self._ca = folder / "certs/apiserver.crt"
        (folder / "tokens.csv").write_text(f"{self._token},admin,1,system:masters\n")
        self._shell.run("openssl", "genrsa", "-out", "accounts.key")
        self._shell.start("etcd", "--data-dir=etcd")
        server = self._shell.start(
            "kube-apiserver",
            *("--etcd-servers=http://127.0.0.1:2379", f"--bind-address={HOST}", f"--secure-port={PORT}"),
            *(f"--advertise-address={HOST}", "--endpoint-reconciler-type=none", "--cert-dir=certs"),
            *(
                "--token-auth-file=tokens.csv",
                "--authorization-mode=RBAC",
                "--service-cluster-ip-range=10.96.0.0/24",
            ),
            *("--service-account-issuer=https://localhost", "--service-account-key-file=accounts.key"),
            "--service-account-signing-key-file=accounts.key",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
        )
        stack.callback(server.kill)
        wait_until(self._is_ready, "kube-apiserver")
        room = {"cpu": 192, "memory": "2Ti", "pods": 110, "nvidia.com/gpu": GPUS}
        node = {"metadata": {"generateName": "node-"}, "status": {"capacity": room, "allocatable": room}}
        self._post("/api/v1/nodes", node, nodes)

    def submit(self, count: int) -> dict[str, float]:
        return self._post(PODS, POD, count)

    def seconds_to_place(self, count: int) -> float:
        """Starts the scheduler. The time is from its first binding to its last."""
        kubeconfig = {
            "current-context": "bench",
            "clusters": [
                {
                    "name": "bench",
                    "cluster": {"server": f"https://{HOST}:{PORT}", "certificate-authority": str(self._ca)},
                }
            ],
            "users": [{"name": "bench", "user": {"token": self._token}}],
            "contexts": [{"name": "bench", "context": {"cluster": "bench", "user": "bench"}}],
        }
        settings = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "leaderElection": {"leaderElect": False},
            "clientConnection": {"kubeconfig": "kubeconfig.json", "qps": 5000, "burst": 10_000},
        }
        (self._shell.folder / "kubeconfig.json").write_text(json.dumps(kubeconfig))
        (self._shell.folder / "scheduler.json").write_text(json.dumps(settings))
        version = json.load(self._get(f"{PODS}?limit=1"))["metadata"]["resourceVersion"]
        self._shell.start("kube-scheduler", "--config=scheduler.json", "--secure-port=0")
        bound = (pod for pod in self._changed_pods(version) if "nodeName" in pod["spec"])
        times = [time.perf_counter() for _ in itertools.islice(bound, count)]
        return times[-1] - times[0]

    def _changed_pods(self, version: str) -> Iterator[Any]:
        """The server ends a watch that falls behind, so this takes it up again where it was."""
        for _ in range(MOST_WATCHES):
            with self._get(f"{PODS}?watch=true&resourceVersion={version}") as events:
                for event in map(json.loads, events):
                    if event["type"] == "ERROR":
                        raise RuntimeError(f"the watch failed: {event['object']['message']}")
                    version = event["object"]["metadata"]["resourceVersion"]
                    yield event["object"]
        raise RuntimeError(f"the watch was ended {MOST_WATCHES} times")

    def _post(self, path: str, body: object, count: int) -> dict[str, float]:
        return self._shell.post(f"https://{HOST}:{PORT}", self._ca, path, body, count)

    def _get(self, path: str) -> http.client.HTTPResponse:
        connection = http.client.HTTPSConnection(
            HOST, PORT, timeout=60, context=ssl.create_default_context(cafile=self._ca)
        )
        connection.request(
            "GET", path, headers={"Authorization": f"Bearer {self._token}", "Connection": "close"}
        )
        return connection.getresponse()

    def _is_ready(self) -> bool:
        try:
            return all(
                self._get(path).status == http.HTTPStatus.OK
                for path in ("/readyz", "/api/v1/namespaces/default")
            )
        except OSError:
            return False
