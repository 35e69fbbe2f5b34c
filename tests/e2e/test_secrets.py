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


def test_a_stored_secret_reaches_jobs_and_nothing_else(cluster):
    value = "stored-5ecret-value"
    assert (
        cluster.weir("secret", "set", "HF_TOKEN", stdin=f"{value}\r\n").stdout == "secret/HF_TOKEN created\n"
    )
    cluster.restart_server()
    flags = ("--secret", "HF_TOKEN", "--secret", "OTHER=HF_TOKEN")
    job = cluster.start_job(
        f'echo "$HF_TOKEN$OTHER" | rev; {cluster.gate().wait}', *flags, env={"HF_TOKEN": "old"}
    )
    assert cluster.await_log(job, "\n") == value[::-1] * 2 + "\n"

    listings = [cluster.weir("get", kind, "-o", "yaml").stdout for kind in ("secrets", "jobs", "events")]
    assert value not in "".join(listings)
    for path in cluster.root.rglob("*"):
        assert not path.is_file() or value.encode() not in path.read_bytes(), path
    assert cluster.weir("apply", "-f", "-", stdin=listings[0]).stdout == "secret/HF_TOKEN unchanged\n"
    assert f"Job {job}" in cluster.refusal("secret", "delete", "HF_TOKEN")
    cluster.weir("cancel", job)
    cluster.await_state("job", job, "cancelled")
    cluster.weir("secret", "delete", "HF_TOKEN")
    assert "weir secret set HF_TOKEN" in cluster.refusal("run", "--secret", "HF_TOKEN", "--", "true")


def test_a_users_own_secret_goes_before_the_workspaces_and_is_nobody_elses(cluster):
    ada, bob = (cluster.add_user(name, default="editor") for name in ("ada", "bob"))
    cluster.weir("secret", "set", "KEY", stdin="ada's", env=ada)
    show = ("run", "--secret", "KEY", "--", "printenv", "KEY")
    assert cluster.items("secrets", env=bob) == []
    assert "has a secret KEY" in cluster.refusal(*show, env=bob)

    cluster.weir("secret", "set", "KEY", "--workspace", "default", stdin="two\nlines\n", env=bob)
    assert cluster.weir(*show, env=ada).stdout == "ada's\n"
    assert cluster.weir(*show, env=bob).stdout == "two\nlines\n\n"
    cluster.weir("delete", "user", "ada")
    assert cluster.weir(*show, env=cluster.add_user("ada", default="editor")).stdout == "two\nlines\n\n"
