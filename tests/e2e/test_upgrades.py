"""What was stored under each schema opens, whole."""

import json
import sqlite3
import tarfile
from contextlib import closing

import pytest
from harness import OWN_ACCOUNT, resource
from record_store import KINDS, STORES


def schema_of(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


def restricted(now, then):
    """`now`, without the fields and trailing items that have been added since `then`."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: restricted(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list):
        return list(map(restricted, now, then))
    return now


def lasting(item):
    """All but the status that is worked out anew."""
    return item if item["kind"] == "Job" and item["metadata"]["name"] != "5" else item | {"status": {}}


@pytest.mark.parametrize("name", sorted(path.name for path in STORES.iterdir()))
def test_a_stored_installation_opens_whole_and_goes_on(machine, postgres, name):
    kind, schema = name.removesuffix(".tar.xz").split("-")
    with tarfile.open(STORES / name) as archive:
        archive.extractall(machine.root)
    shown = json.loads((machine.root / "shown.json").read_text())
    flags = ()
    if kind == "postgres":
        flags = ("--database", postgres.new_database())
        postgres.sql(flags[1], (machine.root / "dump.sql").read_text())
    if kind == "backup":
        machine.weir("restore", machine.root / "weir.backup", "--state-dir", machine.state)
    machine.start_server(*flags)
    machine.env |= {"WEIR_TOKEN": shown["key"], "WEIR_URL": machine.url.replace("http:", "https:")}

    for listed in KINDS:
        then = [lasting(item) for item in shown[listed]]
        now = {item["metadata"]["uid"]: item for item in machine.items(listed)}
        if (kind, listed) == ("backup", "events"):
            then.pop()  # A restore leaves a gap before the newest event.
        assert [restricted(now.get(item["metadata"]["uid"]), item) for item in then] == then
    cost = machine.json("cost", "--by", "job", "--month", shown["events"][0]["spec"]["time"][:7])
    assert restricted(cost["items"], shown["cost"]["items"]) == shown["cost"]["items"]
    assert machine.logs("1") == "logged\n"
    machine.weir("fetch", "1")
    assert next(machine.work.rglob("result")).read_text() == "kept\n"

    if kind == "backup":
        machine.weir("review", "accept")
    machine.apply(resource("User", "admin", admin=True, unixAccount=OWN_ACCOUNT))
    machine.start_agent("n1")
    machine.weir("unhold", "5")
    machine.weir("wait", "5")
    assert machine.logs("5") == "uploaded\nsecret captured\n"
    if kind == "sqlite" and schema_of(machine.state / "weir.db") != int(schema):
        assert schema_of(machine.state / f"weir.db.schema-{schema}") == int(schema)


def test_todays_schema_is_recorded(bare):
    schema = schema_of(bare.state / "weir.db")
    assert {f"{kind}-{schema}.tar.xz" for kind in ("sqlite", "postgres", "backup")} <= {
        path.name for path in STORES.iterdir()
    }
