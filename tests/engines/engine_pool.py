"""A pool on an engine, as a user drives it."""

import shlex

from harness import resource, wait_until


class EnginePool:
    """The pool `remote`, the workspace's default. `settings` are laid over the testbed's `spec.engine`."""

    def __init__(self, cluster, bed, engine=None, pool=None, **settings):
        self.cluster, self.bed = cluster, bed
        self.spec = {"engine": (engine or bed.engine(cluster)) | settings, **(pool or {})}
        self.apply()
        wait_until(lambda: self.status()["engine"]["state"] == "ready")

    def apply(self, **workspace):
        pool = resource("Pool", "remote", **self.spec)
        self.cluster.apply(pool, resource("Workspace", "default", defaultPool="remote", **workspace))

    def status(self):
        return self.cluster.status("pool", "remote")

    def restart_server(self):
        self.cluster.server.end()
        self.cluster.start_server(prefix=self.bed.server_prefix)

    def fill(self):
        """Takes every GPU, until the gate that it gives is opened."""
        gate = self.cluster.gate()
        for job in [self.cluster.submit(gate.wait, "--gpus", "4") for _ in range(2)]:
            self.cluster.await_state("job", job, "running")
        return gate

    def await_message(self, job, text):
        return wait_until(lambda: text in (status := self.cluster.status("job", job))["message"] and status)

    def note(self, text):
        """A shell command that adds a line to what `notes` gives."""
        return f"echo {text} >>{shlex.quote(str(self.cluster.root / 'notes'))}"

    def notes(self):
        path = self.cluster.root / "notes"
        return path.read_text().split() if path.exists() else []
