"""The line from `weir join-command`, run on a host."""

import re
import shutil
import subprocess

import pytest
from harness import NOWHERE, WEIR, is_alive, needs_root, rented_pool, resource, wait_until
from host import AGENT, AGENT_STATE, needs_build_tree
from stand_ins import WebServer

PROGRAM = "/opt/weir-agent/bin/weir"
UNIT = f"/etc/systemd/system/{AGENT}"
SETTINGS = "/etc/default/weir-agent"


def token_in(line):
    return re.search(r"weir-join\.[\w.-]+", line).group()


def is_untouched(host):
    return not any(
        host.path(each).exists() for each in (PROGRAM, UNIT, SETTINGS, f"{AGENT_STATE}/join.token")
    )


def use_only(host, tool):
    if tool != "curl":
        host.sh("rm /usr/bin/curl")
    if tool == "busybox":
        host.stand_in("wget", 'exec busybox wget "$@"')


def start_sleeper(cluster):
    job = cluster.submit("echo $$; exec sleep 1000")
    return job, cluster.await_log(job, "\n").strip()


def test_it_prints_one_line_that_a_terminal_takes_with_a_token_that_expires(bare):
    done = bare.weir("join-command", "default")
    assert done.stdout.count("\n") == 1
    assert len(done.stdout) < 4096
    assert "--listen" in done.stderr
    other = bare.weir("join-command", "default", "--expires", "5m", "--server", "https://weir.example.org")
    assert other.stderr == ""
    for line, lifetime in ((done.stdout, "1h"), (other.stdout, "5m")):
        spec = bare.json("get", "jointoken", token_in(line).split(".")[1])["spec"]
        assert spec == {"nodeGroup": "default", "expiresAfter": lifetime}


def test_a_line_that_could_not_work_is_refused_and_leaves_no_token(bare):
    bare.apply(*rented_pool())
    before = bare.items("jointokens")
    assert "rented" in bare.refusal("join-command", "rented")
    assert "default" in bare.refusal("join-command", "defualt")
    assert "at once" in bare.refusal("join-command", "default", "--expires", "0")
    assert "unit" in bare.refusal("join-command", "default", "--expires", "5", code=2)
    assert "https://" in bare.refusal("join-command", "default", "--server", "http://weir.example.org")
    assert "$(id)" in bare.refusal("join-command", "default", "--server", "https://weir.example.org/$(id)")
    assert bare.items("jointokens") == before


def test_the_installer_passes_shellcheck(bare):
    script = bare.http(
        "GET", "bootstrap/installer", env={"WEIR_TOKEN": bare.join_token("default").read_text()[:-1]}
    )
    # It gets some variables from the line, and one checksum for each architecture.
    subprocess.run(["shellcheck", "--shell=sh", "--exclude=SC2154", "-"], input=script.body, check=True)


@needs_root
@pytest.mark.parametrize("tool", ["curl", "wget"])
def test_the_line_makes_a_host_a_node(bare, host, tool):
    use_only(host, tool)
    bare.apply(
        resource("NodeGroup", "basement", provider="static"),
        resource("Pool", "owned", nodeGroups=["basement"]),
    )
    assert "has joined the group basement as the node n1" in host.join(bare, "basement")
    assert bare.status("node", "n1")["state"] == "ready"
    assert bare.weir("run", "--pool", "owned", "--gpus", "2", "--", "echo", "hello").stdout == "hello\n"
    assert host.is_("enabled", AGENT)
    assert host.program_of(AGENT) == PROGRAM
    assert host.path(PROGRAM).read_bytes() == WEIR.read_bytes()
    assert host.sh(f"grep -rl weir-join {AGENT_STATE} {SETTINGS} {UNIT}", code=1) == ""


@needs_root
def test_a_new_line_replaces_the_agent_and_keeps_its_flags_and_jobs(bare, host):
    host.join(bare)
    job, pid = start_sleeper(bare)
    agent, inode = host.pid_of(AGENT), host.path(PROGRAM).stat().st_ino
    host.sh(f"echo DOCKER_HOST=unix:///run/other >>{SETTINGS}")

    assert "as the node n1" in host.join(bare, flags="")
    assert not is_alive(agent)
    assert host.path(PROGRAM).stat().st_ino != inode
    assert "DOCKER_HOST" in host.path(SETTINGS).read_text()
    assert list(bare.statuses("nodes")) == ["n1"]
    assert is_alive(pid)
    assert bare.status("job", job)["state"] == "running"


@needs_root
def test_a_host_that_is_refused_is_told_why_and_left_as_it_was(cluster, host):
    assert "there is a node called n1 already" in host.join(cluster, code=1)
    assert is_untouched(host)
    assert not host.is_("enabled", AGENT)
    assert "as the node n2" in host.join(cluster, flags="--name n2")


@needs_root
def test_a_node_keeps_its_service_when_a_new_line_fails(bare, host):
    host.join(bare)
    job, pid = start_sleeper(bare)
    settings = host.path(SETTINGS).read_text()
    assert "unknown flag" in host.join(bare, flags="--no-such-flag", code=1)
    assert host.path(SETTINGS).read_text() == settings
    assert host.is_("enabled", AGENT)
    bare.weir("run", "--", "true")
    assert is_alive(pid)
    assert bare.status("job", job)["state"] == "running"


@needs_root
@pytest.mark.parametrize("tool", ["curl", "wget", "busybox"])
def test_a_server_under_another_ca_gets_no_request_though_the_system_trusts_it(bare, host, tool):
    other = bare.adopt(WebServer.with_tls(lambda _: (200, "touch /var/ran"), bare.root))
    host.sh(f"""
        cat {other.certificate} >>/etc/ssl/certs/ca-certificates.crt
        cp {other.certificate} /etc/ssl/certs/$(openssl x509 -hash -noout -in {other.certificate}).0
        curl -fsS {other.url} && wget -q -O - {other.url}""")
    other.calls.clear()
    use_only(host, tool)
    assert "cannot download" in host.join(bare, "default", "--server", other.url, code=1)
    assert other.calls == []
    assert is_untouched(host)


@needs_root
def test_a_line_that_has_expired_says_so(bare, host):
    line = bare.weir("join-command", "default", "--expires", "1ms").stdout
    wait_until(
        lambda: bare.http("GET", "bootstrap/installer", env={"WEIR_TOKEN": token_in(line)}).status == 401
    )
    assert "expired" in host.sh(line, code=1)
    assert is_untouched(host)


@needs_root
@pytest.mark.parametrize(
    ("flags", "setup", "hint"),
    [
        ("--name '$(touch /var/ran)'", "", "may have only letters"),
        ("", f"touch {UNIT}", "written by someone else"),
    ],
)
def test_it_stops_before_it_changes_anything(bare, host, flags, setup, hint):
    host.sh(setup)
    assert hint in host.join(bare, flags=flags, code=1)
    assert not any(host.path(each).exists() for each in (PROGRAM, SETTINGS, "/var/ran"))


@needs_root
def test_the_agent_must_suit_the_host_and_arrive_whole(machine, host):
    programs = machine.root / "bin"
    programs.mkdir()
    for name in ("weir", "weir-server"):
        shutil.copy(WEIR.with_name(name), programs)
    machine.start_server(program=programs / "weir")
    other, name = ("x86_64", "amd64") if "aarch64" in host.sh("uname -m") else ("aarch64", "arm64")

    host.stand_in("uname", '[ "$1" = -m ] && echo riscv64 || echo Linux')
    assert "no agent for riscv64" in host.join(machine, code=1)
    host.stand_in("uname", f'[ "$1" = -m ] && echo {other} || echo Linux')
    assert f"as weir-{name}" in host.join(machine, code=1)
    (programs / f"weir-{name}").write_bytes(b"\x7fELF\0")
    assert "does not run here" in host.join(machine, code=1)

    host.sh("mv /usr/bin/curl /usr/bin/real-curl")
    host.stand_in("curl", 'real-curl "$@" && if [ -e program ]; then truncate -s -1 program; fi')
    assert "wrong SHA-256" in host.join(machine, code=1)
    assert is_untouched(host)


@needs_root
def test_without_systemd_it_gives_the_command_to_run(bare, host):
    host.sh("rmdir /run/systemd/system")
    *_, advice, command = host.join(bare, code=1).splitlines()
    assert "does not run systemd" in advice
    host.sh(f"{command} >/run/stand-in/foreground.log 2>&1 &")
    wait_until(lambda: bare.items("nodes"))
    bare.weir("run", "--gpus", "2", "--", "true")


@needs_root
def test_it_downloads_from_the_first_server_that_answers_and_gives_the_agent_all(bare, host):
    host.sh("rmdir /run/systemd/system")
    servers = f"https://{NOWHERE},{bare.url.replace('http:', 'https:')}"
    assert f" --server '{servers}' " in host.join(bare, "default", "--server", servers, code=1)
    assert host.path(PROGRAM).exists()


@needs_root
@needs_build_tree
def test_it_hands_a_node_over_to_the_package(bare, host, package):
    def directives(path):
        lines = host.path(path).read_text().replace(PROGRAM, "/usr/bin/weir").splitlines()
        return [line for line in lines if not line.startswith(("#", "Documentation="))]

    host.join(bare)
    _, pid = start_sleeper(bare)
    host.install(package)
    assert directives(UNIT) == directives(f"/usr/lib/systemd/system/{AGENT}")
    host.sh("dpkg --purge weir")
    assert host.is_("active", AGENT)
    assert host.is_("enabled", AGENT)

    host.install(package)
    assert "using /usr/bin/weir" in host.join(bare, flags="")
    assert host.program_of(AGENT) == "/usr/bin/weir"
    assert host.is_("enabled", AGENT)
    assert not host.path(PROGRAM).exists()
    assert is_alive(pid)
