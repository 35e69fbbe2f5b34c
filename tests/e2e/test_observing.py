"""Metrics, logs, events and webhooks."""

import hashlib
import hmac
import json
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import NOWHERE, PATIENCE, REPOSITORY, rented_pool, resource, wait_until

PROMTOOL = REPOSITORY / "build/tools/prometheus/usr/bin/promtool"
ALERTS = REPOSITORY / "deploy/prometheus/alerts.yaml"


def promtool(*words, stdin=b""):
    done = subprocess.run([PROMTOOL, *words], input=stdin, capture_output=True, timeout=PATIENCE, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def samples(cluster, **options):
    lines = cluster.http("GET", "/metrics", **options).body.decode().splitlines()
    return {name: float(value) for name, value in (line.rsplit(" ", 1) for line in lines if line[0] != "#")}


class Receiver(ThreadingHTTPServer):
    """Answers with `status`, and keeps what it has taken."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            status = self.server.status
            if status == 200:
                self.server.taken.append((self.headers["weir-signature"], body))
            self.send_response(status)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *_):
            pass

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hooks/hunter2"
        self.status = 200
        self.taken = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def await_payloads(self, count):
        """Without repeats, which a receiver tells by their ids."""

        def payloads():
            return list({each["id"]: each for each in (json.loads(body) for _, body in self.taken)}.values())

        wait_until(lambda: len(payloads()) >= count)
        return payloads()


@pytest.fixture
def receiver(machine):
    return machine.adopt(Receiver())


def test_metrics_pass_promtool_are_true_and_have_all_that_the_alerts_use(cluster):
    cluster.apply(
        *rented_pool(),
        resource("Workspace", "vision", budget={"amount": "12.5"}),
        resource("Webhook", "chat", url=f"http://{NOWHERE}/", topics=["budget"]),
        resource("Pool", "batch", engine={"slurm": {"commandPrefix": ["false"]}}),
    )
    cluster.weir("run", "--", "false", code=1)
    cluster.start_job(cluster.gate().wait, "--gpus", "6")
    cluster.submit("true", "--gpus", "8")
    cluster.weir("gpu", "disable", "n1", "7")
    promtool("check", "metrics", stdin=cluster.http("GET", "/metrics").body)

    found = samples(cluster)
    expected = {
        'weir_pool_gpus_in_use{pool="default"}': 6,
        'weir_jobs_queued{pool="default"}': 1,
        'weir_jobs_finished_total{state="failed"}': 1,
        'weir_nodes{group="default",state="ready"}': 1,
        'weir_nodes{group="rented",state="ready"}': 0,
        'weir_gpus_withheld{group="default"}': 1,
        'weir_budget_amount{workspace="vision",currency="USD"}': 12.5,
        "weir_store_writable": 1,
    }
    assert {name: found[name] for name in expected} == expected
    assert set(re.findall(r"weir_\w+", ALERTS.read_text())) <= {name.partition("{")[0] for name in found}
    assert not any("vision" in name for name in samples(cluster, env=cluster.add_user("prometheus")))


def test_the_alert_rules_are_valid_and_fire_when_they_should():
    promtool("check", "rules", ALERTS)
    promtool("test", "rules", REPOSITORY / "tests/e2e/alerts_test.yaml")


def test_json_logs_are_one_object_a_line_whatever_users_write(machine):
    machine.start_server("--log-format", "json")
    agent = machine.start_agent("n1", "--log-format", "json")
    machine.weir("drain", "n1", "--reason", 'a "fan" \\ in Zürich')
    machine.server.await_output("drained")
    lines = [json.loads(line) for line in (machine.server.output() + agent.output()).splitlines()]
    assert all({"time", "level", "message"} <= set(line) for line in lines)
    [drained] = [line for line in lines if line.get("action") == "drained"]
    assert (drained["kind"], drained["name"], drained["actor"]) == ("Node", "n1", "admin")
    assert 'a "fan" \\ in Zürich' in drained["message"]


def test_the_audit_trail_is_searched_by_who_what_and_when(cluster):
    ada = cluster.add_user("ada", default="editor")
    cluster.weir("cancel", cluster.start_job(cluster.gate().wait, env=ada))
    cluster.weir("drain", "n1", "--reason", "Loud Fan")

    def found(*flags):
        return [
            f"{each['spec']['kind']} {each['spec']['action']}"
            for each in cluster.json("get", "events", *flags)["items"]
        ]

    assert found("--actor", "ada") == ["Job submitted"]
    assert found("--kind", "users", "--action", "created", "--search", "ada") == ["User created"]
    assert found("--search", "loud f", "--since", "1h") == ["Node drained"]
    assert found("--until", "1h") == found("--since", "2099-01-01") == []
    assert "2026-11-05" in cluster.refusal("get", "events", "--since", "yesterday", code=2)
    assert "only for events" in cluster.refusal("get", "jobs", "--actor", "ada", code=2)


def test_watching_shows_each_event_once_also_across_a_restart(bare):
    watcher = bare.spawn("get", "events", "--watch", "--kind", "workspace", "-o", "json")
    watcher.await_output('"default"')
    bare.apply(resource("Workspace", "first"), resource("Template", "other"))
    watcher.await_output('"first"')
    bare.restart_server()
    bare.apply(resource("Workspace", "second"))
    watcher.await_output('"second"')
    events = [json.loads(line) for line in watcher.output().splitlines() if line.startswith("{")]
    assert [event["spec"]["name"] for event in events] == ["default", "first", "second"]


def test_a_webhook_is_told_of_job_ends_lease_warnings_and_budgets_and_can_check_who_tells(cluster, receiver):
    cluster.weir("run", "--", "true")
    cluster.apply(resource("Webhook", "chat", url=receiver.url))
    cluster.weir("run", "--", "false", code=1)
    cluster.weir("wait", cluster.weir("lease", "--gpus", "1", "--time", "2s").stdout.strip(), code=None)
    cluster.apply(*rented_pool(), resource("Workspace", "default", budget={"amount": 1}))
    cluster.submit("true", "--pool", "elastic", "--gpus", "1", "--time", "2h")

    told = [(each["topic"], each["event"]["name"]) for each in receiver.await_payloads(4)]
    assert told == [("jobEnded", "2"), ("jobWarned", "3"), ("jobEnded", "3"), ("budget", "default")]
    key = cluster.weir("webhook", "key", "chat").stdout.strip().encode()
    for signature, body in receiver.taken:
        assert signature == "sha256=" + hmac.new(key, body, hashlib.sha256).hexdigest()


def test_a_webhook_gets_what_it_missed_in_order_and_only_what_it_asked_for(cluster, receiver):
    receiver.status = 500
    cluster.apply(
        resource("Workspace", "vision"),
        resource("Webhook", "chat", url=receiver.url, topics=["jobEnded"], workspaces=["vision"]),
    )
    for workspace in ("vision", "default", "vision"):
        cluster.weir("run", "--workspace", workspace, "--", "true")
    attention = wait_until(lambda: cluster.json("status")["attention"])
    assert "webhook chat" in attention[0]
    assert "hunter2" not in json.dumps([attention, cluster.events()]) + cluster.server.output()

    cluster.server.end()
    receiver.status = 200
    cluster.start_server()
    assert [each["event"]["name"] for each in receiver.await_payloads(2)] == ["1", "3"]
    wait_until(lambda: not cluster.json("status")["attention"])
