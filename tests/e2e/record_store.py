"""Records what today's Weir stores, for test_upgrades.py to open with every later one.

Run it once for each new schema, and never again:

    PYTHONPATH=tests/clouds python3 tests/e2e/record_store.py SCHEMA sqlite postgres backup
"""

import json
import shutil
import signal
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from harness import Cluster, rented_pool, resource, wait_until
from postgres import Postgres

STORES = Path(__file__).parent / "stores"
KINDS = (
    "nodegroups",
    "pools",
    "workspaces",
    "users",
    "templates",
    "services",
    "secrets",
    "keys",
    "jobs",
    "events",
)


def fill(cluster):
    """Jobs 1 to 4 finish, and 5 is held."""
    cluster.apply(
        *rented_pool(scaleDownAfter="0s"),
        resource("Workspace", "vision", budget={"amount": 100}),
        resource("Template", "debug", gpus={"count": 1}),
        resource("Service", "chat", command=["true"], replicas=0),
    )
    cluster.add_user("ada", vision="editor")
    cluster.weir("secret", "set", "KEY", stdin="secret")
    (cluster.work / "file").write_text("uploaded\n")
    rented = ("--pool", "elastic", "--gpus", "1", "--upload")
    cluster.weir("wait", cluster.submit("echo logged; echo kept >result", *rented, "--output", "result"))
    cluster.weir("wait", cluster.submit("exit $WEIR_ARRAY_INDEX", *rented, "--array", "0-1"), code=1)
    cluster.weir(
        "wait",
        cluster.weir("lease", *rented[:4], "--time", "1s", "--directory", "/").stdout.strip(),
        code=None,
    )
    cluster.weir("cancel", cluster.submit("true", "--name", 'Zoë\'s "run"'))
    held = cluster.submit(
        "cat file; echo $KEY $CAPTURED", "--upload", "--secret", "KEY", env={"CAPTURED": "captured"}
    )
    cluster.weir("hold", held)
    wait_until(lambda: not cluster.json("get", "nodes")["items"])


def record(kind, path):
    with (
        tempfile.TemporaryDirectory() as root,
        closing(Postgres()) as postgres,
        closing(Cluster(Path(root))) as cluster,
    ):
        url = postgres.new_database()
        cluster.start_server(*(("--database", url) if kind == "postgres" else ()))
        fill(cluster)
        shown = {kind: cluster.items(kind) for kind in KINDS} | {"cost": cluster.json("cost", "--by", "job")}
        kept = cluster.root / "kept"
        kept.mkdir()
        if kind == "backup":
            cluster.weir("backup", kept / "weir.backup")
        cluster.server.end(signal.SIGTERM)
        if kind != "backup":
            shutil.copytree(cluster.state, kept / "server", ignore=shutil.ignore_patterns("local", "lock"))
        if kind == "postgres":
            (kept / "dump.sql").write_text(postgres.dump(url))
        (kept / "shown.json").write_text(json.dumps(shown | {"key": cluster.env["WEIR_TOKEN"]}))
        with tarfile.open(path, "x:xz") as archive:
            archive.add(kept, ".")


if __name__ == "__main__":
    STORES.mkdir(exist_ok=True)
    for kind in sys.argv[2:]:
        record(kind, STORES / f"{kind}-{sys.argv[1]}.tar.xz")
