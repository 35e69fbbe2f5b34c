import csv
import json
from decimal import Decimal

from harness import REPOSITORY, instance_type, rented_pool, resource, wait_until

ELASTIC = ("--pool", "elastic", "--gpus", "1")
FORTY_AN_HOUR = [instance_type("small", 1, "40")]


def on_aws(**settings):
    aws = {"region": "us-east-1", "imageId": "ami-0123456789abcdef0"}
    defaults = {"provider": "aws", "instanceTypes": ["p5.4xlarge", "p5.48xlarge"], "maxNodes": 4, "aws": aws}
    return resource("NodeGroup", "burst", **defaults | settings)


def offers(cluster, *flags):
    return [offer["spec"] | offer["status"] for offer in cluster.json("get", "offers", *flags)["items"]]


def test_the_catalog_is_dated_filtered_and_cheapest_first(bare):
    found = offers(bare, "--gpus", "h100:8", "--purchase", "onDemand")
    assert [(offer["instanceType"], offer["pricePerHour"]) for offer in found[:2]] == [
        ("p5.48xlarge", "55.04"),
        ("a3-highgpu-8g", "88.49"),
    ]
    assert found[0]["pricedAt"].startswith("2026-07-20")
    assert {offer["region"] for offer in offers(bare, "--region", "europe-west4")} == {"europe-west4"}
    assert {offer["currency"] for offer in offers(bare, "--provider", "alibaba")} == {"CNY"}
    assert [offer["pricePerHour"] for offer in offers(bare, "--type", "p5e.")] == [None]
    assert offers(bare, "--type", "p5e.", "--max-price", "1000") == []
    assert "unknown" in bare.weir("get", "offers", "--type", "p5e.").stdout
    assert "only for offers" in bare.refusal("get", "nodes", "--gpus", "1", code=2)


def test_a_groups_offers_come_first_and_say_why_they_are_closed(bare):
    bare.apply(*rented_pool(instanceTypes=["g6.xlarge", "g6.12xlarge"], maxPricePerHour="2"))
    bare.await_state("nodegroup", "rented", "active")
    small, large = offers(bare, "--group", "rented")
    assert (small["pricePerHour"], small["priceSource"], small["available"]) == ("0.8048", "catalog", True)
    assert "the group allows 2.00" in large["message"]
    assert offers(bare)[:2] == [small, large]
    for kind in ("offers", "nodegroups"):
        applied = bare.json("apply", "-f", "-", stdin=bare.weir("get", kind, "-o", "yaml").stdout)
        assert {item["action"] for item in applied["items"]} == {"unchanged"}


def test_diff_shows_the_worst_case(bare):
    def diff(group):
        return bare.weir("diff", "-f", "-", stdin=json.dumps(group)).stdout

    assert "Worst case: 220.16 USD an hour (4 nodes of p5.48xlarge at 55.04)" in diff(on_aws())
    example = bare.weir("diff", "-f", REPOSITORY / "examples/cloud/aws.yaml").stdout
    assert "no price is known yet for p5.4xlarge spot" in example
    assert "Worst case: 80.00 USD" in diff(on_aws(purchase=["spot"], spot={"maxPrice": 20}))
    bare.apply(*rented_pool())
    assert "Worst case: 47.00 USD an hour, from 14.10 USD" in diff(rented_pool(maxNodes=10)[0])


def test_a_budget_admits_one_of_two_jobs_and_then_the_other(bare):
    budget = resource("Workspace", "default", budget={"amount": 100})
    bare.apply(*rented_pool(instanceTypes=FORTY_AN_HOUR), budget)
    gate = bare.gate()
    first = bare.start_job(gate.wait, *ELASTIC, "--time", "2h")
    second = bare.submit("true", *ELASTIC, "--time", "2h")
    assert bare.status("job", second)["reason"] == "budget"
    assert "of its budget of 100.00" in bare.json("quote", *ELASTIC, "--time", "2h")["rentNote"]
    bare.restart_server()
    status = bare.status("workspace", "default")["budget"]
    assert 80 < Decimal(status["spent"]) + Decimal(status["reserved"]) < 82
    assert len(bare.statuses("nodes")) == 1
    bare.apply(resource("Workspace", "default", budget={"amount": 1}))
    assert "of 1.00 a month, and 80." in bare.weir("get", "workspaces").stdout
    assert "the whole budget" in bare.weir("submit", *ELASTIC, "--", "true").stderr
    bare.apply(budget)
    gate.open()
    bare.weir("wait", first, second)


def test_max_cost_keeps_a_job_from_renting_until_it_is_raised(bare):
    bare.apply(*rented_pool(instanceTypes=FORTY_AN_HOUR))
    bare.await_state("nodegroup", "rented", "active")
    job = bare.submit("true", *ELASTIC, "--time", "2h", "--max-cost", "50")
    why = bare.json("why", job)
    assert (why["reason"], why["rent"]["cost"]["amount"]) == ("maxCost", "80.00")
    assert bare.statuses("nodes") == {}
    bare.weir("update", job, "--max-cost", "80")
    bare.weir("wait", job)


def test_quote_and_why_give_both_choices_and_burst_after_acts_on_them(cluster):
    group, _ = rented_pool(instanceTypes=FORTY_AN_HOUR)
    cluster.apply(group, resource("Pool", "default", nodeGroups=["default", "rented"], burstAfter="5h"))
    cluster.await_state("nodegroup", "rented", "active")
    cluster.start_job(cluster.gate().wait, "--gpus", "8", "--time", "3h")

    flags = ("--gpus", "1", "--time", "90m")
    text = cluster.weir("quote", *flags, "--", "python", "train.py").stdout
    assert "Wait: start in 3h" in text
    assert "for up to 60.00 USD (40.00 USD an hour)" in text
    rows = list(csv.DictReader(cluster.weir("quote", *flags, "-o", "csv").stdout.splitlines()))
    assert [(row["choice"], row["cost"]) for row in rows] == [("wait", ""), ("rent", "60.00")]
    assert "--gpus" in cluster.refusal("quote", "--gpus", "h100:0.5.1", code=2)
    assert "the nearest have" in cluster.refusal("quote", "--gpus", "64")
    assert len(cluster.statuses("jobs")) == 1

    job = cluster.submit("true", *flags)
    text = cluster.weir("why", job).stdout
    assert "Estimated start: in 3h" in text
    assert "for up to 60.00 USD" in text
    cluster.weir("update", job, "--burst-after", "1h")
    cluster.weir("wait", job)
    assert cluster.status("job", job)["attempts"][0]["nodes"][0].startswith("rented")


def test_cloud_stop_halts_launches_until_cloud_resume(bare):
    bare.apply(*rented_pool())
    user = bare.add_user("ada", default="editor")
    assert "admin" in bare.refusal("cloud", "stop", env=user)
    bare.weir("cloud", "stop")
    bare.restart_server()
    job = bare.submit("true", *ELASTIC)
    assert "stopped all launches" in bare.status("job", job)["message"]
    assert "stopped all launches" in bare.weir("status").stdout
    bare.weir("cloud", "resume")
    bare.weir("wait", job)


def test_a_group_is_suspended_resumed_and_deleted_with_its_nodes(bare):
    bare.apply(*rented_pool(minNodes=1))
    wait_until(lambda: bare.status("nodegroup", "rented")["readyNodes"] == 1)
    bare.weir("suspend", "--group", "rented")
    bare.await_state("nodegroup", "rented", "suspended")
    bare.weir("resume", "--group", "rented")
    wait_until(lambda: bare.status("nodegroup", "rented")["readyNodes"] == 1)

    bare.weir("delete", "pool", "elastic")
    assert "once its nodes are gone" in bare.weir("delete", "nodegroup", "rented").stdout
    wait_until(lambda: bare.statuses("nodegroups")["rented"]["state"] == "deleted")
    assert "rented" in bare.refusal("get", "nodegroup", "rented")
    assert bare.process_ids() == [bare.server.popen.pid]
    assert {line["name"] for line in bare.json("cost", "--by", "nodegroup")["items"]} == {"rented"}


def test_cost_has_a_forecast_and_says_what_it_leaves_out(bare):
    bare.apply(*rented_pool(instanceTypes=FORTY_AN_HOUR))
    bare.weir("run", *ELASTIC, "--", "true")
    report = bare.json("cost")
    assert {(line["name"], line["expense"]) for line in report["items"]} >= {("default", "boot")}
    assert len(report["forecast"]) == 1
    assert bare.json("cost", "--month", "2001-01")["forecast"] == []
    assert "Not included: storage, data transfer, tax, discounts" in bare.weir("cost").stdout


def test_a_replay_rents_catalog_types_and_follows_a_spot_trace(machine):
    group = {
        "provider": "gcp",
        "instanceTypes": ["a2-highgpu-1g"],
        "maxNodes": 4,
        "purchase": ["spot", "onDemand"],
    }
    resources = [resource("NodeGroup", "gcp", **group), resource("Pool", "default", nodeGroups=["gcp"])]
    (machine.work / "cluster.yaml").write_text("\n---\n".join(map(json.dumps, resources)))
    (machine.work / "jobs.csv").write_text("id,submit,duration,total_gpus\na,0,2000,1\n")
    (machine.work / "zone-a_v100.json").write_text('{"metadata": {"gap_seconds": 1000}, "data": [1, 0, 0]}')
    replay = (
        "sim",
        "replay",
        "-f",
        "cluster.yaml",
        "--trace",
        "jobs.csv",
        "--spot-trace",
        "zone-a_v100.json",
    )
    machine.weir(*replay, "--attempts", "attempts.csv", "--node-log", "nodes.csv")

    def columns(name, *wanted):
        with (machine.work / name).open() as file:
            return [tuple(row[column] for column in wanted) for row in csv.DictReader(file)]

    assert columns("attempts.csv", "start", "end", "cause") == [
        ("120", "1000", "interrupted"),
        ("1120", "2300", "completed"),
    ]
    assert columns("nodes.csv", "price_per_hour") == [("1.928",), ("3.6734",)]
    (machine.work / "zone-a_v100.json").write_text('{"metadata": {"gap_seconds": 0}, "data": []}')
    assert "gap_seconds of 1 or more" in machine.refusal(*replay)
