"""A host to install on: this machine, seen through overlays in a mount namespace, so that nothing stays."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import NO_CLOUDS, PATIENCE, PROGRAMS, REPOSITORY, WEIR, in_namespace

SERVER = "weir-server.service"
AGENT = "weir-agent.service"
AGENT_STATE = "/var/lib/weir-agent"
NODE_FLAGS = "--name n1 --simulate-gpus h100:2 --cpus 16 --memory 64Gi"
# Its own Weir, if this machine has one, and the rule of container images against starting services.
HIDDEN = (
    "/var/lib/weir /var/lib/weir-agent /opt/weir-agent /etc/default/weir-* /usr/sbin/policy-rc.d "
    "/etc/systemd/system/weir-* /etc/systemd/system/*/weir-* /usr/local/lib/systemd/system/weir-*"
)

needs_build_tree = pytest.mark.skipif(
    not (PROGRAMS / "cmake_install.cmake").exists(), reason="needs a build tree"
)


def build_package(folder, version):
    script = [REPOSITORY / "scripts/package.sh", PROGRAMS, folder]
    subprocess.run(script, env=os.environ | {"WEIR_PACKAGE_VERSION": version}, check=True)
    [package] = folder.glob("weir_*.deb")
    return package


class Host:
    def __init__(self, cluster):
        layers = cluster.root / "layers"
        layers.mkdir()
        overlays = [
            f"mkdir {each} {each}.work && "
            f"mount -t overlay none -o lowerdir=/{each},upperdir={each},workdir={each}.work /{each}"
            for each in ("usr", "etc", "var", "opt")
        ]
        enter = f"mount -t tmpfs none {shlex.quote(str(layers))} && cd {shlex.quote(str(layers))}"
        prefix = in_namespace("--mount", " && ".join([enter, *overlays, "mount -t tmpfs none /run"]))
        holder = cluster.spawn(
            "-c", "echo mounted; exec sleep infinity", program=Path("/bin/sh"), prefix=prefix
        )
        holder.await_output("mounted")
        self._pid = holder.popen.pid

        self.sh(f"dpkg --purge weir; rm -rf {HIDDEN}")
        self.sh("mkdir -p /run/systemd/system /run/stand-in /etc/systemd/system")
        shutil.copy(Path(__file__).with_name("systemctl.py"), self.path("/usr/bin/systemctl"))
        self.stand_in("journalctl", f"tail /run/stand-in/{AGENT}.log")

    def path(self, inside):
        """How the test reaches one of the host's files."""
        return Path(f"/proc/{self._pid}/root{inside}")

    def sh(self, script, code=0):
        """As root, in `/`. Gives all that it printed."""
        done = subprocess.run(
            ["nsenter", f"--target={self._pid}", "--mount", "sh"],
            input=script,
            env={"PATH": "/usr/sbin:/usr/bin"} | NO_CLOUDS,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=2 * PATIENCE,
            check=False,
        )
        assert done.returncode == code, done.stdout
        return done.stdout

    def stand_in(self, name, text):
        program = self.path(f"/usr/bin/{name}")
        program.write_text(f"#!/bin/sh\n{text}\n")
        program.chmod(0o755)

    def install(self, package):
        return self.sh(f"dpkg --install {shlex.quote(str(package))}")

    def join(self, cluster, *words, flags=NODE_FLAGS, code=0):
        line = cluster.weir("join-command", *(words or ["default"])).stdout
        return self.sh(f"{line.strip()} {flags}", code)

    def is_(self, state, unit):
        return self.sh(f"systemctl is-{state} {unit}; echo $?") == "0\n"

    def pid_of(self, unit):
        return int(self.path(f"/run/stand-in/{unit}.pid").read_text())

    def program_of(self, unit):
        """It ends in " (deleted)" if the file has been replaced."""
        return os.readlink(f"/proc/{self.pid_of(unit)}/exe")

    def calls(self):
        return self.path("/run/stand-in/calls").read_text().splitlines()

    def close(self):
        print(self.sh("tail /run/stand-in/*.log; true"))
        self.sh(f"""
            mkdir -p /run/systemd/system
            systemctl stop {SERVER} && systemctl stop {AGENT} || exit
            for attempts in $(find /var/lib/weir* -name attempts -type d); do
              {shlex.quote(str(WEIR))} halt --state-dir "${{attempts%/*}}" || exit
            done""")
