import csv
import io
import json
from collections import defaultdict
from decimal import Decimal

import pytest
from harness import instance_type, resource

TRACE = """id,submit,duration,total_gpus,user,workspace,priority
long,0,5000,8,ada,vision,1
urgent,100,300,8,bob,speech,200
small,150,60,1,bob,speech,
share,200,60,0.5,ada,vision,
"""


def owned(nodes):
    types = [instance_type("box", 4, "2")]
    return [resource("NodeGroup", "default", provider="static", minNodes=nodes, instanceTypes=types)]


def bursting():
    return [
        *owned(2),
        resource("NodeGroup", "cloud", provider="local", instanceTypes=[instance_type("vm", 4, "36")]),
        resource("Pool", "default", nodeGroups=["default", "cloud"], scheduler={"preemption": False}),
    ]


@pytest.fixture
def folder(machine):
    for name, resources in {"owned": owned(2), "bursting": bursting()}.items():
        (machine.work / f"{name}.yaml").write_text("\n---\n".join(map(json.dumps, resources)))
    (machine.work / "jobs.csv").write_text(TRACE)
    return machine


def replay(name="owned"):
    return "sim", "replay", "-f", f"{name}.yaml", "--trace", "jobs.csv"


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize("name", ["owned", "bursting"])
def test_the_summary_can_be_recomputed_from_the_logs(folder, name):
    flags = ("--attempts", "a.csv", "--node-log", "n.csv", "--boot-time", "50s", "--restart-penalty", "7s")
    summary = folder.json(*replay(name), *flags)
    attempts, nodes = (rows((folder.work / file).read_text()) for file in ("a.csv", "n.csv"))
    assert list(attempts[0]) == ["job", "attempt", "node", "gpus", "start", "end", "cause"]
    assert list(nodes[0]) == ["node", "instance_type", "gpus", "launched", "gone", "price_per_hour"]
    assert {row["node"] for row in attempts} <= {row["node"] for row in nodes}

    periods = defaultdict(set)
    for row in attempts:
        periods[row["job"]].add((float(row["start"]), float(row["end"])))
    waits = []
    for job in rows(TRACE):
        own = periods[job["id"]]
        ran = sum(end - start for start, end in own)
        assert ran == float(job["duration"]) + 7 * (len(own) - 1)
        waits.append(max(end for _, end in own) - float(job["submit"]) - ran)
    assert summary["all"]["meanWaitSeconds"] == sum(waits) / len(waits)
    assert summary["all"]["preemptions"] == (1 if name == "owned" else 0)

    cost = defaultdict(float)
    for node in nodes:
        life = float(node["gone"]) - float(node["launched"]) if node["launched"] else summary["spanSeconds"]
        cost["cash" if node["launched"] else "internal"] += float(node["price_per_hour"]) * life / 3600
    assert ("cash" in cost) == (name == "bursting")
    assert {each["basis"]: float(each["amount"]) for each in summary["cost"]} == pytest.approx(dict(cost))


def test_two_configurations_are_shown_side_by_side_in_every_format(folder):
    both = (*replay(), "--vs", "bursting.yaml")
    assert folder.json(*both)["items"] == [folder.json(*replay(name)) for name in ("owned", "bursting")]
    lines = [line.split() for line in folder.weir(*both).stdout.splitlines()]
    assert ["Configuration", "owned.yaml", "bursting.yaml"] in lines
    totals = [row for row in rows(folder.weir(*both, "-o", "csv").stdout) if row["by"] == "all"]
    assert [Decimal(row["cash"]) > 0 for row in totals] == [False, True]
    assert "meanWaitSeconds:" in folder.weir(*both, "-o", "yaml").stdout


def test_names_in_a_trace_stay_text(folder):
    (folder.work / "jobs.csv").write_text(TRACE + "=1+1,0,5,1,eve,<script>\x1b[2J,\n<img>,0,5,99,eve,,\n")
    shown = folder.weir(
        *replay(), "--vs", "bursting.yaml", "--report", "r.html", "--attempts", "a.csv"
    ).stdout
    assert "\x1b" not in shown
    assert "1 job refused on owned.yaml (<img>)" in shown
    assert "\n'=1+1," in (folder.work / "a.csv").read_text()
    page = (folder.work / "r.html").read_text()
    assert page.count("<svg") == 4
    assert "&lt;script&gt;" in page
    assert not any(each in page for each in ("<script", "<img", "http:", "https:", "nan"))


def test_a_replay_in_which_no_job_runs_fails(folder):
    (folder.work / "jobs.csv").write_text("id,submit,duration,total_gpus\nhuge,0,5,99\n")
    done = folder.weir(*replay(), "--report", "r.html", code=1)
    assert "1 job refused (huge)" in done.stdout
    assert "nan" not in (folder.work / "r.html").read_text()


def test_mistakes_are_named(folder):
    assert "same file" in folder.refusal(*replay(), "--attempts", "./jobs.csv", code=2)
    assert "needs a unit" in folder.refusal(*replay(), "--boot-time", "120", code=2)
    assert "nowhere/a.csv" in folder.refusal(*replay(), "--attempts", "nowhere/a.csv")
    (folder.work / "jobs.csv").write_text(TRACE + "bad,0,soon,1\n")
    assert 'jobs.csv, row 6: duration "soon"' in folder.refusal(*replay())


def test_the_jobs_of_a_server_are_a_trace(folder):
    folder.start_server()
    folder.start_agent("n1")
    folder.start_agent("n2")
    shapes = [[], ["--gpus", "0.25"], ["--total-gpus", "5"], ["--nodes", "2", "--gpus", "1"]]
    jobs = [folder.submit("true", "--time", "1h", "--memory", "1Gi", *flags) for flags in shapes]
    folder.weir("wait", *jobs)
    (folder.work / "jobs.csv").write_text(folder.weir("get", "jobs", "--all", "-o", "csv").stdout)
    folder.weir(*replay(), "--attempts", "a.csv")
    held = defaultdict(list)
    for row in rows((folder.work / "a.csv").read_text()):
        held[row["job"]].append(row["gpus"])
    assert [held[job] for job in jobs] == [["0"], ["0.25"], ["4", "1"], ["1", "1"]]
