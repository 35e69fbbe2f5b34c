"""What the benchmark needs of a queue, which has one node with eight pretended GPUs."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Protocol

GPUS = 8
CPUS = 16
PATIENCE_SECONDS = 600
# Any faster, and the polling itself would slow the queue down.
POLL_SECONDS = 0.5
SYSTEM_PATH = "/usr/bin:/usr/sbin:/bin:/sbin"
# About 2 KiB, as a login shell has. Both systems keep it with each job.
LOGIN_VARIABLES = {f"SETTING_{number}": "x" * 40 for number in range(40)}
PROGRAMS = Path(os.environ.get("WEIR_BIN_DIR", Path(__file__).parents[1] / "build/release")).resolve()
DATA_SETS = Path(os.environ.get("WEIR_DATA", Path(__file__).resolve().parents[2] / "shared/data"))


class Queue(Protocol):
    """Every job takes one GPU."""

    def submit(self, command: list[str], copies: int | None = None, seed: int = 0) -> str:
        """Queues a job, or an array of `copies`, and gives its id. `seed` goes into its environment."""

    def wait(self, jobs: list[str]) -> None:
        """Returns when these jobs, which are all there are, have finished."""

    def count_succeeded(self, jobs: list[str]) -> int:
        """An array counts as its elements."""

    def run(self, command: list[str]) -> str:
        """Runs a job in the foreground, and gives its output."""

    def list_all(self) -> str:
        """The table of unfinished jobs, as a user sees it."""

    def server_pid(self) -> int: ...


class Shell:
    """Runs programs in one folder. Those in the background end with `stack`, last first."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder = folder
        self.env = {"PATH": f"{PROGRAMS}:{SYSTEM_PATH}", "HOME": str(folder)} | LOGIN_VARIABLES
        self._stack = stack

    def run(self, *words: str, seed: int = 0) -> str:
        done = subprocess.run(
            words,
            executable=shutil.which(words[0], path=self.env["PATH"]),
            cwd=self.folder,
            env=self.env | {"SEED": str(seed)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        )
        return done.stdout

    def start(self, *words: str) -> subprocess.Popen[bytes]:
        with (self.folder / f"{words[0]}.out").open("a") as log:
            daemon = subprocess.Popen(
                words, cwd=self.folder, env=self.env, stdout=log, stderr=log, start_new_session=True
            )
        self._stack.callback(daemon.wait)
        self._stack.callback(daemon.terminate)
        return daemon

    def post(
        self, url: str, ca_file: Path, path: str, body: object, count: int, per_second: int = 0
    ) -> dict[str, float]:
        """What bench_post prints. The key is in the variable TOKEN."""
        words = (url, ca_file, path, json.dumps(body), count, per_second)
        return dict(json.loads(self.run("bench_post", *map(str, words))))


@contextmanager
def scratch(parent: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="weir-bench-", dir=parent) as name:
        folder = Path(name).resolve()
        # munged insists that everyone can reach its socket.
        folder.chmod(0o755)
        yield folder


def memory_mib(pid: int, measure: str = "VmRSS") -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"{measure}:")[2].split()[0]) / 1024


def cpu_seconds(pid: int) -> float:
    """Of the threads that it has now."""
    return (
        sum(int(each.read_text().split()[0]) for each in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9
    )


def wait_until(condition: Callable[[], bool], what: str, pause: float = POLL_SECONDS) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(pause)
