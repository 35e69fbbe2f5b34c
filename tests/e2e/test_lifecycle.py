"""Lifecycle scripts, on the local provider's nodes."""

import hashlib
import shlex

import pytest
from harness import is_alive, rented_pool, wait_until
from stand_ins import WebServer

SCRIPT = b'#!/bin/sh\necho "fetched $2" >>"$1"\n'


def inline(name, text, **settings):
    return {"name": name, "inline": text, **settings}


def note(trace, text):
    return f"echo {text} >>{shlex.quote(str(trace))}"


def rent(cluster, **stages):
    cluster.apply(*rented_pool(lifecycle=stages, minNodes=1, maxNodes=1))
    wait_until(lambda: cluster.items("nodes"))


def await_failure(cluster):
    return cluster.await_state("node", "rented-1", "gone")["message"]


@pytest.fixture
def trace(machine):
    return machine.root / "trace"


@pytest.fixture
def website(machine):
    """Serves SCRIPT over HTTPS, behind a redirect, and fails the first try."""

    def answer(call):
        if len(site.calls) == 1:
            return 503, ""
        pages = {"/old?a=b": (302, "", {"Location": "/new"}), "/new": (200, SCRIPT)}
        return pages.get(call.target, (404, ""))

    site = machine.adopt(WebServer.with_tls(answer, machine.root))
    return site


def test_no_job_starts_before_both_stages_have_run_in_order(bare, trace):
    gate = bare.gate()
    rent(
        bare,
        nodeBootstrapped=[inline("a", note(trace, "$WEIR_NODE_NAME")), inline("b", note(trace, "b"))],
        nodeReady=[inline("c", f"{gate.wait}; {note(trace, 'c')}")],
    )
    job = bare.submit(note(trace, "job"), "--pool", "elastic", "--gpus", "1")
    wait_until(lambda: bare.status("node", "rented-1")["message"] == "running its nodeReady scripts")
    assert bare.status("node", "rented-1")["state"] == "booting"
    bare.restart_server()
    gate.open()
    bare.weir("wait", job)
    assert trace.read_text().split() == ["rented-1", "b", "c", "job"]


def test_a_failure_ends_the_node_and_names_the_script_and_its_output(bare):
    rent(bare, nodeBootstrapped=[inline("Driver", "echo no such package; exit 7")])
    reason = 'its nodeBootstrapped script "Driver" failed: exit code 7; its last output: no such package'
    assert await_failure(bare) == reason
    errors = wait_until(lambda: (group := bare.status("nodegroup", "rented"))["state"] == "paused" and group)[
        "errors"
    ]
    assert reason in "".join(errors)


def test_a_failure_that_keeps_the_node_shows_in_its_message_and_events(bare, trace):
    early = [inline("a", "exit 1", onError="stopSequence"), inline("skipped", note(trace, "skipped"))]
    late = [inline("b", "exit 2", onError="continue"), inline("c", note(trace, "c"))]
    rent(bare, nodeBootstrapped=early, nodeReady=late)
    message = bare.await_state("node", "rented-1", "ready")["message"]
    warnings = [event["message"] for event in bare.events() if event["action"] == "warning"]
    assert warnings == [
        'its nodeBootstrapped script "a" failed: exit code 1',
        'its nodeReady script "b" failed: exit code 2',
    ]
    assert all(warning in message for warning in warnings)
    assert trace.read_text() == "c\n"


def test_what_a_script_leaves_running_lives_as_long_as_its_node(bare, trace):
    rent(bare, nodeReady=[inline("daemon", f"setsid sleep 600 & {note(trace, '$!')}")])
    bare.await_state("node", "rented-1", "ready")
    daemon = int(trace.read_text())
    assert is_alive(daemon)
    bare.weir("delete", "node", "rented-1")
    bare.await_state("node", "rented-1", "gone")
    assert not is_alive(daemon)


def test_a_script_is_fetched_over_https(machine, website, trace):
    machine.start_server(env={"SSL_CERT_FILE": website.certificate})
    source = {"location": f"{website.url}/old?a=b", "checksum": hashlib.sha256(SCRIPT).hexdigest()}
    rent(machine, nodeReady=[{"name": "a", **source, "arguments": [str(trace), "$HOME; id"]}])
    machine.await_state("node", "rented-1", "ready")
    assert trace.read_text() == "fetched $HOME; id\n"


def test_a_script_that_cannot_be_fetched_is_named_without_its_query(machine, website):
    machine.start_server(env={"SSL_CERT_FILE": website.certificate})
    rent(machine, nodeReady=[{"name": "a", "location": f"{website.url}/gone?signature=secret"}])
    assert await_failure(machine).endswith(f"cannot fetch {website.url}/gone: the answer is HTTP status 404")


def test_no_script_comes_from_a_site_that_the_node_does_not_trust(bare, website):
    rent(bare, nodeReady=[{"name": "a", "location": f"{website.url}/new"}])
    assert "certificate" in await_failure(bare)
    assert website.calls == []
