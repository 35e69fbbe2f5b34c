"""Measures durable submissions and placement beside Kubernetes, and how a job's cost grows with the queue.

Each measurement has a fresh cluster, and the systems take turns.
"""

import argparse
import signal
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from figures import Figure, Figures, positive, report, report_ratios
from fleet import Fleet
from kubernetes_peer import TOOLS, Kubernetes
from queues import cpu_seconds, scratch
from slurm_queue import why_no_namespace

NODES = 200
BACKLOG = 1000
SUBMISSIONS = 10_000
DEPTHS = (2000, 64_000)
SUBMITTING = Figure("durable submissions, 8 connections", "/s")
PLACING = Figure(f"{BACKLOG} placed on {NODES} nodes", "/s")


@contextmanager
def fleet(parent: str, agents: int) -> Iterator[Fleet]:
    with scratch(parent) as folder, ExitStack() as stack:
        yield Fleet(folder, stack, agents)


@contextmanager
def kubernetes(parent: str) -> Iterator[Kubernetes]:
    with scratch(parent) as folder, ExitStack() as stack:
        yield Kubernetes(folder, stack, NODES)


def microseconds_for_a_job(parent: str, depth: int) -> float:
    """Fills the queue to `depth` and empties it, until as many jobs have run as at the largest depth."""
    with fleet(parent, 8) as weir:
        before = cpu_seconds(weir.server.pid)
        for total in range(depth, max(DEPTHS) + 1, depth):
            weir.tell_agents("hold")
            weir.submit(depth)
            weir.tell_agents("finish")
            weir.await_jobs("finished", total)
        return 1e6 * (cpu_seconds(weir.server.pid) - before) / max(DEPTHS)


def measure_weir(parent: str) -> Figures:
    with fleet(parent, NODES) as weir:
        weir.set_drained(True)
        figures = {SUBMITTING: weir.submit(SUBMISSIONS)["per_second"]}
    with fleet(parent, NODES) as weir:
        weir.set_drained(True)
        weir.submit(BACKLOG)
        began = weir.set_drained(False)
        weir.await_jobs("started", BACKLOG)
        figures[PLACING] = BACKLOG / (weir.tell_agents()["last_start_at"] - began)
    costs = [microseconds_for_a_job(parent, depth) for depth in DEPTHS]
    figures |= {
        Figure(f"server's CPU for a job, {depth} queued", "us"): cost
        for depth, cost in zip(DEPTHS, costs, strict=True)
    }
    return figures | {Figure("the second, of the first", "%"): 100 * costs[1] / costs[0]}


def measure_kubernetes(parent: str) -> Figures:
    with kubernetes(parent) as peer:
        figures = {SUBMITTING: peer.submit(SUBMISSIONS)["per_second"]}
    with kubernetes(parent) as peer:
        peer.submit(BACKLOG)
        return figures | {PLACING: BACKLOG / peer.seconds_to_place(BACKLOG)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=positive, default=3, help="runs to take the median of (%(default)s)")
    parser.add_argument("--folder", default="/var/tmp", help="where state is kept (%(default)s)")
    parser.add_argument("--no-kubernetes", action="store_true", help="measure only Weir")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    skipped = "--no-kubernetes" if arguments.no_kubernetes else why_no_namespace()
    if not TOOLS.exists():
        skipped = "run scripts/install_kubernetes.sh"

    runs: dict[str, list[Figures]] = defaultdict(list)
    for _ in range(arguments.runs):
        runs["Weir"].append(measure_weir(arguments.folder))
        if not skipped:
            runs["Kubernetes"].append(measure_kubernetes(arguments.folder))
    medians = {title: report(title, figures) for title, figures in runs.items()}
    if skipped:
        print(f"\nKubernetes was skipped: {skipped}.")
    else:
        report_ratios(medians["Weir"], medians["Kubernetes"], "Kubernetes")


if __name__ == "__main__":
    main()
