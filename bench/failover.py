"""Measures how long after a leader is killed, or paused, its standby has committed a job.

It needs a PostgreSQL that libpq finds through its variables, as under `pg_virtualenv -t`.
"""

import os
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from figures import Figure, report
from queues import Shell, scratch, wait_until

RUNS = 5


def start_server(shell: Shell, state: Path, database: str) -> tuple[subprocess.Popen[bytes], str]:
    server = shell.start(
        "weir",
        "server",
        f"--state-dir={state}",
        "--listen=127.0.0.1:0",
        f"--database=postgresql:///{database}",
    )
    wait_until((state / "server.url").exists, "a server")
    return server, (state / "server.url").read_text().strip()


def seconds_to_fail_over(how: signal.Signals, run: int) -> float:
    with scratch("/var/tmp") as folder, ExitStack() as stack:
        shell = Shell(folder, stack)
        shell.env |= {name: value for name, value in os.environ.items() if name.startswith("PG")}
        database = f"weir_{how.value}_{run}"
        shell.run("createdb", database)
        leader, leader_url = start_server(shell, folder / "a", database)
        stack.callback(leader.kill)
        (folder / "b").mkdir()
        shutil.copy(folder / "a/master.key", folder / "b")
        _, standby_url = start_server(shell, folder / "b", database)
        shell.env["WEIR_URL"] = f"{leader_url},{standby_url}"
        shell.env["WEIR_TOKEN"] = (folder / "a/admin.token").read_text().strip()
        # The runs fall on different moments between two renewals.
        time.sleep(run / RUNS)
        began = time.perf_counter()
        leader.send_signal(how)
        shell.run("weir", "submit", "--", "true")
        ended = time.perf_counter()
    return ended - began


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    ways = {"killed": signal.SIGKILL, "paused": signal.SIGSTOP}
    runs = [
        {Figure(name, "s"): seconds_to_fail_over(how, run) for name, how in ways.items()}
        for run in range(RUNS)
    ]
    report("From the leader's end until a client's job is committed", runs)


if __name__ == "__main__":
    main()
