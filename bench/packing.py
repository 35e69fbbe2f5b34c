"""Measures how full `weir sim pack` gets the GPUs of Alibaba's openb cluster, and how long it takes.

The default list of pods arrives in the ten orders that the authors of FGD published. The other lists are
shuffled and brought to 130% of the GPUs by their method, with seeds of our own. Every figure is recomputed
from the placements, which are checked on the way.
"""

import argparse
import csv
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from queues import DATA_SETS, PROGRAMS

OPENB = DATA_SETS / "openb"
LISTS = ["default", "cpu250", "gpushare100", "gpuspec33", "multigpu50"]
FITTINGS = ["tight", "best", "fgd"]
WHOLE_GPU = 1000

Row = dict[str, str]


@dataclass(frozen=True)
class Order:
    nodes: list[Row]
    pods: list[Row]


@dataclass(frozen=True)
class Run:
    at_100: float
    at_end: float
    seconds: float


@dataclass
class Node:
    """What is free on it."""

    cpu: int
    memory: int
    gpus: list[int]
    model: str

    @staticmethod
    def of(row: Row) -> "Node":
        return Node(
            int(row["cpu_milli"]), int(row["memory_mib"]), [WHOLE_GPU] * int(row["gpu"]), row["model"]
        )


@dataclass(frozen=True)
class Pod:
    cpu: int
    memory: int
    devices: int
    each: int
    models: frozenset[str]

    @staticmethod
    def of(row: Row) -> "Pod":
        cpu, memory, devices, each = (
            int(row[key]) for key in ("cpu_milli", "memory_mib", "num_gpu", "gpu_milli")
        )
        return Pod(cpu, memory, devices, each, frozenset(row.get("gpu_spec", "").split("|")) - {""})

    @property
    def gpus(self) -> int:
        return self.devices * self.each

    def fits(self, node: Node) -> bool:
        return (
            self.cpu <= node.cpu
            and self.memory <= node.memory
            and (not self.models or node.model in self.models)
            and sum(free >= self.each for free in node.gpus) >= self.devices
        )


def read_rows(path: Path) -> list[Row]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def write_rows(path: Path, rows: list[Row]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def capacity_of(nodes: list[Row]) -> int:
    return WHOLE_GPU * sum(int(node["gpu"]) for node in nodes)


def published_orders(nodes: list[Row], pods: list[Row]) -> Iterator[Order]:
    def by_seed(name: str, rows: list[Row]) -> dict[str, list[Row]]:
        lines = map(str.split, (OPENB / "replay" / name).read_text().splitlines())
        return {seed: [rows[int(number)] for number in numbers] for seed, *numbers in lines}

    node_orders = by_seed("default_node_order.txt", nodes)
    for seed, arrivals in by_seed("default_arrivals.txt", pods).items():
        yield Order(node_orders[seed], arrivals)


def shuffled_order(nodes: list[Row], pods: list[Row], seed: int) -> Order:
    dice = random.Random(seed)
    arrivals = dice.sample(pods, len(pods))
    spare = capacity_of(nodes) * 13 // 10 - sum(Pod.of(pod).gpus for pod in pods)
    if spare < 0:
        while spare < 0:
            spare += Pod.of(arrivals.pop(dice.randrange(len(arrivals)))).gpus
    else:
        while Pod.of(drawn := dice.choice(pods)).each <= spare:
            arrivals.append(drawn)
            spare -= Pod.of(drawn).gpus
    return Order(dice.sample(nodes, len(nodes)), arrivals)


def allocations(order: Order, placements: list[Row]) -> Iterator[tuple[int, int]]:
    """What has arrived and what is allocated, after each pod. Exits if a placement breaks the rules."""
    nodes = [Node.of(row) for row in order.nodes]
    # Nothing leaves, so what fits nowhere never will.
    homeless: set[Pod] = set()
    arrived = allocated = 0
    for number, (pod, placement) in enumerate(zip(map(Pod.of, order.pods), placements, strict=True)):
        if int(placement["pod"]) != number:
            sys.exit(f"pod {number} is out of order")
        arrived += pod.gpus
        if placement["node"]:
            node = nodes[int(placement["node"])]
            gpus = {int(gpu) for gpu in placement["gpus"].split("|") if gpu}
            if (
                not pod.fits(node)
                or len(gpus) != pod.devices
                or any(node.gpus[gpu] < pod.each for gpu in gpus)
            ):
                sys.exit(f"pod {number} does not fit where it was put")
            node.cpu -= pod.cpu
            node.memory -= pod.memory
            for gpu in gpus:
                node.gpus[gpu] -= pod.each
            allocated += pod.gpus
        elif pod not in homeless:
            if any(map(pod.fits, nodes)):
                sys.exit(f"pod {number} was dropped, though it fits")
            homeless.add(pod)
        yield arrived, allocated


def measure(order: Order, fitting: str, folder: Path) -> Run:
    """The order's files must be in `folder`."""
    files = ["--nodes", "nodes.csv", "--pods", "pods.csv", "--placements", "out.csv"]
    start = time.perf_counter()
    subprocess.run(
        [str(PROGRAMS / "weir"), "sim", "pack", "--fitting", fitting, *files],
        cwd=folder,
        stdout=subprocess.DEVNULL,
        check=True,
    )
    seconds = time.perf_counter() - start
    percent = capacity_of(order.nodes) / 100
    curve = list(allocations(order, read_rows(folder / "out.csv")))
    at_100 = statistics.mean(allocated for arrived, allocated in curve if round(arrived / percent) == 100)
    return Run(at_100 / percent, curve[-1][1] / percent, seconds)


def report(name: str, fitting: str, runs: list[Run]) -> None:
    at_100 = [run.at_100 for run in runs]
    seconds = [run.seconds for run in runs]
    print(
        f"{name:<13}{fitting:<9}{statistics.mean(at_100):>7.2f}  ({min(at_100):.2f} to {max(at_100):.2f})"
        f"{statistics.mean(run.at_end for run in runs):>9.2f}"
        f"{statistics.median(seconds):>10.2f}{max(seconds):>9.2f}",
        flush=True,
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lists", nargs="+", choices=LISTS, default=LISTS, help="lists of pods (all)")
    parser.add_argument(
        "--seeds", nargs="+", type=int, default=range(1, 11), help="for all but the default list (1 to 10)"
    )
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    if not OPENB.is_dir():
        print(f"Skipped: there is no {OPENB}; set WEIR_DATA to the folder that holds openb.")
        return
    if not (PROGRAMS / "weir").exists():
        sys.exit(f"there is no {PROGRAMS}/weir; run make first")
    nodes = read_rows(OPENB / "openb_node_list_gpu_node.csv")
    print(f"Percent of {capacity_of(nodes) // WHOLE_GPU} GPUs allocated: means over orders, with ranges.")
    print(f"{len(os.sched_getaffinity(0))} CPUs, load {os.getloadavg()[0]:.2f}.\n")
    print(f"{'list':<13}{'fitting':<9}{'at 100% arrived':<25}{'at 130%':>9}{'median s':>10}{'worst s':>9}")
    for name in arguments.lists:
        pods = read_rows(OPENB / f"openb_pod_list_{name}.csv")
        own_orders = (shuffled_order(nodes, pods, seed) for seed in arguments.seeds)
        runs: dict[str, list[Run]] = {fitting: [] for fitting in FITTINGS}
        for order in published_orders(nodes, pods) if name == "default" else own_orders:
            with tempfile.TemporaryDirectory(prefix="weir-bench-") as scratch:
                write_rows(Path(scratch, "nodes.csv"), order.nodes)
                write_rows(Path(scratch, "pods.csv"), order.pods)
                for fitting in FITTINGS:
                    runs[fitting].append(measure(order, fitting, Path(scratch)))
        for fitting in FITTINGS:
            report(name, fitting, runs[fitting])


if __name__ == "__main__":
    main()
