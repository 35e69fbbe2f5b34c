"""Replays SenseTime's Venus trace on two configurations, and recomputes the figures from the logs.

One gives each team a pool of its own nodes, with time slices. The other pools all nodes, and guarantees each
team the GPUs that it had.
"""

import argparse
import csv
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from queues import DATA_SETS, PROGRAMS

DATA = DATA_SETS / "helios-venus"
GPUS_PER_NODE = 8
NODE = {"name": "v100x8", "cpus": 48, "memory": "376Gi", "gpus": {"model": "v100", "count": GPUS_PER_NODE}}

Resource = dict[str, object]


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def resource(kind: str, name: str, **spec: object) -> Resource:
    return {"apiVersion": "weir/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def group(name: str, nodes: int) -> Resource:
    return resource("NodeGroup", name, provider="static", minNodes=nodes, instanceTypes=[NODE])


def pool_per_team(teams: dict[str, int]) -> list[Resource]:
    resources = []
    for team, nodes in teams.items():
        resources += [
            group(team, nodes),
            resource("Pool", team, nodeGroups=[team], scheduler={"timeSlice": "1h"}),
            resource("Workspace", team, defaultPool=team),
        ]
    return resources


def one_pool(teams: dict[str, int]) -> list[Resource]:
    resources = [group("venus", sum(teams.values())), resource("Pool", "venus", nodeGroups=["venus"])]
    for team, nodes in teams.items():
        quota = {"pool": "venus", "guaranteedGpus": nodes * GPUS_PER_NODE}
        resources.append(resource("Workspace", team, defaultPool="venus", quotas=[quota]))
    return resources


CONFIGURATIONS = {"pool-per-team": pool_per_team, "one-pool": one_pool}


@dataclass(frozen=True)
class Figures:
    waits: list[float]
    mean_completion: float
    preemptions: int
    percent_lost: float


def recompute(jobs: list[dict[str, str]], log: list[dict[str, str]]) -> Figures:
    attempts: dict[str, dict[str, tuple[float, float]]] = defaultdict(dict)
    for row in log:
        attempts[row["job"]][row["attempt"]] = (float(row["start"]), float(row["end"]))
    if len(attempts) != len(jobs):
        sys.exit(f"only {len(attempts)} of {len(jobs)} jobs ran")

    waits, completions = [], []
    held = useful = 0.0
    for job in jobs:
        periods = attempts[job["job_id"]].values()
        ran = sum(end - start for start, end in periods)
        if ran < float(job["duration"]):
            sys.exit(f"job {job['job_id']} did not do all of its work")
        completions.append(max(end for _, end in periods) - float(job["submit_time"]))
        waits.append(completions[-1] - ran)
        held += int(job["gpu_num"]) * ran
        useful += int(job["gpu_num"]) * float(job["duration"])
    preemptions = sum(len(each) - 1 for each in attempts.values())
    return Figures(sorted(waits), statistics.mean(completions), preemptions, 100 * (held - useful) / held)


def measure(name: str, resources: list[Resource], folder: Path) -> None:
    cluster, log = folder / f"{name}.yaml", folder / f"{name}-attempts.csv"
    cluster.write_text("".join(f"---\n{json.dumps(each)}\n" for each in resources))
    command: list[str | Path] = [
        PROGRAMS / "weir",
        "sim",
        "replay",
        "-f",
        cluster,
        "--trace",
        DATA / "jobs.csv",
    ]
    start = time.perf_counter()
    done = subprocess.run([*command, "--attempts", log, "-o", "json"], stdout=subprocess.PIPE, check=False)
    elapsed = time.perf_counter() - start
    if done.returncode != 0:
        sys.exit(f"weir exited with {done.returncode}")

    figures = recompute(rows_of(DATA / "jobs.csv"), rows_of(log))
    waits = figures.waits
    if abs(json.loads(done.stdout)["all"]["meanWaitSeconds"] - statistics.mean(waits)) > 0.001:
        sys.exit("the summary and the log of attempts disagree on the mean wait")
    print(f"\n{name}")
    for label, value, unit in [
        ("mean wait", f"{statistics.mean(waits):,.1f}", "s"),
        ("p99 wait", f"{waits[math.ceil(0.99 * len(waits)) - 1]:,.0f}", "s"),
        ("worst wait", f"{waits[-1]:,.0f}", f"s ({waits[-1] / 3600:.1f} h)"),
        ("mean completion time", f"{figures.mean_completion:,.1f}", "s"),
        ("preemptions", f"{figures.preemptions:,}", ""),
        ("GPU time lost to restarts", f"{figures.percent_lost:.3f}", "%"),
        ("time to replay", f"{elapsed:.2f}", "s"),
    ]:
        print(f"  {label:<28}{value:>11} {unit}".rstrip(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the configurations and logs here")
    parser.add_argument("--only", choices=CONFIGURATIONS, help="replay only this configuration")
    arguments = parser.parse_args()
    if not (DATA / "jobs.csv").exists():
        print(f"Skipped: there is no {DATA}/jobs.csv; set WEIR_DATA to the folder of data sets.")
        return
    if not (PROGRAMS / "weir").exists():
        sys.exit(f"there is no {PROGRAMS}/weir; run make first")

    teams = {row["vc"]: int(row["nodes"]) for row in rows_of(DATA / "vc_nodes.csv")}
    print(f"Venus: {len(teams)} teams on {sum(teams.values())} nodes. Load {os.getloadavg()[0]:.2f}.")
    with tempfile.TemporaryDirectory(prefix="weir-bench-") as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for name, configure in CONFIGURATIONS.items():
            if arguments.only in (None, name):
                measure(name, configure(teams), folder)


if __name__ == "__main__":
    main()
