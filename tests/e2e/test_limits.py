"""What a node holds a job to, and the server its clients."""

import csv
import io
import json
import re
import socket
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from harness import PATIENCE, in_namespace, rented_pool, resource, wait_until

MIB = 1 << 20

# Needs 200 MiB, since `tail` keeps a whole line.
GLUTTON = "head -c 200M /dev/zero | tail -n 1 >/dev/null"


def need_memory_limits(cluster):
    if "memory" in cluster.status("node", "n1").get("unenforced", []):
        pytest.skip("needs the memory controller")


def test_a_job_that_outgrows_its_memory_is_killed_and_told_so(cluster):
    need_memory_limits(cluster)
    cluster.weir("run", "--memory", "512Mi", "--", "sh", "-c", GLUTTON)
    job = cluster.submit(GLUTTON, "--memory", "32Mi")
    status = cluster.await_state("job", job, "failed")
    assert status["reason"] == "outOfMemory"
    assert "32Mi" in status["message"]


def test_exec_is_held_to_the_leases_memory_and_the_lease_survives_it(cluster):
    need_memory_limits(cluster)
    lease = cluster.weir("lease", "--memory", "32Mi", "--time", "1h").stdout.strip()
    cluster.weir("exec", lease, "--", "sh", "-c", GLUTTON, code=137)
    cluster.weir("exec", lease, "--", "true")


def test_a_node_with_only_version_1_has_limits(bare):
    if not Path("/sys/fs/cgroup/memory/memory.limit_in_bytes").exists():
        pytest.skip("needs the memory controller of version 1")
    agent = bare.start_agent("n1", prefix=in_namespace("--mount", "umount --all --lazy --types cgroup2"))
    assert "with the limits of cgroups version 1" in agent.output()
    job = bare.submit(GLUTTON, "--memory", "32Mi")
    assert bare.await_state("job", job, "failed")["reason"] == "outOfMemory"


def test_a_node_without_cgroups_says_that_it_enforces_nothing(bare):
    bare.start_agent("n1", env={"WEIR_CGROUPS": "off"})
    assert {"memory", "cpus", "devices"} <= set(bare.status("node", "n1")["unenforced"])
    bare.weir("run", "--memory", "32Mi", "--", "sh", "-c", GLUTTON)


def peak_memory(pid):
    return int(re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())[1]) << 10


def connect(cluster, sent):
    """A connection that has sent this, and stays open until the test ends."""
    url = urlsplit(cluster.url)
    client = cluster.adopt(socket.create_connection((url.hostname, url.port), timeout=PATIENCE))
    client.sendall(sent)
    return client


def test_strangers_unfinished_bodies_take_bounded_memory_and_keep_no_user_out(bare):
    unfinished = b"POST /weir/v1/jobs HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % (4 * MIB) + bytes(4 * MIB - 1)
    strangers = [connect(bare, unfinished) for _ in range(200)]
    bare.weir("submit", "--", "true", *["x" * 100_000] * 9)
    assert peak_memory(bare.server.popen.pid) < 500 * MIB
    answer = strangers[0].makefile("rb").read()
    assert answer.startswith(b"HTTP/1.1 503")
    assert b"256Mi for requests" in answer


def test_large_replies_that_nobody_reads_take_bounded_memory_and_give_way(bare):
    bare.weir("submit", "--array", "1-160", "--", "true", "x" * 100_000)
    request = f"GET /weir/v1/jobs HTTP/1.1\r\nAuthorization: Bearer {bare.env['WEIR_TOKEN']}\r\n\r\n"
    for _ in range(50):
        assert connect(bare, request.encode()).recv(12) in (b"HTTP/1.1 200", b"HTTP/1.1 503")
    bare.weir("status")
    wait_until(lambda: bare.http("GET", "jobs").status == 200)
    assert peak_memory(bare.server.popen.pid) < 600 * MIB


def test_strangers_who_hold_every_connection_keep_out_neither_agents_nor_users(machine):
    machine.start_server(prefix=["prlimit", "--nofile=512"])
    for _ in range(520):
        connect(machine, b"GET /healthz HTTP/1.1\r\n\r\n")
    machine.start_agent("n1")
    assert machine.weir("run", "--", "echo", "in").stdout == "in\n"


ALIASES = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30))
DOCUMENTS = {
    "flow nesting": ("yaml", "a: " + "[" * 4_000_000, "32 levels"),
    "block nesting": ("yaml", "- " * 2_000_000, "32 levels"),
    "JSON nesting": ("json", "[" * 4_000_000, "32 levels"),
    "aliases": ("yaml", ALIASES, "16 MiB"),
    "anchors": ("yaml", "".join(f"- &a{n} x\n" for n in range(300_000)), "16 MiB"),
    "values": ("yaml", "- 1\n" * 600_000, "500000"),
    "JSON values": ("json", "[" + "1," * 2_000_000, "500000"),
    "directives": ("yaml", "".join(f"%TAG !{n}! x\n" for n in range(250_000)) + "---\na: 1", "%TAG"),
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_document_past_a_limit_is_refused_in_bounded_memory(bare, name):
    form, text, limit = DOCUMENTS[name]
    # A login is the one place where a stranger's document is read.
    for path, env in (("jobs", None), ("/api/v1/auth/login", {"WEIR_TOKEN": None})):
        reply = bare.http("POST", path, text, env=env, headers={"Content-Type": f"application/{form}"})
        assert reply.status == 400
        assert limit in reply.body.decode()
    assert limit in bare.refusal("apply", "-f", "-", stdin=text)
    assert peak_memory(bare.server.popen.pid) < 300 * MIB


@pytest.mark.parametrize("array", ["0-100000", "0-999999999", ",".join(["0-99999"] * 10_000)], ids=len)
def test_an_array_past_the_limit_is_refused_before_it_is_expanded(bare, array):
    reply = bare.http("POST", "jobs", resource("Job", command=["true"], array=array))
    assert reply.status == 400
    assert "100000" in reply.json()["error"]["message"]
    assert peak_memory(bare.server.popen.pid) < 100 * MIB


def test_a_job_that_prints_without_end_fills_no_memory_and_holds_up_no_other(bare):
    bare.apply(resource("Pool", "default", nodeGroups=["default"], maxLogSize="128Mi"))
    bare.start_agent("n1")
    job = bare.submit("head -c 512M /dev/zero; touch printed; exec yes")
    assert bare.weir("run", "--", "echo", "heard").stdout == "heard\n"
    wait_until((bare.work / "printed").exists)
    assert max(map(peak_memory, bare.process_ids())) < 64 * MIB
    bare.weir("cancel", job)
    bare.await_state("job", job, "cancelled")
    assert b"left out" in bare.http("GET", f"jobs/{job}/logs?offset={127 * MIB - 1000}").body
    assert bare.http("GET", f"jobs/{job}/logs?offset={128 * MIB}").body == b""


def test_diff_of_a_very_long_resource_takes_bounded_memory(bare):
    def service(middle):
        return resource("Service", "long", command=["a"] * 20_000 + [middle] + ["b"] * 20_000, replicas=0)

    bare.apply(service("old"))
    within = ["prlimit", f"--as={1024 * MIB}"]
    lines = bare.weir("diff", "-f", "-", stdin=json.dumps(service("new")), prefix=within).stdout.splitlines()
    assert [line.split() for line in lines[1:] if line[0] != " "] == [["-", "-", "old"], ["+", "-", "new"]]


HOSTILE = '=evil;@evil\n-evil;"+evil\x1b]0;title\x07\x1b[2J\x9b2J\r\x7f'


def put_hostile_text_everywhere(cluster):
    """Returns the commands that show it."""
    metadata = {"description": HOSTILE, "labels": {"note": HOSTILE}}
    resources = [
        *rented_pool(),
        resource("NodeClass", "class"),
        resource("Template", "template"),
        resource("Workspace", "team"),
        resource("User", "someone"),
        resource("Service", "service", command=[HOSTILE], replicas=0),
    ]
    cluster.apply(*(each | {"metadata": each["metadata"] | metadata} for each in resources))
    cluster.weir("key", "create", "--description", HOSTILE)
    cluster.weir("join-token", "create", "default", "--description", HOSTILE)
    # Why it could not start is a line of its log, and its message.
    cluster.await_state("job", cluster.weir("submit", "--", HOSTILE).stdout.strip(), "failed")
    cluster.start_job(cluster.gate().wait, "--gpus", "1", "--name", HOSTILE)
    held = cluster.submit("true", "--gpus", "8", "--name", HOSTILE)
    cluster.weir("hold", held, "--reason", HOSTILE)
    cluster.weir("gpu", "disable", "n1", "7", "--reason", HOSTILE)
    cluster.weir("drain", "n1", "--reason", HOSTILE)
    cell = '"' + HOSTILE.replace('"', '""') + '"'
    (cluster.work / "trace.csv").write_text(f"id,submit,duration,total_gpus,user\n{cell},0,1,1,{cell}\n")
    owner = resource("Workspace", "default", defaultPool="elastic")
    (cluster.work / "cluster.json").write_text(json.dumps([*rented_pool(), owner]))

    kinds = cluster.refusal("get", "what", code=2).splitlines()[0].partition("kinds are ")[2]
    return [
        *(["get", kind, "--all"] for kind in re.findall(r"\w+", kinds.partition(";")[0])),
        *(["get", "job", job] for job in ("1", held)),
        *(["why", job] for job in ("1", held)),
        *(["cost", "--by", key] for key in ("job", "user", "workspace")),
        ["queue"],
        ["status"],
        ["gpus"],
        ["doctor"],
        ["quote", "--pool", "elastic", "--gpus", "1", "--name", HOSTILE],
        ["sim", "replay", "-f", "cluster.json", "--trace", "trace.csv", "--attempts", "attempts.csv"],
    ]


def assert_has_no_formula(text):
    for separator in ",;":
        for row in csv.reader(io.StringIO(text), delimiter=separator):
            assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in row), row


def test_no_command_prints_a_users_terminal_escape_or_formula(cluster):
    showing = set()
    for words in put_hostile_text_everywhere(cluster):
        for form in ("table", "csv", "json", "yaml"):
            done = cluster.weir(*words, "-o", form)
            output = done.stdout
            assert not set(output + done.stderr) & set("\x1b\x07\x9b\r\x7f"), (words, output)
            if form == "csv":
                assert_has_no_formula(output)
                showing |= {" ".join(words[:2])} if "evil" in output else set()
    assert showing >= {"get jobs", "get nodes", "get events", "get keys", "why 1", "queue", "gpus"}
    attempts = (cluster.work / "attempts.csv").read_bytes().decode()
    assert "evil" in attempts
    assert_has_no_formula(attempts)
