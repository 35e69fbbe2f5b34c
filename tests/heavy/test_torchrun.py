"""Real PyTorch, on CPUs, over two agents."""

import re

TORCHRUN = (
    "exec torchrun --nnodes $NNODES --node-rank $NODE_RANK --master-addr $MASTER_ADDR"
    " --master-port $MASTER_PORT --nproc-per-node {} train.py"
)


def results(log):
    """What each process of train.py says: its rank, the world's size, its node and its slope."""
    return sorted(re.findall(r"rank (\d) of (\d) on (\w+): slope ([\d.]+)", log))


def test_torchrun_trains_one_model_on_two_nodes(pair):
    job = pair.submit(TORCHRUN.format(2), "--nodes", "2", "--gpus", "2")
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
