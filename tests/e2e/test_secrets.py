import base64
from contextlib import suppress
from pathlib import Path

from harness import rented_pool

INHERITED = "inherited-5ecret-value"


def secret_of(token):
    return token.strip().split(".")[2]


def test_only_their_owner_can_read_the_files_of_server_and_agent(machine):
    careless = {"prefix": ["sh", "-c", 'umask 0; exec "$@"', "sh"]}
    machine.start_server(**careless)
    machine.start_agent("n1", **careless)
    machine.weir("run", "--", "echo", "hello")
    for name in ("server/admin.token", "server/join.token", "server/master.key", "n1/node.token"):
        assert (machine.root / name).stat().st_mode & 0o777 == 0o600
    for path in (machine.state, machine.root / "n1", *machine.state.rglob("*")):
        assert path.stat().st_mode & 0o077 == 0 or path.name == "ca.crt", path


def test_no_secret_shows_in_any_file_listing_or_command_line(cluster):
    cluster.apply(*rented_pool())
    ada = cluster.add_user("ada", default="editor") | {"SECRET": INHERITED}
    script = f"printenv SECRET | wc -c; {cluster.gate().wait}"
    jobs = [cluster.submit(script, "--pool", pool, env=ada) for pool in ("default", "elastic")]
    assert cluster.await_log(jobs[0], "\n") == f"{len(INHERITED) + 1}\n"
    cluster.await_log(jobs[1], "\n")
    cluster.join_token("default")
    errors = cluster.refusal("get", "key", ada["WEIR_TOKEN"]) + cluster.refusal(
        "delete", "key", ada["WEIR_TOKEN"]
    )

    token_files = list(cluster.root.rglob("*.token"))
    secrets = [
        INHERITED,
        secret_of(ada["WEIR_TOKEN"]),
        *(secret_of(path.read_text()) for path in token_files),
    ]
    places = {path: path.read_bytes() for path in cluster.root.rglob("*") if path.is_file()}
    assert cluster.state / "weir.db-wal" in places
    places = {path: content for path, content in places.items() if path not in token_files}
    for pid in cluster.process_ids():
        with suppress(FileNotFoundError, ProcessLookupError):
            places[pid] = Path(f"/proc/{pid}/cmdline").read_bytes()
    for kind in ("jobs", "nodes", "nodegroups", "users", "events", "keys", "jointokens"):
        places[kind] = cluster.weir("get", kind, "--all", "-o", "json").stdout.encode()
    places["errors"] = errors.encode()

    for secret in map(str.encode, secrets):
        spellings = (secret, secret.hex().encode(), base64.b64encode(secret)[:-4])
        assert [
            place for place, content in places.items() if any(each in content for each in spellings)
        ] == []


def test_a_waiting_job_keeps_its_environment_across_a_restart(bare):
    job = bare.submit("printenv SECRET", env={"SECRET": INHERITED})
    bare.restart_server()
    bare.start_agent("n1")
    assert bare.weir("logs", "-f", job).stdout == f"{INHERITED}\n"


def test_a_job_sees_nothing_of_the_agents_environment_or_files(bare):
    bare.start_agent("n1", env={"AGENTS_OWN": "x"})
    assert "AGENTS_OWN" not in bare.weir("run", "--", "env").stdout
    assert bare.weir("run", "--", "sh", "-c", "ls /proc/$$/fd; cat").stdout.split() == ["0", "1", "2"]
