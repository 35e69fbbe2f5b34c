import itertools
import json

import pytest
import yaml
from harness import REPOSITORY, rented_pool, resource

EXAMPLES = REPOSITORY / "examples"

CLEAN = """\
apiVersion: weir/v1
kind: NodeGroup
metadata:
  name: lab
  description: Café
spec:
  provider: static
  maxNodes: 3
  instanceTypes:
    - name: one
      cpus: 8
      memory: 32Gi
      pricePerHour: 1.10
    - name: two
      cpus: 8
      memory: 32Gi
      pricePerHour: 2.20
"""
PARSED = yaml.safe_load(CLEAN)
ANCHORED = (
    CLEAN.partition("    - name: one")[0]
    + "    - &one {name: one, cpus: 8, memory: 32Gi, pricePerHour: 1.1}\n"
    + "    - {<<: *one, name: two, pricePerHour: 2.2}\n"
)
SPELLINGS = {
    "bom": CLEAN.encode("utf-8-sig"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "utf-16-le": ("\ufeff" + CLEAN.replace("\n", "\r\n")).encode("utf-16-le"),
    "utf-16-be": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "comments": "# top\n" + CLEAN.replace("\n", "  # note: more\n\n"),
    "separators": f"---\n---\n{CLEAN}...\n---\n# nothing\n",
    "no-final-newline": CLEAN.rstrip(),
    "anchors": ANCHORED,
    "flow": yaml.safe_dump(PARSED, default_flow_style=True),
    "quoted-numbers": CLEAN.replace(": 8", ': "8"').replace(": 3\n", ": '3'\n").replace("1.10", '"1.10"'),
    "json": json.dumps(PARSED),
    "json-with-tabs-and-bom": json.dumps(PARSED, indent="\t").encode("utf-8-sig"),
    "list": json.dumps({"items": [PARSED]}),
}

JOB = "apiVersion: weir/v1\nkind: Job\nspec:\n  command: [echo]\n"
LAUGHS = "a0: &a0 lol\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
# The text, where the error must point, and what it must say.
FAULTS = {
    "misspelt-key": (JOB + "  prioirty: 5\n", "5:3", 'nearest valid key is "priority"'),
    "repeated-key": (JOB + "  command: [ls]\n", "5:3", 'repeated key "command" (first on line 4)'),
    "repeated-json-key": ('{"kind": "Job",\n"kind": "Job"}', "2:1", 'repeated key "kind"'),
    "missing-colon": (JOB + "  priority 5\n  retries: 1\n", "5:3", "colon"),
    "gpus-as-text": (JOB + "  gpus: T4:1\n", "5:", "{model: ..., count: ..."),
    "gpus-as-list-of-text": (JOB + "  gpus: [T4:1]\n", "5:", "{model: ..., count: ..."),
    "gpus-as-list-of-maps": (JOB + "  gpus: [T4: 1]\n", "5:", "{model: ..., count: ..."),
    "map-among-words": (JOB.replace("[echo]", "[echo, T4: 1]"), "4:", "quote it"),
    "tab": (JOB + "\tretries: 1\n", "5:", "tab"),
    "no-unit": (JOB + "  timeLimit: 30\n", "5:", "unit"),
    "out-of-range": (JOB + "  priority: 301\n", "5:", "300"),
    "unknown-pool": (JOB + "  pool: defualt\n", "5:", '"default"'),
    "misspelt-kind": (JOB.replace("Job", "Jbo"), "2:", "nearest is Job"),
    "other-version": (JOB.replace("v1", "v2"), "1:", "weir/v1"),
    "latin-1": ((JOB + "  displayName: Café\n").encode("latin-1"), "5", "UTF-8"),
    "deep-yaml": ("a: " + "[" * 100_000, "1:", "deep"),
    "deep-json": ('{"a":' * 100_000, "1:", "deep"),
    "alias-bomb": (LAUGHS, "", "alias"),
}


def write(cluster, name, content):
    path = cluster.work / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return name


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_manifest_reads_the_same_however_it_is_written(bare, spelling):
    assert bare.weir("apply", "-f", write(bare, "clean.yaml", CLEAN)).stdout == "nodegroup/lab created\n"
    for file, stdin in ((write(bare, "other.yaml", SPELLINGS[spelling]), ""), ("-", SPELLINGS[spelling])):
        assert bare.weir("apply", "-f", file, stdin=stdin).stdout == "nodegroup/lab unchanged\n"


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_manifest_gets_file_line_and_cause_and_nothing_is_applied(bare, fault):
    text, position, cause = FAULTS[fault]
    before = bare.events()
    write(bare, "all/a.yaml", f"{CLEAN}---\n{JOB}")
    write(bare, "all/b.yaml", text)
    error = bare.refusal("apply", "-f", "all")
    assert error.startswith(f"weir: all/b.yaml:{position}")
    assert cause in error
    assert bare.events() == before


def test_a_manifest_that_is_missing_empty_or_too_large_is_named(bare):
    for name in ("missing.yaml", write(bare, "empty.yaml", "\n"), write(bare, "huge.yaml", "#" * (5 << 20))):
        assert name in bare.refusal("apply", "-f", name)


def test_manifests_too_large_for_one_request_are_refused_with_the_limit(bare):
    files = [write(bare, name, CLEAN + "#" * (3 << 20)) for name in ("a.yaml", "b.yaml")]
    assert "4" in bare.refusal("apply", "-f", files[0], "-f", files[1])


def test_bad_requests_are_refused_and_change_nothing(bare):
    before = bare.events()
    assert bare.http("POST", "jobs", headers={"Content-Length": str(5 << 20)}).status == 413
    assert bare.http("GET", "jobs", headers={"Padding": "x" * 20_000}).status in (413, 431)
    for body in ("", "[]", "null", "{", '{"a":' * 100_000, b"\xff\x00", '{"kind": "Pool"}'):
        reply = bare.http("POST", "jobs", body)
        assert reply.status in (400, 413)
        assert reply.json()["error"]["message"].startswith("request:1")
    for path in ("jobs?limit=0", "jobs?colour=red", "jobs/1?wait=2m", "jobs/x", "jobs/1/logs?offset=-1"):
        assert bare.http("GET", path).status == 400
    assert bare.http("PATCH", "jobs").status == 405
    assert bare.events() == before


def test_resources_may_come_in_any_order_and_from_several_files(bare):
    group, pool = rented_pool()
    files = [write(bare, "pool.json", json.dumps(pool)), write(bare, "group.yml", yaml.safe_dump(group))]
    applied = bare.json("apply", "-f", files[0], "--file", files[1])["items"]
    assert sorted((each["name"], each["action"]) for each in applied) == [
        ("elastic", "created"),
        ("rented", "created"),
    ]


def test_diff_shows_what_apply_would_change_and_changes_nothing(bare):
    bare.weir("apply", "-f", "-", stdin=CLEAN)
    before = bare.events()
    assert bare.weir("diff", "-f", "-", stdin=CLEAN).stdout == ""
    diff = bare.weir("diff", "-f", "-", stdin=CLEAN.replace("maxNodes: 3", "maxNodes: 5")).stdout
    changes = [line.split() for line in diff.splitlines()[1:] if line.startswith(("-", "+"))]
    assert changes == [["-", "maxNodes:", "3"], ["+", "maxNodes:", "5"]]
    assert "job/(new) would be created" in bare.weir("diff", "-f", "-", stdin=JOB).stdout
    assert bare.events() == before


@pytest.mark.parametrize("form", ["yaml", "json"])
def test_whatever_get_prints_can_be_applied_again_and_changes_nothing(cluster, form):
    cluster.weir("apply", "-f", EXAMPLES / "team.yaml")
    cluster.apply(*rented_pool(scaleDownAfter="0"))
    cluster.weir("run", "--pool", "elastic", "--gpus", "l4:1", "--", "true")
    cluster.await_state("node", cluster.status("job", "1")["attempts"][0]["nodes"][0], "gone")
    cluster.weir("drain", "n1", "--reason", "no: 'yes' # null")
    tricky = [
        "null",
        "~",
        "1e3",
        "0x10",
        "no",
        "",
        " a ",
        "a: b",
        "- x",
        "two\n lines\n",
        "\x1b\u2028é",
        "<<",
    ]
    flags = ["--array", "1-5%2", "--cpus", "0.5", "--memory", "1500Mi", "--time", "90m", "--env", "<<=012"]
    cluster.weir("submit", *flags, "--", *tricky)

    before = cluster.events()
    for kind in (
        "pools",
        "nodegroups",
        "nodes",
        "jobs",
        "workspaces",
        "users",
        "events",
        "keys",
        "jointokens",
    ):
        printed = cluster.weir("get", kind, "--all", "-o", form).stdout
        applied = cluster.json("apply", "-f", "-", stdin=printed)["items"]
        assert {each["action"] for each in applied} == {"unchanged"}, kind
    array = cluster.weir("get", "job", "2", "-o", form).stdout
    assert yaml.safe_load(array)["spec"]["command"] == tricky
    assert cluster.weir("apply", "-f", "-", stdin=array).stdout == "job/2 unchanged\n"
    assert cluster.events() == before


def test_an_edit_of_a_stale_copy_is_refused(bare):
    stale = bare.json("get", "pool", "default")
    bare.apply(resource("Pool", "default", nodeGroups=["default"], auxiliaryPlacesPerNode=1))
    stale["spec"]["auxiliaryPlacesPerNode"] = 2
    assert "resourceVersion" in bare.refusal("apply", "-f", "-", stdin=json.dumps(stale))


def test_a_resource_is_deleted_only_after_its_dependents_which_the_error_names(bare):
    bare.weir("apply", "-f", EXAMPLES / "team.yaml")
    job = bare.submit("true", "--workspace", "vision")
    chain = [("NodeGroup", "basement"), ("Pool", "training"), ("Workspace", "vision"), ("User", "ada")]
    for needed, dependent in itertools.pairwise(chain):
        assert " ".join(dependent) in bare.refusal("delete", *needed)
    assert f"Job {job}" in bare.refusal("delete", "pool", "training")
    bare.weir("cancel", job)
    for kind, name in reversed(chain):
        assert bare.weir("delete", kind, name).stdout == f"{kind.lower()}/{name} deleted\n"
        bare.refusal("get", kind, name)


def test_the_examples_apply_and_do_what_they_say(cluster):
    cluster.weir("apply", "-f", EXAMPLES)
    cluster.weir("wait", "1")
    assert cluster.logs("1.3").startswith("seed 3, learning rate 3e-4, GPUs ")
    burst = cluster.weir("run", "--pool", "burst", "--gpus", "4", "--", "printenv", "CUDA_VISIBLE_DEVICES")
    assert burst.stdout == "0,1,2,3\n"
    cluster.start_agent("b1", "--group", "basement", gpus="a100:4", token=cluster.join_token("basement"))
    assert cluster.weir("run", "--workspace", "vision", "--", "printenv", "WEIR_NODE").stdout == "b1\n"
    assert cluster.status("node", "b1")["pricePerHour"] == {"amount": "6.00", "currency": "USD"}
