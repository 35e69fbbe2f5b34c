"""A real etcd, API server, scheduler and controller manager, in a network namespace of their own."""

import asyncio
import itertools
import json
import os
import secrets
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import kubelet
import pytest
import yaml
from harness import PATIENCE, REPOSITORY, wait_until

TOOLS = REPOSITORY / "build/tools/kubernetes/bin"
SERVER_NAME = "api.weir.test"
CONTROLLERS = (
    "job,garbagecollector,deployment,replicaset,resourcequota,persistentvolume-binder,pvc-protection"
)
GROUPS = {"jobs": "/apis/batch/v1", "deployments": "/apis/apps/v1", "replicasets": "/apis/apps/v1"}


def lack(what):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(what)


class Proxy:
    """Stands between Weir and the API server, to make faults. It ends TLS, but not on its `direct_port`."""

    def __init__(self, root):
        self.root = root
        self.is_silent = False
        self.withheld = None
        self.requests = []
        self._clients = set()
        self._watches = set()
        self._outer = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._outer.load_cert_chain(root / "server.crt", root / "server.key")
        self._inner = {
            "ssl": ssl.create_default_context(cafile=root / "ca.crt"),
            "server_hostname": "localhost",
        }
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        # Keeps the port while nothing listens on it.
        self._holder = socket.socket()
        self._holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self._holder.bind(("127.0.0.1", 0))
        self.port = self._holder.getsockname()[1]
        self._direct = self._run(asyncio.start_server(lambda *ends: self._serve(*ends, {}), "127.0.0.1", 0))
        self.direct_port = self._direct.sockets[0].getsockname()[1]
        self.listen()

    def listen(self):
        self._server = self._run(
            asyncio.start_server(
                lambda *ends: self._serve(*ends, self._inner),
                "127.0.0.1",
                self.port,
                ssl=self._outer,
                reuse_port=True,
            )
        )

    def refuse(self):
        self._call(self._server.close)
        self.hang_up()

    def hang_up(self):
        self._call(lambda: [client.transport.abort() for client in self._clients])

    def spoil_watches(self, event=None):
        """Each open watch gets this event, if there is one, and nothing more."""
        line = json.dumps(event).encode() + b"\n"

        def spoil():
            for client in self._watches:
                client.is_cut_off = True
                client.write(b"%x\r\n%s\r\n" % (len(line), line) if event else b"")

        self._call(spoil)

    def watches(self):
        """How many have been answered, and are open."""
        return self._call(lambda: sum(not client.is_cut_off for client in self._watches))

    def close(self):
        self.refuse()
        self._call(self._direct.close)
        self._holder.close()

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(PATIENCE)

    def _call(self, function):
        async def call():
            return function()

        return self._run(call())

    async def _serve(self, from_client, client, tls):
        self._clients.add(client)
        client.is_cut_off, client.request = False, b""
        with suppress(OSError):
            from_server, server = await asyncio.open_unix_connection(self.root / "api.sock", **tls)
            await asyncio.gather(self._send(from_client, client, server), self._answer(from_server, client))
        self._clients.discard(client)
        self._watches.discard(client)
        client.close()

    async def _send(self, source, client, server):
        with suppress(OSError):
            while data := await source.read(1 << 16):
                if (line := data.partition(b"\r\n")[0]).endswith(b" HTTP/1.1"):
                    client.request = line
                    self._watches.discard(client)
                    self.requests.append(line.decode())
                if not self.is_silent:
                    server.write(data)
        server.transport.abort()

    async def _answer(self, source, client):
        with suppress(OSError):
            while data := await source.read(1 << 16):
                if b"watch=true" in client.request:
                    self._watches.add(client)
                if self.withheld and client.request.startswith(b"POST") and b"/jobs " in client.request:
                    client.is_cut_off = True
                    self.withheld, withheld = None, self.withheld
                    withheld.set()
                if not self.is_silent and not client.is_cut_off:
                    client.write(data)
                    await client.drain()
        if not self.is_silent and not client.is_cut_off:
            client.close()


class Kubernetes:
    """The nodes n1 and n2 have 4 H100s and 16 CPUs each. Weir has just the rights of rbac.yaml."""

    name = "Kubernetes"

    def __init__(self, root):
        self.root = root
        self.server_env, self.server_prefix = {}, []
        # Those of the last `engine`.
        self.namespace = self.token = None
        self._numbers = itertools.count(1)
        self._clusters, self._namespaces = [], []
        self._stack = ExitStack()

    def __enter__(self):
        if not (TOOLS / "kube-apiserver").exists():
            lack("run scripts/install_kubernetes.sh")
        with self._stack:
            self._start()
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def api(self, method, path, body=None):
        """As the admin. A PATCH is a strategic merge. Gives None for what does not exist."""
        status, reply = self._admin.call(method, path, body)
        assert status < 300 or (status == 404 and method != "POST"), reply
        return json.loads(reply) if status < 300 else None

    def path(self, kind, name=""):
        return f"{GROUPS.get(kind, '/api/v1')}/namespaces/{self.namespace}/{kind}/{name}".rstrip("/")

    def refuses_for_quota(self, kind, spec):
        trial = {"metadata": {"name": "trial"}, "spec": spec}
        return b"exceeded quota" in self._admin.call("POST", f"{self.path(kind)}?dryRun=All", trial)[1]

    def items(self, kind):
        return self.api("GET", self.path(kind))["items"]

    def engine(self, cluster, without=(), **settings):
        """`without` names ClusterRoleBindings to leave out."""
        self.namespace = f"test-{next(self._numbers)}"
        self._namespaces.append(self.namespace)
        self._clusters.append(cluster)
        (self.root / "work" / self.namespace).symlink_to(cluster.work)
        self._grant(without)
        self.token = self.new_token()
        kubeconfig = self.write_kubeconfig(cluster.root / f"{self.namespace}.yaml", {"token": self.token})
        return {"kubernetes": {"kubeconfig": str(kubeconfig), "image": "base"} | settings}

    def new_token(self):
        return self.api("POST", self.path("serviceaccounts", "weir/token"), {"spec": {}})["status"]["token"]

    def write_kubeconfig(self, path, user, cluster=None):
        usual = {
            "server": f"https://127.0.0.1:{self.proxy.port}",
            "certificate-authority": str(self.root / "ca.crt"),
        }
        cluster = {key: value for key, value in (usual | (cluster or {})).items() if value is not None}
        config = {
            "current-context": "test",
            "contexts": [
                {"name": "test", "context": {"cluster": "c", "user": "u", "namespace": self.namespace}}
            ],
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "u", "user": user}],
        }
        path.with_suffix(".new").write_text(yaml.safe_dump(config))
        return path.with_suffix(".new").replace(path)

    def certify(self, stem, subject, names=None):
        """Writes `stem`.crt and `stem`.key."""
        signed = [
            "-CA",
            self.root / "ca.crt",
            "-CAkey",
            self.root / "ca.key",
            "-addext",
            "basicConstraints=CA:FALSE",
        ]
        command = [
            "openssl",
            "req",
            "-x509",
            "-nodes",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
        ]
        command += ["-subj", f"/CN={subject}", "-keyout", f"{stem}.key", "-out", f"{stem}.crt"]
        command += signed if stem != self.root / "ca" else []
        command += ["-addext", f"subjectAltName={names}"] if names else []
        subprocess.run(command, check=True, capture_output=True)

    def jobs(self):
        def is_over(job):
            return any(each["type"] in ("Complete", "Failed") for each in job["status"].get("conditions", []))

        live = {job["metadata"]["name"] for job in self.items("jobs") if not is_over(job)}
        running = [pod for pod in self.items("pods") if pod["status"]["phase"] == "Running"]
        return sorted(live | {pod["metadata"].get("labels", {}).get("job-name") for pod in running} - {None})

    def cancel(self, name):
        self.api("DELETE", self.path("jobs", name), {"propagationPolicy": "Background"})

    def forget(self):
        for name in {job["metadata"]["name"] for job in self.items("jobs")} - set(self.jobs()):
            self.cancel(name)

    @contextmanager
    def outage(self):
        self.proxy.refuse()
        try:
            yield
        finally:
            self.proxy.listen()

    @contextmanager
    def silence(self):
        self.proxy.is_silent = True
        try:
            yield
        finally:
            self.proxy.hang_up()
            self.proxy.is_silent = False

    def lose_next_reply(self):
        self.proxy.withheld = withheld = threading.Event()
        return withheld

    def add_node(self, name, gpus, labels=None, taints=(), provider_id="", has_kubelet=True):
        usual = {
            "kubernetes.io/hostname": name,
            "kubernetes.io/arch": "amd64",
            "nvidia.com/gpu.product": "h100",
        }
        has = {"cpu": "16", "memory": "64Gi", "pods": "110", "nvidia.com/gpu": str(gpus)}
        status = {
            "capacity": has,
            "allocatable": has,
            "conditions": [{"type": "Ready", "status": "True"}],
            "addresses": [{"type": "InternalIP", "address": kubelet.ADDRESS}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": kubelet.PORT if has_kubelet else 1}},
        }
        metadata = {"name": name, "labels": usual | (labels or {})}
        spec = {"taints": list(taints), "providerID": provider_id}
        self.api("POST", "/api/v1/nodes", {"metadata": metadata, "spec": spec, "status": status})

    def remove_node(self, name):
        self.api("DELETE", f"/api/v1/nodes/{name}")

    def release_calls(self):
        """Ends the test's pods, which its cluster would otherwise wait for as it closes."""
        for cluster in self._clusters:
            if cluster.server:
                cluster.server.end()
        self._clusters.clear()
        for namespace in self._namespaces:
            for kind, group in GROUPS.items():
                self.api(
                    "DELETE", f"{group}/namespaces/{namespace}/{kind}", {"propagationPolicy": "Background"}
                )
        self._namespaces.clear()
        wait_until(self._remove_pods)

    def reset(self):
        self.release_calls()
        self.proxy.withheld = None
        self.proxy.requests.clear()
        self.api("DELETE", "/api/v1/nodes")
        for name in ("n1", "n2"):
            self.add_node(name, 4)

    def _remove_pods(self):
        pods = self.api("GET", "/api/v1/pods")["items"]
        for pod in pods:
            path = "/api/v1/namespaces/{namespace}/pods/{name}".format_map(pod["metadata"])
            self.api("PATCH", path, {"metadata": {"finalizers": None}})
            self.api("DELETE", path, {"gracePeriodSeconds": 0})
        return not pods

    def _grant(self, without):
        text = (REPOSITORY / "deploy/kubernetes/rbac.yaml").read_text()
        for each in yaml.safe_load_all(text.replace("namespace: weir", f"namespace: {self.namespace}")):
            metadata, kind = each["metadata"], each["kind"]
            if kind == "ClusterRoleBinding" and metadata["name"] in without:
                continue
            if kind in ("Namespace", "ClusterRoleBinding"):
                metadata["name"] = self.namespace + metadata["name"].removeprefix("weir")
            group = "/api/v1" if each["apiVersion"] == "v1" else f"/apis/{each['apiVersion']}"
            scope = f"/namespaces/{self.namespace}" if "namespace" in metadata else ""
            status, reply = self._admin.call("POST", f"{group}{scope}/{kind.lower()}s", each)
            assert status in (201, 409), reply
        wait_until(lambda: self._allows(group="batch", resource="jobs", namespace=self.namespace))
        wait_until(lambda: "weir-survey" in without or self._allows(resource="nodes"))

    def _allows(self, **attributes):
        user = f"system:serviceaccount:{self.namespace}:weir"
        review = {"spec": {"user": user, "resourceAttributes": {"verb": "list", **attributes}}}
        return self.api("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"][
            "allowed"
        ]

    def _spawn(self, name, *command):
        with (self.root / f"{name}.log").open("w") as log:
            process = subprocess.Popen(
                command, cwd=self.root, env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}, stdout=log, stderr=log
            )
        self._stack.callback(process.wait)
        self._stack.callback(process.terminate if name == "kubelet" else process.kill)
        return process

    def _start(self):
        root = self.root
        is_root = os.geteuid() == 0
        unshare = ["unshare", "--net", *([] if is_root else ["--map-root-user"])]
        if subprocess.run([*unshare, "true"], capture_output=True, check=False).returncode != 0:
            lack("cannot make a network namespace")
        (root / "work").mkdir()
        self.certify(root / "ca", "test authority")
        self.certify(root / "server", "API server", f"IP:127.0.0.1,DNS:localhost,DNS:{SERVER_NAME}")
        token = secrets.token_hex()
        (root / "admin.token").write_text(token)
        (root / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
        self._admin = kubelet.Api(root)

        setup = f'ip link set lo up && ip address add {kubelet.ADDRESS}/16 dev lo && exec "$@"'
        holder = self._spawn(
            "kubelet", *unshare, "sh", "-c", setup, "sh", sys.executable, kubelet.__file__, root
        )
        wait_until(lambda: (root / "api.sock").exists() or holder.poll() is not None)
        assert holder.poll() is None, (root / "kubelet.log").read_text()
        enter = [
            "nsenter",
            f"--target={holder.pid}",
            "--net",
            *([] if is_root else ["-U", "--preserve-credentials"]),
        ]

        def start(name, *flags):
            self._spawn(name, *enter, TOOLS / name, *flags)

        etcd = "http://127.0.0.1:2379"
        start(
            "etcd",
            "--data-dir=etcd",
            f"--listen-client-urls={etcd}",
            f"--advertise-client-urls={etcd}",
            "--unsafe-no-fsync",
        )
        start(
            "kube-apiserver",
            *(f"--etcd-servers={etcd}", "--bind-address=127.0.0.1", f"--secure-port={kubelet.API_PORT}"),
            *(f"--advertise-address={kubelet.ADDRESS}", "--endpoint-reconciler-type=none"),
            *("--tls-cert-file=server.crt", "--tls-private-key-file=server.key", "--client-ca-file=ca.crt"),
            *(
                "--token-auth-file=tokens.csv",
                "--authorization-mode=RBAC",
                "--service-cluster-ip-range=10.96.0.0/24",
            ),
            *("--service-account-issuer=https://localhost", "--service-account-key-file=server.crt"),
            *(
                "--service-account-signing-key-file=server.key",
                "--kubelet-preferred-address-types=InternalIP",
            ),
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
        )
        self.proxy = Proxy(root)
        self._stack.callback(self.proxy.close)
        inside = {"server": f"https://127.0.0.1:{kubelet.API_PORT}"}
        admin = self.write_kubeconfig(Path(root, "admin.yaml"), {"token": token}, inside)
        wait_until(self._is_ready)
        flags = [
            f"--kubeconfig={admin}",
            "--secure-port=0",
            "--leader-elect=false",
            "--kube-api-qps=1000",
            "--kube-api-burst=1000",
        ]
        start("kube-scheduler", *flags)
        start("kube-controller-manager", *flags, f"--controllers={CONTROLLERS}")
        self.reset()

    def _is_ready(self):
        with suppress(OSError):
            return self._admin.call("GET", "/readyz")[0] == 200
