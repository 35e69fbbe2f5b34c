"""Measures jobs per second end to end, and the time from submit to start, for Weir and for tuned Slurm.

Each run has a fresh cluster, and the systems take turns, so that other load on the machine falls on both.
"""

import argparse
import math
import os
import signal
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from queues import GPUS, PROGRAMS, Queue
from slurm_queue import slurm, why_no_slurm
from weir_queue import weir


@dataclass(frozen=True)
class Figure:
    label: str
    unit: str


Figures = dict[Figure, float]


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
    """From before the client starts until the job reads the clock."""
    start = time.time_ns()
    return (int(queue.run(["date", "+%s%N"])) - start) / 1e6


def measure(queue: Queue, jobs: int, starts: int) -> Figures:
    delays = sorted(milliseconds_to_start(queue) for _ in range(starts))
    submitters: dict[str, Callable[[], list[str]]] = {
        "one array": lambda: [queue.submit(["true"], jobs)],
        "submitted one by one": lambda: [queue.submit(["true"]) for _ in range(jobs)],
        "one array, a line of output each": lambda: [queue.submit(["echo", "hello"], jobs)],
    }
    return {
        **{Figure(label, "jobs/s"): jobs_per_second(queue, jobs, each) for label, each in submitters.items()},
        Figure("submit to start, median", "ms"): statistics.median(delays),
        Figure("submit to start, p99", "ms"): delays[math.ceil(0.99 * starts) - 1],
    }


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


def report(title: str, runs: list[Figures]) -> Figures:
    """Prints each figure's median and range, and gives the medians."""
    print(f"\n{title}")
    medians = {}
    for figure in runs[0]:
        values = [run[figure] for run in runs]
        medians[figure] = statistics.median(values)
        spread = f"({min(values):.1f} to {max(values):.1f})"
        print(f"  {figure.label:<34}{medians[figure]:>9.1f} {figure.unit:<7}{spread}")
    return medians


def report_ratios(ours: Figures, theirs: Figures) -> None:
    print("\nWeir's speed as a multiple of Slurm's")
    for figure, value in ours.items():
        ratio = theirs[figure] / value if figure.unit == "ms" else value / theirs[figure]
        print(f"  {figure.label:<34}{ratio:>9.2f}")


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise ValueError(text)
    return number


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=positive, default=1000, help="jobs per measurement (%(default)s)")
    parser.add_argument("--starts", type=positive, default=200, help="timed starts per run (%(default)s)")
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
        with tempfile.TemporaryDirectory(prefix="weir-bench-", dir=arguments.folder) as scratch:
            root = Path(scratch).resolve()
            # munged insists that everyone can reach its socket.
            root.chmod(0o755)
            runs["This machine"].append(measure_floors(root))
            for name, system in systems.items():
                (root / name).mkdir(0o755)
                with system(root / name) as queue:
                    runs[name].append(measure(queue, arguments.jobs, arguments.starts))

    medians = {title: report(title, figures) for title, figures in runs.items()}
    if skipped:
        print(f"\nSlurm was skipped: {skipped}.")
    else:
        report_ratios(medians["Weir"], medians["Slurm"])


if __name__ == "__main__":
    main()
