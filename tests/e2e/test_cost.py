import csv
from datetime import datetime, timedelta
from decimal import Decimal

from harness import instance_type, rented_pool, resource, wait_until

ROUNDING = Decimal("0.00001")


def total(lines, **wanted):
    return sum(Decimal(line["amount"]) for line in lines if wanted.items() <= line.items())


def hours(start, end):
    elapsed = datetime.fromisoformat(end) - datetime.fromisoformat(start)
    return Decimal(elapsed // timedelta(milliseconds=1)) / 3_600_000


def test_work_and_overhead_add_up_to_the_nodes_cost_exactly(bare):
    types = [instance_type("large", 4, "977.77")]
    bare.apply(*rented_pool(instanceTypes=types), resource("Workspace", "vision"))
    users = {name: bare.add_user(name, vision="editor") for name in ("ada", "bob", "cy")}
    gate = bare.gate()
    jobs = [bare.start_job(gate.wait, "--pool", "elastic", "--gpus", "1", env=env) for env in users.values()]
    bare.restart_server()
    gate.open()
    bare.weir("wait", *jobs)
    [name] = bare.statuses("nodes")
    bare.weir("delete", "node", name)
    node = bare.await_state("node", name, "gone")

    paid = Decimal(node["cost"]["amount"])
    least, most = (
        Decimal("977.77") * hours(node[start], node["goneAt"]) for start in ("readyAt", "createdAt")
    )
    assert least - ROUNDING < paid < most + ROUNDING
    for grouping in ("workspace", "user", "job", "nodegroup"):
        report = bare.json("cost", "--by", grouping)
        assert total(report["items"]) == total(report["totals"], basis="cash") == paid
        assert (
            total(csv.DictReader(bare.weir("cost", "--by", grouping, "-o", "csv").stdout.splitlines()))
            == paid
        )

    by_user = bare.json("cost", "--by", "user")["items"]
    assert total(by_user, expense="idle") > 0
    for status in bare.statuses("jobs").values():
        assert total(by_user, name=status["user"]) == Decimal(status["cost"]["amount"]) > 0
    assert total(bare.json("cost", env=users["ada"])["totals"]) == total(
        bare.json("cost")["items"], name="vision"
    )
    assert bare.json("cost", env=bare.add_user("outsider", default="viewer"))["items"] == []
    assert bare.json("cost", "--month", "2001-01")["items"] == []
    months = {node[moment][:7] for moment in ("createdAt", "goneAt")}
    assert sum(total(bare.json("cost", "--month", month)["items"]) for month in months) == paid


def test_internal_rates_are_charged_by_share_and_kept_apart_from_cash(bare):
    owned = resource(
        "NodeGroup", "default", provider="static", instanceTypes=[instance_type("dgx", 8, "1200")]
    )
    bare.apply(owned, *rented_pool(minNodes=1))
    bare.start_agent("n1", gpus="l4:8")
    bare.weir("run", "--gpus", "2", "--", "sleep", "0.1")

    [attempt] = bare.status("job", "1")["attempts"]
    expected = 300 * hours(attempt["assignedAt"], attempt["endedAt"])
    charged = total(bare.json("cost")["items"], expense="work", basis="internal")
    assert abs(charged - expected) < ROUNDING
    wait_until(lambda: {line["basis"] for line in bare.json("cost")["totals"]} == {"cash", "internal"})
    assert "1.10 USD and 1200.00 USD internal an hour" in bare.weir("status").stdout
