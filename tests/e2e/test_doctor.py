"""`weir doctor` and `weir cloud audit`."""

import csv

from fake_cloud import Fault
from harness import rented_pool, wait_until


def findings(cluster, *flags, **options):
    items = cluster.json("doctor", *flags, **options)["items"]
    return {(each["subject"], each["check"]): each for each in items}


def audit(cluster, **options):
    return [(each["node"], each["result"]) for each in cluster.json("cloud", "audit", **options)["items"]]


def test_a_sound_installation_passes_and_nothing_is_rented(lab):
    lab.declare()
    found = findings(lab.cluster)
    basics = {("client", "version"), *(("server", each) for each in ("connection", "certificate", "clock"))}
    assert basics | {("burst", "serverUrl"), ("burst", "amd64 agent"), ("burst", "credentials")} <= set(found)
    assert not lab.cloud.machines
    assert set(findings(lab.cluster, env=lab.cluster.add_user("ada", default="viewer"))) == basics


def test_each_failure_is_a_finding_with_its_way_out(lab):
    lab.declare(serverUrl="https://weir.test")
    lab.cloud.fail("create", *[Fault.DENY] * 9)
    failed = {
        check: each["message"] for (_, check), each in findings(lab.cluster, code=1).items() if not each["ok"]
    }
    assert "--tls-name weir.test" in failed["serverUrl"]
    assert "UnauthorizedOperation" in failed["ec2:RunInstances, onDemand"]


def test_a_server_that_is_away_or_not_trusted_is_a_finding(bare):
    unpinned = {
        "WEIR_URL": bare.url.replace("http:", "https:"),
        "WEIR_TOKEN": bare.env["WEIR_TOKEN"].rpartition(".")[0],
    }
    assert "certificate" in findings(bare, env=unpinned, code=3)["server", "connection"]["message"]
    bare.server.end()
    assert "connection refused" in findings(bare, code=3)["server", "connection"]["message"]


def test_a_trial_follows_one_node_from_its_launch_until_it_is_gone(lab):
    lab.declare()
    lab.cluster.await_state("nodegroup", "burst", "active")
    doctor = lab.cluster.spawn("doctor", "--launch", "burst")
    lab.await_instance().boot()
    assert doctor.exit_code() == 0
    output = doctor.output()
    steps = [
        output.index(f"burst-1 {step}")
        for step in ("launching:", "launched:", "joined:", "gone:", "was ready")
    ]
    assert steps == sorted(steps)
    assert f"cost {lab.cluster.status('node', 'burst-1')['cost']['amount']} USD" in output
    assert [each.state for each in lab.cloud.machines.values()] == ["gone"]


def test_a_trial_that_fails_names_the_cause(bare):
    bare.apply(*rented_pool(lifecycle={"nodeReady": [{"name": "mount", "inline": "echo no NFS; false"}]}))
    bare.await_state("nodegroup", "rented", "active")
    assert "no NFS" in findings(bare, "--launch", "rented", code=1)["rented", "launch"]["message"]
    assert [each["state"] for each in bare.statuses("nodes").values()] == ["gone"]


def test_only_an_admin_may_rent_for_a_trial_or_audit(bare):
    bare.apply(*rented_pool())
    ada = bare.add_user("ada", default="editor")
    assert "admin" in bare.refusal("doctor", "--launch", "rented", env=ada)
    assert "admin" in bare.refusal("cloud", "audit", env=ada)
    assert bare.items("nodes") == []


def test_an_audit_finds_what_the_provider_and_weir_disagree_on(lab):
    ours = lab.join().machine
    lab.cloud.add({"team": "another"})
    assert audit(lab.cluster) == [("burst-1", "matching")]

    # So that no sweep can put things right first.
    lab.cloud.fail("terminate", *[Fault.DENY] * 99)
    stray = lab.cloud.add(ours.tags)
    lab.cloud.stop(ours)
    assert audit(lab.cluster, code=1) == [("", "unknown"), ("burst-1", "stopped")]
    rows = csv.DictReader(lab.cluster.weir("cloud", "audit", "-o", "csv", code=1).stdout.splitlines())
    assert [row["instance"] for row in rows] == [stray.id, ours.id]


def test_an_audit_does_not_take_a_failed_listing_for_an_empty_one(lab):
    lab.declare()
    wait_until(lambda: lab.cloud.sent("list"))
    lab.cloud.fail("list", *[Fault.DENY] * 9)
    assert audit(lab.cluster, code=1) == [("", "listingFailed")]
