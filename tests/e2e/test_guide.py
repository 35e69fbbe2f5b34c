import re
import socket
import subprocess
from contextlib import ExitStack

from harness import PATIENCE, PROGRAMS, REPOSITORY, needs_root
from test_containers import IMAGE, Dock, yard  # noqa: F401

BLOCKS = re.findall(r"```sh\n(.*?)```", (REPOSITORY / "docs/guide.md").read_text(), re.DOTALL)


def follow(machine, script):
    done = subprocess.run(
        ["bash", "-eu", "-c", script],
        cwd=machine.work,
        env=machine.env | {"PATH": f"{PROGRAMS}:{machine.env['PATH']}"},
        capture_output=True,
        text=True,
        timeout=3 * PATIENCE,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def free_ports(count):
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [str(each.getsockname()[1]) for each in sockets]


def test_the_guide_works_as_written(machine):
    (machine.work / "examples").symlink_to(REPOSITORY / "examples")
    script = "".join(block for block in BLOCKS if "--image" not in block)
    # The usual ports may be someone's real servers.
    local, remote = free_ports(2)
    script = re.sub(r"\b1?8888\b", lambda port: remote if port[0] == "8888" else local, script)
    output = follow(machine, script.replace("weir up", "weir up --listen 127.0.0.1:0"))

    for line in (
        "0,1",
        "inside lease 1",
        "resumed at step 100, with a token of 10 letters",
        "[1] rank 1 of 2 meets at 127.0.0.1",
        "[0] task 1 of 2 meets at 127.0.0.1",
    ):
        assert line in output
    assert output.count("hello from the lease") == 2


@needs_root
def test_the_guides_container_works_as_written(bare, yard):  # noqa: F811
    Dock(bare, yard, "podman")
    [block] = [block for block in BLOCKS if "--image" in block]
    assert re.search(r"1\.0G .* /dev/shm", follow(bare, block.replace("pytorch/pytorch", IMAGE)))
