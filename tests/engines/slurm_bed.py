"""Debian's Slurm, with the nodes n1 and n2, which each pretend to have four H100s. It keeps no accounts."""

import os
import shutil
import socket
import stat

from harness import wait_until
from login_bed import SYSTEM_PATH, LoginBed, skip_or_fail

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={root}/munge.socket
StateSaveLocation={root}
SlurmdSpoolDir={root}/slurmd-%n
SlurmctldPidFile={root}/slurmctld.pid
SlurmdPidFile={root}/slurmd-%n.pid
SlurmctldLogFile={root}/slurmctld.log
SlurmdLogFile={root}/slurmd-%n.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
ReturnToService=2
GresTypes=gpu
KillWait=1
SchedulerType=sched/builtin
SchedulerParameters=batch_sched_delay=0,sched_min_interval=2000,sched_interval=1
Epilog=/bin/true
EpilogMsgTime=1
NodeName=DEFAULT CPUs=16 RealMemory=4000 Gres=gpu:h100:4
NodeName=n1 NodeHostname={host} NodeAddr=127.0.0.1 Port=17001
NodeName=n2 NodeHostname={host} NodeAddr=127.0.0.1 Port=17002
PartitionName=all Nodes=ALL Default=YES State=UP
PartitionName=short Nodes=ALL MaxTime=30 State=UP
"""


class Slurm(LoginBed):
    name = "Slurm"
    COMMANDS = ("sbatch", "squeue", "scancel", "sinfo", "sacct")

    def start(self):
        if not all(shutil.which(program, path=SYSTEM_PATH) for program in ("munged", "slurmctld", "slurmd")):
            skip_or_fail("needs Debian's slurm-wlm and munge")
        root = self.root
        self.env["SLURM_CONF"] = str(root / "slurm.conf")
        (root / "slurm.conf").write_text(
            CONFIGURATION.format(root=root, host=socket.gethostname().partition(".")[0])
        )
        (root / "gres.conf").write_text(f"Name=gpu Type=h100 File={root}/gpu[0-3] Flags=nvidia_gpu_env\n")
        for node in ("n1", "n2"):
            (root / f"slurmd-{node}").mkdir()
        for index in range(4):
            os.mknod(root / f"gpu{index}", stat.S_IFCHR | 0o666, os.stat(os.devnull).st_rdev)
        # Slurm's name lookups fail unless there is an address besides 127.0.0.1.
        self.run("ip", "address", "add", "127.0.0.2/8", "dev", "lo")

        self.run("mungekey", "--create", f"--keyfile={root}/munge.key")
        files = [f"--{kind}-file={root}/munge.{kind}" for kind in ("key", "pid", "seed")]
        self.daemons = [
            self.spawn("munged", "--foreground", "--force", f"--socket={root}/munge.socket", *files)
        ]
        wait_until((root / "munge.socket").exists)
        self.start_controller("-c")

    def start_controller(self, *flags):
        self.controller = self.spawn("slurmctld", "-D", *flags)
        if len(self.daemons) == 1:
            self.daemons += [self.spawn("slurmd", "-D", "-N", node) for node in ("n1", "n2")]
        wait_until(
            lambda: (
                self.run("sinfo", "-h", "-p", "all", "-t", "idle,mixed,alloc", "-o", "%N", check=False)
                == "n[1-2]\n"
            )
        )

    def stop_controller(self):
        self.controller.terminate()
        self.controller.wait()

    def settings(self, _cluster):
        return {}

    def jobs(self):
        return self.run("squeue", "--noheader", "--array", "--format=%j:%i").split()

    def cancel(self, name):
        self.run("scancel", name.rpartition(":")[2])

    def forget(self):
        self.stop_controller()
        self.start_controller("-c")
        assert self.run("squeue", "--noheader", "--states=all") == ""
