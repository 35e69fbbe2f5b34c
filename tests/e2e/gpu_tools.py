"""Stand-ins for nvidia-smi and rocm-smi, which print what a test gives them, and agents that use them."""

import shlex
from dataclasses import dataclass, field

from harness import wait_until


@dataclass
class Gpu:
    uuid: str
    model: str = "NVIDIA H100 80GB HBM3"
    use: int | None = 0
    ecc_errors: int = 0
    pids: list = field(default_factory=list)

    def xml(self, minor):
        use = "N/A" if self.use is None else f"{self.use} %"
        processes = "".join(
            f"<process_info><pid>{pid}</pid><type>C</type>"
            "<process_name>/bin/miner</process_name></process_info>"
            for pid in self.pids
        )
        return (
            f"<gpu><product_name>{self.model}</product_name><uuid>{self.uuid}</uuid>"
            f"<minor_number>{minor}</minor_number>"
            "<fb_memory_usage><total>81559 MiB</total><used>1024 MiB</used></fb_memory_usage>"
            f"<utilization><gpu_util>{use}</gpu_util></utilization>"
            f"<ecc_errors><volatile><dram_uncorrectable>{self.ecc_errors}</dram_uncorrectable></volatile>"
            f"</ecc_errors><processes>{processes}</processes></gpu>"
        )


def as_xml(gpus):
    return f"<nvidia_smi_log>{''.join(gpu.xml(minor) for minor, gpu in enumerate(gpus))}</nvidia_smi_log>"


class GpuNode:
    """An agent whose only GPU tool is a stand-in."""

    def __init__(self, cluster, name="n1", tool="nvidia-smi"):
        self.name = name
        self.agent = None
        self._cluster = cluster
        self._folder = cluster.root / f"{name}-tool"
        self._folder.mkdir()
        self._calls = self._folder / "calls"
        self._calls.touch()
        script = f"""#!/bin/sh
            cd {shlex.quote(str(self._folder))}
            echo "$*" >>calls
            [ ! -e first ] || . ./first
            case "$*" in *--json) exec cat says--json ;; esac
            exec cat "says$*"
        """
        (self._folder / tool).write_text(script)
        (self._folder / tool).chmod(0o755)

    def _write(self, name, text):
        (self._folder / "draft").write_text(text)
        (self._folder / "draft").replace(self._folder / name)

    def answer(self, arguments, text):
        self._write(f"says{arguments}", text)

    def show(self, gpus):
        self.answer("-q -x", as_xml(gpus))

    def do_first(self, command):
        """Has the tool run a line of shell before it answers."""
        self._write("first", command)

    def looks(self):
        return self._calls.read_text().splitlines().count("-q -x")

    def await_looks(self, count):
        goal = self.looks() + count
        wait_until(lambda: self.looks() >= goal)

    def start(self, *flags, every="100ms"):
        cluster = self._cluster
        self.agent = cluster.spawn(
            *("agent", "--state-dir", cluster.root / self.name, "--server", cluster.url, "--name", self.name),
            *("--join-token-file", cluster.state / "join.token", "--cpus", "16", "--memory", "64Gi"),
            *("--sample-every", every, *flags),
            env={"WEIR_TOKEN": None, "PATH": f"{self._folder}:/usr/bin:/bin"},
        )
        self.agent.await_output("connected to")
        return self

    def status(self):
        return self._cluster.status("node", self.name)

    def await_status(self, holds):
        return wait_until(lambda: holds(status := self.status()) and status)

    def await_message(self, text):
        return self.await_status(lambda status: text in status["message"])
