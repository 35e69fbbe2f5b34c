"""A Weir server with default settings, and agents that bench_agents plays. All of them speak TLS."""

import json
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from queues import PROGRAMS, Shell, wait_until

QUICKLY = 0.01


class Fleet:
    def __init__(self, folder: Path, stack: ExitStack, agents: int) -> None:
        self.shell = Shell(folder, stack)
        self._state = folder / "server"
        self._size = agents
        self._url = "https://127.0.0.1:0"
        self.start_server()
        self.shell.env["WEIR_URL"] = self._url
        self.shell.env["WEIR_TOKEN"] = self.shell.env["TOKEN"] = (
            (self._state / "admin.token").read_text().strip()
        )
        command = [str(PROGRAMS / "bench_agents"), self._url, str(self._state / "join.token"), str(agents)]
        self._agents = stack.enter_context(
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        )
        self.await_agents()

    def start_server(self) -> None:
        url_file = self._state / "server.url"
        url_file.unlink(missing_ok=True)
        listen = self._url.removeprefix("https://")
        self.server = self.shell.start("weir", "server", f"--state-dir={self._state}", f"--listen={listen}")
        wait_until(url_file.exists, "the server", QUICKLY)
        self._url = url_file.read_text().strip().replace("http:", "https:")

    def tell_agents(self, order: str = "") -> dict[str, float]:
        assert self._agents.stdin
        assert self._agents.stdout
        print(order, file=self._agents.stdin, flush=True)
        return dict(json.loads(self._agents.stdout.readline()))

    def await_agents(self) -> None:
        wait_until(lambda: self.tell_agents()["connected"] == self._size, "the agents", QUICKLY)

    def await_jobs(self, milestone: str, count: int) -> None:
        wait_until(lambda: self.tell_agents()[milestone] == count, f"{count} jobs to be {milestone}", 0.1)

    def submit(self, count: int, per_second: int = 0, gpus: int = 1, priority: int = 101) -> dict[str, float]:
        spec = {"command": ["true"], "gpus": {"count": gpus}, "priority": priority}
        job = {"apiVersion": "weir/v1", "kind": "Job", "spec": spec}
        return self.shell.post(self._url, self._state / "ca.crt", "/weir/v1/jobs", job, count, per_second)

    def set_drained(self, drained: bool) -> float:
        """Drains or resumes every node in one request, and gives the time just before it."""
        nodes = [
            {
                "apiVersion": "weir/v1",
                "kind": "Node",
                "metadata": {"name": f"node-{index}"},
                "spec": {"drained": drained},
            }
            for index in range(self._size)
        ]
        (self.shell.folder / "nodes.json").write_text(json.dumps({"items": nodes}))
        began = time.time()
        self.shell.run("weir", "apply", "-f", "nodes.json")
        return began
