import os
import signal

import pytest
from harness import PROGRAMS, REPOSITORY, is_alive, rented_pool

UP = ("up", "--listen", "127.0.0.1:0", "--name", "here", "--simulate-gpus", "h100:2")


def test_up_gives_a_working_cluster_and_down_keeps_only_its_history(machine):
    machine.weir(*UP, "--cpus", "3", "--memory", "5Gi")
    node = machine.status("node", "here")
    assert (node["state"], len(node["gpus"]), str(node["cpus"]), node["memory"]) == ("ready", 2, "3", "5Gi")
    machine.apply(*rented_pool())
    machine.weir("run", "--pool", "elastic", "--", "echo", "hello")
    before = machine.process_ids()
    machine.weir("up")
    assert machine.process_ids() == before

    machine.weir("down")
    assert machine.process_ids() == []
    assert "not running" in machine.weir("down").stdout
    machine.weir("up")
    assert machine.logs("1") == "hello\n"
    machine.weir("run", "--gpus", "2", "--", "true")


def test_down_kills_running_jobs_only_when_forced(machine):
    machine.weir(*UP)
    pid = machine.await_log(machine.submit("echo $$; exec sleep 1000"), "\n").strip()
    assert "--force" in machine.refusal("down")
    assert is_alive(pid)
    machine.weir("down", "--force")
    assert machine.process_ids() == []


def test_up_on_a_port_that_is_taken_says_so_and_leaves_nothing(bare):
    assert "in use" in bare.refusal("up", "--listen", bare.url.removeprefix("http://"))
    assert bare.process_ids() == [bare.server.popen.pid]


def test_login_checks_a_key_and_keeps_it_privately(bare):
    key = bare.add_user("ada", default="viewer")["WEIR_TOKEN"]
    admin = bare.env.pop("WEIR_TOKEN")
    del bare.env["WEIR_URL"]
    stored = bare.root / "home/.config/weir/login.json"

    bare.refusal("login", bare.url, stdin="weir-key.a.b")
    assert not stored.exists()
    assert key not in bare.weir("login", bare.url, stdin=f"\ufeff{key}\r\n").stdout
    assert stored.stat().st_mode & 0o777 == 0o600
    assert bare.json("status")["user"] == "ada"
    assert bare.json("status", env={"WEIR_TOKEN": admin})["user"] == "admin"
    bare.weir("login", "--token-file", bare.state / "admin.token")
    assert bare.json("status")["user"] == "admin"


def test_up_sets_a_login_aside_until_down(bare):
    bare.weir("login")
    installation = bare.json("status")["installation"]
    del bare.env["WEIR_URL"], bare.env["WEIR_TOKEN"]
    assert "set aside" in bare.weir(*UP).stderr
    bare.weir("login", "--token-file", bare.root / "home/.local/state/weir/admin.token")
    bare.weir("up")
    assert bare.json("status")["installation"] != installation
    assert bare.url in bare.weir("down").stderr
    assert bare.json("status")["installation"] == installation


def test_mistakes_of_a_first_day_name_the_way_out(machine):
    machine.weir(*UP)
    assert "weir get jobs" in machine.weir("jobs", code=2).stderr
    assert "after --" in machine.weir("submit", "train.sh", "--lr", "3", code=2).stderr
    assert "weir get workspaces" in machine.refusal("submit", "--workspace", "physics", "--", "true")
    assert "from WEIR_TOKEN" in machine.refusal("status", env={"WEIR_TOKEN": "bad"})
    assert "--token-file" in machine.refusal("login", stdin="")
    machine.weir("down")
    assert "`weir up` starts it" in machine.weir("queue", code=3).stderr


def test_a_stored_key_is_not_sent_to_another_url(bare):
    bare.weir("login")
    elsewhere = {"WEIR_URL": bare.url.replace("http:", "https:"), "WEIR_CA_FILE": str(bare.state / "ca.crt")}
    assert "needs a key" in bare.refusal("status", env=elsewhere | {"WEIR_TOKEN": None})


@pytest.fixture
def demo(bare):
    """It runs in a shell that is logged in to another cluster."""
    env = {"WEIR_BIN_DIR": str(PROGRAMS), "TMPDIR": str(bare.work)}
    before = bare.events()
    yield bare.spawn(program=REPOSITORY / "scripts/demo.sh", env=env)
    assert bare.process_ids() == [bare.server.popen.pid]
    assert list(bare.work.iterdir()) == []
    assert not (bare.root / "home").exists()
    assert bare.events() == before


def test_the_demo_succeeds_and_leaves_nothing(demo):
    assert demo.exit_code() == 0


def test_an_interrupted_demo_leaves_nothing(demo):
    demo.await_output("training on GPUs 0")
    os.killpg(demo.popen.pid, signal.SIGINT)
    assert demo.exit_code() == 130


def test_a_job_that_down_stops_gets_its_signal_and_ends_then_and_not_at_the_next_up(machine):
    machine.weir(*UP)
    job = machine.submit("trap 'echo saved; exit 7' TERM; echo ready; sleep 1000 & wait")
    machine.await_log(job, "ready")
    machine.weir("down", "--force")
    machine.weir("up")

    status = machine.await_state("job", job, "failed")
    assert (status["exitCode"], machine.logs(job)) == (7, "ready\nsaved\n")
    assert "weir down" in status["message"]
    assert status["endedAt"] < machine.events()[-1]["time"]


def test_up_keeps_the_flags_that_are_left_out_and_survives_a_wrong_one(machine):
    machine.weir(*UP)
    machine.weir("up", "--cpus", "3")
    assert "belongs to the node here" in machine.refusal("up", "--name", "elsewhere")
    node = machine.status("node", "here")
    assert (node["state"], len(node["gpus"]), node["cpus"]) == ("ready", 2, 3)


def test_a_revoked_admin_token_is_replaced_at_the_next_start(machine):
    machine.weir(*UP)
    machine.weir("key", "revoke", machine.items("keys")[0]["metadata"]["name"])
    assert "weir down --force" in machine.refusal("up")
    machine.weir("down", "--force")
    machine.weir("up")
    machine.weir("run", "--", "true")
