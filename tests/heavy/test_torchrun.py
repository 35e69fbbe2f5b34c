"""Real PyTorch, on CPUs, over two agents."""

import re

TORCHRUN = (
    "exec torchrun --nnodes $NNODES --node-rank $NODE_RANK --master-addr $MASTER_ADDR"
    " --master-port $MASTER_PORT --nproc-per-node {} train.py"
)


BATCH_SCRIPT = """#!/bin/bash
#SBATCH --nodes=2
#SBATCH --gpus-per-node=2
#SBATCH --ntasks-per-node=1
head=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
srun bash -c 'torchrun --nnodes "$SLURM_NNODES" --node-rank "$SLURM_NODEID" --nproc-per-node 2 \\
  --master-addr "$0" --master-port "$MASTER_PORT" train.py' "$head"
"""


def results(log):
    """What each process of train.py says: its rank, the world's size, its node and its slope."""
    return sorted(re.findall(r"rank (\d) of (\d) on (\w+): slope ([\d.]+)", log))


def test_torchrun_trains_one_model_on_two_nodes(pair):
    job = pair.submit(TORCHRUN.format(2), "--nodes", "2", "--gpus", "2")
    pair.weir("wait", job)
    first, second = pair.status("job", job)["attempts"][0]["nodes"]
    nodes = [first, first, second, second]
    assert results(pair.logs(job)) == [(str(rank), "4", node, "2.500") for rank, node in enumerate(nodes)]


def test_the_usual_batch_script_trains_with_srun_and_torchrun(pair):
    (pair.work / "train.sbatch").write_text(BATCH_SCRIPT)
    job = pair.weir("submit", "train.sbatch").stdout.strip()
    pair.weir("wait", job)
    first, second = pair.status("job", job)["attempts"][0]["nodes"]
    nodes = [first, first, second, second]
    assert results(pair.logs(job)) == [(str(rank), "4", node, "2.500") for rank, node in enumerate(nodes)]


def test_a_worker_that_dies_fails_the_whole_job(pair):
    job = pair.submit(TORCHRUN.format(1), "--nodes", "2", "--gpus", "1", "--env", "FAILING_RANK=1")
    assert pair.await_state("job", job, "failed")["reason"] == "nonZeroExit"
    log = pair.logs(job, "--rank", "1")
    assert re.search(r"exitcode\s*: 3", log)
    assert results(pair.logs(job)) == []
