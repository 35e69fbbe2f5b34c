"""The exchanges of EGS's Python SDK. Where a set of keys is compared whole, the SDK allows no other."""

from datetime import UTC, datetime, timedelta

import pytest
from clients import NO_KEY, gpr_template, gpu_request
from harness import rented_pool, resource, wait_until

TODAY = datetime.now(UTC).date()
REQUEST_KEYS = {
    *("gprId", "gprName", "sliceName", "clusterName", "numberOfGPUs", "numberOfGPUNodes", "instanceType"),
    *("gpuShape", "memoryPerGPU", "priority", "gpuSharingMode", "estimatedStartTime", "estimatedWaitTime"),
    *("exitDuration", "earlyRelease", "multiNode", "dedicatedNodes", "enableRDMA", "enableSecondaryNetwork"),
}
STATUS_KEYS = {
    *("provisioningStatus", "internalState", "failureReason", "cost", "startTimestamp"),
    *("completionTimestamp", "numGpusAllocated", "retryCount", "delayedCount", "nodes"),
}


class Egs:
    def __init__(self, cluster, key=None):
        self.cluster = cluster
        self.key = key or cluster.env["WEIR_TOKEN"]

    def __call__(self, method, path, body=None):
        reply = self._send(method, path, body)
        assert (reply["statusCode"], reply["status"]) == (200, "OK"), reply
        return reply["data"]

    def refusal(self, method, path, body=None):
        reply = self._send(method, path, body)
        assert set(reply["error"]) == {"errorKey", "message", "data"}
        return reply["statusCode"], reply["message"]

    def exchange(self):
        return self.cluster.http("POST", "/api/v1/auth", {"apiKey": self.key}, NO_KEY)

    def request(self, **changes):
        return self("POST", "/gpr", gpu_request(**changes))["gprId"]

    def get(self, request):
        return self("GET", f"/gpr?gprId={request}")

    def await_status(self, request, status):
        return wait_until(
            lambda: (got := self.get(request))["status"]["provisioningStatus"] == status and got
        )

    def add_key(self, role, **more):
        usual = {
            "name": role,
            "userName": "admin",
            "description": "",
            "role": role,
            "validity": str(TODAY + timedelta(2)),
        }
        return Egs(self.cluster, self("POST", "/api-key", usual | more)["apiKey"])

    def _send(self, method, path, body):
        data = self.exchange().json()["data"]
        assert set(data) == {"token"}
        reply = self.cluster.http(method, f"/api/v1{path}", body, {"WEIR_TOKEN": data["token"]})
        assert set(reply.json()) <= {"statusCode", "status", "message", "data", "error"}
        assert reply.json()["statusCode"] == reply.status
        return reply.json()


@pytest.fixture
def egs(cluster):
    return Egs(cluster)


def test_the_key_exchange_tells_invalid_unknown_and_expired_keys_apart_and_stores_nothing(bare):
    assert Egs(bare).exchange().status == 200
    assert len(bare.items("keys")) == 1
    assert bare.http("POST", "/api/v1/auth", {}, NO_KEY).status == 400
    unknown = Egs(bare, "nonsense").exchange()
    assert (unknown.status, unknown.json()["status"]) == (401, "UNAUTHENTICATED")
    brief = Egs(bare, bare.weir("key", "create", "--expires", "1ms").stdout.strip())
    assert (
        wait_until(lambda: (reply := brief.exchange()).status == 401 and reply).json()["message"]
        == "Api Key has expired"
    )


def test_a_request_holds_gpus_until_it_is_released(egs):
    sent = {"numberOfGPUs": 8, "idleTimeOutDuration": "0d0h20m", "enforceIdleTimeOut": True, "priority": 201}
    sent |= {"enableEviction": False, "requeueOnFailure": True, "gpuShape": "NVIDIA-H100"}
    request = egs.request(**sent)
    held = egs.await_status(request, "Successful")
    assert (set(held) > REQUEST_KEYS, set(held["status"])) == (True, STATUS_KEYS)
    assert held.items() > (sent | {"exitDuration": "0d1h0m", "memoryPerGPU": 80, "gprName": "train"}).items()
    assert (held["status"]["nodes"], held["status"]["numGpusAllocated"]) == (["n1"], 8)
    spec = egs.cluster.json("get", "job", request)["spec"]
    assert (spec["type"], spec["timeLimit"], spec["idleTimeout"], spec["mayPreempt"], spec["retries"]) == (
        "lease",
        "1h",
        "20m",
        False,
        3,
    )

    job = egs.cluster.submit("true", "--gpus", "1", "--priority", "300")
    assert egs.cluster.status("job", job)["state"] == "queued"
    assert egs.refusal("DELETE", "/gpr", {"gprId": request})[0] == 409
    assert egs.refusal("PUT", "/gpr", {"gprId": request, "priority": 1})[0] == 409
    assert egs.refusal("GET", f"/gpr?gprId={job}")[0] == 404
    egs.cluster.weir("extend", request, "30m")
    assert egs.get(request)["exitDuration"] == "1h30m0s"

    assert egs("PUT", "/gpr", {"gprId": request, "earlyRelease": True}) == {}
    assert egs.refusal("PUT", "/gpr", {"gprId": request, "earlyRelease": True})[0] == 409
    done = egs.await_status(request, "Complete")
    assert (done["earlyRelease"], done["status"]["internalState"]) == (True, "Released")
    egs.cluster.weir("wait", job)
    assert egs("GET", "/gpr/list?sliceName=default")["items"] == [done]


def test_a_waiting_request_has_an_estimate_and_can_be_changed_and_cancelled(egs):
    egs.await_status(egs.request(numberOfGPUs=8), "Successful")
    quoted = egs("POST", "/gpr/waittime", gpu_request())
    assert (quoted["clusterName"], quoted["estimatedWaitTime"][:2] in ("1h", "59")) == ("default", True)

    request = egs.request()
    waiting = wait_until(lambda: (got := egs.get(request))["estimatedStartTime"] and got)
    assert (waiting["status"]["provisioningStatus"], waiting["status"]["nodes"]) == ("Queued", None)
    assert datetime.fromisoformat(waiting["estimatedStartTime"]) > datetime.now(UTC) + timedelta(minutes=50)
    egs("PUT", "/gpr", {"gprId": request, "priority": 250})
    egs("PUT", "/gpr", {"gprId": request, "gprName": "renamed"})
    assert egs.get(request).items() > {"priority": 250, "gprName": "renamed"}.items()
    assert egs.refusal("PUT", "/gpr", {"gprId": request, "earlyRelease": True})[0] == 409
    egs("DELETE", "/gpr", {"gprId": request})
    assert egs.cluster.status("job", request)["state"] == "cancelled"


def test_the_cluster_and_the_gpu_are_chosen_for_a_request_that_leaves_them_open(egs):
    cluster = egs.cluster
    cluster.apply(
        resource("NodeGroup", "old", provider="static"),
        resource("Pool", "a-old", nodeGroups=["old"]),
        *rented_pool(),
    )
    cluster.start_agent("n2", "--group", "old", gpus="t4:2", token=cluster.join_token("old"))
    cluster.await_state("nodegroup", "rented", "active")

    def place(**changes):
        anywhere = {"clusterName": "", "enableAutoClusterSelection": True, "enableAutoGpuSelection": True}
        got = egs.await_status(egs.request(**anywhere | changes), "Successful")
        return got["clusterName"], got["gpuShape"], got["instanceType"]

    assert place(numberOfGPUs=7, memoryPerGpu=40) == ("default", "h100", "")
    assert place(memoryPerGpu=16) == ("a-old", "t4", "")
    assert place(memoryPerGpu=16) == ("elastic", "l4", "large")
    assert (
        place(
            numberOfGPUs=1,
            memoryPerGpu=16,
            enableAutoClusterSelection=False,
            preferredClusters=["a-old", "default"],
        )[0]
        == "default"
    )
    status, message = egs.refusal(
        "POST", "/gpr", gpu_request(clusterName="", enableAutoClusterSelection=True, memoryPerGpu=500)
    )
    assert (status, "no cluster can take this" in message) == (422, True)


def test_a_bad_request_is_refused_with_its_cause(egs):
    for change, status, words in (
        ({"exitDuration": ""}, 422, "exitDuration"),
        ({"exitDuration": "soon"}, 422, "exitDuration"),
        ({"enforceIdleTimeOut": True}, 422, "idleTimeOutDuration"),
        ({"numberOfGPUs": 0}, 422, "numberOfGPUs"),
        ({"numberOfGPUs": 9}, 422, "8 h100"),
        ({"numberOfGPUNodes": 0}, 422, "numberOfGPUNodes"),
        ({"priority": 301}, 422, "priority"),
        ({"clusterName": ""}, 422, "clusterName"),
        ({"clusterName": "nowhere"}, 422, "nowhere"),
        ({"sliceName": "nobody"}, 404, "nobody"),
        ({"gpus": 1}, 422, "unknown key"),
    ):
        refused = egs.refusal("POST", "/gpr", gpu_request(**change))
        assert (refused[0], words in refused[1]) == (status, True), refused
    assert egs.cluster.items("jobs") == []
    assert egs.refusal("GET", "/gpr?gprId=gpr-7c29e338")[0] == 404
    assert egs.refusal("POST", "/slice-workspace/kube-config", {})[0] == 501


def test_a_template_is_weirs_and_reads_back_as_it_was_sent(egs):
    sent = gpr_template("short", enforceIdleTimeOut=True, idleTimeOutDuration="0d0h5m")
    assert egs("POST", "/gpr-template", sent) == {"gprTemplateName": "short"}
    assert egs.refusal("POST", "/gpr-template", sent)[0] == 409
    assert egs("GET", "/gpr-template?gprTemplateName=short").items() > sent.items()
    lease = egs.cluster.weir("lease", "--template", "short").stdout.strip()
    assert egs.get(lease).items() > {"numberOfGPUs": 2, "exitDuration": "45m0s", "priority": 150}.items()

    native = egs.cluster.json("get", "template", "short")
    native["spec"]["cpus"] = 3
    egs.cluster.apply(native)
    changed = gpr_template("short", numberOfGPUs=4, requeueOnFailure=False)
    egs("PUT", "/gpr-template", changed)
    [listed] = egs("GET", "/gpr-template/list", {})["items"]
    assert listed.items() > changed.items()
    assert egs.cluster.json("get", "template", "short")["spec"]["cpus"] == 3

    egs("DELETE", "/gpr-template", {"gprTemplateName": "short"})
    assert egs.refusal("PUT", "/gpr-template", changed)[0] == 404


def test_a_binding_gives_a_workspace_its_templates_and_its_default(egs):
    egs.cluster.apply(*rented_pool())
    for name in ("one", "two"):
        egs("POST", "/gpr-template", gpr_template(name, instanceType="a2-highgpu-2g"))
    clusters = [
        {"clusterName": "default", "defaultTemplateName": "one", "templates": ["one", "two"]},
        {"clusterName": "elastic", "defaultTemplateName": "two", "templates": []},
    ]
    binding = {"workspaceName": "default", "clusters": clusters, "enableAutoGPR": True}
    made = egs("POST", "/gpr-template-binding", binding)
    assert set(made) == {"name", "namespace", "clusters", "enableAutoGPR"}
    for sent, got in zip(clusters, made["clusters"], strict=True):
        assert (got.items() > sent.items(), set(got) - set(sent)) == (
            True,
            {"defaultTemplateStatus", "templateStatus"},
        )
    del made["namespace"]
    assert egs("GET", "/gpr-template-binding?gprTemplateBindingName=default") == made
    assert egs("GET", "/gpr-template-binding/list", {}) == {"templateBindings": [made]}

    workspace = egs.cluster.json("get", "workspace", "default")
    assert (workspace["spec"]["templates"], workspace["spec"]["defaultTemplate"]) == (["one", "two"], "one")
    assert len(workspace["status"]["notActedOn"]) == 2
    assert egs.refusal("DELETE", "/gpr-template", {"gprTemplateName": "two"})[0] == 409
    # The default's instance type would fit no node.
    egs.await_status(egs.request(), "Successful")

    egs("PUT", "/gpr-template-binding", binding | {"clusters": clusters[1:]})
    assert egs.cluster.json("get", "workspace", "default")["spec"]["templates"] == ["two"]
    egs("DELETE", "/gpr-template-binding", {"gprTemplateBindingName": "default"})
    assert egs.refusal("GET", "/gpr-template-binding?gprTemplateBindingName=default")[0] == 404

    egs.cluster.apply(resource("Workspace", "default", templates=["two"]))
    assert egs("GET", "/gpr-template-binding?gprTemplateBindingName=default")["clusters"][0]["templates"] == [
        "two"
    ]


def test_the_inventory_shows_each_node_and_what_a_workspace_can_have(egs):
    egs.cluster.apply(*rented_pool(), resource("NodeGroup", "spare", provider="static"))
    egs.cluster.start_agent("n2", "--group", "spare", gpus="t4:1", token=egs.cluster.join_token("spare"))
    request = egs.request(numberOfGPUs=3)
    egs.await_status(request, "Successful")

    inventory = egs("GET", "/inventory/list")
    [node], [spare] = inventory["managedNodes"], inventory["unmanagedNodes"]
    assert (
        node.items()
        > {
            "gpuNodeName": "n1",
            "clusterName": "default",
            "memory": 80,
            "gpuCount": 8,
            "availableGPUs": 5,
        }.items()
    )
    [allocation] = node["allocation"]
    assert (allocation["gprName"], allocation["totalGPUsAllocated"], spare["gpuModelName"]) == (
        request,
        3,
        "t4",
    )

    kinds = egs("GET", "/inventory?sliceName=default")["items"]
    assert [
        (each["clusterName"], each["instanceType"], each["gpuPerNode"], each["totalGpuNodes"])
        for each in kinds
    ] == [
        ("default", "", 8, 1),
        ("elastic", "large", 4, 0),
        ("elastic", "small", 1, 0),
    ]
    assert egs.refusal("GET", "/inventory?sliceName=nobody")[0] == 404


def test_a_workspace_keeps_to_its_clusters_and_takes_its_keys_with_it(egs):
    egs.cluster.apply(*rented_pool())
    sent = {
        "workspaceName": "team",
        "clusters": ["default"],
        "namespaces": ["ml"],
        "username": "u",
        "email": "u@example.org",
    }
    assert egs("POST", "/slice-workspace", sent) == {"workspaceName": "team"}
    assert egs.refusal("POST", "/slice-workspace", sent)[0] == 409
    assert (
        egs.refusal("POST", "/slice-workspace", sent | {"workspaceName": "other", "clusters": ["nowhere"]})[0]
        == 422
    )
    listed = egs("GET", "/slice-workspace/list")
    assert set(listed) == {"workspaces"}
    assert (
        listed["workspaces"][1].items()
        > {
            "name": "team",
            "clusters": ["default"],
            "namespaces": [{"namespace": "ml", "clusters": ["default"]}],
        }.items()
    )
    assert "may use only" in egs.cluster.refusal(
        "submit", "--workspace", "team", "--pool", "elastic", "--", "true"
    )

    member = egs.add_key("Editor", userName="newcomer", workspaceName="team")
    assert "Unix account" in member.refusal("POST", "/gpr", gpu_request(sliceName="team"))[1]
    request = egs.request(sliceName="team")
    assert egs.refusal("DELETE", "/slice-workspace", {"workspaceName": "team"})[0] == 409
    assert egs.cluster.status("workspace", "team")["members"] == ["newcomer"]
    egs("PUT", "/gpr", {"gprId": request, "earlyRelease": True})
    egs.await_status(request, "Complete")
    assert egs("DELETE", "/slice-workspace", {"workspaceName": "team"}) == {}
    assert member.exchange().status == 401


def test_an_editors_key_in_the_name_of_admin_is_no_more_than_an_editors(egs):
    egs.cluster.apply(resource("Workspace", "team"))
    egs.cluster.weir("secret", "set", "own", stdin="v")
    editor = egs.add_key("Editor", workspaceName="team")
    request = editor.request(sliceName="team")
    editor.await_status(request, "Successful")
    assert editor.refusal("POST", "/gpr", gpu_request())[0] == 403
    assert editor.refusal("POST", "/api-key", {})[0] == 403

    native = {"WEIR_TOKEN": editor.key}
    assert [each["metadata"]["name"] for each in egs.cluster.items("jobs", env=native)] == [request]
    assert egs.cluster.items("keys", env=native) == egs.cluster.items("secrets", env=native) == []
    for command in (
        ("run", "--", "true"),
        ("exec", request, "--", "true"),
        ("key", "create"),
        ("delete", "secret", "own"),
        ("drain", "n1"),
    ):
        egs.cluster.refusal(*command, env=native)
    service = resource("Service", "chat", command=["true"], workspace="team")
    assert egs.cluster.http("POST", "services", service, native).status == 403


def test_api_keys_are_listed_without_their_secrets_and_revoked(egs):
    egs.cluster.add_user("plain", default="editor")
    egs.cluster.add_user("watcher", default="viewer")
    owner, viewer = egs.add_key("Owner"), egs.add_key("Viewer", workspaceName="default", description="for CI")
    listed = owner("GET", "/api-key/list?workspaceName=default")["apiKeys"]
    expected = {
        "name": "Viewer",
        "role": "Viewer",
        "description": "for CI",
        "validity": str(TODAY + timedelta(2)),
    }
    assert [each.items() > expected.items() for each in listed].count(True) == 1
    assert viewer.key.split(".")[2] not in str(owner("GET", "/api-key/list"))

    usual = {"name": "new", "role": "Owner", "validity": "2099-01-01"}
    for change, status in (
        ({"name": "Owner"}, 409),
        ({"userName": "plain"}, 409),
        ({"userName": "watcher", "role": "Editor", "workspaceName": "default"}, 409),
        ({"validity": "2020-01-01"}, 422),
        ({"role": "Viewer"}, 422),
    ):
        assert owner.refusal("POST", "/api-key", usual | change)[0] == status
    owner("DELETE", "/api-key", {"apiKey": viewer.key})
    assert viewer.exchange().status == 401
    assert owner.refusal("DELETE", "/api-key", {"apiKey": viewer.key})[0] == 404
