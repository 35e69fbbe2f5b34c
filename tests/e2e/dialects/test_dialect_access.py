"""Who may use which route of which dialect. The routes come from the source, so none can be forgotten."""

import json
import re

import pytest
from clients import CLUSTER, GROUP, NO_KEY, call_pcs, call_smarter, compute, gpr_template, gpu_request, host
from harness import REPOSITORY, resource

ADMIN = {"admin"}
EDITORS = ADMIN | {"editor"}
MEMBERS = EDITORS | {"viewer"}
# As in the native API, any user sees pools, nodes and templates. A list holds only what the caller may see.
USERS = MEMBERS | {"outsider"}
ROLES = sorted(USERS | {"nobody"})


def found_in(dialect, pattern):
    files = (REPOSITORY / "src/api/dialects" / dialect).glob("*.cpp")
    return {each for file in files for each in re.findall(pattern, file.read_text())}


@pytest.fixture
def people(machine):
    """The workspace lab, which is a PCS cluster too. The outsider is an editor of another."""
    machine.start_server("--pcs-provider", "local")
    machine.start_agent("n1")
    assert call_pcs(machine, machine.json("key", "create", "--aws"), "CreateCluster", CLUSTER).status == 200
    return {
        "nobody": NO_KEY,
        "outsider": machine.add_user("outsider", default="editor"),
        "viewer": machine.add_user("viewer", lab="viewer"),
        "editor": machine.add_user("editor", lab="editor"),
        "admin": {},
    }


@pytest.mark.parametrize("role", ROLES)
def test_pcs(machine, people, role):
    admin = machine.json("key", "create", "--aws")
    lab = {"clusterIdentifier": "lab"}
    group, queue = lab | {"computeNodeGroupIdentifier": "gpus"}, lab | {"queueIdentifier": "train"}
    call_pcs(
        machine,
        admin,
        "CreateComputeNodeGroup",
        GROUP | {"scalingConfiguration": {"minInstanceCount": 1, "maxInstanceCount": 1}},
    )
    arn = {
        "resourceArn": call_pcs(machine, admin, "CreateQueue", lab | {"queueName": "train"}).json()["queue"][
            "arn"
        ]
    }
    machine.await_state("nodegroup", "gpus", "active")
    table = {
        "ListClusters": (USERS, {}),
        "GetCluster": (MEMBERS, lab),
        "GetComputeNodeGroup": (MEMBERS, group),
        "GetQueue": (MEMBERS, queue),
        "ListComputeNodeGroups": (MEMBERS, lab),
        "ListQueues": (MEMBERS, lab),
        "ListTagsForResource": (MEMBERS, arn),
        "RegisterComputeNodeGroupInstance": (ADMIN, lab | {"bootstrapId": "gpus-2"}),
        "TagResource": (ADMIN, arn | {"tags": {"a": "b"}}),
        "UntagResource": (ADMIN, arn | {"tagKeys": ["a"]}),
        "CreateCluster": (ADMIN, CLUSTER | {"clusterName": "new"}),
        "CreateComputeNodeGroup": (ADMIN, GROUP | {"computeNodeGroupName": "new"}),
        "CreateQueue": (ADMIN, lab | {"queueName": "new"}),
        "UpdateCluster": (ADMIN, lab),
        "UpdateComputeNodeGroup": (ADMIN, group),
        "UpdateQueue": (ADMIN, queue),
        "DeleteQueue": (ADMIN, queue),
        "DeleteComputeNodeGroup": (ADMIN, group),
        "DeleteCluster": (ADMIN, {"clusterIdentifier": "new"}),
    }
    assert set(table) == found_in("pcs", r'\{"(\w+)", Manner::')
    assert len(table) == 19

    pair = role != "nobody" and machine.json("key", "create", "--aws", env=people[role])
    for operation, (allowed, request) in table.items():
        if pair:
            reply = call_pcs(machine, pair, operation, request)
        else:
            reply = machine.http(
                "POST", "/", request, NO_KEY, {"X-Amz-Target": f"AWSParallelComputingService.{operation}"}
            )
        assert reply.status == (200 if role in allowed else 403), (operation, reply.body)
    if role == "outsider":
        assert call_pcs(machine, pair, "ListClusters", {}).json() == {"clusters": []}


def check_routes(machine, env, role, dialect, table, public):
    """`table` is in an order in which each can succeed: route, who may, path, body, and perhaps a status."""
    assert {each[0] for each in table} | public == {
        f"{method or 'POST'} {path}"
        for method, path in found_in(dialect, r'route\(\s*(?:"(\w+)"|kAnyMethod),\s*"([^"]+)"')
    }
    for route, allowed, path, body, *status in table:
        method, pattern = route.split()
        reply = machine.http(method, f"/api/v1{path or pattern}", body, env)
        refused = 401 if role == "nobody" else 403
        assert reply.status == ((status or [200])[0] if role in allowed else refused), (route, reply.body)
        assert (
            role != "outsider" or reply.status != 200 or not re.search(rb'"lab"|confidential', reply.body)
        ), route


@pytest.mark.parametrize("role", ROLES)
def test_egs(machine, people, role):
    request = gpu_request(sliceName="lab", numberOfGPUs=8, gprName="confidential")
    for _ in range(2):
        machine.http("POST", "/api/v1/gpr", request, people["editor"])
    machine.apply(resource("Template", "bound"))
    binding = {"workspaceName": "lab", "clusters": [{"clusterName": "default", "templates": ["bound"]}]}
    machine.http("POST", "/api/v1/gpr-template-binding", binding)
    key = {
        "name": "new",
        "userName": role,
        "role": "Viewer",
        "workspaceName": "lab",
        "validity": "2099-01-01",
    }
    spare = machine.weir("key", "create", "--user", "editor").stdout
    table = [
        ("GET /gpr", MEMBERS, "/gpr?gprId=1", None),
        ("GET /gpr/list", MEMBERS, "/gpr/list?sliceName=lab", None),
        ("GET /inventory", MEMBERS, "/inventory?sliceName=lab", None),
        ("GET /inventory/list", USERS, "", None),
        ("GET /slice-workspace/list", USERS, "", None),
        ("GET /gpr-template", USERS, "/gpr-template?gprTemplateName=bound", None),
        ("GET /gpr-template/list", USERS, "", {}),
        ("GET /gpr-template-binding", MEMBERS, "/gpr-template-binding?gprTemplateBindingName=lab", None),
        ("GET /gpr-template-binding/list", USERS, "", {}),
        ("POST /gpr/waittime", EDITORS, "", request),
        ("POST /gpr", EDITORS, "", request),
        ("DELETE /gpr", EDITORS, "", {"gprId": "2"}),
        ("PUT /gpr", EDITORS, "", {"gprId": "1", "earlyRelease": True}),
        ("POST /gpr-template", ADMIN, "", gpr_template("new")),
        ("PUT /gpr-template", ADMIN, "", gpr_template("new")),
        ("DELETE /gpr-template", ADMIN, "", {"gprTemplateName": "new"}),
        ("PUT /gpr-template-binding", ADMIN, "", binding),
        ("DELETE /gpr-template-binding", ADMIN, "", {"gprTemplateBindingName": "lab"}),
        ("POST /gpr-template-binding", ADMIN, "", binding),
        ("POST /slice-workspace", ADMIN, "", {"workspaceName": "new"}),
        ("DELETE /slice-workspace", ADMIN, "", {"workspaceName": "new"}),
        ("POST /api-key", ADMIN, "", key),
        ("GET /api-key/list", ADMIN, "", None),
        ("DELETE /api-key", ADMIN, "", {"apiKey": spare}),
        ("POST /slice-workspace/kube-config", USERS, "", {}, 501),
        ("POST /inference-endpoint/{path}", USERS, "/inference-endpoint", {}, 501),
    ]
    check_routes(machine, people[role], role, "egs", table, {"POST /auth"})


@pytest.mark.parametrize("role", ROLES)
def test_determined(machine, people, role):
    machine.start_job(machine.gate().wait, "--gpus", "1", "--name", "confidential", env=people["editor"])
    readable = (
        "me",
        "auth/user",
        "resource-pools",
        "agents",
        "tasks",
        "job-queues",
        "job-queues-v2",
        "job-queues/stats",
    )
    of_agent = ("/agents/{name}", "/agents/{name}/slots/{slot}")
    table = [
        *((f"GET /{path}", USERS, "", None) for path in readable),
        *(
            (f"GET {path}", USERS, path.format(name="n1", slot=0), None)
            for path in (*of_agent, "/agents/{name}/slots")
        ),
        ("POST /job-queues", EDITORS, "", {"updates": [{"jobId": "1", "priority": 5}]}),
        *(
            (f"POST {path}/{verb}", ADMIN, f"{path.format(name='n1', slot=0)}/{verb}", None)
            for path in of_agent
            for verb in ("disable", "enable")
        ),
        ("POST /auth/logout", USERS, "", None),
        ("POST /{path}", USERS, "/experiments", None, 501),
    ]
    check_routes(machine, people[role], role, "determined", table, {"POST /auth/login"})


@pytest.mark.parametrize("role", ROLES)
def test_smarter(machine, people, role):
    machine.weir("cloud", "stop")
    machine.apply(compute("l4"), compute("spare", price="2"))
    machine.weir("apply", "-f", "-", stdin=json.dumps(host("confidential")), env=people["editor"])
    new_host = host("new")
    new_host["metadata"]["annotations"] = [{"weir/workspace": "lab"}]
    kinds = ("llmhostcompute", "llmhost")
    table = [
        *((command, USERS, "", None) for command in ("status", "version", "whoami")),
        *(
            (f"{verb}/{kind}", USERS, "", None)
            for verb in ("get", "example-manifest", "json-schema")
            for kind in kinds
        ),
        *((f"get/{kind}s", USERS, "", None) for kind in kinds),
        ("describe/llmhostcompute", USERS, "l4", None),
        ("describe/llmhost", MEMBERS, "confidential", None),
        ("logs/llmhost", MEMBERS, "confidential", None),
        ("apply", ADMIN, "", compute("new")),
        ("apply", EDITORS, "", new_host),
        ("apply", EDITORS, "", host("confidential")),
        ("deploy/llmhostcompute", ADMIN, "l4", None),
        ("undeploy/llmhost", EDITORS, "confidential", None),
        ("deploy/llmhost", EDITORS, "confidential", None),
        ("delete/llmhost", EDITORS, "confidential", None),
        ("delete/llmhostcompute", ADMIN, "spare", None),
    ]
    assert {each[0] for each in table} == found_in("smarter", r'\n  add\("([^"]+)"')
    for command, allowed, name, body in table:
        reply = call_smarter(machine, f"{command}?name={name}" if name else command, body, people[role])
        assert reply.status == (200 if role in allowed else 403), (command, reply.body)
        assert role != "outsider" or reply.status != 200 or b"confidential" not in reply.body, command
