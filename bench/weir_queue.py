import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from queues import CPUS, GPUS, Queue, Shell
from slurm_queue import slurm


class Weir:
    """With default settings."""

    def __init__(self, shell: Shell) -> None:
        self._shell = shell

    def submit(self, command: list[str], copies: int | None = None, seed: int = 0) -> str:
        array = [f"--array=0-{copies - 1}"] if copies else []
        return self._shell.run("weir", "submit", "--gpus=1", *array, "--", *command, seed=seed).strip()

    def wait(self, jobs: list[str]) -> None:
        # Waiting for the last in the queue is one request, and leaves at most a few that ran beside it.
        self._shell.run("weir", "wait", jobs[-1])
        self._shell.run("weir", "wait", jobs[-1], *(job for job, _ in self._jobs()))

    def count_succeeded(self, jobs: list[str]) -> int:
        return sum(job in jobs and state == "succeeded" for job, state in self._jobs("--all"))

    def run(self, command: list[str]) -> str:
        return self._shell.run("weir", "run", "--gpus=1", "--", *command)

    def list_all(self) -> str:
        return self._shell.run("weir", "queue")

    def server_pid(self) -> int:
        return int((self._shell.folder / ".local/state/weir/lock").read_text())

    def _jobs(self, *flags: str) -> list[tuple[str, str]]:
        items = json.loads(self._shell.run("weir", "get", "jobs", *flags, "-o", "json"))["items"]
        return [(job["metadata"]["name"].partition(".")[0], job["status"]["state"]) for job in items]


@contextmanager
def weir(folder: Path) -> Iterator[Queue]:
    with ExitStack() as stack:
        shell = Shell(folder, stack)
        stack.callback(shell.run, "weir", "down", "--force")
        shell.run("weir", "up", "--listen=127.0.0.1:0", f"--simulate-gpus=h100:{GPUS}", f"--cpus={CPUS}")
        yield Weir(shell)


@contextmanager
def weir_on_slurm(folder: Path) -> Iterator[Queue]:
    """Its default pool has that Slurm as its engine, with default settings."""
    with slurm(folder), ExitStack() as stack:
        shell = Shell(folder, stack)
        shell.env["SLURM_CONF"] = str(folder / "slurm.conf")
        stack.callback(shell.run, "weir", "down", "--force")
        shell.run("weir", "up", "--listen=127.0.0.1:0")
        pool = {
            "apiVersion": "weir/v1",
            "kind": "Pool",
            "metadata": {"name": "default"},
            "spec": {"engine": {"slurm": {}}},
        }
        (folder / "pool.json").write_text(json.dumps(pool))
        shell.run("weir", "apply", "-f", "pool.json")
        yield Weir(shell)
