"""Measures jobs per second end to end, and the time from submit to start, for Weir and for tuned Slurm.

Each run has a fresh cluster, and the systems take turns, so that other load on the machine falls on both.
"""

import argparse
import os
import signal
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from figures import Figure, Figures, positive, report, report_ratios
from queues import GPUS, PROGRAMS, Queue, memory_mib, scratch
from slurm_queue import slurm, why_no_slurm
from weir_queue import weir

# Weir keeps a supervisor for a second, in case another job comes.
SECONDS_TO_REST = 1.2


def jobs_per_second(queue: Queue, count: int, submit: Callable[[], list[str]]) -> float:
    """From before the first submission until the last job has finished."""
    start = time.perf_counter()
    jobs = submit()
    queue.wait(jobs)
    elapsed = time.perf_counter() - start
    if (succeeded := queue.count_succeeded(jobs)) != count:
        sys.exit(f"only {succeeded} of {count} jobs succeeded")
    return count / elapsed


def milliseconds_to_start(queue: Queue) -> float:
    """From before the client starts until the job reads the clock, on a cluster that has come to rest."""
    time.sleep(SECONDS_TO_REST)
    start = time.time_ns()
    return (int(queue.run(["date", "+%s%N"])) - start) / 1e6


def measure(queue: Queue, jobs: int, starts: int) -> Figures:
    delays = [milliseconds_to_start(queue) for _ in range(starts)]
    submitters: dict[str, Callable[[], list[str]]] = {
        "one array": lambda: [queue.submit(["true"], jobs)],
        "submitted one by one": lambda: [queue.submit(["true"]) for _ in range(jobs)],
        "one array, a line of output each": lambda: [queue.submit(["echo", "hello"], jobs)],
    }
    return {
        **{Figure(label, "jobs/s"): jobs_per_second(queue, jobs, each) for label, each in submitters.items()},
        Figure("submit to start, median", "ms"): statistics.median(delays),
    }


def measure_backlog(queue: Queue, waiting: int) -> Figures:
    """With a job on each GPU, and the others behind them."""
    with ThreadPoolExecutor(4) as clients:
        list(clients.map(queue.submit, [["sleep", "3600"]] * (GPUS + waiting)))
    memory = memory_mib(queue.server_pid())
    times = []
    for _ in range(5):
        start = time.perf_counter()
        table = queue.list_all()
        times.append(1000 * (time.perf_counter() - start))
        if len(table.splitlines()) != 1 + GPUS + waiting:
            sys.exit("the listing lacks jobs")
    return {
        Figure(f"{waiting} waiting: server memory", "MiB"): memory,
        Figure(f"{waiting} waiting: memory after listing", "MiB"): memory_mib(queue.server_pid()),
        Figure(f"{waiting} waiting: listing them", "ms"): statistics.median(times),
    }


def measure_varied_backlog(queue: Queue, waiting: int) -> Figures:
    """The same, but no two jobs have the same environment."""
    with ThreadPoolExecutor(4) as clients:
        list(clients.map(lambda seed: queue.submit(["sleep", "3600"], seed=seed), range(GPUS + waiting)))
    return {Figure(f"{waiting} waiting: memory, if all differ", "MiB"): memory_mib(queue.server_pid())}


def per_second(action: Callable[[], object], count: int = 500) -> float:
    start = time.perf_counter()
    for _ in range(count):
        action()
    return count / (time.perf_counter() - start)


def measure_floors(folder: Path) -> Figures:
    def start_process() -> None:
        os.waitpid(os.posix_spawn("/bin/true", ["true"], {"LC_ALL": "C"}), 0)

    with (folder / "synced").open("wb", buffering=0) as file:

        def append_and_sync() -> None:
            file.write(bytes(4096))
            os.fsync(file.fileno())

        return {
            Figure("process starts, one at a time", "/s"): per_second(start_process),
            Figure("4 KiB appends with fsync", "/s"): per_second(append_and_sync),
        }


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=positive, default=1000, help="jobs per measurement (%(default)s)")
    parser.add_argument("--starts", type=positive, default=15, help="timed starts per run (%(default)s)")
    parser.add_argument("--waiting", type=positive, default=10_000, help="jobs to list (%(default)s)")
    parser.add_argument("--runs", type=positive, default=3, help="runs to take the median of (%(default)s)")
    parser.add_argument("--no-slurm", action="store_true", help="measure only Weir")
    # /tmp is often in memory, where fsync costs nothing.
    parser.add_argument("--folder", default="/var/tmp", help="where state is kept (%(default)s)")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    if not (PROGRAMS / "weir").exists():
        sys.exit(f"there is no {PROGRAMS}/weir; run make first")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    skipped = "--no-slurm" if arguments.no_slurm else why_no_slurm()
    systems = {"Weir": weir} if skipped else {"Weir": weir, "Slurm": slurm}
    print(f"{arguments.jobs} one-GPU jobs on one node with {GPUS} simulated GPUs.")
    print(f"{len(os.sched_getaffinity(0))} CPUs, load {os.getloadavg()[0]:.2f}.", end=" ")
    print(f"Medians of {arguments.runs} runs, with ranges.", flush=True)

    runs: dict[str, list[Figures]] = defaultdict(list)
    for _ in range(arguments.runs):
        with scratch(arguments.folder) as root:
            runs["This machine"].append(measure_floors(root))
            for name, system in systems.items():
                with scratch(arguments.folder) as folder, system(folder) as queue:
                    runs[name].append(measure(queue, arguments.jobs, arguments.starts))
                for backlog in (measure_backlog, measure_varied_backlog):
                    with scratch(arguments.folder) as folder, system(folder) as queue:
                        runs[name][-1] |= backlog(queue, arguments.waiting)

    medians = {title: report(title, figures) for title, figures in runs.items()}
    if skipped:
        print(f"\nSlurm was skipped: {skipped}.")
    else:
        report_ratios(medians["Weir"], medians["Slurm"])


if __name__ == "__main__":
    main()
