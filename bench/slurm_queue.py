import ctypes
import os
import shlex
import shutil
import socket
import stat
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from queues import CPUS, GPUS, POLL_SECONDS, SYSTEM_PATH, Queue, Shell, wait_until

FEW_JOBS = 60


class Slurm:
    """Tuned for throughput, and without accounting."""

    def __init__(self, shell: Shell) -> None:
        self._shell = shell

    def submit(self, command: list[str], copies: int | None = None, seed: int = 0) -> str:
        array = [f"--array=0-{copies - 1}"] if copies else []
        # Like Weir, it then writes a file only for a job that has output.
        output = "/dev/null" if command == ["true"] else "%j.out"
        flags = ["--parsable", "--gres=gpu:1", f"--output={output}", *array]
        return self._shell.run("sbatch", *flags, f"--wrap={shlex.join(command)}", seed=seed).strip()

    def wait(self, jobs: list[str]) -> None:
        def unfinished() -> int:
            return len(self._shell.run("squeue", "--noheader", "--array", "--format=%i").split())

        # Near the end it looks more often, so that no pause counts against Slurm.
        wait_until(lambda: unfinished() < FEW_JOBS, "most of Slurm's jobs")
        wait_until(lambda: unfinished() == 0, "Slurm's jobs", POLL_SECONDS / 10)

    def count_succeeded(self, jobs: list[str]) -> int:
        completed = self._shell.run("squeue", "--noheader", "--array", "--states=COMPLETED", "--format=%F")
        return sum(job in jobs for job in completed.split())

    def run(self, command: list[str]) -> str:
        return self._shell.run("srun", "--quiet", "--gres=gpu:1", *command)

    def list_all(self) -> str:
        return self._shell.run("squeue")

    def server_pid(self) -> int:
        return int((self._shell.folder / "slurmctld.pid").read_text())


def slurm_settings(folder: Path) -> dict[str, object]:
    host = socket.gethostname().partition(".")[0]
    return {
        "ClusterName": "bench",
        "SlurmctldHost": f"{host}(127.0.0.1)",
        "SlurmUser": "root",
        "AuthInfo": f"socket={folder}/munge.socket",
        "StateSaveLocation": folder,
        "SlurmdSpoolDir": folder / "spool",
        "SlurmctldPidFile": folder / "slurmctld.pid",
        "SlurmdPidFile": folder / "slurmd.pid",
        "SlurmctldLogFile": folder / "slurmctld.log",
        "SlurmdLogFile": folder / "slurmd.log",
        "SlurmctldDebug": "error",
        "SlurmdDebug": "error",
        "MailProg": "/bin/true",
        "MpiDefault": "none",
        "ProctrackType": "proctrack/linuxproc",
        "TaskPlugin": "task/none",
        "JobAcctGatherType": "jobacct_gather/none",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_CPU",
        "SlurmdParameters": "config_overrides",
        "ReturnToService": 2,
        "GresTypes": "gpu",
        "MaxJobCount": 100_000,
        "MaxArraySize": 20_001,
        "MinJobAge": 3600,
        "SchedulerType": "sched/builtin",
        "SchedulerParameters": "batch_sched_delay=0,sched_min_interval=2000,sched_interval=1,"
        "default_queue_depth=100",
        # Without an epilog Slurm refills freed GPUs about once a second, which would flatter Weir eightfold.
        "Epilog": "/bin/true",
        "EpilogMsgTime": 1,
        "NodeName": f"n1 NodeHostname={host} NodeAddr=127.0.0.1 "
        f"CPUs={CPUS} RealMemory=4000 Gres=gpu:h100:{GPUS}",
        "PartitionName": "all Nodes=n1 Default=YES State=UP",
    }


def why_no_slurm() -> str | None:
    programs = ("munged", "mungekey", "slurmctld", "slurmd", "sbatch", "ip")
    if not all(shutil.which(program, path=SYSTEM_PATH) for program in programs):
        return "install slurm-wlm, munge and iproute2"
    return why_no_namespace()


def why_no_namespace() -> str | None:
    if os.geteuid() != 0 or subprocess.run(["unshare", "--net", "true"], check=False).returncode != 0:
        return "it needs root and a network namespace of its own"
    return None


def leave_the_network() -> None:
    """Moves this process, and all that it starts from now on, to a network namespace of its own."""
    clone_newnet = 0x40000000
    if ctypes.CDLL(None, use_errno=True).unshare(clone_newnet) != 0:
        raise OSError(ctypes.get_errno(), "cannot make a network namespace")
    # Slurm's name lookups fail unless there is an address besides 127.0.0.1.
    for words in ("link set lo up", "address add 127.0.0.2/8 dev lo"):
        subprocess.run(["ip", *words.split()], env={"PATH": SYSTEM_PATH}, check=True)


@contextmanager
def slurm(folder: Path) -> Iterator[Queue]:
    """Its daemons listen on fixed ports of every interface, so this leaves the machine's network first."""
    leave_the_network()
    with ExitStack() as stack:
        shell = Shell(folder, stack)
        shell.env["SLURM_CONF"] = str(folder / "slurm.conf")
        settings = slurm_settings(folder)
        (folder / "slurm.conf").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        (folder / "gres.conf").write_text(f"Name=gpu Type=h100 File={folder}/gpu[0-{GPUS - 1}]\n")
        (folder / "spool").mkdir()
        for index in range(GPUS):
            os.mknod(folder / f"gpu{index}", stat.S_IFCHR | 0o666, os.stat(os.devnull).st_rdev)

        shell.run("mungekey", "--create", f"--keyfile={folder}/munge.key")
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        shell.start("munged", "--foreground", "--num-threads=10", f"--socket={folder}/munge.socket", *files)
        wait_until((folder / "munge.socket").exists, "munged")
        shell.start("slurmctld", "-D", "-c")
        shell.start("slurmd", "-D", "-N", "n1")
        wait_until(lambda: shell.run("sinfo", "--noheader", "--format=%t") == "idle\n", "Slurm's node")

        queue = Slurm(shell)
        stack.callback(queue.wait, [])
        stack.callback(shell.run, "scancel", "--partition=all")
        yield queue
