"""A cloud's instance, played on this machine: its very user data runs, under a root of its own."""

import configparser
import shlex
import subprocess
from pathlib import Path

from gpu_tools import Gpu, as_xml
from harness import PATIENCE, in_namespace, instance_type, resource, wait_until
from stand_ins import Metadata

ACCOUNT_TOOLS = ("useradd", "usermod", "groupadd", "groupmod")
# Whatever would change this machine only notes that it was called. The rest of /usr/sbin is not on the PATH.
STAND_INS = {
    "systemctl": "",
    "poweroff": "",
    "docker": '[ "$1" != exec ] || { shift 2; exec "$@"; }',
    "nvidia-smi": 'cat "$WEIR_NODE_ROOT/gpus"',
    **dict.fromkeys(ACCOUNT_TOOLS, "exit 1"),
}
ONE_GPU = as_xml([Gpu("GPU-5b1c", "NVIDIA L4")])


class CloudNode:
    def __init__(self, cluster, cloud, machine):
        self.machine = machine
        self.root = cluster.root / f"instance-{machine.id.replace('/', '-')}"
        self.home = self.root / "var/lib/weir-node"
        self.gpus = self.root / "gpus"
        self.metadata = cluster.adopt(Metadata(cloud.PROVIDER, machine.id))
        self.env = {
            "PATH": f"{self.root}/bin:/usr/bin:/bin",
            "WEIR_NODE_ROOT": str(self.root),
            "WEIR_METADATA_URL": self.metadata.url,
            "WEIR_TOKEN": None,
        }
        self.service = None
        self._cluster = cluster
        self._prefix = ()
        for folder in ("bin", "calls", "etc/systemd/system"):
            (self.root / folder).mkdir(parents=True)
        for name, text in STAND_INS.items():
            self.stand_in(name, text)
        self.gpus.write_text(ONE_GPU)

    def stand_in(self, name, text):
        program = self.root / "bin" / name
        program.write_text(f'#!/bin/sh\necho "$*" >>"$WEIR_NODE_ROOT/calls/{name}"\n{text}\n')
        program.chmod(0o755)

    def calls(self, name):
        record = self.root / "calls" / name
        return record.read_text().splitlines() if record.exists() else []

    def keep_accounts(self, passwd, group):
        """Gives it an /etc and homes of its own, in a mount namespace, and with them the real tools."""
        (self.root / "etc/passwd").write_text(passwd)
        (self.root / "etc/group").write_text(group)
        (self.root / "etc/login.defs").touch()
        scratch = " && ".join(f"mount -t tmpfs none {each}" for each in ("/home", "/var/log", "/var/mail"))
        self._prefix = in_namespace(
            "--mount", f"mount --bind {shlex.quote(str(self.root))}/etc /etc && {scratch}"
        )
        for name in ACCOUNT_TOOLS:
            self.stand_in(name, f'[ /etc -ef "$WEIR_NODE_ROOT/etc" ] && exec /usr/sbin/{name} "$@"')

    def run_user_data(self):
        """As cloud-init does. Gives the exit code."""
        script = self.root / "user-data"
        script.write_text(self.machine.user_data)
        script.chmod(0o700)
        return self._cluster.spawn(program=script, env=self.env).exit_code()

    def start_service(self):
        """As systemd does."""
        unit = configparser.ConfigParser()
        unit.read(self.root / "etc/systemd/system/weir-node.service")
        program, *words = unit["Service"]["ExecStart"].split()
        self.service = self._cluster.spawn(*words, program=Path(program), env=self.env, prefix=self._prefix)

    def boot(self):
        assert self.run_user_data() == 0
        assert self.calls("systemctl")[-2:] == [
            "enable weir-node.service",
            "start --no-block weir-node.service",
        ]
        self.start_service()

    def agent_pid(self):
        search = ["pgrep", "--parent", str(self.service.popen.pid), "--exact", "weir"]
        return int(subprocess.run(search, capture_output=True, timeout=PATIENCE, check=True).stdout)

    def await_end(self):
        """Gives what the service said."""
        self.service.exit_code()
        assert self.calls("poweroff") == [""]
        return self.service.output()


class Lab:
    """A server, and a fake cloud that its group `burst` rents from."""

    def __init__(self, cluster, cloud):
        self.cluster = cluster
        self.cloud = cloud

    @classmethod
    def start(cls, cluster, fake):
        cloud = cluster.adopt(fake())
        cluster.start_server(env=cloud.environment(cluster.root))
        return cls(cluster, cloud)

    def declare(self, shape=None, **settings):
        group = {
            "provider": self.cloud.PROVIDER,
            self.cloud.PROVIDER: self.cloud.settings(),
            "instanceTypes": [instance_type(self.cloud.TYPES[0], 1, "1.10") | (shape or {})],
            "serverUrl": self.cluster.url.replace("http:", "https:"),
            "maxNodes": 1,
            "sharedPaths": ["/"],
        }
        self.cluster.apply(
            resource("NodeGroup", "burst", **group | settings),
            resource("Pool", "cloud", nodeGroups=["burst"]),
        )

    def await_instance(self):
        return CloudNode(self.cluster, self.cloud, wait_until(self.cloud.alive)[0])

    def launch(self, **settings):
        self.declare(minNodes=1, **settings)
        return self.await_instance()

    def join(self, **settings):
        node = self.launch(**settings)
        node.boot()
        self.await_node("ready")
        return node

    def await_node(self, state):
        return self.cluster.await_state("node", "burst-1", state)

    def await_error(self):
        return "".join(wait_until(lambda: self.cluster.status("nodegroup", "burst")["errors"]))
