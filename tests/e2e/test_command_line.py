"""What all commands have in common: help, exit codes and output formats."""

import csv
import io
import json
import re
import struct

import pytest
import yaml
from harness import REPOSITORY, WEIR, rented_pool, resource

KINDS = ["pools", "nodegroups", "nodes", "jobs", "workspaces", "users", "events", "keys", "jointokens"]
KINDS += ["templates", "services", "secrets"]


def commands(machine):
    listing = machine.weir("--help").stdout.partition("Examples:")[0]
    return [name.split() for name in re.findall(r"^  (\S+(?: \S+)?)  ", listing, re.MULTILINE)]


def test_weir_needs_no_dynamic_loader():
    pt_interp = 3
    elf = WEIR.read_bytes()
    offset, size, count = struct.unpack_from("=Q14xHH", elf, 32)
    segments = [struct.unpack_from("=I", elf, offset + index * size)[0] for index in range(count)]
    assert segments
    assert pt_interp not in segments


def test_every_command_has_help_with_examples_that_use_its_own_flags(machine):
    assert len(commands(machine)) > 20
    for command in commands(machine):
        page = machine.weir(*command, "--help").stdout
        assert page == machine.weir("help", *command).stdout
        reference, _, examples = page.partition("Examples:\n")
        own = re.findall(
            rf"weir {' '.join(command)}\b(.*?)(?: -- .*| \|.*| \$\(.*)?$", examples, re.MULTILINE
        )
        assert own, command
        for flag in re.findall(r" (--?[a-z][a-z-]*)", " ".join(own)):
            assert re.search(rf" {flag}\b", reference), (command, flag)


def test_every_command_can_parse_its_flags(machine):
    """Help is printed before any flag is declared, so it does not show two flags of one name."""
    for command in commands(machine):
        assert "--no-such-flag" in machine.refusal(*command, "--no-such-flag", code=2), command


def test_every_command_that_a_message_recommends_exists(machine):
    known = {command[0] for command in commands(machine)}
    # In the programs, the compiler has cut some strings into pieces.
    for source in (REPOSITORY / "src").rglob("*.[ch]pp"):
        assert set(re.findall(r'"[^"\n]*?`weir ([a-z][a-z-]+)', source.read_text())) <= known, source


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("sumbit", 'did you mean "submit"'),
        ("describe job 1", "weir get KIND NAME -o yaml"),
        ("submit --gpu 1 -- true", "--gpus"),
        ("submit true", "after --"),
        ("submit --", "after --"),
        ("submit --gpus many -- true", "--gpus"),
        ("submit --gpus 1 --gpus 2 -- true", "--gpus"),
        ("submit --time 5 -- true", "unit"),
        ("submit --memory 5 -- true", "unit"),
        ("submit --array 9-1 -- true", "--array"),
        ("submit --signal KILL -- true", "USR1"),
        ("submit --env NAME -- true", "NAME=VALUE"),
        ("submit --retries -1 -- true", "--retries"),
        ("run --array 0-1 -- true", "weir submit --array"),
        ("get pods", "pools"),
        ("get pools -o xml", "csv"),
        ("logs", "ID"),
        ("wait x", '"x"'),
        ("cost --month 13", "--month"),
        ("cost --by colour", "nodegroup"),
        ("delete job 1", "weir cancel"),
        ("resume", "--group"),
        ("apply", "--file"),
        ("server", "--state-dir"),
        ("server --state-dir s --listen nonsense", "--listen"),
        ("up --listen nonsense", "--listen"),
        ("up --advertise-url http://weir.test", "https://"),
        ("up --simulate-gpus 8", "h100:8"),
    ],
)
def test_wrong_usage_exits_with_2_and_shows_the_way_out(machine, line, hint):
    assert hint in machine.refusal(*line.split(), code=2)
    assert list(machine.root.rglob("weir.db")) == []


def test_a_refusal_exits_with_1_and_speaks_of_flags(bare):
    assert bare.refusal("submit", "--priority", "301", "--", "true").startswith("weir: --priority: ")
    assert '"default"' in bare.refusal("submit", "--pool", "defualt", "--", "true")
    assert "no job 7" in bare.refusal("get", "job", "7")


def test_a_server_that_is_not_reached_exits_with_3(bare):
    assert "weir up" in bare.refusal("status", code=3, env={"WEIR_URL": None, "WEIR_TOKEN": None})
    bare.server.end()
    for line in ("status", "queue", "cost", "get jobs", "run -- true", "wait 1", "logs -f 1", "cancel 1 2"):
        assert bare.url.removeprefix("http://") in bare.refusal(*line.split(), code=3)


def test_whatever_prints_a_table_prints_the_same_rows_in_every_format(cluster):
    cluster.apply(*rented_pool())
    cluster.apply(resource("Template", "debug"), resource("Service", "idle", replicas=0, command=["true"]))
    cluster.weir("secret", "set", "TOKEN", stdin="value")
    cluster.start_job(cluster.gate().wait, "--gpus", "1")
    for words in [*(("get", kind) for kind in KINDS), ("queue",)]:
        items = cluster.json(*words)["items"]
        names = [each["metadata"]["name"] for each in items]
        as_yaml = yaml.safe_load(cluster.weir(*words, "-o", "yaml").stdout)["items"]
        assert [(each["metadata"], each["spec"]) for each in as_yaml] == [
            (each["metadata"], each["spec"]) for each in items
        ]
        header, *rows = csv.reader(io.StringIO(cluster.weir(*words, "-o", "csv").stdout))
        assert [len(row) for row in rows] == [len(header)] * len(names)
        assert len(cluster.weir(*words).stdout.splitlines()) == len(names) + 1 > 1
    for command in ("status", "cost"):
        assert yaml.safe_load(cluster.weir(command, "-o", "yaml").stdout) == cluster.json(command)
        assert "," in cluster.weir(command, "-o", "csv").stdout


def test_finished_jobs_are_listed_only_on_request(cluster):
    cluster.weir("run", "--", "true")
    assert cluster.json("get", "jobs")["items"] == []
    assert list(cluster.statuses("jobs")) == ["1"]


def test_status_sums_up_and_simulated_gpus_are_marked_everywhere(cluster):
    cluster.start_job(cluster.gate().wait, "--gpus", "3")
    cluster.submit("true", "--gpus", "8")
    expected = {
        "nodesReady": 1,
        "gpus": 8,
        "gpusInUse": 3,
        "jobsRunning": 1,
        "jobsQueued": 1,
        "attention": [],
    }
    assert cluster.json("status").items() >= expected.items()
    for words in (["status"], ["get", "nodes"], ["get", "pools"]):
        assert "3/8 (simulated)" in cluster.weir(*words).stdout
    assert all(gpu["simulated"] for gpu in cluster.status("node", "n1")["gpus"])


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", '=A1&",\n"'])
def test_a_formula_stays_text_in_csv(bare, name):
    bare.submit("true", f"--name={name}")
    [row] = csv.DictReader(io.StringIO(bare.weir("get", "jobs", "-o", "csv").stdout))
    assert row["name"] == f"'{name}"


def test_terminal_escapes_stay_text(cluster):
    text = "\x1b]0;title\x07\x1b[2J\x9b2J\r\x7f"
    cluster.weir("drain", "n1", "--reason", text)
    cluster.weir("key", "create", "--description", text)
    cluster.submit("true", "--name", text)
    cluster.weir("submit", "--", text)
    changed = resource("Workspace", "default") | {"metadata": {"name": "default", "description": text}}
    printed = [
        cluster.weir(*words, "-o", form).stdout
        for words in (["queue"], ["status"], ["get", "nodes"], ["get", "events"], ["get", "keys"])
        for form in ("table", "csv", "json", "yaml")
    ]
    printed += [
        cluster.weir("diff", "-f", "-", stdin=json.dumps(changed)).stdout,
        cluster.refusal("get", "pool", text),
        cluster.server.output(),
    ]
    for output in printed:
        assert not set(output) & set("\x1b\x07\x9b\r\x7f"), output
    assert cluster.json("get", "job", "1")["spec"]["displayName"] == text


def test_listings_longer_than_a_page_come_whole(bare):
    array = bare.submit("true", "--array", "0-10049")
    last = bare.submit("true")
    expected = [f"{array}.{index}" for index in range(10050)] + [last]
    assert [
        line.split(",")[0] for line in bare.weir("queue", "-o", "csv").stdout.splitlines()[1:]
    ] == expected
    bare.weir("cancel", array)
    assert list(bare.statuses("jobs")) == expected
    assert [event["name"] for event in bare.events() if event["action"] == "cancelled"] == expected[:-1]


def test_pages_of_the_api_mix_live_and_finished_jobs_in_order(bare):
    bare.submit("true", "--array", "0-3")
    bare.submit("true")
    bare.weir("cancel", "1.1", "1.2")
    pages = [bare.http("GET", "jobs?all=true&limit=2").json()]
    while "next" in pages[-1]:
        pages.append(bare.http("GET", f"jobs?all=true&limit=2&after={pages[-1]['next']}").json())
    names = [[job["metadata"]["name"] for job in page["items"]] for page in pages]
    assert names == [["1.0", "1.1"], ["1.2", "1.3"], ["2"]]


def test_explain_describes_every_kind_without_a_server(machine):
    for kind in KINDS:
        assert "metadata" in machine.weir("explain", kind).stdout
    assert 'default "30s"' in machine.weir("explain", "pool.spec.scheduler").stdout
    assert "scheduler" in machine.refusal("explain", "pool.spec.schedular")


@pytest.mark.parametrize("flags", [("--name=", "--gpus=2"), ("--name", "--gpus=2"), ("--gpus=2", "--name")])
def test_a_flag_without_its_value_does_not_swallow_the_next(bare, flags):
    assert "--name needs a value" in bare.refusal("submit", *flags, "--", "true", code=2)
    assert bare.items("jobs") == []


def test_only_a_likely_slip_gets_a_suggestion(bare):
    assert 'did you mean "--gpus"' in bare.refusal("submit", "--gups", "1", "--", "true", code=2)
    assert "did you mean" not in bare.refusal("submit", "--colour", "red", "--", "true", code=2)
    assert 'did you mean "default"' in bare.refusal("queue", "--pool", "defualt")


def test_following_an_attempt_of_a_job_that_does_not_exist_fails(bare):
    assert "no job 9" in bare.refusal("logs", "-f", "--attempt", "2", "9")


def test_a_page_of_large_jobs_ends_early(bare):
    bare.weir("submit", "--array", "1-400", "--", "true", "x" * 100_000)
    page = bare.http("GET", "jobs").json()
    assert len(page["items"]) < 200
    assert page["next"] == page["items"][-1]["metadata"]["name"]


def test_one_apply_cannot_submit_more_jobs_than_one_array_could(bare):
    arrays = json.dumps([resource("Job", command=["true"], array="1-60000")] * 2)
    assert "at most 100000 jobs" in bare.refusal("apply", "-f", "-", stdin=arrays)
    assert bare.items("jobs") == []


def test_a_key_cannot_be_changed_by_applying_it(bare):
    [key] = bare.items("keys")
    key["spec"]["expiresAfter"] = "1s"
    assert "cannot make or change a Key" in bare.refusal("apply", "-f", "-", stdin=json.dumps(key))


def test_halt_refuses_a_directory_that_is_not_an_agents(bare):
    assert "server's state directory" in bare.refusal("halt", "--state-dir", bare.state)
    assert "no agent" in bare.refusal("halt", "--state-dir", bare.root / "typo")
    bare.weir("status")
