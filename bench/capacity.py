"""Measures one server with thousands of connected agents, every GPU busy, a long queue and a long history."""

import argparse
import signal
import time
from contextlib import ExitStack

from figures import Figure, Figures, positive, report
from fleet import Fleet
from queues import GPUS, cpu_seconds, memory_mib, scratch

ARRAY = 1000
# None has a higher priority than the jobs that run.
REQUESTS = [(gpus, priority) for gpus in (1, 2, 4, 8) for priority in range(97, 102)]
WINDOW_SECONDS = 30
SUBMISSIONS_PER_SECOND = 200


def fill(fleet: Fleet, history: int, running: int, waiting: int) -> None:
    fleet.tell_agents("finish")
    for count in range(ARRAY, history + 1, ARRAY):
        fleet.shell.run("weir", "submit", "--gpus=1", f"--array=1-{ARRAY}", "--", "true")
        if count % (20 * ARRAY) == 0:
            fleet.await_jobs("finished", count)
    fleet.await_jobs("finished", history)
    fleet.tell_agents("hold")
    fleet.submit(running)
    fleet.await_jobs("started", history + running)
    for gpus, priority in REQUESTS:
        fleet.submit(waiting // len(REQUESTS), gpus=gpus, priority=priority)


def measure(fleet: Fleet) -> Figures:
    before = cpu_seconds(fleet.server.pid)
    time.sleep(WINDOW_SECONDS)
    figures = {Figure("idle", "% CPU"): 100 * (cpu_seconds(fleet.server.pid) - before) / WINDOW_SECONDS}
    latencies = fleet.submit(WINDOW_SECONDS * SUBMISSIONS_PER_SECOND, SUBMISSIONS_PER_SECOND)
    figures[Figure("a submission, p99", "ms")] = latencies["p99_ms"]
    figures[Figure("a submission, worst", "ms")] = latencies["worst_ms"]
    figures[Figure("peak memory", "MiB")] = memory_mib(fleet.server.pid, "VmHWM")

    fleet.server.kill()
    fleet.server.wait()
    began = time.perf_counter()
    fleet.start_server()
    figures[Figure("restart, until the state is loaded", "s")] = time.perf_counter() - began
    fleet.submit(1)
    figures[Figure("restart, until a job is taken", "s")] = time.perf_counter() - began
    fleet.await_agents()
    figures[Figure("restart, until all agents are back", "s")] = time.perf_counter() - began
    figures[Figure("peak memory since the restart", "MiB")] = memory_mib(fleet.server.pid, "VmHWM")
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=positive, default=5000, help="(%(default)s)")
    parser.add_argument("--waiting", type=positive, default=100_000, help="jobs (%(default)s)")
    parser.add_argument(
        "--history", type=positive, default=1000, help="thousands of finished jobs (%(default)s)"
    )
    parser.add_argument("--folder", default="/var/tmp", help="where state is kept (%(default)s)")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    history, running = arguments.history * ARRAY, arguments.agents * GPUS
    with scratch(arguments.folder) as folder, ExitStack() as stack:
        fleet = Fleet(folder, stack, arguments.agents)
        fill(fleet, history, running, arguments.waiting)
        title = f"{arguments.agents} agents; {running} running, {arguments.waiting} waiting, {history} done"
        report(title, [measure(fleet)])


if __name__ == "__main__":
    main()
