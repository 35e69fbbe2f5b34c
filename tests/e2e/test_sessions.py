"""exec, shell and port-forward."""

import fcntl
import hashlib
import os
import pty
import re
import select
import shutil
import signal
import socket
import struct
import subprocess
import sys
import termios
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

import pytest
from harness import PATIENCE, WEIR, is_alive, needs_root, resource, wait_until

# Prints its port. It answers each connection, at the end of its input, with the input's SHA-256; or, if asked
# to flood, for as long as it can.
DIGESTER = """
import hashlib, socket, socketserver, sys
class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        data = self.rfile.read()
        while data == b"flood":
            self.wfile.write(bytes(65536))
        self.wfile.write(hashlib.sha256(data).digest())
class Server(socketserver.ThreadingTCPServer):
    address_family = socket.AF_INET6 if ":" in sys.argv[1] else socket.AF_INET
    request_queue_size = 128
    daemon_threads = True
server = Server((sys.argv[1], 0), Handler)
print("port", server.server_address[1], flush=True)
server.serve_forever()
"""


def take_lease(cluster, *flags, **options):
    return cluster.weir("lease", "--gpus", "1", "--time", "1h", *flags, **options).stdout.strip()


def popen(cluster, *words, **options):
    """For a command whose standard input and output the test works itself."""
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | options
    env = cluster.env | {"TERM": "xterm-test"}
    return subprocess.Popen([WEIR, *words], env=env, cwd=cluster.work, **streams)


class Terminal:
    """A command on a terminal of its own, as a person would run it."""

    def __init__(self, cluster, *words):
        self.master, self.slave = pty.openpty()
        self.modes = termios.tcgetattr(self.slave)
        self.resize(30, 100)
        self.seen = ""
        self.process = popen(
            cluster,
            *words,
            **dict.fromkeys(("stdin", "stdout", "stderr"), self.slave),
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        cluster.adopt(self)
        wait_until(lambda: termios.tcgetattr(self.slave) != self.modes)

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def type(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, pattern):
        """Waits for output that matches, and forgets all up to there."""
        deadline = time.monotonic() + PATIENCE
        while not (match := re.search(pattern, self.seen)):
            assert select.select([self.master], [], [], max(deadline - time.monotonic(), 0))[0], self.seen
            self.seen += os.read(self.master, 65536).decode(errors="replace")
        self.seen = self.seen[match.end() :]
        return match

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.master)
        os.close(self.slave)


def start_digester(cluster, address="127.0.0.1"):
    job = cluster.weir("submit", "--", sys.executable, "-c", DIGESTER, address).stdout.strip()
    return job, cluster.await_log(job, "\n").split()[1]


def forward(cluster, job, port):
    forwarder = cluster.spawn("port-forward", job, f":{port}")
    forwarder.await_output("leads to")
    return forwarder, int(re.search(r"127.0.0.1:(\d+)", forwarder.output())[1])


def send(port, data):
    connection = socket.create_connection(("127.0.0.1", port), PATIENCE)
    connection.sendall(data)
    connection.shutdown(socket.SHUT_WR)
    return connection


def is_digested(port, data):
    with send(port, data) as connection, connection.makefile("rb") as reply:
        return reply.read() == hashlib.sha256(data).digest()


def has_ipv6_loopback():
    table = Path("/proc/net/if_inet6")
    return table.exists() and "lo" in table.read_text().split()


def peak_mebibytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) >> 10


def test_exec_has_the_jobs_surroundings_its_own_streams_and_its_exit_code(cluster):
    lease = take_lease(cluster, "--env", "WORD=hello")
    script = "cat; echo $WORD $WEIR_JOB_ID $CUDA_VISIBLE_DEVICES; pwd -P; echo trouble >&2; exit 7"
    done = cluster.weir("exec", lease, "--", "sh", "-c", script, stdin="in\n", code=7)
    assert (done.stdout, done.stderr) == (f"in\nhello {lease} 0\n{cluster.work}\n", "trouble\n")
    assert "command not found" in cluster.refusal("exec", lease, "--", "no-such-command", code=127)
    assert cluster.weir("shell", lease, stdin="echo $WORD").stdout == "hello\n"
    assert cluster.logs(lease) == ""


def test_exec_carries_more_than_any_window_in_both_directions_at_once(cluster):
    data = os.urandom(8 << 20)
    assert os.fsencode(cluster.weir("exec", take_lease(cluster), "--", "cat", stdin=data).stdout) == data


def test_a_signal_passes_input_that_the_command_does_not_read(cluster):
    script = "trap 'exit 9' INT; echo ready; sleep 600 & wait"
    with (
        open("/dev/zero", "rb") as endless,
        popen(cluster, "exec", take_lease(cluster), "--", "sh", "-c", script, stdin=endless) as client,
    ):
        assert client.stdout.readline() == b"ready\n"
        client.send_signal(signal.SIGINT)
        assert client.wait(PATIENCE) == 9


def test_what_a_command_leaves_running_writes_to_the_log_and_dies_with_the_lease(cluster):
    lease, gate = take_lease(cluster), cluster.gate()
    script = f"({gate.wait}; echo later; exec sleep 600) & echo $!"
    pid = int(cluster.weir("exec", lease, "--", "sh", "-c", script).stdout)
    gate.open()
    cluster.await_log(lease, "later")
    cluster.weir("release", lease)
    cluster.weir("wait", lease)
    assert not is_alive(pid)


@pytest.mark.parametrize("victim", ["client", "agent", "server"])
def test_a_dropped_connection_hangs_up_the_command_and_leaves_the_job(bare, victim):
    agent = bare.start_agent("n1")
    lease = take_lease(bare)
    with popen(bare, "exec", lease, "--", "sh", "-c", "echo $$; exec sleep 600") as client:
        pid = int(client.stdout.readline())
        if victim == "client":
            client.kill()
        elif victim == "agent":
            agent.end()
            assert client.wait(PATIENCE) == 1
            assert b"node" in client.stderr.read()
            bare.start_agent("n1")
        else:
            bare.restart_server()
            assert client.wait(PATIENCE) == 3
    wait_until(lambda: not is_alive(pid))
    assert bare.weir("exec", lease, "--", "printenv", "WEIR_ATTEMPT").stdout == "1\n"


def test_exec_waits_for_a_queued_job_and_refuses_a_finished_one(cluster):
    gate = cluster.gate()
    first = cluster.start_job(gate.wait, "--gpus", "8")
    client = cluster.spawn("exec", take_lease(cluster), "--", "echo", "inside")
    client.await_output("is queued: ")
    gate.open()
    assert client.exit_code() == 0
    assert client.output().endswith("inside\n")
    assert "succeeded" in cluster.refusal("exec", first, "--", "true")


def test_rank_picks_the_node(cluster):
    cluster.start_agent("n2")
    lease = take_lease(cluster, "--nodes", "2")
    for rank in "01":
        assert (
            cluster.weir("exec", lease, "--rank", rank, "--", "printenv", "NODE_RANK").stdout == f"{rank}\n"
        )
    assert "no rank 2" in cluster.refusal("exec", lease, "--rank", "2", "--", "true")


def test_only_the_owner_or_an_admin_may_enter(cluster):
    ada, bob = (cluster.add_user(name, default="editor") for name in ("ada", "bob"))
    lease = take_lease(cluster, env=ada)
    cluster.weir("exec", lease, "--", "true", env=ada)
    cluster.weir("exec", lease, "--", "true")
    for words in (["exec", lease, "--", "true"], ["shell", lease], ["port-forward", lease, ":8888"]):
        assert "only its owner, ada" in cluster.refusal(*words, env=bob)


def test_revoking_a_key_ends_its_session(cluster):
    lease = take_lease(cluster)
    admin = cluster.env["WEIR_TOKEN"]
    key = cluster.env["WEIR_TOKEN"] = cluster.weir("key", "create").stdout.strip()
    with popen(cluster, "exec", lease, "--", "sh", "-c", "echo ready; exec cat") as client:
        assert client.stdout.readline() == b"ready\n"
        cluster.weir("key", "revoke", key.split(".")[1], env={"WEIR_TOKEN": admin})
        assert client.communicate(b"still there?\n", PATIENCE)[0] == b""
        assert client.returncode == 1


@needs_root
def test_a_lease_and_its_shell_are_the_mapped_accounts_even_if_it_may_not_read_the_program(bare):
    private = Path(shutil.copy(WEIR, bare.root))
    private.chmod(0o700)
    bare.start_agent("n1", program=private)
    ada = bare.add_user("ada", account="daemon", default="editor")
    lease = take_lease(bare, "--directory", "/", env=ada)
    script = "id -un >/dev/stdout; /proc/$(pgrep -u daemon -P $PPID -f 'weir [o]ccupy')/exe --version"
    assert bare.weir("shell", lease, stdin=script, env=ada).stdout.startswith("daemon\nweir ")


def test_a_shell_is_a_real_terminal(cluster):
    lease = take_lease(cluster, "--env", "SHELL=/bin/bash")
    terminal = Terminal(cluster, "shell", lease)
    terminal.expect(rf"lease {lease} ends in \d+[hm]")
    terminal.type("echo $TERM $(stty size)\n")
    terminal.expect("xterm-test 30 100")

    terminal.type("""sh -c 'trap "stty size" WINCH; echo ready$((1+1)); while :; do sleep 0.05; done'\n""")
    terminal.expect("ready2")
    terminal.resize(50, 132)
    terminal.expect("50 132")
    terminal.type("\x1a")
    terminal.expect("Stopped")
    terminal.type("kill -9 %1; sh -c 'echo ready$((1+2)); exec sleep 600'\n")
    terminal.expect("ready3")
    terminal.type("\x03")
    terminal.expect(r"\^C")
    terminal.type("exit 5\n")

    assert terminal.process.wait(PATIENCE) == 5
    assert termios.tcgetattr(terminal.slave) == terminal.modes
    assert cluster.status("job", lease)["state"] == "running"


def test_an_idle_shell_does_not_keep_a_released_lease_for_its_grace(cluster):
    cluster.apply(resource("Pool", "default", nodeGroups=["default"], scheduler={"gracePeriod": "10m"}))
    lease = take_lease(cluster, "--env", "SHELL=/bin/bash")
    terminal = Terminal(cluster, "shell", lease)
    terminal.type("echo ready$((1+1))\n")
    terminal.expect("ready2")
    cluster.weir("release", lease)
    terminal.expect(f"weir: job {lease} .*released")
    cluster.weir("wait", lease)


def test_a_warning_reaches_the_log_and_the_terminal_and_an_extension_the_supervisor(bare):
    agent = bare.start_agent("n1")
    lease = bare.weir("lease", "--gpus", "1", "--time", "4s").stdout.strip()
    terminal = Terminal(bare, "shell", lease)
    bare.weir("extend", lease, "2s")
    terminal.expect("ends in")
    warning = terminal.expect(r"\r\nweir: (.*)\r\n")[1]
    bare.await_log(lease, f"weir: {warning}\n")

    # The supervisor ends it by itself, and not before the new time.
    agent.end()
    (record,) = (bare.root / "n1/attempts").glob("*.record")
    wait_until(lambda: "conclusion" in record.read_text())
    bare.start_agent("n1")
    status = bare.await_state("job", lease, "succeeded")
    started, ended = (datetime.fromisoformat(status[key]) for key in ("startedAt", "endedAt"))
    assert (ended - started).total_seconds() > 5.5


@pytest.mark.parametrize("address", ["127.0.0.1", "::1"])
def test_port_forward_carries_many_connections_with_their_half_closes(cluster, address):
    if address == "::1" and not has_ipv6_loopback():
        pytest.skip("needs IPv6 on loopback")
    job, remote = start_digester(cluster, address)
    forwarder, local = forward(cluster, job, remote)
    with ThreadPoolExecutor(40) as pool:
        assert all(pool.map(lambda size: is_digested(local, os.urandom(size)), range(0, 1 << 20, 1 << 14)))
    cluster.weir("cancel", job)
    assert forwarder.exit_code() == 0
    assert "cancelled" in forwarder.output()


def test_a_reader_that_stalls_holds_up_nothing_else_and_takes_little_memory(bare):
    agent = bare.start_agent("n1")
    job, remote = start_digester(bare)
    forwarder, local = forward(bare, job, remote)
    pids = [each.popen.pid for each in (agent, bare.server, forwarder)]
    with send(local, b"flood") as stalled, popen(bare, "exec", job, "--", "yes") as unread:
        assert stalled.recv(1) and unread.stdout.read(1)
        before = list(map(peak_mebibytes, pids))
        assert is_digested(local, bytes(200 << 20))
        assert bare.weir("run", "--", "echo", "logged").stdout == "logged\n"
        assert all(peak_mebibytes(pid) < was + 32 for pid, was in zip(pids, before, strict=True))
        assert len(stalled.makefile("rb").read(16 << 20)) == 16 << 20
        unread.stdout.close()
        assert unread.wait(PATIENCE) == -signal.SIGPIPE


def test_port_forward_outlasts_a_restart_of_the_server(cluster):
    _, local = forward(cluster, *start_digester(cluster))
    assert is_digested(local, b"before")
    cluster.restart_server()

    def is_back():
        with suppress(OSError):
            return is_digested(local, b"after")

    wait_until(is_back)


def test_stdio_is_one_connection(cluster):
    job, remote = start_digester(cluster)
    data = os.urandom(1 << 20)
    done = cluster.weir("port-forward", job, "--stdio", remote, stdin=data)
    assert os.fsencode(done.stdout) == hashlib.sha256(data).digest()


def test_a_port_leads_only_to_the_jobs_own_listener(cluster):
    lease = take_lease(cluster)
    _, of_another_job = start_digester(cluster)
    assert "no process of this job" in cluster.refusal("port-forward", lease, "--stdio", of_another_job)
    with closing(socket.socket()) as unused:
        unused.bind(("127.0.0.1", 0))
        port = str(unused.getsockname()[1])
        assert "nothing in the job listens" in cluster.refusal("port-forward", lease, "--stdio", port)
        unused.listen()
        assert "choose another" in cluster.refusal("port-forward", lease, port)
    assert "not a port" in cluster.refusal("port-forward", lease, "80:http", code=2)
