"""Replacing join tokens and certificates, and limits on failed logins."""

import ssl
from urllib.parse import urlsplit

from harness import wait_until


def certificate(cluster):
    return ssl.get_server_certificate(
        ("127.0.0.1", urlsplit(cluster.url).port), ca_certs=cluster.state / "ca.crt"
    )


def test_a_rotated_join_token_admits_nobody_and_its_nodes_stay(bare):
    old = bare.join_token("default")
    first = bare.start_agent("n1", token=old)
    new = bare.root / "new.token"
    new.write_text(bare.weir("join-token", "rotate", "default").stdout)
    for number, token in enumerate((old, bare.state / "join.token")):
        assert bare.spawn_agent(f"late-{number}", token=token).exit_code() == 1
    bare.start_agent("n2", token=new)
    first.end()
    bare.start_agent("n1", token=old)
    assert list(bare.statuses("nodes")) == ["n1", "n2"]


def test_a_new_certificate_is_served_at_once(bare):
    before, pin = certificate(bare), bare.json("certificate", "show")["pin"]
    assert bare.json("certificate", "rotate")["pin"] == pin
    wait_until(lambda: certificate(bare) != before)


def test_keys_and_nodes_from_under_earlier_cas_keep_working(bare):
    bare.env["WEIR_URL"] = url = bare.url.replace("http:", "https:")
    bare.start_agent("n1", url=url)
    pins = [bare.json("certificate", "show")["pin"]]
    pins += [bare.json("certificate", "rotate", "--ca")["pin"] for _ in range(2)]
    assert len(set(pins)) == 3

    old_key = bare.env["WEIR_TOKEN"]
    bare.restart_server()
    certificate(bare)
    bare.weir("run", "--", "true", env={"WEIR_URL": url, "WEIR_TOKEN": old_key})
    new_key = bare.weir("key", "create").stdout.strip()
    assert new_key.endswith(pins[-1])
    bare.weir("status", env={"WEIR_URL": url, "WEIR_TOKEN": new_key})
    bare.start_agent("n2", url=url, token=bare.join_token("default"))


def test_guessing_keys_is_limited_and_locks_out_no_key_that_has_worked_from_there(bare):
    unused = {"WEIR_TOKEN": bare.weir("key", "create").stdout.strip()}
    replies = [bare.http("GET", "status", env={"WEIR_TOKEN": f"weir.guess.{number}"}) for number in range(25)]
    assert [reply.status for reply in replies] == [401] * 20 + [429] * 5
    assert 0 < int(replies[-1].headers["Retry-After"]) <= 60
    assert "too many logins" in bare.refusal("status", env=unused)
    assert len(bare.json("get", "events", "--kind", "login")["items"]) == 1
