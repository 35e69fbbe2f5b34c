"""What the real Slurm and PBS share as testbeds: a network of their own, and ways to make them fail.

Weir finds stand-ins for the engine's commands first on its PATH. Each passes the call on to the real one,
in the engine's network, unless the test has asked for a fault.
"""

import fcntl
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest
from harness import PATIENCE, is_alive, wait_until

SYSTEM_PATH = "/usr/bin:/usr/sbin:/bin:/sbin"

STAND_IN = """#!/bin/sh
faults={faults}
if [ -e "$faults/outage" ] || [ -e "$faults/{name}-fails" ]; then
  echo "{name}: error: the test has cut the line" >&2
  exit 1
fi
if [ -e "$faults/silence" ]; then exec flock --shared "$faults/gate" false; fi
echo {name} >>"$faults/calls"
if [ {name} = {submit} ] && rm "$faults/lose" 2>/dev/null; then
  {real} "$@" >"$faults/lost.part" && mv "$faults/lost.part" "$faults/lost"
  exec flock --shared "$faults/gate" false
fi
exec {real} "$@"
"""


def skip_or_fail(why):
    if os.environ.get("CI") == "true":
        pytest.fail(why)
    pytest.skip(why)


class LoginBed:
    """A subclass gives `name`, `start`, `settings`, `jobs`, `cancel`, and COMMANDS with `sbatch` first."""

    NAMESPACES = ("--net",)
    server_prefix = ()

    def __init__(self, parent="/var/tmp"):
        self.parent = parent
        self.stack = ExitStack()
        self.env = {"PATH": SYSTEM_PATH}

    def __enter__(self):
        if subprocess.run(["unshare", *self.NAMESPACES, "true"], capture_output=True, check=False).returncode:
            pytest.skip("needs root, and namespaces of its own")
        with self.stack:
            # Other accounts must reach it, which pytest's own folders do not allow.
            self.root = Path(
                self.stack.enter_context(tempfile.TemporaryDirectory(dir=self.parent, prefix="weir-"))
            )
            self.root.chmod(0o755)
            self._make_namespaces()
            self.start()
            self._make_stand_ins()
            self.stack = self.stack.pop_all()
        return self

    def __exit__(self, *_):
        self.stack.close()

    def run(self, *words, check=True):
        done = subprocess.run(
            [*self.enter, *words],
            env=self.env,
            cwd="/",
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )
        assert not check or done.returncode == 0, done.stderr
        return done.stdout

    def spawn(self, *words):
        with (self.root / f"{words[0]}.out").open("a") as log:
            return subprocess.Popen([*self.enter, *words], env=self.env, cwd="/", stdout=log, stderr=log)

    def engine(self, cluster, **settings):
        self.spool = self.root / "spools" / os.urandom(4).hex()
        own = {"workDirectory": str(self.spool), **self.settings(cluster), **settings}
        return {self.name.lower(): own, "pollInterval": "500ms"}

    def calls(self, command):
        return (self.faults / "calls").read_text().split().count(command)

    @contextmanager
    def fault(self, name):
        (self.faults / name).touch()
        try:
            yield
        finally:
            (self.faults / name).unlink()

    def outage(self):
        return self.fault("outage")

    def silence(self):
        return self.fault("silence")

    def lose_next_reply(self):
        (self.faults / "lose").touch()
        lost = threading.Event()
        threading.Thread(
            target=lambda: wait_until((self.faults / "lost").exists) and lost.set(), daemon=True
        ).start()
        return lost

    def reset(self):
        for each in self.faults.iterdir():
            if each.name != "gate":
                each.unlink()
        self._forget_calls()
        self._open_gate()
        self._close_gate()
        for name in self.jobs():
            self.cancel(name)
        wait_until(lambda: not self.jobs())

    def _forget_calls(self):
        (self.faults / "calls").touch()
        (self.faults / "calls").chmod(0o666)

    def _open_gate(self):
        self._gate.close()
        (self.faults / "gate").unlink()

    def _close_gate(self):
        self._gate = (self.faults / "gate").open("w")
        fcntl.flock(self._gate, fcntl.LOCK_EX)

    def _make_namespaces(self):
        keeper = subprocess.Popen(
            ["unshare", *self.NAMESPACES, "sh", "-c", "echo; exec cat"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.stack.enter_context(keeper)
        keeper.stdout.readline()
        self.stack.callback(self._end_all_in, Path(f"/proc/{keeper.pid}/ns/net").readlink())
        self.enter = ["nsenter", f"--target={keeper.pid}", *self.NAMESPACES]
        self.run("ip", "link", "set", "lo", "up")

    @staticmethod
    def _end_all_in(network):
        """Only what this testbed has started is in its network."""
        pids = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "ns/net").readlink() == network:
                    pids.append(int(process.name))
                    os.kill(pids[-1], signal.SIGKILL)
        wait_until(lambda: not any(map(is_alive, pids)))

    def _make_stand_ins(self):
        self.faults, stand_ins = self.root / "faults", self.root / "bin"
        for folder in (self.faults, stand_ins, self.root / "spools"):
            folder.mkdir()
            folder.chmod(0o777 if folder != stand_ins else 0o755)
        self._forget_calls()
        self._close_gate()
        self.stack.callback(self._open_gate)
        for name in self.COMMANDS:
            real = shlex.join(self.real_command(shutil.which(name, path=self.env["PATH"])))
            text = STAND_IN.format(
                faults=shlex.quote(str(self.faults)), name=name, submit=self.COMMANDS[0], real=real
            )
            (stand_ins / name).write_text(text)
            (stand_ins / name).chmod(0o755)
        self.server_env = self.env | {"PATH": f"{stand_ins}:{self.env['PATH']}"}

    def real_command(self, program):
        """What it submits must find the real commands too."""
        return [*self.enter, "env", f"PATH={self.env['PATH']}", program]
