import pytest
from harness import REPOSITORY, instance_type, resource

LAB = REPOSITORY.parent / "shared/examples/lab.yaml"


def template(name="big", **spec):
    return resource("Template", name, **spec)


def job_of(cluster, *flags, **options):
    return cluster.json("get", "job", cluster.submit("true", *flags, **options))


def test_a_template_is_created_listed_updated_and_deleted(bare):
    assert bare.apply(template(gpus={"count": 2}, timeLimit="4h")) == "template/big created\n"
    assert bare.weir("get", "templates").stdout.splitlines()[1].split()[:5] == ["big", "-", "2", "-", "4h"]
    assert bare.apply(template(gpus={"count": 4})) == "template/big updated\n"
    bare.restart_server()
    printed = bare.weir("get", "template", "big", "-o", "yaml").stdout
    assert "count: 4" in printed
    assert bare.weir("apply", "-f", "-", stdin=printed).stdout == "template/big unchanged\n"

    bare.apply(resource("Workspace", "default", defaultTemplate="big"))
    assert "Workspace default" in bare.refusal("delete", "template", "big")
    bare.apply(resource("Workspace", "default"))
    bare.weir("delete", "template", "big")
    assert "there is no Template" in bare.refusal("submit", "--template", "big", "--", "true")


@pytest.mark.skipif(not LAB.exists(), reason="needs the shared examples")
def test_the_labs_manifest_applies_as_it_stands(bare):
    assert "template/debug created" in bare.weir("apply", "-f", LAB).stdout
    lease = bare.json("get", "job", bare.weir("lease", "--template", "debug").stdout.strip())["spec"]
    assert (lease["pool"], lease["timeLimit"], lease["idleTimeout"]) == ("training", "4h", "30m")


def test_a_job_takes_every_setting_from_its_template_and_says_so(cluster):
    types = [{"name": "hgx", "cpus": 16, "memory": "64Gi", "gpus": {"model": "h100", "count": 8}}]
    given = {
        "pool": "other",
        "nodes": 1,
        "cpus": 2,
        "memory": "1Gi",
        "instanceType": "hgx",
        "timeLimit": "2h",
        "priority": 150,
        "idleTimeout": "30m",
        "enforceIdleTimeout": False,
        "preemptible": False,
        "mayPreempt": False,
    }
    gpus = {"model": "h100", "count": 2, "memory": "40Gi"}
    cluster.apply(
        resource("NodeGroup", "default", provider="static", instanceTypes=types),
        resource("Pool", "other", nodeGroups=["default"]),
        template(**given, gpus=gpus, sharing="exclusive", requeueOnFailure=True),
    )
    job = job_of(cluster, "--template", "big")
    assert job["spec"].items() >= (given | {"retries": 3, "gpus": gpus | {"share": False}}).items()
    fields = [*given, "retries", "gpus.model", "gpus.count", "gpus.memory"]
    assert job["status"]["origins"] == dict.fromkeys(fields, "template big")
    cluster.weir("wait", job["metadata"]["name"])


def test_flags_override_a_template_even_with_their_defaults(cluster):
    settings = {"priority": 150, "retries": 2, "preemptible": False, "mayPreempt": False, "idleTimeout": "1h"}
    cluster.apply(template(gpus={"model": "h100", "count": 2}, timeLimit="1h", **settings))
    flags = (
        "--priority",
        "101",
        "--retries",
        "0",
        "--preemptible",
        "--may-preempt",
        "true",
        "--time",
        "never",
    )
    job = job_of(cluster, "--template", "big", "--gpus", "0", *flags)
    assert job["status"]["origins"] == {"pool": "the pool called default"}
    assert [job["spec"][key] for key in ("priority", "retries", "preemptible")] == [101, 0, True]

    job = job_of(cluster, "--template", "big", "--gpus", "4")
    assert job["spec"]["gpus"] == {"model": "h100", "count": 4, "share": False}
    assert job["status"]["origins"]["gpus.model"] == "template big"
    assert "gpus.count" not in job["status"]["origins"]


def test_a_shared_template_gives_the_smallest_share_with_its_memory(cluster):
    cluster.apply(template(sharing="shared", gpus={"memory": "20Gi"}))
    done = cluster.weir("run", "--template", "big", "--", "printenv", "WEIR_GPU_SHARE")
    assert done.stdout == "0.25\n"
    assert "a share of a GPU is not enforced" in done.stderr


def test_an_instance_type_is_rented_even_if_it_is_not_the_cheapest(bare):
    types = [instance_type("small", 1, "1.10"), instance_type("large", 4, "4.70")]
    bare.apply(
        resource("NodeGroup", "rented", provider="local", instanceTypes=types),
        resource("Pool", "elastic", nodeGroups=["rented"]),
        template(pool="elastic", gpus={"count": 1}, instanceType="large"),
    )
    bare.weir("run", "--template", "big", "--", "true")
    assert [node["instanceType"] for node in bare.statuses("nodes").values()] == ["large"]
    assert "of type huge" in bare.refusal("run", "--template", "big", "--instance-type", "huge", "--", "true")


def test_a_job_that_may_not_preempt_waits_for_lower_priorities(cluster):
    low = cluster.start_job(cluster.gate().wait, "--gpus", "8", "--priority", "10")
    polite = cluster.submit("true", "--gpus", "8", "--priority", "200", "--may-preempt", "false")
    assert cluster.status("job", polite)["reason"] == "resources"
    assert cluster.status("job", low)["state"] == "running"
    cluster.weir("run", "--gpus", "8", "--priority", "250", "--", "true")
    assert cluster.status("job", low)["attempts"][0]["cause"] == "preempted"


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [
        (
            {"enforceIdleTimeout": True},
            "spec.enforceIdleTimeout: an idle timeout cannot be enforced without a duration",
        ),
        ({"sharing": "exclusive", "gpus": {"count": 0.5}}, "spec.sharing"),
        ({"sharing": "shared", "gpus": {"count": 2}}, "spec.sharing"),
        ({"requeueOnFailure": False, "retries": 2}, "spec.retries"),
        ({"priority": 301}, "spec.priority"),
        ({"pool": "defualt"}, 'did you mean "default"'),
    ],
)
def test_a_template_that_no_job_could_use_is_refused(bare, spec, complaint):
    assert complaint in bare.http("PUT", "templates/big", template(**spec)).json()["error"]["message"]


def test_a_workspace_binds_templates_and_has_a_default(cluster):
    cluster.apply(
        *(template(name, gpus={"count": count}) for name, count in (("small", 1), ("big", 4), ("huge", 8))),
        resource("Workspace", "default", templates=["small", "big"], defaultTemplate="small"),
    )
    job = job_of(cluster)
    assert job["spec"]["gpus"]["count"] == 1
    assert job["status"]["origins"]["template"] == "the defaultTemplate of workspace default"
    assert job_of(cluster, "--template", "big")["spec"]["gpus"]["count"] == 4
    assert "only the templates small, big" in cluster.refusal("submit", "--template", "huge", "--", "true")
    assert cluster.status("template", "big")["workspaces"] == ["default"]


def test_a_workspace_caps_priority_and_duration_by_every_way_in(cluster):
    cluster.apply(
        resource("Workspace", "default", maxPriority=100, maxTimeLimit="2h"), template(priority=200)
    )
    job = cluster.json("get", "job", cluster.submit(cluster.gate().wait))
    assert (job["spec"]["priority"], job["spec"]["timeLimit"]) == (100, "2h")
    assert job["status"]["origins"]["priority"] == "the maxPriority of workspace default"
    assert job["status"]["origins"]["timeLimit"] == "the maxTimeLimit of workspace default"

    assert "maxPriority of 100" in cluster.refusal("lease", "--priority", "101")
    assert "from template big" in cluster.refusal("lease", "--template", "big")
    assert "maxPriority of 100" in cluster.refusal("update", "1", "--priority", "101")
    assert "maxTimeLimit of 2h" in cluster.refusal("lease", "--time", "3h")
    assert "maxTimeLimit of 2h" in cluster.refusal("extend", "1", "1m")


def test_a_workspace_caps_its_unfinished_requests(bare):
    bare.apply(resource("Workspace", "default", maxRequests=2))
    first = bare.submit("true", "--array", "0-9", "--idempotency-key", "once")
    two = "\n---\n".join(["{apiVersion: weir/v1, kind: Job, spec: {command: [a]}}"] * 2)
    assert "maxRequests" in bare.refusal("apply", "-f", "-", stdin=two)
    bare.weir("lease")
    bare.restart_server()
    assert "may have 2 requests unfinished" in bare.refusal("lease")
    assert bare.submit("true", "--array", "0-9", "--idempotency-key", "once") == first
    bare.weir("cancel", first)
    bare.weir("lease")


def test_a_key_makes_one_job_even_if_its_template_has_changed_since(bare):
    bare.apply(template(gpus={"count": 2}, retries=1))
    flags = ("--template", "big", "--idempotency-key", "once")
    first = bare.weir("lease", *flags).stdout
    bare.apply(template(gpus={"count": 4}))
    assert bare.weir("lease", *flags).stdout == first
    assert "different request" in bare.refusal("lease", *flags, "--gpus", "1")
