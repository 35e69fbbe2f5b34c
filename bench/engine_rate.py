"""Measures the jobs per second of tuned Slurm by itself, and of the same Slurm as the engine of a Weir pool.

Each run has a fresh cluster, and the two take turns, so that other load on the machine falls on both.
"""

import argparse
import signal
import sys
from collections import defaultdict

from figures import Figure, Figures, positive, report, report_ratios
from queues import GPUS, Queue, scratch
from slurm_queue import slurm, why_no_slurm
from throughput import jobs_per_second
from weir_queue import weir_on_slurm


def measure(queue: Queue, jobs: int) -> Figures:
    return {
        Figure("one array", "jobs/s"): jobs_per_second(queue, jobs, lambda: [queue.submit(["true"], jobs)]),
        Figure("submitted one by one", "jobs/s"): jobs_per_second(
            queue, jobs, lambda: [queue.submit(["true"]) for _ in range(jobs)]
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=positive, default=1000, help="jobs per measurement (%(default)s)")
    parser.add_argument("--runs", type=positive, default=3, help="runs to take the median of (%(default)s)")
    parser.add_argument("--folder", default="/var/tmp", help="where state is kept (%(default)s)")
    arguments = parser.parse_args()
    if skipped := why_no_slurm():
        print(f"Slurm through Weir was skipped: {skipped}.")
        sys.exit()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(
        f"{arguments.jobs} one-GPU jobs on one node with {GPUS} GPUs. Medians of {arguments.runs} runs.",
        flush=True,
    )

    runs: dict[str, list[Figures]] = defaultdict(list)
    for _ in range(arguments.runs):
        for name, system in {"Slurm": slurm, "Slurm through Weir": weir_on_slurm}.items():
            with scratch(arguments.folder) as folder, system(folder) as queue:
                runs[name].append(measure(queue, arguments.jobs))
    medians = {title: report(title, figures) for title, figures in runs.items()}
    report_ratios(medians["Slurm through Weir"], medians["Slurm"])


if __name__ == "__main__":
    main()
