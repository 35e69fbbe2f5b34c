"""Replays Microsoft's ITP traces on rented nodes alone, and recomputes bill and waits from the logs."""

import json
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from queues import DATA_SETS, PROGRAMS

from replay import resource, rows_of

A2 = [f"a2-highgpu-{gpus}g" for gpus in (1, 2, 4, 8)]
# The catalog's price of one A100 on demand in us-central1.
GPU_HOUR = 3.6734
SPOT_TRACES = DATA_SETS / "spot-traces"


@dataclass(frozen=True)
class Run:
    label: str
    settings: dict[str, object]
    trace: str = "cluster05"
    spot_traces: str = ""


EITHER: dict[str, object] = {"purchase": ["spot", "onDemand"]}
RUNS = [
    Run("default", {}),
    Run("consolidateAfter: never", {"consolidateAfter": "never"}),
    Run(
        "one 8-GPU type, 20m idle",
        {"instanceTypes": A2[-1:], "scaleDownAfter": "20m", "consolidateAfter": "never"},
    ),
    Run("default, cluster 02", {}, trace="cluster02"),
    Run("spot or on demand, 9 zones", EITHER, spot_traces="availability/*/*/*.json"),
    Run("spot or on demand, 4 zones", EITHER, spot_traces="preemption/*/*/*.json"),
    Run("spot or on demand, 1 zone", EITHER, spot_traces="preemption/*/*/us-east-1f_*.json"),
    Run("spot only, 1 zone", {"purchase": ["spot"]}, spot_traces="preemption/*/*/us-east-1f_*.json"),
]


def replay(run: Run, trace: Path, folder: Path) -> None:
    settings: dict[str, object] = {"provider": "gcp", "instanceTypes": A2, "maxNodes": 1000} | run.settings
    resources = [resource("NodeGroup", "gcp", **settings), resource("Pool", "default", nodeGroups=["gcp"])]
    (folder / "cluster.yaml").write_text("".join(f"---\n{json.dumps(each)}\n" for each in resources))
    command: list[str | Path] = [PROGRAMS / "weir", "sim", "replay", "-f", "cluster.yaml", "--trace", trace]
    for path in sorted(SPOT_TRACES.glob(run.spot_traces)) if run.spot_traces else []:
        command += ["--spot-trace", path]
    command += ["--attempts", "attempts.csv", "--node-log", "nodes.csv"]
    subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)


def measure(run: Run, folder: Path) -> None:
    trace = (DATA_SETS / "itp" / f"{run.trace}.csv").resolve()
    replay(run, trace, folder)
    attempts: dict[str, dict[str, tuple[float, float]]] = defaultdict(dict)
    for row in rows_of(folder / "attempts.csv"):
        attempts[row["job"]][row["attempt"]] = (float(row["start"]), float(row["end"]))

    waits, gpu_hours, restarts = [], 0.0, 0
    for job in rows_of(trace):
        periods = attempts[job["job_id"]].values()
        ran = sum(end - start for start, end in periods)
        if ran < float(job["duration"]) - 0.001:
            sys.exit(f"job {job['job_id']} did not do all of its work")
        waits.append(max(end for _, end in periods) - float(job["submission_time"]) - ran)
        gpu_hours += int(job["num_gpu"]) * float(job["duration"]) / 3600
        restarts += len(periods) - 1
    bill = sum(
        float(node["price_per_hour"]) * (float(node["gone"]) - float(node["launched"])) / 3600
        for node in rows_of(folder / "nodes.csv")
    )
    ratio = bill / (gpu_hours * GPU_HOUR)
    print(
        f"  {run.label:<30}{bill:>11,.0f}{ratio:>8.3f}{statistics.mean(waits):>11,.1f}{restarts:>10,}",
        flush=True,
    )


def main() -> None:
    if not (DATA_SETS / "itp").exists() or not SPOT_TRACES.exists():
        print(f"Skipped: {DATA_SETS} lacks itp or spot-traces; set WEIR_DATA to the folder of data sets.")
        return
    print(f"ITP on GCP's a2-highgpu\n  {'':<30}{'bill, USD':>11}{'ratio':>8}{'wait, s':>11}{'restarts':>10}")
    with tempfile.TemporaryDirectory(prefix="weir-bench-") as scratch:
        for run in RUNS:
            measure(run, Path(scratch))


if __name__ == "__main__":
    main()
