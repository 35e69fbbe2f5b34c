"""A throwaway server of Debian's PostgreSQL, on loopback."""

import itertools
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from harness import PATIENCE

# It refuses to run as root.
ACCOUNT = "postgres" if os.geteuid() == 0 else None


class Postgres:
    def __init__(self):
        self._programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        self._root = Path(tempfile.mkdtemp(prefix="weir-postgres-"))
        self._names = (f"weir{number}" for number in itertools.count())
        self.password = secrets.token_hex(8)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        if ACCOUNT:
            shutil.chown(self._root, ACCOUNT)
        self._run(
            "initdb",
            "data",
            "--username=admin",
            "--auth-host=scram-sha-256",
            "--auth-local=trust",
            "--no-sync",
        )
        self.start()
        self._administer(f"CREATE ROLE weir LOGIN PASSWORD '{self.password}'")

    def start(self):
        settings = f"-p {self.port} -h 127.0.0.1 -k {self._root} -c fsync=off"
        self._run("pg_ctl", "start", "--pgdata=data", "--log=log", "--options", settings)

    def crash(self):
        self._run("pg_ctl", "stop", "--pgdata=data", "--mode=immediate")

    def close(self):
        self.crash()
        shutil.rmtree(self._root)

    def new_database(self):
        """Its URL, for an owner who has no other rights."""
        name = next(self._names)
        self._administer(f"CREATE DATABASE {name} OWNER weir")
        return f"postgresql://weir:{self.password}@127.0.0.1:{self.port}/{name}"

    def dump(self, url):
        return self._run("pg_dump", "--no-owner", url)

    def sql(self, url, script):
        return self._run("psql", "-qAtX", "--set=ON_ERROR_STOP=1", url, stdin=script).strip()

    def _administer(self, script):
        self.sql(f"host={self._root} port={self.port} user=admin dbname=postgres", script)

    def _run(self, program, *words, stdin=""):
        done = subprocess.run(
            [self._programs / program, *words],
            input=stdin,
            user=ACCOUNT,
            cwd=self._root,
            env={"LANG": "C.UTF-8"},
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout
