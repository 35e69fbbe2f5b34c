"""What only Kubernetes has. test_engine_contract.py has the rest."""

import base64
import http.client
import json
import subprocess
import sys
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from engine_pool import EnginePool
from harness import PATIENCE, REPOSITORY, is_alive, resource, wait_until
from kubernetes_bed import SERVER_NAME, TOOLS

pytestmark = pytest.mark.engines("Kubernetes")

REPLICA = (REPOSITORY / "tests/e2e/replica.py").read_text().replace('"127.0.0.1"', 'os.environ["POD_IP"]')
PLUGIN = """#!/bin/sh
echo "$1 $WHO $KUBERNETES_EXEC_INFO" >>"$(dirname "$0")/runs"
cat "$(dirname "$0")/answer"
"""


def pool_on(server, bed, pool=None, timeout="1m", **settings):
    return EnginePool(
        server, bed, bed.engine(server, **settings), pool, timeout=timeout, pollInterval="200ms"
    )


@pytest.fixture
def pool(server, bed):
    return pool_on(server, bed)


def await_trouble(server, text):
    return wait_until(lambda: text in (said := server.status("pool", "remote")["engine"]["message"]) and said)


def the_pod(bed):
    [pod] = wait_until(lambda: bed.items("pods"))
    return pod


def variables(pod):
    return {each["name"]: each.get("value", "") for each in pod["spec"]["containers"][0]["env"]}


def encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


def test_each_kind_of_credential_and_of_trust_works(server, bed):
    engine = bed.engine(server)
    root = server.root
    bed.certify(root / "client", f"system:serviceaccount:{bed.namespace}:weir")
    (root / "token").write_text(bed.token + "\n")
    (root / "ca.crt").write_bytes((bed.root / "ca.crt").read_bytes())
    direct = {"server": f"https://127.0.0.1:{bed.proxy.direct_port}"}
    as_data = {"certificate-authority": None, "certificate-authority-data": encoded(root / "ca.crt")}
    pair = {
        "client-certificate-data": encoded(root / "client.crt"),
        "client-key-data": encoded(root / "client.key"),
    }
    token = {"token": bed.token}
    ways = [
        ({"tokenFile": "token"}, {"certificate-authority": "ca.crt"}),
        ({"client-certificate": "client.crt", "client-key": "client.key"}, direct),
        (pair, direct | as_data),
        (token, {"certificate-authority": None, "insecure-skip-tls-verify": True}),
        (token, {"tls-server-name": SERVER_NAME}),
    ]
    for number, (user, cluster) in enumerate(ways):
        engine["kubernetes"]["kubeconfig"] = str(bed.write_kubeconfig(root / f"{number}.yaml", user, cluster))
        EnginePool(server, bed, engine)
        assert server.weir("run", "--", "echo", str(number)).stdout == f"{number}\n"


def test_the_manuals_recipe_makes_a_kubeconfig_that_works(server, bed):
    engine = bed.engine(server)
    manual = (REPOSITORY / "docs/kubernetes.md").read_text()
    recipe = next(block for block in manual.split("```") if "set-credentials weir" in block)
    (server.root / "ca.crt").write_bytes((bed.root / "ca.crt").read_bytes())
    admin = bed.write_kubeconfig(server.root / "admin.yaml", {"tokenFile": str(bed.root / "admin.token")})
    subprocess.run(
        [
            "/bin/sh",
            "-ec",
            recipe.removeprefix("sh").replace("--namespace weir", f"--namespace {bed.namespace}"),
        ],
        cwd=server.root,
        env={"PATH": str(TOOLS), "KUBECONFIG": admin, "API": f"https://127.0.0.1:{bed.proxy.port}"},
        check=True,
        timeout=PATIENCE,
    )
    engine["kubernetes"]["kubeconfig"] = str(server.root / "weir.kubeconfig")
    EnginePool(server, bed, engine)
    assert server.weir("run", "--", "echo", "in").stdout == "in\n"


def test_credentials_that_cannot_work_are_named_and_never_shown(server, bed):
    engine = bed.engine(server)
    bed.certify(server.root / "other", "someone else")
    token = {"token": bed.token}
    faults = [
        ({"auth-provider": {"name": "oidc"}}, {}, "`auth-provider`, which Weir does not support"),
        ({"username": "ada", "password": "hunter2"}, {}, "`username`"),
        ({"token": "hunter2"}, {}, "rejects Weir's credentials"),
        ({"exec": {"command": "no-such-plugin", "installHint": "ask Ada"}}, {}, "ask Ada"),
        (token, {"certificate-authority": "other.crt"}, "certificate problem"),
        (token, {"tls-server-name": "other.weir.test"}, "other.weir.test"),
    ]
    said = ""
    for number, (user, cluster, complaint) in enumerate(faults):
        engine["kubernetes"]["kubeconfig"] = str(
            bed.write_kubeconfig(server.root / f"{number}.yaml", user, cluster)
        )
        server.apply(resource("Pool", "remote", engine=engine))
        said += await_trouble(server, complaint)
    assert not any(secret in said + server.server.output() for secret in ("hunter2", bed.token))


def test_a_plugin_is_run_again_when_its_token_is_rejected_or_expires(server, bed):
    engine = bed.engine(server) | {"pollInterval": "100ms"}
    plugin = server.root / "plugin"
    plugin.write_text(PLUGIN)
    plugin.chmod(0o700)

    def answer(**status):
        (server.root / "next").write_text(json.dumps({"kind": "ExecCredential", "status": status}))
        (server.root / "next").replace(server.root / "answer")

    def runs():
        return (server.root / "runs").read_text().splitlines()

    answer(token="stale")
    call = {"apiVersion": "client.authentication.k8s.io/v1", "command": "./plugin", "args": ["get"]}
    user = {"exec": call | {"env": [{"name": "WHO", "value": "ada"}]}}
    engine["kubernetes"]["kubeconfig"] = str(bed.write_kubeconfig(server.root / "plugin.yaml", user))
    server.apply(resource("Pool", "remote", engine=engine))
    await_trouble(server, "rejects")
    answer(token=bed.token, expirationTimestamp="2001-01-01T00:00:00Z")
    EnginePool(server, bed, engine)
    server.start_job(server.gate().wait)
    before = len(runs())
    wait_until(lambda: len(runs()) > before)
    assert runs()[0].startswith('get ada {"apiVersion":"client.authentication.k8s.io/v1"')


def test_in_a_pod_the_service_accounts_token_is_used_as_it_rotates(server, bed):
    bed.engine(server)
    account = server.root / "account"
    account.mkdir()
    (account / "ca.crt").write_bytes((bed.root / "ca.crt").read_bytes())
    (account / "namespace").write_text(bed.namespace)
    (account / "token").write_text("expired")
    server.env |= {
        "KUBERNETES_SERVICE_HOST": "127.0.0.1",
        "KUBERNETES_SERVICE_PORT": str(bed.proxy.port),
        "WEIR_SERVICE_ACCOUNT_DIR": str(account),
    }
    server.restart_server()
    engine = {"kubernetes": {"image": "base"}}
    server.apply(resource("Pool", "remote", engine=engine))
    await_trouble(server, "rejects")
    (account / "token").write_text(bed.token)
    EnginePool(server, bed, engine)
    assert server.weir("run", "--", "echo", "inside").stdout == "inside\n"


def test_without_the_right_to_see_nodes_jobs_still_run(server, bed):
    pool_on(server, bed, without=["weir-survey"])
    assert "forbidden" in await_trouble(server, "nodes are not shown")
    assert server.weir("run", "--gpus", "1", "--", "echo", "ran").stdout == "ran\n"


@pytest.mark.parametrize("code", [410, 504, None])
def test_watches_recover_from_an_error_event_and_from_silence(server, bed, code):
    wait_until(lambda: bed.proxy.watches() == 0)
    pool_on(server, bed, timeout="1m" if code else "2s")
    gate = server.gate()
    job = server.start_job(f"{gate.wait}; echo done")
    wait_until(lambda: bed.proxy.watches() == 5)
    bed.proxy.spoil_watches(code and {"type": "ERROR", "object": {"kind": "Status", "code": code}})
    gate.open()
    bed.add_node("n3", 4)
    server.weir("wait", job)
    wait_until(lambda: "n3" in server.statuses("nodes"))
    assert server.logs(job) == "done\n"


def test_nodes_show_why_they_take_no_jobs_and_what_others_use(server, bed):
    ours = {"team": "ml"}
    bed.add_node("free", 4, ours, [{"key": "ml", "value": "yes", "effect": "NoSchedule"}])
    bed.add_node("tainted", 4, ours, [{"key": "repair", "effect": "NoSchedule"}])
    for name in ("cordoned", "down"):
        bed.add_node(name, 4, ours)
    pool_on(server, bed, nodeSelector=ours, tolerations=[{"key": "ml"}])
    bed.api("PATCH", "/api/v1/nodes/cordoned", {"spec": {"unschedulable": True}})
    down = {"type": "Ready", "status": "Unknown", "message": "no heartbeat"}
    bed.api("PATCH", "/api/v1/nodes/down/status", {"status": {"conditions": [down]}})
    container = {"name": "theirs", "image": "any", "resources": {"limits": {"nvidia.com/gpu": "3"}}}
    theirs = {"metadata": {"name": "theirs"}, "spec": {"nodeName": "free", "containers": [container]}}
    bed.api("POST", "/api/v1/namespaces/default/pods", theirs)
    wait_until(lambda: [int(each["inUse"]) for each in server.status("node", "free")["gpus"]] == [1, 1, 1, 0])
    wait_until(lambda: "no heartbeat" in server.status("node", "down")["message"])
    nodes = server.statuses("nodes")
    assert sorted(nodes) == ["cordoned", "down", "free", "tainted"]
    assert "repair:NoSchedule" in nodes["tainted"]["message"]
    assert "cordoned" in nodes["cordoned"]["message"]


def test_a_list_longer_than_a_page_is_read_whole(server, bed):
    for number in range(260):
        bed.add_node(f"many-{number}", 1)
    assert pool_on(server, bed).status()["nodes"] == 262
    assert any("continue=" in request for request in bed.proxy.requests)


def test_selectors_models_and_architecture_choose_the_node(server, bed):
    bed.add_node("old", 4, {"nvidia.com/gpu.product": "NVIDIA-A100-SXM4-80GB"})
    bed.add_node("arm", 4, {"kubernetes.io/arch": "arm64"})
    bed.add_node("near", 4, {"rack": "b"})
    pool_on(server, bed)
    for flags, node in [
        (["--gpus", "a100:1"], "old"),
        (["--arch", "arm64"], "arm"),
        (["--selector", "rack=a|b"], "near"),
    ]:
        assert server.weir("run", *flags, "--", "printenv", "WEIR_NODE").stdout == f"{node}\n"


def test_the_pools_and_the_jobs_settings_reach_the_pod(server, bed):
    for name, value in [("weir-low", 1), ("weir-high", 2)]:
        bed.api(
            "POST", "/apis/scheduling.k8s.io/v1/priorityclasses", {"metadata": {"name": name}, "value": value}
        )
    bed.api(
        "POST", "/apis/node.k8s.io/v1/runtimeclasses", {"metadata": {"name": "nvidia"}, "handler": "nvidia"}
    )
    classes = [{"minPriority": 200, "name": "weir-high"}, {"minPriority": 50, "name": "weir-low"}]
    volume = {"claim": "data", "mountPath": str(server.root), "readOnly": True}
    pool_on(
        server,
        bed,
        priorityClasses=classes,
        runtimeClass="nvidia",
        serviceAccount="jobs",
        imagePullSecrets=["pull"],
        volumes=[volume],
    )
    server.apply(
        resource(
            "User",
            "ada",
            unixAccount="ada",
            uid=1234,
            gid=2345,
            workspaces=[{"name": "default", "role": "editor"}],
        )
    )
    ada = {"WEIR_TOKEN": server.weir("key", "create", "--user", "ada").stdout.strip()}
    flags = ["--cpus", "1.5", "--memory", "2Gi", "--shm-size", "1Gi", "--grace", "7s", "--image", "own:1"]
    job = server.submit(
        "true", *flags, "--name", "any text: at all", "--env", "NVIDIA_VISIBLE_DEVICES=all", env=ada
    )
    wait_until(lambda: 'persistentvolumeclaim "data" not found' in server.status("job", job)["message"])
    pod = the_pod(bed)
    spec, [container] = pod["spec"], pod["spec"]["containers"]
    assert (spec["priorityClassName"], spec["runtimeClassName"], spec["serviceAccountName"]) == (
        "weir-low",
        "nvidia",
        "jobs",
    )
    assert (spec["imagePullSecrets"], spec["terminationGracePeriodSeconds"]) == ([{"name": "pull"}], 7)
    assert (spec["securityContext"]["runAsUser"], spec["securityContext"]["runAsGroup"]) == (1234, 2345)
    assert (container["image"], container["workingDir"]) == ("own:1", str(server.work))
    assert container["resources"]["requests"] == {"cpu": "1500m", "memory": str(2 << 30)}
    assert spec["volumes"][0]["emptyDir"] == {"medium": "Memory", "sizeLimit": str(1 << 30)}
    assert spec["volumes"][1]["persistentVolumeClaim"] == {"claimName": "data", "readOnly": True}
    assert variables(pod)["NVIDIA_VISIBLE_DEVICES"] == "void"
    assert pod["metadata"]["annotations"]["weir/name"] == "any text: at all"

    server.weir("cancel", job)
    wait_until(lambda: not bed.items("pods"))
    server.submit("true", "--priority", "200")
    assert the_pod(bed)["spec"]["priorityClassName"] == "weir-high"


def test_a_gangs_service_and_secret_go_with_its_job(server, bed, pool):
    server.weir("secret", "set", "token", stdin="hunter2")
    gate = server.gate()
    job = server.start_job(
        gate.wait, "--nodes", "2", "--gpus", "1", "--secret", "TOKEN=token", "--time", "1h"
    )
    [service], [made], pods = bed.items("services"), bed.items("jobs"), bed.items("pods")
    assert (service["spec"]["clusterIP"], service["spec"]["publishNotReadyAddresses"]) == ("None", True)
    assert {pod["spec"]["nodeName"] for pod in pods} == {"n1", "n2"}
    names = sorted("{hostname}.{subdomain}".format_map(pod["spec"]) for pod in pods)
    assert {variables(pod)["MASTER_ADDR"] for pod in pods} == {names[0]}
    assert "hunter2" not in json.dumps([made, pods])
    assert (pods[0]["spec"]["automountServiceAccountToken"], len(bed.items("secrets"))) == (False, 1)
    wait_until(lambda: all(3600 < pod["spec"]["activeDeadlineSeconds"] < 3700 for pod in bed.items("pods")))
    gate.open()
    server.weir("wait", job)
    wait_until(lambda: not any(bed.items(kind) for kind in ("jobs", "pods", "services", "secrets")))


def test_a_job_waits_for_kueue_and_a_second_admission_does_not_run_it_again(server, bed):
    """The test plays Kueue's part."""
    pool = pool_on(server, bed, kueueQueue="research")
    job = server.submit(f"{pool.note('$WEIR_ATTEMPT')}; exec {server.gate().wait}")
    pool.await_message(job, "the cluster has no Kueue")
    [made] = bed.items("jobs")
    assert (made["metadata"]["labels"]["kueue.x-k8s.io/queue-name"], made["spec"]["suspend"]) == (
        "research",
        True,
    )

    def suspend(value):
        bed.api("PATCH", bed.path("jobs", made["metadata"]["name"]), {"spec": {"suspend": value}})

    suspend(False)
    wait_until(pool.notes)
    server.server.end()
    suspend(True)
    wait_until(lambda: the_pod(bed)["status"]["phase"] == "Failed")
    suspend(False)
    wait_until(lambda: len(bed.items("pods")) == 2)
    server.start_server()
    wait_until(lambda: "Kueue" in server.status("job", job)["message"])
    assert (server.status("job", job)["attempts"][0]["cause"], pool.notes()) == ("interrupted", ["1"])


def test_a_quota_makes_a_job_wait_with_its_reason_and_an_invalid_one_is_refused(server, bed, pool):
    pod = {"restartPolicy": "Never", "containers": [{"name": "any", "image": "any"}]}

    def limit(kind, spec, hard):
        bed.api("DELETE", bed.path("resourcequotas"))
        bed.api("POST", bed.path("resourcequotas"), {"metadata": {"name": "tight"}, "spec": {"hard": hard}})
        wait_until(lambda: bed.refuses_for_quota(kind, spec))

    limit("jobs", {"template": {"spec": pod}}, {"count/jobs.batch": "0"})
    job = server.submit("true")
    assert pool.await_message(job, "exceeded quota")["state"] == "queued"
    server.weir("cancel", job)
    limit("pods", pod, {"pods": "0"})
    job = server.submit("true")
    assert pool.await_message(job, "limited: pods=0")["state"] == "queued"
    bed.api("DELETE", bed.path("resourcequotas"))
    server.weir("wait", job)

    pool.spec["engine"]["kubernetes"]["runtimeClass"] = "Not.Valid"
    pool.apply()
    assert "Kubernetes refused it" in server.await_state("job", server.submit("true"), "failed")["message"]


def test_each_way_of_failing_has_its_cause(server, pool):
    for words, cause, text in [
        (["--", "sh", "-c", "kill -9 $$"], "outOfMemory", "memory"),
        (["--image", "missing", "--", "true"], "startFailed", "ErrImagePull: missing: not found"),
        (["--", "no-such-program"], "startFailed", "no-such-program"),
    ]:
        status = server.await_state("job", server.weir("submit", *words).stdout.strip(), "failed")
        assert status["reason"] == cause
        assert text in status["message"]


def test_an_evicted_job_runs_again_and_a_deleted_one_keeps_its_last_words(server, bed, pool):
    job = server.submit(
        "trap 'echo last words; exit 0' TERM; echo try $WEIR_ATTEMPT; while :; do sleep 0.1; done"
    )
    server.await_state("job", job, "running")
    server.await_log(job, "try 1")
    name = the_pod(bed)["metadata"]["name"]
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    bed.api("POST", bed.path("pods", f"{name}/eviction"), eviction)
    server.await_log(job, "try 2")
    wait_until(lambda: len(bed.items("pods")) == 1)
    bed.api("DELETE", bed.path("pods", the_pod(bed)["metadata"]["name"]))
    status = wait_until(
        lambda: (status := server.status("job", job))["state"] in ("cancelled", "failed") and status
    )
    assert [each["cause"] for each in status["attempts"]] == ["interrupted", "cancelled"]
    assert server.logs(job, "--attempt", "2") == "try 2\nlast words\n"


def test_a_job_that_the_scheduler_preempts_is_queued_again(server, bed, pool):
    bed.remove_node("n2")
    bed.api(
        "POST", "/apis/scheduling.k8s.io/v1/priorityclasses", {"metadata": {"name": "theirs"}, "value": 9}
    )
    job = server.start_job(f"exec {server.gate().wait}", "--gpus", "4")
    container = {"name": "theirs", "image": "any", "resources": {"limits": {"nvidia.com/gpu": "4"}}}
    spec = {"priorityClassName": "theirs", "containers": [container]}
    bed.api("POST", "/api/v1/namespaces/default/pods", {"metadata": {"name": "theirs"}, "spec": spec})
    [attempt] = pool.await_message(job, "Insufficient nvidia.com/gpu")["attempts"]
    assert attempt["cause"] == "interrupted"


def test_a_waiting_gang_that_is_held_never_starts_and_then_runs_once(server, bed, pool):
    gate = pool.fill()
    job = server.submit(pool.note("$NODE_RANK"), "--nodes", "2", "--gpus", "4")
    pool.await_message(job, "Insufficient nvidia.com/gpu")
    server.weir("hold", job)
    wait_until(lambda: len(bed.items("pods")) == 2)
    gate.open()
    server.weir("unhold", job)
    server.weir("wait", job)
    assert (sorted(pool.notes()), len(server.status("job", job)["attempts"])) == (["0", "1"], 1)


def test_an_exit_code_outlives_its_job_and_a_job_that_is_gone_is_never_made_again(server, bed, pool):
    gate = server.gate()
    ended = server.start_job(f"{gate.wait}; exit 3")
    lost = server.start_job(f"{pool.note('ran')}; exec {server.gate().wait}")
    wait_until(pool.notes)
    server.server.end()
    gate.open()
    wait_until(lambda: len(bed.jobs()) == 1)
    bed.forget()
    [pod] = [each for each in bed.items("pods") if each["metadata"]["annotations"]["weir/job"] == lost]
    bed.api("PATCH", bed.path("pods", pod["metadata"]["name"]), {"metadata": {"finalizers": None}})
    bed.cancel(bed.jobs()[0])
    wait_until(lambda: len(bed.items("pods")) == 1)
    server.start_server()
    assert server.await_state("job", ended, "failed")["exitCode"] == 3
    assert (server.await_state("job", lost, "failed")["reason"], pool.notes()) == ("nodeLost", ["ran"])
    wait_until(lambda: not bed.items("pods"))


def test_a_long_log_has_no_gap_or_repeat_after_a_restart_or_a_lost_connection(server, bed, pool):
    gates = [server.gate() for _ in range(2)]
    job = server.submit(f"seq 200000; {gates[0].wait}; seq 200001 300000; {gates[1].wait}; printf end")
    server.await_log(job, "\n200000\n")
    wait_until(lambda: "weir/log-mark" in the_pod(bed)["metadata"]["annotations"])
    pool.restart_server()
    gates[0].open()
    server.await_log(job, "\n300000\n")
    bed.proxy.hang_up()
    gates[1].open()
    server.weir("wait", job)
    assert server.logs(job).split("\n") == [*map(str, range(1, 300001)), "end"]


def test_a_kubelet_that_cannot_be_reached_does_not_keep_a_job_from_ending(server, bed):
    bed.add_node("mute", 8, has_kubelet=False)
    pool_on(server, bed)
    job = server.submit("echo unseen", "--gpus", "8")
    server.weir("wait", job)
    assert "could not be fetched" in server.logs(job)


def service(**spec):
    usual = {
        "command": [sys.executable, "-c", REPLICA],
        "pool": "remote",
        "gpus": {"count": 1},
        "grace": "1s",
    }
    return resource("Service", "chat", **usual | {"healthCheck": {"path": "/"}} | spec)


def await_replicas(server, count):
    def ready():
        status = server.status("service", "chat")
        return status["state"] == "ready" and len(status["replicas"]) == count and status["replicas"]

    return wait_until(ready)


def call(server, path="/", **options):
    return server.http("POST" if "body" in options else "GET", f"services/chat/endpoint{path}", **options)


def test_a_services_endpoint_passes_requests_on_and_streams(server, bed, pool):
    server.apply(service(replicas=2))
    await_replicas(server, 2)
    [deployment] = bed.items("deployments")
    [container] = deployment["spec"]["template"]["spec"]["containers"]
    assert deployment["spec"]["replicas"] == 2
    assert {
        container[f"{kind}Probe"]["httpGet"]["path"] for kind in ("startup", "readiness", "liveness")
    } == {"/"}

    reply = call(
        server, "/v1/chat?a=b%20c", body="hello", headers={"Impersonate-User": "admin", "X-Own": "1"}
    )
    seen = reply.json()
    assert (seen["path"], seen["body"], seen["env"]["HF_HOME"]) == (
        "/v1/chat?a=b%20c",
        "hello",
        "/models/huggingface",
    )
    assert (seen["headers"]["Weir-User"], seen["headers"]["X-Own"]) == ("admin", "1")
    assert not {"Authorization", "Impersonate-User"} & set(seen["headers"])
    assert "Set-Cookie" not in reply.headers
    assert len({call(server).json()["pid"] for _ in range(4)}) == 2
    assert call(server, "/large?blocks=1000000").body == b"0123456789abcdef" * 1000000
    assert call(server, env={"WEIR_TOKEN": None}).status == 401
    assert [call(server, path).status for path in ("/../log", "/%2e%2e/log")] == [400, 400]

    gate = server.gate()
    with closing(http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=PATIENCE)) as connection:
        key = {"Authorization": f"Bearer {server.env['WEIR_TOKEN']}"}
        connection.request("GET", f"/weir/v1/services/chat/endpoint/stream?gate={gate.path}", headers=key)
        response = connection.getresponse()
        assert response.readline() == b"first\n"
        gate.open()
        assert response.read() == b"last\n"


def test_replicas_outlive_their_pods_and_the_server_and_are_scaled_and_updated(server, bed, pool):
    def slots():
        return {
            pod["metadata"]["name"]: pod["metadata"]["annotations"].get("weir/slot")
            for pod in bed.items("pods")
        }

    server.apply(service(replicas=2))
    jobs = [each["job"] for each in await_replicas(server, 2)]
    before = slots()
    pool.restart_server()
    await_replicas(server, 2)
    assert slots() == before

    bed.api("DELETE", bed.path("pods", min(before)))
    wait_until(lambda: min(before) not in slots() and set(slots().values()) == set(before.values()))
    assert [each["job"] for each in await_replicas(server, 2)] == jobs

    server.apply(service(replicas=1))
    [kept] = await_replicas(server, 1)
    wait_until(lambda: list(slots().values()) == [min(before.values())])
    pid = call(server, "/first").json()["pid"]
    server.await_log(kept["job"], "GET /first")
    server.weir("cancel", kept["job"])
    server.await_state("job", kept["job"], "cancelled")
    assert not is_alive(pid)

    server.apply(service(env={"VERSION": "2"}))
    wait_until(lambda: (reply := call(server)).status == 200 and "VERSION" in reply.json()["env"])
    wait_until(lambda: len(bed.items("deployments")) == 1)
    server.weir("delete", "service", "chat")
    wait_until(lambda: not bed.items("deployments") and not bed.items("pods"))


def test_a_replica_that_crashes_says_so_and_logs_each_try_once(server, bed, pool):
    server.apply(service(command=["sh", "-c", "echo try $$; sleep 0.5; exit 3"]))
    wait_until(lambda: "CrashLoopBackOff" in server.status("service", "chat")["message"])
    [replica] = server.status("service", "chat")["replicas"]
    lines = wait_until(lambda: len(lines := server.logs(replica["job"]).splitlines()) > 1 and lines)
    assert len(set(lines)) == len(lines)
    assert call(server).status == 503


@pytest.mark.parametrize("retain", [True, False])
def test_a_services_volume_holds_its_presets_cache_and_goes_unless_it_is_retained(server, bed, pool, retain):
    volume = {"size": "3Gi", "storageClass": "fast", "mountPath": "/weights", "retain": retain}
    server.apply(service(command=[], preset={"engine": "vllm", "model": "some/model"}, volume=volume))
    pod = the_pod(bed)
    [claim], [container] = bed.items("persistentvolumeclaims"), pod["spec"]["containers"]
    assert (claim["spec"]["storageClassName"], claim["spec"]["resources"]["requests"]["storage"]) == (
        "fast",
        str(3 << 30),
    )
    assert pod["spec"]["volumes"][-1]["persistentVolumeClaim"]["claimName"] == claim["metadata"]["name"]
    assert (container["volumeMounts"][-1]["mountPath"], variables(pod)["HF_HOME"]) == (
        "/weights",
        "/weights/huggingface",
    )
    assert container["command"][3:] == ["--host", "0.0.0.0", "--port", "8000"]
    wait_until(lambda: "PersistentVolumeClaim" in server.status("service", "chat")["message"])

    server.weir("delete", "service", "chat")
    wait_until(lambda: not bed.items("deployments"))
    server.weir("run", "--", "true")
    wait_until(lambda: len(bed.items("persistentvolumeclaims")) == retain)


def test_a_service_uses_an_existing_claim_and_its_owners_secrets(server, bed, pool):
    server.weir("secret", "set", "token", stdin="hunter2")
    server.apply(
        service(volume={"existingClaim": "theirs", "accessMode": "ReadOnlyMany"}, secrets={"KEY": "token"})
    )
    source = the_pod(bed)["spec"]["volumes"][-1]["persistentVolumeClaim"]
    assert (source, bed.items("persistentvolumeclaims")) == ({"claimName": "theirs", "readOnly": True}, [])
    assert [base64.b64decode(each["data"]["KEY"]) for each in bed.items("secrets")] == [b"hunter2"]
    server.weir("delete", "service", "chat")
    wait_until(lambda: not bed.items("secrets"))


def test_the_example_is_accepted(server):
    text = (REPOSITORY / "examples/kubernetes.yaml").read_text()
    server.weir("apply", "-f", "-", stdin=text.replace("/etc/weir", str(server.root)))
    wait_until(lambda: "has no kubeconfig" in server.status("pool", "cluster")["engine"]["message"])
