import socket
import ssl
import subprocess
from urllib.parse import urlsplit

import pytest
from harness import PATIENCE, in_namespace

# Reserved for documentation, and given only to a loopback device in the test's own network namespace.
OUTSIDE = "192.0.2.1"


def https(cluster):
    return cluster.url.replace("http:", "https:")


def with_pin(token, pin):
    return ".".join(token.strip().split(".")[:3] + ([pin] if pin else []))


def another_pin(token):
    return token.strip().split(".")[3][::-1]


def test_clients_and_agents_trust_the_server_by_the_pin_in_their_token(bare):
    bare.start_agent("n1", url=https(bare))
    assert bare.weir("run", "--", "echo", "hello", env={"WEIR_URL": https(bare)}).stdout == "hello\n"
    bare.restart_server()
    bare.weir("run", "--", "true", env={"WEIR_URL": https(bare)})


def test_a_client_with_another_pin_or_none_does_not_talk_to_the_server(bare):
    key = bare.env["WEIR_TOKEN"]
    for pin in (another_pin(key), None):
        env = {"WEIR_URL": https(bare), "WEIR_TOKEN": with_pin(key, pin)}
        assert "certificate" in bare.refusal("submit", "--", "true", code=3, env=env)
    assert bare.items("jobs") == []


def test_an_agent_with_another_pin_does_not_join(bare):
    token = bare.join_token("default")
    token.write_text(with_pin(token.read_text(), another_pin(token.read_text())))
    agent = bare.spawn_agent("n1", url=https(bare), token=token)
    assert agent.exit_code() == 1
    assert "certificate" in agent.output()
    assert bare.items("nodes") == []


def test_a_ca_file_stands_in_for_the_pin(bare):
    key = with_pin(bare.env.pop("WEIR_TOKEN"), None)
    del bare.env["WEIR_URL"]
    bare.weir("login", https(bare), "--ca-file", bare.state / "ca.crt", stdin=key)
    token = bare.join_token("default")
    token.write_text(with_pin(token.read_text(), None))
    bare.start_agent("n1", "--ca-file", bare.state / "ca.crt", url=https(bare), token=token)


def test_the_certificate_covers_the_names_that_the_server_was_given(machine):
    machine.start_server("--tls-name", "weir.test", "--advertise-url", "https://advertised.test:7420")
    context = ssl.create_default_context(cafile=machine.state / "ca.crt")

    def shake_hands(name):
        with socket.create_connection(("127.0.0.1", urlsplit(machine.url).port)) as connection:
            context.wrap_socket(connection, server_hostname=name).close()

    for name in ("127.0.0.1", "weir.test", "advertised.test"):
        shake_hands(name)
    with pytest.raises(ssl.SSLCertVerificationError):
        shake_hands("other.test")


def test_off_loopback_only_tls_is_spoken(machine):
    isolated = in_namespace("--net", f"ip link set lo up && ip address add {OUTSIDE}/32 dev lo")
    machine.start_server(listen=f"{OUTSIDE}:7420", prefix=isolated)
    inside = ["nsenter", f"--net=/proc/{machine.server.popen.pid}/ns/net"]
    assert machine.url == f"https://{OUTSIDE}:7420"
    machine.start_agent("n1", prefix=inside)
    machine.weir("run", "--", "true", prefix=inside)

    answer = subprocess.run(
        [*inside, "bash", "-c", f"exec 3<>/dev/tcp/{OUTSIDE}/7420; cat >&3; cat <&3"],
        input=b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n",
        capture_output=True,
        timeout=PATIENCE,
        check=True,
    ).stdout
    assert answer.startswith(b"HTTP/1.1 4")
    assert b"https" in answer
    machine.env["WEIR_URL"] = f"http://{OUTSIDE}:7420"
    assert "use https://" in machine.refusal("status", code=3, prefix=inside)
