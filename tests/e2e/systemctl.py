#!/usr/bin/python3
"""A stand-in for systemctl, on a `Host`. It runs a service as its unit says, and never restarts one."""

import os
import pwd
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

RECORDS = Path("/run/stand-in")
UNIT_FOLDERS = [Path(each, "systemd/system") for each in ("/etc", "/usr/local/lib", "/usr/lib")]
WANTS = UNIT_FOLDERS[0] / "multi-user.target.wants"


def assignments(text):
    return dict(re.findall(r"^(\w+)=(.*)$", text.replace("\\\n", ""), re.MULTILINE))


def file_of(unit):
    return next(folder / unit for folder in UNIT_FOLDERS if (folder / unit).exists())


def loaded(unit):
    """As it was at the last daemon-reload."""
    return assignments((RECORDS / unit).read_text())


def daemon_reload():
    for folder in reversed(UNIT_FOLDERS):
        for file in folder.glob("weir-*.service"):
            shutil.copy(file, RECORDS)


def main_pid(unit):
    with suppress(FileNotFoundError, ProcessLookupError):
        pid = int((RECORDS / f"{unit}.pid").read_text())
        if Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z":
            return pid
    return None


def descendants(pid):
    listing = subprocess.run(["pgrep", "--parent", str(pid)], capture_output=True, check=False).stdout
    return [each for child in map(int, listing.split()) for each in (child, *descendants(child))]


def start(unit):
    if main_pid(unit):
        return
    service = loaded(unit)
    account = pwd.getpwnam(service.get("User", "root"))
    env = {"PATH": "/usr/sbin:/usr/bin", "HOME": account.pw_dir}
    settings = Path(service["EnvironmentFile"].removeprefix("-"))
    if settings.exists() or not service["EnvironmentFile"].startswith("-"):
        env |= assignments(settings.read_text())
    if "StateDirectory" in service:
        state = Path("/var/lib", service["StateDirectory"])
        state.mkdir(int(service["StateDirectoryMode"], 8), exist_ok=True)
        os.chown(state, account.pw_uid, account.pw_gid)
    words = []
    for word in service["ExecStart"].split():
        value = env.get(word.strip("${}"), "")
        words += [value] if word.startswith("${") else value.split() if word.startswith("$") else [word]
    with (RECORDS / f"{unit}.log").open("a") as log:
        process = subprocess.Popen(
            words,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=env,
            cwd="/",
            user=account.pw_uid,
            group=account.pw_gid,
            extra_groups=[],
            start_new_session=True,
        )
    (RECORDS / f"{unit}.pid").write_text(str(process.pid))


def stop(unit):
    if not (pid := main_pid(unit)):
        return
    others = [] if loaded(unit).get("KillMode") == "process" else descendants(pid)
    os.kill(pid, signal.SIGTERM)
    while main_pid(unit):
        time.sleep(0.02)
    for other in others:
        with suppress(ProcessLookupError):
            os.kill(other, signal.SIGKILL)


def try_restart(unit):
    if main_pid(unit):
        stop(unit)
        start(unit)


def enable(unit):
    disable(unit)
    WANTS.mkdir(exist_ok=True)
    (WANTS / unit).symlink_to(file_of(unit))


def disable(unit):
    (WANTS / unit).unlink(missing_ok=True)


VERBS = {
    "show-environment": lambda: None,
    "daemon-reload": daemon_reload,
    "start": start,
    "stop": stop,
    "try-restart": try_restart,
    "enable": enable,
    "reenable": enable,
    "disable": disable,
    "is-active": lambda unit: 0 if main_pid(unit) else 3,
    "is-enabled": lambda unit: 0 if (WANTS / unit).exists() else 1,
}

if __name__ == "__main__":
    if not Path("/run/systemd/system").is_dir():
        sys.exit("System has not been booted with systemd")
    verb, *units = [word for word in sys.argv[1:] if not word.startswith("--")]
    with (RECORDS / "calls").open("a") as calls:
        print(verb, *units, file=calls)
    sys.exit(VERBS[verb](*units))
