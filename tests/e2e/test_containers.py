"""Jobs with an image, under real Podman, a stand-in for Docker, and real Apptainer where it is installed."""

import http.server
import json
import os
import pwd
import shlex
import shutil
import signal
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest
from harness import in_namespace, needs_root, resource, wait_until
from test_limits import GLUTTON, need_memory_limits
from test_sessions import Terminal

pytestmark = needs_root

IMAGE = "localhost/weir-test:1"
# The limits are for machines whose root may not raise its own.
ARGUMENTS = ["--ulimit", "nofile=1024:1024", "--ulimit", "nproc=1024:1024"]
SEARCH_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
APPTAINER = shutil.which("apptainer")

# Takes only what Docker's manual lists, notes how it was called, and has Podman do the work.
DOCKER = """#!/usr/bin/python3
import argparse, json, os, sys
parser = argparse.ArgumentParser(allow_abbrev=False).add_subparsers(required=True)
def declare(name, switches, options):
    command = parser.add_parser(name, allow_abbrev=False)
    for flag in switches.split():
        command.add_argument("--" + flag, action="store_true")
    for flag in options.split():
        command.add_argument("--" + flag, action="append")
    command.add_argument("rest", nargs=argparse.REMAINDER)
    return command
commands = {
    "run": declare("run", "rm no-healthcheck", "label log-driver security-opt network env runtime user "
        "cap-drop userns group-add device gpus memory memory-swap cpus shm-size pids-limit ulimit mount "
        "entrypoint pull"),
    "ps": declare("ps", "all quiet", "filter"),
    "rm": declare("rm", "force volumes", ""),
}
words = sys.argv[1:]
commands[words[0]].parse_args(words[1:])
if os.path.exists(os.environ["DOCKER_CALLS"] + ".down"):
    sys.exit("Cannot connect to the Docker daemon")
with open(os.environ["DOCKER_CALLS"], "a") as calls:
    print(json.dumps({"words": words, "env": dict(os.environ)}), file=calls)
# Docker's --force does not wait.
os.execvp("podman", ["podman", words[0], *(["--time=0"] if words[0] == "rm" else []), *words[1:]])
"""


class Yard:
    """An image made of busybox, and tools that keep all they have in `root`."""

    def __init__(self, root):
        self.root = root
        self.rootfs = root / "rootfs"
        for name in ("bin", "proc", "sys", "dev", "etc", "tmp", "opt"):
            (self.rootfs / name).mkdir(parents=True)
        (self.rootfs / "tmp").chmod(0o1777)
        shutil.copy("/bin/busybox", self.rootfs / "bin")
        for applet in set(subprocess.check_output(["/bin/busybox", "--list"], text=True).split()) - {
            "busybox"
        }:
            (self.rootfs / "bin" / applet).symlink_to("busybox")

        self.tools = root / "bin"
        self.tools.mkdir()
        podman = [shutil.which("podman", path=SEARCH_PATH), "--storage-driver=vfs", "--runtime=runc"]
        podman += ["--cgroup-manager=cgroupfs", "--events-backend=none"]
        podman += [f"--{flag}={root}/{flag}" for flag in ("root", "runroot", "tmpdir")]
        self._install("podman", f'#!/bin/sh\nexec {shlex.join(podman)} "$@"\n')
        self._install("docker", DOCKER)
        if APPTAINER:
            self._install("apptainer", f'#!/bin/sh\nexec {shlex.quote(APPTAINER)} "$@"\n')

    def podman(self, *words):
        done = subprocess.run([self.tools / "podman", *words], capture_output=True, text=True, check=True)
        return done.stdout

    def containers(self):
        return self.podman("ps", "--all", "--quiet", "--no-trunc").split()

    def _install(self, name, text):
        (self.tools / name).write_text(text)
        (self.tools / name).chmod(0o755)


@pytest.fixture(scope="module")
def yard():
    if not (shutil.which("podman", path=SEARCH_PATH) and Path("/bin/busybox").exists()):
        pytest.skip("needs podman, runc and busybox-static")
    # Podman wants short paths, and jobs of other accounts must get there.
    with tempfile.TemporaryDirectory(prefix="weir-") as root:
        Path(root).chmod(0o755)
        yard = Yard(Path(root))
        archive = shutil.make_archive(f"{root}/image", "tar", yard.rootfs)
        changes = ["ENV PATH=/bin:/of/image", "ENV ORIGIN=image", "WORKDIR /opt", 'ENTRYPOINT ["/bin/false"]']
        try:
            yard.podman("import", *(f"--change={each}" for each in changes), archive, IMAGE)
            yard.podman(
                "run", "--rm", "--pull=never", "--network=none", *ARGUMENTS, "--entrypoint=true", IMAGE
            )
        except subprocess.CalledProcessError as failure:
            pytest.skip(f"podman cannot run here: {failure.stderr}")
        yield yard
        yard.podman("rm", "--all", "--force", "--time=0")


class Dock:
    """A cluster whose pool runs containers, and lets jobs mount what is under `data`."""

    def __init__(self, cluster, yard, tool):
        self.cluster, self.yard, self.tool = cluster, yard, tool
        self.image = str(yard.rootfs) if tool == "apptainer" else IMAGE
        self.data = Path(tempfile.mkdtemp(dir=yard.root))
        self.data.chmod(0o777)
        self.calls = yard.root / f"{self.data.name}.calls"
        self.outage = self.calls.with_suffix(".calls.down")
        self.configure()
        self.start_agent()

    def start_agent(self, **options):
        env = {"PATH": f"{self.yard.tools}:{SEARCH_PATH}", "DOCKER_CALLS": str(self.calls)}
        self.agent = self.cluster.start_agent("n1", env=env, **options)

    def configure(self, **settings):
        usual = {"tool": self.tool, "allowedMounts": [str(self.data)]}
        if self.tool != "apptainer":
            usual["arguments"] = ["--pull", "never", *ARGUMENTS]
        self.cluster.apply(resource("Pool", "default", nodeGroups=["default"], container=usual | settings))

    def flags(self, *more):
        return ["--image", self.image, *([] if "--directory" in more else ["--directory", self.data]), *more]

    def run(self, script, *flags, **options):
        return self.cluster.weir("run", *self.flags(*flags), "--", "sh", "-c", script, **options)

    def start(self, script, *flags):
        job = self.cluster.submit(f"{script}; echo ready; sleep 600 & wait", *self.flags(*flags))
        self.cluster.await_log(job, "ready")
        return job

    def supervisor_and_client(self):
        """The process ids of those of the only attempt."""
        (record,) = (self.cluster.root / "n1/attempts").glob("*.record")
        supervisor = json.loads(record.read_text().splitlines()[-1])["supervisor"]["pid"]
        return supervisor, int(subprocess.check_output(["pgrep", "-P", str(supervisor), "-x", "podman"]))

    def leftovers(self):
        attempts = self.cluster.root / "n1/attempts"
        mounts = [
            line for line in Path("/proc/self/mounts").read_text().splitlines() if str(attempts) in line
        ]
        return self.yard.containers() + list(attempts.glob("*.container")) + mounts


@pytest.fixture
def dock(bare, yard, request):
    tool = getattr(request, "param", "podman")
    if tool == "apptainer" and not APPTAINER:
        pytest.skip("needs apptainer on PATH")
    return Dock(bare, yard, tool)


def under(*tools):
    return pytest.mark.parametrize("dock", tools, indirect=True)


@under("podman", "docker", "apptainer")
def test_a_job_runs_in_its_image_as_its_account_with_its_variables_and_mounts(dock):
    ada = dock.cluster.add_user("ada", account="daemon", default="editor")
    (dock.data / "set").mkdir(0o777)
    (dock.data / "set/file").write_text("mounted\n")
    dock.configure(mounts=[f"{dock.data}/set:/pool"], startupScript="export GREETING=hello-$WORD")
    script = (
        "id -u; pwd; echo $GREETING $CUDA_VISIBLE_DEVICES; cat /own/file /pool/file; test -e /usr; echo $?"
    )
    script += "; echo $WEIR_PROCESS_MARK >mark; touch /own/new; exit 3"
    flags = ["--gpus", "2", "--env", "WORD=ada", "--mount", f"{dock.data}/set:/own:ro"]
    log = dock.run(script, *flags, env=ada, code=3).stdout

    uid = pwd.getpwnam("daemon").pw_uid
    assert f"{uid}\n{dock.data}\nhello-ada 0,1\nmounted\nmounted\n1\n" in log
    assert "Read-only file system" in log
    assert (dock.data / "mark").stat().st_uid == uid
    assert (dock.data / "mark").read_text().endswith("/1\n")
    assert dock.leftovers() == []


@under("podman", "apptainer")
def test_a_batch_script_runs_in_its_image_on_an_upload_and_leaves_outputs(dock):
    cluster = dock.cluster
    cluster.start_agent("n2", env={"PATH": f"{dock.yard.tools}:{SEARCH_PATH}"})
    (cluster.work / "word").write_text("uploaded")
    script = (
        "#!/bin/sh\n#SBATCH -N 2\nsrun sh -c 'echo $SLURM_PROCID $(cat word) $(ls -d /usr)' | sort >result\n"
    )
    (cluster.work / "job.sbatch").write_text(script)
    flags = ("--image", dock.image, "--upload", "--output", "result")
    job = cluster.weir("submit", "job.sbatch", *flags).stdout.strip()
    cluster.weir("wait", job)
    cluster.weir("fetch", job)
    assert (cluster.work / "result").read_text() == "0 uploaded\n1 uploaded\n"


def test_a_container_has_the_accounts_groups_the_images_variables_and_no_way_to_more_rights(dock):
    groups = dock.cluster.root / "group"
    groups.write_text(Path("/etc/group").read_text() + "researchers:x:54321:daemon\n")
    dock.agent.end()
    dock.start_agent(prefix=in_namespace("--mount", f"mount --bind {shlex.quote(str(groups))} /etc/group"))
    ada = dock.cluster.add_user("ada", account="daemon", default="editor")
    script = "id -G; echo $PATH $ORIGIN $HOME; grep -E 'NoNewPrivs|CapBnd' /proc/self/status"
    gids, variables, *status = dock.run(script, env=ada).stdout.splitlines()
    assert "54321" in gids.split()
    assert variables == "/bin:/of/image image /tmp"
    assert [int(line.split()[1], 16) for line in status] == [0, 1]


@under("docker")
def test_a_jobs_variables_reach_neither_the_tool_nor_the_disk(dock):
    variables = {"LD_PRELOAD": "/private-1.so", "DOCKER_HOST": "unix:///private-2", "TOKEN": "private-3"}
    job = dock.start("true", *(f"--env={name}={value}" for name, value in variables.items()))
    assert dock.cluster.weir("exec", job, "--", "sh", "-c", "echo $TOKEN").stdout == "private-3\n"
    assert "run" in [json.loads(line)["words"][0] for line in dock.calls.read_text().splitlines()]
    search = ["grep", "-rlE", "--devices=skip", "private-[123]", dock.yard.root, dock.cluster.root / "n1"]
    assert subprocess.run(search, capture_output=True, check=False).stdout == b""


def test_a_link_cannot_lead_a_mount_out_of_what_the_pool_allows_or_the_account_can_reach(dock):
    (dock.data / "link").symlink_to(dock.yard.rootfs)
    assert "allowedMounts" in dock.run("true", "--mount", f"{dock.data}/link:/x", code=1).stderr
    (dock.data / "closed/open").mkdir(parents=True)
    (dock.data / "closed").chmod(0o700)
    ada = dock.cluster.add_user("ada", account="daemon", default="editor")
    assert (
        "permission denied" in dock.run("true", "--mount", f"{dock.data}/closed/open", env=ada, code=1).stderr
    )
    assert dock.leftovers() == []


def test_a_mount_that_becomes_a_link_after_its_check_stays_what_was_checked(dock, tmp_path):
    gate, source = dock.cluster.gate(), dock.data / "set"
    source.mkdir()
    (source / "checked").touch()
    slow = tmp_path / "podman"
    slow.write_text(
        f'#!/bin/sh\n[ $1 = run ] && echo pulling && {gate.wait}\nexec {dock.yard.tools}/podman "$@"\n'
    )
    slow.chmod(0o755)
    dock.agent.end()
    dock.cluster.start_agent("n1", env={"PATH": f"{tmp_path}:{SEARCH_PATH}"})

    job, cancelled = (dock.cluster.submit("ls /x", *dock.flags("--mount", f"{source}:/x")) for _ in range(2))
    for each in (job, cancelled):
        dock.cluster.await_log(each, "pulling")
    dock.cluster.weir("cancel", cancelled)
    dock.cluster.await_state("job", cancelled, "cancelled")
    source.rename(dock.data / "moved").with_name("set").symlink_to(dock.yard.rootfs)
    gate.open()
    dock.cluster.weir("wait", job)
    assert dock.cluster.logs(job) == "pulling\nchecked\n"
    assert (dock.data / "moved/checked").exists()
    assert dock.leftovers() == []


def test_a_directory_that_cannot_be_mounted_is_said_so_and_fails_a_job_that_has_outputs(dock):
    elsewhere = ["--directory", str(dock.cluster.work)]
    assert dock.run("pwd", *elsewhere).stdout.endswith("the image's own directory\n/opt\n")
    assert "allowedMounts" in dock.run("true", *elsewhere, "--output", "result", code=1).stderr


def test_an_upload_is_mounted_and_its_outputs_come_back(dock):
    (dock.cluster.work / "input").write_text("uploaded")
    job = dock.cluster.submit("cp input result", "--image", IMAGE, "--upload", "--output", "result")
    dock.cluster.weir("wait", job)
    dock.cluster.weir("fetch", job)
    assert [each.read_text() for each in dock.cluster.work.rglob("result")] == ["uploaded"]


@under("podman", "apptainer")
def test_limits_hold_inside(dock):
    need_memory_limits(dock.cluster)
    assert "64Mi" in dock.run(GLUTTON.replace("200M", "200000000"), "--memory", "64Mi", code=137).stderr
    assert dock.cluster.status("job", "1")["reason"] == "outOfMemory"


def test_shared_memory_is_as_large_as_asked_or_half_of_the_jobs(dock):
    script = "df -k /dev/shm | tail -n 1"
    assert dock.run(script, "--shm-size", "100Mi").stdout.split()[1] == "102400"
    assert dock.run(script, "--memory", "1Gi").stdout.split()[1] == "524288"


@under("podman", "apptainer")
def test_the_signal_reaches_every_process_and_the_grace_ends_them(dock):
    child = "(trap 'echo child warned' USR1; touch up; while :; do sleep 1; done) &"
    script = f"{child} until [ -e up ]; do sleep 0.01; done"
    job = dock.start(f"{script}; trap 'echo main warned' USR1", "--signal", "USR1", "--grace", "1s")
    dock.cluster.weir("cancel", job)
    dock.cluster.await_state("job", job, "cancelled")
    assert {"main warned", "child warned"} <= set(dock.cluster.logs(job).splitlines())
    assert dock.leftovers() == []


@under("podman", "apptainer")
def test_a_lease_in_a_container_has_exec_a_shell_and_ports_in_its_own_network(dock):
    cluster = dock.cluster
    dock.configure(network="none", startupScript="export GREETING=hello")
    ada = cluster.add_user("ada", account="daemon", default="editor")
    lease = cluster.weir("lease", "--time", "1h", *dock.flags(), env=ada).stdout.strip()
    script = "echo $GREETING; test ! -e /usr"
    wait_until(lambda: cluster.weir("exec", lease, "--", "sh", "-c", script).stdout == "hello\n")

    (dock.data / "page").write_text("served")
    cluster.weir("exec", lease, "--", "httpd", "-p", "127.0.0.1:8000")
    assert cluster.weir(
        "port-forward", lease, "--stdio", "8000", stdin="GET /page HTTP/1.0\r\n\r\n"
    ).stdout.endswith("served")

    terminal = Terminal(cluster, "shell", lease)
    terminal.type("stty size\n")
    terminal.expect("30 100")
    cluster.weir("release", lease)
    terminal.expect("released")
    cluster.weir("wait", lease)
    assert dock.leftovers() == []


def test_a_pull_that_fails_is_a_failed_start_with_the_tools_reason(dock):
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as registry:
        threading.Thread(target=registry.serve_forever, args=(0.01,), daemon=True).start()
        dock.configure(arguments=["--tls-verify=false", *ARGUMENTS])
        dock.image = f"127.0.0.1:{registry.server_port}/absent:1"
        message = dock.run("true", code=1).stderr
        registry.shutdown()
    assert f'podman could not start the image "{dock.image}": Error' in message
    assert dock.cluster.status("job", "1")["reason"] == "startFailed"
    assert dock.leftovers() == []


def test_a_missing_command_or_tool_and_an_image_on_the_node_are_named(dock, tmp_path):
    assert "command not found" in dock.cluster.weir("run", *dock.flags(), "--", "absent", code=127).stderr
    dock.image = f"docker-archive:{dock.yard.root}/image.tar"
    assert "only a registry's name" in dock.run("true", code=1).stderr

    (tmp_path / "getent").symlink_to(shutil.which("getent"))
    dock.agent.end()
    dock.cluster.start_agent("n1", env={"PATH": str(tmp_path)})
    dock.configure(tool="auto")
    message = dock.run("true", code=1).stderr
    assert all(f'"{tool}": command not found' in message for tool in ("docker", "podman", "apptainer"))


@under("apptainer")
def test_apptainer_reads_an_image_with_the_accounts_rights(dock):
    (dock.data / "closed").mkdir(0o700)
    dock.image = shutil.copytree(dock.yard.rootfs, dock.data / "closed/rootfs", symlinks=True)
    ada = dock.cluster.add_user("ada", account="daemon", default="editor")
    assert "permission denied" in dock.run("true", env=ada, code=1).stderr
    dock.run("true")


@under("podman", "docker")
@pytest.mark.parametrize("with_supervisor", [False, True])
def test_a_container_whose_client_is_killed_is_removed_and_foreign_ones_are_left(dock, with_supervisor):
    """Scenario 27."""
    flags = [
        "--detach",
        "--rm",
        "--pull=never",
        "--network=none",
        "--label=weir.attempt=another/1",
        *ARGUMENTS,
    ]
    foreign = dock.yard.podman("run", *flags, "--entrypoint=sleep", IMAGE, "600").strip()
    job = dock.start("true")
    assert len(dock.yard.containers()) == 2
    supervisor, client = dock.supervisor_and_client()

    dock.agent.end()
    if with_supervisor:
        os.kill(supervisor, signal.SIGSTOP)
    os.kill(client, signal.SIGKILL)
    if with_supervisor:
        os.kill(supervisor, signal.SIGKILL)
    dock.start_agent()

    assert dock.cluster.await_state("job", job, "failed")["reason"] == "nodeLost"
    assert dock.leftovers() == [foreign]
    dock.yard.podman("rm", "--force", "--time=0", foreign)


@under("docker")
def test_a_job_does_not_end_while_its_engine_cannot_say_that_the_container_is_gone(dock):
    job = dock.start("true")
    dock.outage.touch()
    os.kill(dock.supervisor_and_client()[1], signal.SIGKILL)
    dock.cluster.await_log(job, "cannot end until its container is removed")
    assert dock.cluster.status("job", job)["state"] == "running"
    dock.outage.unlink()
    dock.cluster.await_state("job", job, "failed")
    assert dock.leftovers() == []


def test_a_container_outlives_its_agent(dock):
    job = dock.start("echo kept >/tmp/file")
    dock.agent.end()
    dock.start_agent()
    assert dock.cluster.weir("exec", job, "--", "cat", "/tmp/file").stdout == "kept\n"
    dock.cluster.weir("halt", "--state-dir", dock.cluster.root / "n1")
    assert dock.leftovers() == []
