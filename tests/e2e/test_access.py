"""Who may use which route. The routes come from the server's own OpenAPI document."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import jsonschema
import pytest
from clients import compute, host
from harness import NOWHERE, rented_pool, resource, wait_until

PUBLIC = {"GET /healthz", "GET /info"}
# It takes the code of a link, and no key: see test_dashboard.py.
SIGN_IN = "POST /login"
FOR_NODES = {"GET /agent", "GET /bootstrap/agent", "POST /bootstrap/failure"}
FOR_NODES |= {"GET /agent/files/{name}", "PUT /agent/files/{name}"}
FOR_HOSTS = {"GET /bootstrap/installer", "GET /bootstrap/agents/{name}"}
EVERYONE = {"outsider", "viewer", "editor", "admin"}
MEMBERS = {"viewer", "editor", "admin"}
EDITORS = {"editor", "admin"}
ADMIN = {"admin"}
STOPPED_SERVICE = {"command": ["true"], "replicas": 0, "workspace": "vision"}


@dataclass
class Rule:
    allowed: set
    name: str = ""
    body: dict | None = None
    # What those who are allowed get.
    statuses: tuple = (200, 201)


def configuration_rules(kind, readers, existing, writers=ADMIN, **spec):
    path = f"/{kind.lower()}{'es' if kind.endswith('s') else 's'}"
    new = resource(kind, "new", **spec)
    return {
        f"GET {path}": Rule(EVERYONE),
        f"GET {path}/{{name}}": Rule(readers, existing),
        f"POST {path}": Rule(writers, body=new),
        f"PUT {path}/{{name}}": Rule(writers, "new", new),
        f"DELETE {path}/{{name}}": Rule(writers, existing if kind == "Service" else "new"),
    }


def foreign_rules(path, existing, readers, writers):
    return {
        f"GET /{path}": Rule(EVERYONE),
        f"GET /{path}/{{name}}": Rule(readers, existing),
        f"DELETE /{path}/{{name}}": Rule(writers, existing),
    }


def rules(editors_key, join_token):
    """In an order in which each request can succeed. The editor's job 1 runs in vision, and 2 and 3 wait."""
    job = resource("Job", command=["true"], workspace="vision")
    pool = resource("Pool", "applied", nodeGroups=["default"])
    secret = resource("Secret", workspace="vision", value="v")
    endpoint = "/services/{name}/endpoint/{path}"
    return {
        **{
            f"{method} {endpoint}": Rule(MEMBERS, "chat", statuses=(503,))
            for method in ("GET", "POST", "PUT", "PATCH", "DELETE")
        },
        **configuration_rules("Service", MEMBERS, "chat", EDITORS, **STOPPED_SERVICE),
        **configuration_rules("Template", EVERYONE, "debug"),
        **configuration_rules("NodeClass", EVERYONE, "shared"),
        **foreign_rules("gpunodeclasses", "shared", EVERYONE, ADMIN),
        **foreign_rules("llmhosts", "model", MEMBERS, EDITORS),
        **foreign_rules("llmhostcomputes", "spare", EVERYONE, ADMIN),
        **configuration_rules("Webhook", ADMIN, "chat", url=f"http://{NOWHERE}/"),
        "GET /webhooks/{name}/key": Rule(ADMIN, "chat"),
        **{f"GET {path}": Rule(EVERYONE) for path in ("/metrics", "/certificate")},
        **{f"GET {path}": Rule(ADMIN) for path in ("/backup", "/review")},
        "POST /review/accept": Rule(ADMIN, body={"jobs": "hold"}, statuses=(409,)),
        "POST /certificate/rotate": Rule(ADMIN, body={"ca": False}),
        "GET /secrets": Rule(EVERYONE),
        "PUT /secrets/{name}": Rule(EDITORS, "key", secret),
        "GET /secrets/{name}": Rule(MEMBERS, "key?workspace=vision"),
        "DELETE /secrets/{name}": Rule(EDITORS, "key?workspace=vision"),
        "PUT /uploads/{name}": Rule(EDITORS, f"{'0' * 64}?workspace=vision&size=1"),
        "GET /jobs/{name}/outputs": Rule(MEMBERS, "1", statuses=(404,)),
        "GET /jobs/{name}/checkpoint": Rule(MEMBERS, "1", statuses=(404,)),
        "GET /jobs/{name}/streams": Rule(EDITORS, "1", statuses=(400,)),
        "POST /jobs/{name}/extend": Rule(EDITORS, "3", {"by": "1h"}),
        "POST /jobs/{name}/release": Rule(EDITORS, "3"),
        **{
            f"POST /nodes/{{name}}/{action}-gpu": Rule(ADMIN, "n1", {"gpu": "7"})
            for action in ("disable", "enable")
        },
        **{f"GET {path}": Rule(EVERYONE) for path in ("/healthz", "/info", "/openapi.json", "/status")},
        **{f"GET {path}": Rule(EVERYONE) for path in ("/cost", "/events", "/jobs", "/nodes", "/keys")},
        **configuration_rules("NodeGroup", EVERYONE, "default", provider="static"),
        **configuration_rules("Pool", EVERYONE, "default", nodeGroups=["default"]),
        **configuration_rules("Workspace", MEMBERS, "vision"),
        **configuration_rules("User", EDITORS, "editor"),
        "POST /apply": Rule(ADMIN, body={"files": [{"name": "f", "text": json.dumps(pool)}]}),
        "POST /jobs": Rule(EDITORS, body=job),
        "GET /jobs/{name}": Rule(MEMBERS, "1"),
        "GET /jobs/{name}/logs": Rule(MEMBERS, "1"),
        "GET /queue": Rule(EVERYONE),
        **{f"GET /queue/{part}": Rule(EVERYONE) for part in ("brief", "waiting", "running", "reservations")},
        **{f"GET {path}": Rule(EVERYONE) for path in ("/gpus", "/waits", "/cost/days", "/cost/budgets")},
        "GET /jobs/{name}/gpus": Rule(MEMBERS, "1"),
        **{route: Rule(EVERYONE) for route in ("POST /login/link", "GET /login", "DELETE /login")},
        SIGN_IN: Rule(EVERYONE, body={"code": "a key is no link"}, statuses=(401,)),
        "GET /jobs/{name}/why": Rule(MEMBERS, "2"),
        "POST /jobs/{name}/hold": Rule(EDITORS, "2", {"reason": "test"}),
        "POST /jobs/{name}/unhold": Rule(EDITORS, "2"),
        "PATCH /jobs/{name}": Rule(EDITORS, "2", {"displayName": "renamed"}),
        "POST /jobs/{name}/cancel": Rule(EDITORS, "1"),
        "POST /nodegroups/{name}/resume": Rule(ADMIN, "default"),
        "GET /nodes/{name}": Rule(EVERYONE, "n1"),
        "POST /nodes/{name}/drain": Rule(ADMIN, "n1", {"reason": "test"}),
        "POST /nodes/{name}/resume": Rule(ADMIN, "n1"),
        "DELETE /nodes/{name}": Rule(ADMIN, "spare"),
        "POST /keys": Rule(EDITORS, body=resource("Key", user="editor")),
        "GET /keys/{name}": Rule(EDITORS, editors_key),
        "DELETE /keys/{name}": Rule(EDITORS, editors_key),
        "GET /doctor": Rule(EVERYONE),
        "GET /offers": Rule(EVERYONE),
        "POST /quote": Rule(EDITORS, body=job),
        **{f"POST /cloud/{action}": Rule(ADMIN) for action in ("stop", "resume", "refresh")},
        "POST /nodegroups/{name}/suspend": Rule(ADMIN, "rented"),
        "GET /cloud/audit": Rule(ADMIN),
        "POST /nodegroups/{name}/join-command": Rule(ADMIN, "default"),
        "GET /jointokens": Rule(ADMIN),
        "POST /jointokens": Rule(ADMIN, body=resource("JoinToken", nodeGroup="default")),
        "GET /jointokens/{name}": Rule(ADMIN, join_token),
        "DELETE /jointokens/{name}": Rule(ADMIN, join_token),
    }


class Api:
    """Makes requests by route, and checks both bodies against the document."""

    def __init__(self, cluster):
        self._cluster = cluster
        self.document = cluster.http("GET", "openapi.json").json()
        self.routes = {
            f"{method.upper()} {path.removeprefix('/weir/v1')}": (method.upper(), path, operation)
            for path, operations in self.document["paths"].items()
            for method, operation in operations.items()
        }

    def status_of(self, route, env, name="x", body=None):
        method, path, operation = self.routes[route]
        reply = self._cluster.http(method, path.format(name=name, path="inner"), body, env)
        if body:
            self._validate(operation["requestBody"], json.dumps(body))
        self._validate(
            operation["responses"][str(reply.status) if reply.status < 400 else "default"], reply.body
        )
        return reply.status

    def _validate(self, described, text):
        if content := described["content"].get("application/json"):
            schema = content["schema"] | {"components": self.document["components"]}
            jsonschema.Draft202012Validator(schema).validate(json.loads(text))


def id_of(token):
    return token.split(".")[1]


@pytest.fixture
def people(cluster):
    """Each role's environment. The outsider is an editor of another workspace."""
    cluster.apply(resource("Workspace", "vision"))
    return {
        "outsider": cluster.add_user("outsider", default="editor"),
        "viewer": cluster.add_user("viewer", vision="viewer"),
        "editor": cluster.add_user("editor", vision="editor"),
        "admin": {},
    }


def test_every_schema_of_the_api_is_valid(bare):
    for schema in Api(bare).document["components"]["schemas"].values():
        jsonschema.Draft202012Validator.check_schema(schema)


def test_every_route_but_the_public_ones_refuses_all_but_a_valid_key(cluster):
    api = Api(cluster)
    cluster.vary_sources()
    kind, name, secret, pin = cluster.env["WEIR_TOKEN"].split(".")
    revoked = cluster.weir("key", "create").stdout.strip()
    cluster.weir("key", "revoke", id_of(revoked))
    join = (cluster.state / "join.token").read_text().strip()
    bad = [None, "nonsense", f"{kind}.{name}.{secret[::-1]}.{pin}", f"{kind}.other.{secret}", revoked]
    bad.append(join.replace("weir-join", kind))
    node = (cluster.root / "n1/node.token").read_text().strip()

    assert {
        route for route, (*_, operation) in api.routes.items() if operation.get("security") == []
    } == PUBLIC | {SIGN_IN}
    for route in api.routes.keys() - {SIGN_IN}:
        key = cluster.env["WEIR_TOKEN"]
        other_kinds = [node, key] if route in FOR_HOSTS else [join, key if route in FOR_NODES else node]
        statuses = {api.status_of(route, {"WEIR_TOKEN": token}) for token in bad + other_kinds}
        assert statuses == {200 if route in PUBLIC else 401}, route
    assert cluster.http("GET", "no/such/route", env={"WEIR_TOKEN": None}).status == 401


@pytest.mark.parametrize("role", sorted(EVERYONE))
def test_each_role_gets_what_it_should_from_every_route(cluster, people, role):
    cluster.start_job(cluster.gate().wait, "--gpus", "1", env=people["editor"])
    cluster.submit("true", "--gpus", "8", env=people["editor"])
    cluster.weir("lease", "--gpus", "8", env=people["editor"])
    cluster.weir("secret", "set", "key", "--workspace", "vision", stdin="v")
    cluster.apply(resource("Template", "debug"), resource("Service", "chat", **STOPPED_SERVICE))
    cluster.apply(resource("Webhook", "chat", url=f"http://{NOWHERE}/"))
    cluster.start_agent("spare", gpus="t4:1").end()
    cluster.weir("cloud", "stop")
    cluster.apply(
        rented_pool()[0], resource("NodeClass", "shared"), compute("l4"), compute("spare", price="2")
    )
    cluster.weir("apply", "-f", "-", stdin=json.dumps(host("model")), env=people["editor"])
    key = cluster.weir("key", "create", "--user", "editor").stdout
    table = rules(id_of(key), cluster.join_token("default").stem)
    api = Api(cluster)
    # A trial rents a node, so the doctor's tests check who may ask for one.
    assert set(table) == set(api.routes) - FOR_NODES - FOR_HOSTS - {"POST /nodegroups/{name}/trial"}

    for route, rule in table.items():
        status = api.status_of(route, people[role], rule.name, rule.body)
        assert status in (rule.statuses if role in rule.allowed else (403,)), route


def test_listings_hold_only_the_callers_workspaces_and_own_account(cluster, people):
    cluster.weir("run", "--", "true", env=people["editor"])
    cluster.start_job(cluster.gate().wait, env=people["editor"])
    outsider = {"env": people["outsider"]}
    assert cluster.items("jobs", **outsider) == cluster.events(**outsider) == []
    assert cluster.json("queue", **outsider)["items"] == []
    assert list(cluster.statuses("workspaces", **outsider)) == ["default"]
    assert list(cluster.statuses("users", **outsider)) == ["outsider"]
    assert [key["spec"]["user"] for key in cluster.items("keys", **outsider)] == ["outsider"]
    for job in ("1", "2"):
        for command in ("logs", "wait", "cancel", "why"):
            assert "vision" in cluster.refusal(command, job, **outsider)
    assert list(cluster.statuses("jobs", env=people["viewer"])) == ["1", "2"]


def test_apply_gives_an_editor_no_more_than_the_routes_do(cluster, people):
    def apply(role, manifest, **options):
        return cluster.weir("apply", "-f", "-", stdin=json.dumps(manifest), env=people[role], **options)

    apply("editor", resource("Job", command=["true"]))
    apply("viewer", resource("Job", command=["true"], workspace="vision"), code=1)
    apply("editor", resource("User", "editor", admin=True), code=1)
    apply("editor", resource("Node", "n1", drained=True), code=1)


def test_only_its_owner_and_admins_see_a_jobs_variables(cluster, people):
    cluster.weir("run", "--env", "API_KEY=hunter2", "--", "true", env=people["editor"])
    for role in MEMBERS:
        for words in (("job", "1"), ("jobs", "--all")):
            printed = cluster.weir("get", *words, "-o", "yaml", env=people[role]).stdout
            assert ("hunter2" in printed) == (role in EDITORS)


def test_applying_a_job_again_confirms_no_guess_at_what_is_hidden(cluster, people):
    cluster.weir("run", "--env", "PIN=1234", "--", "true", env=people["editor"])
    colleague = cluster.add_user("colleague", vision="editor")
    job = cluster.json("get", "job", "1")

    def answer_to(pin):
        job["spec"]["env"] = {"PIN": pin}
        request = {"files": [{"name": "f", "text": json.dumps(job)}]}
        return cluster.http("POST", "apply", request, env=colleague).body

    assert answer_to("1234") == answer_to("0000")


def test_a_change_of_roles_takes_effect_at_once(cluster, people):
    cluster.apply(resource("User", "editor", unixAccount="nobody"))
    cluster.refusal("submit", "--workspace", "vision", "--", "true", env=people["editor"])
    cluster.weir("delete", "user", "editor")
    cluster.apply(resource("User", "editor", admin=True))
    assert "unknown or revoked" in cluster.refusal("status", env=people["editor"])


def test_a_key_stops_working_when_it_expires_or_is_revoked(bare):
    brief, revoked = (
        {"WEIR_TOKEN": bare.weir("key", "create", "--expires", lifetime).stdout.strip()}
        for lifetime in ("100ms", "1h")
    )
    bare.weir("status", env=revoked)
    bare.weir("key", "revoke", id_of(revoked["WEIR_TOKEN"]))
    wait_until(lambda: bare.http("GET", "status", env=brief).status == 401)
    bare.restart_server()
    assert "expired" in bare.refusal("status", env=brief)
    assert "revoked" in bare.refusal("status", env=revoked)


def test_a_key_cannot_make_one_that_outlives_it(bare):
    bare.add_user("ada", default="viewer")
    first = bare.json("key", "create", "--user", "ada", "--expires", "1h")["status"]
    second = bare.json("key", "create", env={"WEIR_TOKEN": first["token"]})["status"]
    assert second["expiresAt"] == first["expiresAt"]


def test_every_change_leaves_an_event_that_names_who_made_it(cluster):
    cluster.apply(resource("User", "ops", admin=True, unixAccount="nobody"))
    cluster.env["WEIR_TOKEN"] = cluster.weir("key", "create", "--user", "ops").stdout.strip()
    cluster.weir("drain", "n1")
    cluster.weir("cancel", cluster.submit("true"))
    cluster.weir("resume", "n1")
    cluster.weir("delete", "node", "n1")
    cluster.apply(resource("Workspace", "w"))
    cluster.apply(resource("Workspace", "w", defaultPool="default"))
    cluster.weir("delete", "workspace", "w")
    cluster.weir("key", "revoke", id_of(cluster.weir("key", "create").stdout))
    cluster.weir("join-token", "revoke", cluster.join_token("default").stem)
    assert [
        f"{event['kind']} {event['action']}" for event in cluster.events() if event["actor"] == "ops"
    ] == [
        *("Node drained", "Job submitted", "Job cancelled", "Node resumed", "Node gone"),
        *("Workspace created", "Workspace updated", "Workspace deleted"),
        *("Key created", "Key revoked", "JoinToken created", "JoinToken revoked"),
    ]
    assert len(cluster.json("get", "events", "w")["items"]) == 3


def test_two_admins_cannot_demote_each_other_at_once(bare):
    bare.apply(*(resource("User", name, admin=True) for name in ("ada", "bob")))
    keys = {
        name: {"WEIR_TOKEN": bare.weir("key", "create", "--user", name).stdout.strip()}
        for name in ("ada", "bob")
    }

    def demote(actor, other):
        return bare.http("PUT", f"users/{other}", resource("User", other), env=keys[actor]).status

    with ThreadPoolExecutor(2) as pool:
        for _ in range(30):
            assert list(pool.map(demote, ("ada", "bob"), ("bob", "ada"))).count(200) == 1
            bare.apply(*(resource("User", name, admin=True) for name in ("ada", "bob")))
