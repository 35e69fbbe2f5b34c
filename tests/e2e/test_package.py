"""The Debian package under real dpkg, and `cmake --install`."""

import shlex
from urllib.parse import urlsplit

from harness import PROGRAMS, is_alive, needs_root, rented_pool, wait_until
from host import AGENT, AGENT_STATE, SERVER, build_package, needs_build_tree

pytestmark = [needs_root, needs_build_tree]

AS_NOBODY = "setpriv --reuid nobody --regid nogroup --clear-groups env HOME=/var/nobody"


def serve(host, cluster):
    """Starts the packaged server on a port that it keeps, and logs in as admin."""
    settings, url = host.path("/etc/default/weir-server"), host.path("/var/lib/weir/server.url")
    settings.write_text("WEIR_SERVER_FLAGS=--listen 127.0.0.1:0\n")
    url.unlink(missing_ok=True)
    host.sh(f"systemctl enable {SERVER} && systemctl start {SERVER}")
    wait_until(url.exists)
    cluster.url = url.read_text().strip()
    settings.write_text(f"WEIR_SERVER_FLAGS=--listen {urlsplit(cluster.url).netloc}\n")
    token = host.path("/var/lib/weir/admin.token").read_text().strip()
    cluster.env |= {"WEIR_URL": cluster.url, "WEIR_TOKEN": token}


def up_run_and_down_as_nobody(host, weir):
    host.sh("install -d -o nobody /var/nobody")
    weir = f"cd /var/nobody && {AS_NOBODY} {weir}"
    host.sh(f"{weir} up --listen 127.0.0.1:0 --simulate-gpus h100:2")
    try:
        return host.sh(f"{weir} run --gpus 2 -- sh -c 'echo $(id -un) $CUDA_VISIBLE_DEVICES'")
    finally:
        host.sh(f"{weir} down --force")


def test_the_package_starts_nothing_and_serves_a_user_who_is_not_root(host, package):
    host.install(package)
    assert host.calls() == ["daemon-reload"]
    assert host.sh("dpkg --verify weir | grep -v /usr/share; true") == ""
    contents = host.sh(f"dpkg --contents {shlex.quote(str(package))}")
    for file in ("man1/weir.1.gz", "completions/weir", "vendor-completions/_weir", "completions.d/weir.fish"):
        assert f"{file}\n" in contents
    assert "libcurl4" in host.sh("dpkg-query --show --showformat '${Depends}' weir")
    assert "nobody 0,1\n" in up_run_and_down_as_nobody(host, "weir")


def test_cmake_installs_a_weir_that_needs_neither_the_checkout_nor_root(host):
    host.sh(f"cmake --install {shlex.quote(str(PROGRAMS))} --prefix /opt/elsewhere")
    unit = host.path(f"/opt/elsewhere/lib/systemd/system/{SERVER}").read_text()
    assert "\nExecStart=/opt/elsewhere/bin/weir-server " in unit
    host.sh(
        f"mount -t tmpfs none {shlex.quote(str(PROGRAMS))} && ln -s /opt/elsewhere/bin/weir /usr/bin/linked"
    )
    try:
        assert "nobody 0,1\n" in up_run_and_down_as_nobody(host, "linked")
    finally:
        host.sh(f"umount {shlex.quote(str(PROGRAMS))}")


def test_the_server_and_the_jobs_of_admin_run_as_the_account_weir(host, machine, package):
    host.install(package)
    serve(host, machine)
    assert host.sh(f"ps -o user= -p {host.pid_of(SERVER)}; stat -c %U:%a /var/lib/weir") == "weir\nweir:700\n"
    host.join(machine)
    assert machine.weir("run", "--directory", "/", "--", "id", "-un").stdout == "weir\n"


def test_an_upgrade_under_load_disturbs_no_job(host, machine, package, tmp_path):
    host.install(package)
    serve(host, machine)
    host.join(machine)
    machine.apply(*rented_pool())
    host.sh("install -m 666 /dev/null /var/starts && mkfifo -m 666 /var/gate")
    # Each job leaves one line for each time that it starts, and goes on when a writer has opened the pipe.
    script = "echo $WEIR_JOB_ID >>/var/starts; echo $$; : </var/gate; echo done"
    flags = ("--gpus", "1", "--directory", "/")
    running = [machine.submit(script, *flags), machine.submit(script, *flags, "--pool", "elastic")]
    follower = machine.spawn("run", *flags, "--", "sh", "-c", script)
    running.append("3")
    wait_until(lambda: len(machine.items("jobs")) == len(running))
    pids = {job: machine.await_log(job, "\n").strip() for job in running}
    queued = [machine.submit(script, *flags) for _ in range(3)]

    services = {unit: host.pid_of(unit) for unit in (SERVER, AGENT)}
    calls_before = len(host.calls())
    host.install(build_package(tmp_path, "2"))
    assert host.calls()[calls_before:] == ["daemon-reload", f"try-restart {SERVER}", f"try-restart {AGENT}"]
    assert not any(map(is_alive, services.values()))
    assert [host.program_of(unit) for unit in services] == ["/usr/bin/weir-server", "/usr/bin/weir"]

    wait_until(lambda: host.path(f"/run/stand-in/{AGENT}.log").read_text().count("connected to") >= 2)
    machine.weir("run", "--directory", "/", "--", "true")
    states = {job: status["state"] for job, status in machine.statuses("jobs").items()}
    assert [states[job] for job in running + queued] == ["running"] * 3 + ["queued"] * 3
    assert all(map(is_alive, pids.values()))

    with open(host.path("/var/gate"), "r+b", buffering=0):
        machine.weir("wait", *running, *queued)
    assert sorted(host.path("/var/starts").read_text().split()) == running + queued
    assert all(len(status["attempts"]) == 1 for status in machine.statuses("jobs").values())
    assert {job: machine.logs(job) for job in running} == {job: f"{pid}\ndone\n" for job, pid in pids.items()}
    assert follower.exit_code() == 0
    assert follower.output().count("done\n") == 1


def test_an_upgrade_starts_no_service_that_was_stopped(host, machine, package):
    host.install(package)
    serve(host, machine)
    host.sh(f"systemctl stop {SERVER}")
    host.install(package)
    assert not host.is_("active", SERVER)


def test_a_weir_up_from_before_an_upgrade_still_starts_jobs(host, package):
    host.install(package)
    weir = "HOME=/var/lib/weir-home weir"
    host.sh(f"{weir} up --listen 127.0.0.1:0 --simulate-gpus h100:1")
    try:
        host.install(package)
        assert "hello\n" in host.sh(f"{weir} run --gpus 1 -- echo hello")
    finally:
        host.sh(f"{weir} down --force")


def test_a_purge_stops_the_services_and_keeps_state_and_jobs(host, machine, package):
    host.install(package)
    serve(host, machine)
    host.join(machine)
    job = machine.submit("echo $$; exec sleep 1000", "--directory", "/")
    pid = machine.await_log(job, "\n").strip()

    assert "state stays in /var/lib/weir\n" in host.sh("dpkg --purge weir")
    assert not any(is_alive(host.pid_of(unit)) for unit in (SERVER, AGENT))
    assert host.sh("find /etc/systemd /usr/bin -name 'weir*'") == ""
    assert host.path(f"{AGENT_STATE}/node.token").exists()
    assert is_alive(pid)

    host.install(package)
    serve(host, machine)
    host.join(machine, flags="")
    machine.weir("cancel", job)
    machine.await_state("job", job, "cancelled")
    assert not is_alive(pid)
