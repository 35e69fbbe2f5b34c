"""A real OpenPBS, installed under WEIR_PBS, whose nodes n1 and n2 each pretend to have four H100s.

No distribution packages it, so CI has only what was recorded from it, in tests/unit/engines/recorded.
"""

import json
import os
from pathlib import Path

import pytest
from harness import wait_until
from login_bed import LoginBed

ADDRESSES = {"pbs": "192.0.2.1", "n1": "192.0.2.2", "n2": "192.0.2.3"}
# PBS cannot signal the processes of root, so jobs run as another account, which only it knows.
UID = 54321
SETTINGS = """
create resource ngpus type=long,flag=nh
create resource gpu_model type=string,flag=h
set server job_history_enable=true,flatuid=true,scheduler_iteration=1
set queue workq kill_delay=1
create queue short queue_type=execution,enabled=true,started=true,resources_max.walltime=00:30:00
"""


class Pbs(LoginBed):
    name = "PBS"
    COMMANDS = ("qsub", "qstat", "qselect", "qdel", "qsig", "pbsnodes")
    NAMESPACES = ("--net", "--mount", "--uts")

    def __init__(self):
        if "WEIR_PBS" not in os.environ:
            pytest.skip("set WEIR_PBS to where OpenPBS is installed")
        # PBS refuses a home under a directory that all may write to.
        super().__init__(parent="/var/lib")

    def start(self):
        programs = Path(os.environ["WEIR_PBS"])
        self.env["PATH"] = f"{programs}/bin:{programs}/sbin:{self.env['PATH']}"
        hosts = "".join(f"{address} {name}\n" for name, address in ADDRESSES.items())
        (self.root / "hosts").write_text(f"127.0.0.1 localhost\n{hosts}")
        self.run("mount", "--bind", self.root / "hosts", "/etc/hosts")
        (self.root / "home").mkdir()
        os.chown(self.root / "home", UID, UID)
        account = f"researcher:x:{UID}:{UID}::{self.root}/home:/bin/sh\n"
        for name, line in {"passwd": account, "group": f"researcher:x:{UID}:\n"}.items():
            (self.root / name).write_text(Path("/etc", name).read_text() + line)
            self.run("mount", "--bind", self.root / name, f"/etc/{name}")
        self.run("hostname", "pbs")
        for address in ADDRESSES.values():
            self.run("ip", "address", "add", f"{address}/32", "dev", "lo")

        self.env["PBS_CONF_FILE"] = self.configure(
            "pbs", programs, PBS_START_SERVER=1, PBS_START_SCHED=1, PBS_START_COMM=1
        )
        self.run(programs / "libexec/pbs_habitat")
        sched_config = self.root / "pbs/sched_priv/sched_config"
        sched_config.write_text(
            sched_config.read_text().replace('\nresources: "', '\nresources: "ngpus, gpu_model, ')
        )
        for daemon in ("pbs_comm", "pbs_server"):
            self.spawn(daemon).wait()
        wait_until(lambda: self.run("qstat", "-B", check=False))
        for line in SETTINGS.strip().splitlines():
            self.run("qmgr", "-c", line)
        self.spawn("pbs_sched").wait()
        for port, node in ((15102, "n1"), (15202, "n2")):
            self.start_node(node, port, programs)
        wait_until(lambda: self.run("pbsnodes", "-a").count("state = free") == 2)

    def configure(self, host, programs, **more):
        settings = {
            "PBS_SERVER": "pbs",
            "PBS_EXEC": programs,
            "PBS_HOME": self.root / host,
            "PBS_LEAF_NAME": host,
            **more,
        }
        path = self.root / f"{host}.conf"
        path.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        return str(path)

    def start_node(self, node, port, programs):
        ports = {"PBS_MOM_SERVICE_PORT": port, "PBS_MANAGER_SERVICE_PORT": port + 1}
        configuration = self.configure(node, programs, PBS_START_MOM=1, **ports)
        for_jobs = f"echo PBS_CONF_FILE=$PBS_CONF_FILE >>{self.root}/{node}/pbs_environment"
        script = f"hostname {node} && {programs}/libexec/pbs_habitat && {for_jobs} && pbs_mom"
        self.spawn("env", f"PBS_CONF_FILE={configuration}", "unshare", "--uts", "sh", "-c", script).wait()
        resources = {"ngpus": 4, "ncpus": 16, "gpu_model": "h100"}
        available = ",".join(f"resources_available.{name}={value}" for name, value in resources.items())
        self.run("qmgr", "-c", f"create node {node} port={port},{available}")

    def real_command(self, program):
        return [program]

    def settings(self, cluster):
        for folder in [cluster.work, cluster.root, *cluster.root.parents[:3]]:
            folder.chmod(folder.stat().st_mode | (0o007 if folder.is_relative_to(cluster.root) else 0o001))
        prefix = [*self.enter, "setpriv", f"--reuid={UID}", f"--regid={UID}", "--clear-groups"]
        return {"gpuModelResource": "gpu_model", "commandPrefix": prefix, "sharedAccount": True}

    def listed(self):
        return json.loads(self.run("qstat", "-f", "-F", "json", check=False) or "{}").get("Jobs", {})

    def jobs(self):
        return [job["Job_Name"] for job in self.listed().values()]

    def cancel(self, name):
        self.run("qdel", *(key for key, job in self.listed().items() if job["Job_Name"] == name), check=False)

    def forget(self):
        for setting in ("false", "true"):
            self.run("qmgr", "-c", f"set server job_history_enable={setting}")
        wait_until(lambda: not self.run("qselect", "-x"))
