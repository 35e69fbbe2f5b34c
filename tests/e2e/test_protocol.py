"""What the server does with an agent that is not of its own release, spoken to frame by frame."""

import json
import secrets
import socket
import struct
from urllib.parse import urlsplit

import pytest
from harness import PATIENCE

TEXT, BINARY = 0x81, 0x82


class RawAgent:
    def __init__(self, cluster):
        url = urlsplit(cluster.url)
        self.socket = socket.create_connection((url.hostname, url.port), timeout=PATIENCE)
        self.stream = self.socket.makefile("rb")
        headers = {
            "Host": url.netloc,
            "Connection": "Upgrade",
            "Upgrade": "websocket",
            "Sec-WebSocket-Version": "13",
            "Sec-WebSocket-Key": "A" * 22 + "==",
            "Authorization": f"Bearer weir-node.raw.{secrets.token_hex(32)}",
            "Weir-Join-Token": (cluster.state / "join.token").read_text().strip(),
        }
        lines = ["GET /weir/v1/agent HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
        self.socket.sendall(("\r\n".join(lines) + "\r\n\r\n").encode())
        assert b" 101 " in self.stream.readline()
        while self.stream.readline().strip():
            pass

    def send_frame(self, kind, payload):
        length = [0x80 | len(payload)] if len(payload) < 126 else [0xFE, *len(payload).to_bytes(2, "big")]
        self.socket.sendall(bytes([kind, *length, 0, 0, 0, 0]) + payload)

    def send(self, **message):
        self.send_frame(TEXT, json.dumps(message).encode())

    def greet(self, **changes):
        inventory = {"cpus": 1, "memory": "1Gi"}
        self.send(hello={"protocol": 1, "name": "raw", "group": "default", "inventory": inventory} | changes)
        return self.receive()

    def receive(self):
        """The next message, past any pings."""
        while True:
            kind, length = self.stream.read(2)
            payload = self.stream.read(
                int.from_bytes(self.stream.read(2), "big") if length == 126 else length
            )
            if kind == TEXT:
                return json.loads(payload)


@pytest.fixture
def raw(bare):
    agent = RawAgent(bare)
    with agent.socket, agent.stream:
        yield agent


@pytest.mark.parametrize(("version", "behind"), [(0, "agent"), (2, "server")])
def test_another_protocol_version_is_refused_and_the_side_to_upgrade_named(bare, raw, version, behind):
    refusal = raw.greet(protocol=version)["refused"]
    assert refusal["reason"].endswith(f"upgrade the {behind}")
    assert not refusal["retry"]
    assert bare.items("nodes") == []


def test_fields_and_messages_of_a_later_release_are_skipped(bare, raw):
    raw.send(weather={"sunny": True})
    assert raw.greet(colour="blue")["welcome"]["epoch"] == 1
    assert bare.status("node", "raw")["state"] == "ready"


def test_a_node_can_neither_end_nor_write_to_another_nodes_attempt(cluster, raw):
    gate = cluster.gate()
    job = cluster.start_job(f"{gate.wait}; echo mine", "--gpus", "1")
    raw.greet()

    raw.send_frame(BINARY, struct.pack(">qq", 1, 0) + b"not mine\n")
    raw.send(ended={"attempt": "1", "outcome": {"ending": "exited", "exitCode": 9}})
    assert raw.receive() == {"forget": {"attempt": "1"}}
    gate.open()
    cluster.weir("wait", job)
    assert cluster.logs(job) == "mine\n"
