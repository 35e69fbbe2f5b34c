"""The server's side of the dashboard: its files, signing in, and the routes that its pages read.

What a browser makes of them is tested in web/tests.
"""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from gpu_tools import Gpu, GpuNode
from harness import rented_pool, resource, wait_until

NO_KEY = {"WEIR_TOKEN": None}
JSON = {"Content-Type": "application/json"}


def new_code(cluster, **options):
    link = cluster.weir("dashboard", **options).stdout
    assert link.startswith(f"{cluster.url}/login#")
    return link.strip().partition("#")[2]


def spend(cluster, code, headers=JSON):
    return cluster.http("POST", "login", {"code": code}, NO_KEY, headers)


def session(cluster, **options):
    """The headers that a signed-in page sends."""
    reply = spend(cluster, new_code(cluster, **options))
    return {
        "Cookie": reply.headers["Set-Cookie"].partition(";")[0],
        "Weir-Csrf-Token": reply.json()["csrfToken"],
    }


def status_with(cluster, headers, method="GET", path="status"):
    return cluster.http(method, path, env=NO_KEY, headers=headers).status


def get(cluster, path, **options):
    reply = cluster.http("GET", path, **options)
    assert reply.status == 200, reply.body
    return reply.json()


def test_pages_and_files_are_public_under_a_strict_policy(bare):
    page = bare.http("GET", "/jobs/7?attempt=2", env=NO_KEY)
    names = re.findall(r'(?:src|href)="(.*?)"', page.body.decode())
    assert len(names) == 3
    for reply in [page, *(bare.http("GET", name.removeprefix("./.."), env=NO_KEY) for name in names)]:
        assert reply.status == 200
        assert reply.headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")
        assert "unsafe" not in reply.headers["Content-Security-Policy"]
    assert status_with(bare, {"If-None-Match": page.headers["ETag"]}, path="/") == 304
    assert status_with(bare, {}, path="/assets/..%2Findex.html") == 404


def test_a_link_works_once_even_in_a_race_and_across_a_restart(bare):
    code = new_code(bare)
    bare.restart_server()
    with ThreadPoolExecutor(8) as pool:
        assert [reply.status for reply in pool.map(lambda _: spend(bare, code), range(8))].count(200) == 1
    bare.restart_server()
    assert spend(bare, code).status == 401


def test_a_form_of_another_site_cannot_sign_in(bare):
    code = new_code(bare)
    assert spend(bare, code, {"Content-Type": "text/plain"}).status == 400
    assert spend(bare, code).status == 200


@pytest.mark.parametrize(
    ("origin", "is_secure"), [("https://weir.example", True), ("http://localhost", False)]
)
def test_the_cookie_is_secure_unless_the_page_is_plain_http(bare, origin, is_secure):
    attributes = spend(bare, new_code(bare), JSON | {"Origin": origin}).headers["Set-Cookie"].split("; ")
    assert {"HttpOnly", "SameSite=Strict"} <= set(attributes)
    assert ("Secure" in attributes) == is_secure


def test_neither_half_of_a_session_is_worth_anything_alone(bare):
    own, other = session(bare), session(bare)
    halves = [{name: own[name]} for name in own] + [own | {"Weir-Csrf-Token": other["Weir-Csrf-Token"]}]
    for headers in halves:
        assert status_with(bare, headers) == status_with(bare, headers, "POST", "cloud/stop") == 401
    assert status_with(bare, own) == status_with(bare, own, "POST", "cloud/stop") == 200


def test_a_links_code_is_no_key(bare):
    code = new_code(bare)
    link = bare.items("keys")[-1]["metadata"]
    assert "a link" in link["description"]
    assert status_with(bare, {"Authorization": f"Bearer weir-key.{link['name']}.{code}"}) == 401


def test_a_session_has_its_keys_rights_and_ends_with_it(bare):
    bare.add_user("ada", default="viewer")
    key = bare.json("key", "create", "--user", "ada", "--expires", "1h")["status"]
    ada = {"env": {"WEIR_TOKEN": key["token"]}}
    first, second, unused = session(bare, **ada), session(bare, **ada), new_code(bare, **ada)
    assert get(bare, "login", env=NO_KEY, headers=first)["expiresAt"] == key["expiresAt"]
    assert (
        status_with(bare, first, "POST", "cloud/stop")
        == status_with(bare, first, "POST", "login/link")
        == 403
    )

    assert status_with(bare, first, "DELETE", "login") == 200
    assert (status_with(bare, first), status_with(bare, second)) == (401, 200)
    bare.weir("key", "revoke", key["token"])
    assert status_with(bare, second) == spend(bare, unused).status == 401


@pytest.mark.parametrize("order", ["fairShare", "priority", "roundRobin"])
def test_windows_on_the_queue_agree_with_the_whole_queue(cluster, order):
    cluster.apply(resource("Pool", "default", nodeGroups=["default"], scheduler={"type": order}))
    running = cluster.start_job(cluster.gate().wait, "--gpus", "8", "--no-preempt")
    cluster.weir("hold", cluster.submit("true", "--gpus", "1"))
    for user in ("ada", "bob"):
        key = cluster.add_user(user, default="editor")
        cluster.submit("true", "--gpus", "2", "--array", "0-2", env=key)
        cluster.submit("true", "--gpus", "1", "--priority", "200", env=key)

    whole = [
        (job["metadata"]["name"], job["status"]["position"]) for job in get(cluster, "queue")["items"][1:]
    ]
    windows = [get(cluster, f"queue/waiting?offset={offset}&limit=4") for offset in (0, 4, 8, 12)]
    assert [(entry["job"], entry["position"]) for window in windows for entry in window["items"]] == whole
    assert {window["total"] for window in windows} == {9}
    bobs = [(entry["job"], entry["position"]) for entry in get(cluster, "queue/waiting?user=bob")["items"]]
    assert bobs == [place for place in whole if place[0][0] in "56"]
    assert [entry["job"] for entry in get(cluster, "queue/running")["items"]] == [running]


@pytest.mark.parametrize(
    "path", ["gpus?limit=201", "gpus?state=hot", "queue/waiting?offset=-1", "cost/days?month=13"]
)
def test_a_bad_parameter_is_refused(bare, path):
    assert bare.http("GET", path).status == 400


def test_an_outsider_learns_only_which_workspace_holds_a_gpu(bare):
    bare.apply(
        *rented_pool(), resource("Workspace", "vision", defaultPool="elastic", budget={"amount": "500"})
    )
    member = bare.add_user("member", vision="editor")
    bare.start_job(bare.gate().wait, "--gpus", "1", "--name", "secret", "--time", "1h", env=member)
    bare.weir("hold", bare.submit("true", "--gpus", "1", "--after-ok", "1", env=member))
    outsider = bare.add_user("outsider", default="editor")

    def seen_by(key):
        [holder] = get(bare, "gpus", env=key)["items"][0]["gpus"][0]["holders"]
        lists = [
            get(bare, path, env=key)["items"]
            for path in ("queue/waiting", "queue/running", "waits", "cost/budgets")
        ]
        lists.append([line for day in get(bare, "cost/days", env=key)["items"] for line in day["items"]])
        return holder, [bool(items) for items in lists]

    hidden = {"workspace": "vision", "job": None, "user": "", "displayName": "", "expiresAt": None}
    assert seen_by(outsider) == (hidden, [False] * 5)
    holder, has_items = seen_by(member)
    assert (holder["user"], holder["displayName"], has_items) == ("member", "secret", [True] * 5)
    [budget] = get(bare, "cost/budgets", env=member)["items"]
    assert float(budget["forecast"]) >= float(budget["status"]["spent"]) > 0


def test_waits_are_summed_up_by_size_over_finished_running_and_waiting_jobs(cluster):
    cluster.weir("wait", cluster.submit("true", "--gpus", "0.5", "--array", "0-2"))
    cluster.start_job(cluster.gate().wait, "--gpus", "8")
    waiting = cluster.submit("true", "--gpus", "5")
    small, large = get(cluster, "waits")["items"]
    assert [small[field] for field in ("upToGpus", "started", "waiting")] == [1, 3, 0]
    assert [large[field] for field in ("overGpus", "upToGpus", "started", "waiting")] == [4, 8, 1, 1]
    assert large["waitingSince"] == cluster.status("job", waiting)["submittedAt"]


def test_a_curve_stays_short_keeps_its_start_and_outlasts_its_job(bare):
    node = GpuNode(bare)
    node.show([Gpu("GPU-a", use=70), Gpu("GPU-b", use=70)])
    node.start(every="50ms")
    job = bare.start_job(bare.gate().wait, "--gpus", "1")
    [early] = wait_until(lambda: get(bare, f"jobs/{job}/gpus")["items"])
    node.await_looks(140)
    bare.weir("cancel", job)
    bare.await_state("job", job, "cancelled")

    [curve] = get(bare, f"jobs/{job}/gpus")["items"]
    assert 64 <= len(curve["points"]) <= 128
    assert curve["points"][0]["at"] == early["points"][0]["at"]
    assert {(point["utilization"], point["memoryUsed"]) for point in curve["points"]} == {(70, "1Gi")}
    assert get(bare, f"jobs/{job}/gpus?attempt=2")["items"] == []
