"""How long data is kept, and disks that are full or unfit."""

import subprocess
from contextlib import suppress
from pathlib import Path
from signal import SIGTERM

from cloud_node import Lab
from fake_aws import FakeAws
from harness import PATIENCE, in_namespace, needs_root, rented_pool, wait_until

ON_NFS = """
#include <sys/vfs.h>
extern "C" int statfs(const char*, struct statfs* status) {
  *status = {};
  status->f_type = 0x6969;
  return 0;
}
"""


def test_logs_go_first_and_then_history_but_never_costs_or_unfinished_jobs(machine, new_store):
    store = new_store()
    machine.start_server(*store, "--keep-logs", "1s")
    machine.start_agent("n1")
    machine.apply(*rented_pool())
    running = machine.submit(f"echo still here; {machine.gate().wait}")
    finished = machine.submit("echo old", "--pool", "elastic", "--gpus", "1")
    machine.weir("wait", finished)
    wait_until(lambda: "keeps logs for 1s" in machine.weir("logs", finished, code=None).stderr)
    assert list(machine.statuses("jobs")) == [running, finished]

    machine.server.end(SIGTERM)
    machine.start_server(*store, "--keep-history", "1s")
    wait_until(lambda: list(machine.statuses("jobs")) == [running])
    wait_until(lambda: len(machine.events()) == 1)
    assert machine.logs(running) == "still here\n"
    assert finished in [line["name"] for line in machine.json("cost", "--by", "job")["items"]]
    assert int(machine.submit("true")) > int(finished)


@needs_root
def test_a_full_disk_refuses_changes_loses_nothing_gives_nodes_back_and_recovers(machine):
    cloud = machine.adopt(FakeAws())
    machine.state.mkdir()
    small = in_namespace("--mount", f"mount -t tmpfs -o size=64m,mode=700 none {machine.state}")
    server = machine.spawn(
        *("server", "--state-dir", machine.state, "--listen", "127.0.0.1:0"),
        prefix=small,
        env=cloud.environment(machine.root),
    )
    server.await_output("serves at")
    machine.state = Path(f"/proc/{server.popen.pid}/root{machine.state}")
    machine.log_in()
    lab = Lab(machine, cloud)
    machine.start_agent("n1")
    lab.declare(scaleDownAfter="0s")
    gate = machine.gate()
    owned = machine.start_job(f"{gate.wait}; echo printed while full")
    rented = machine.submit(gate.wait, "--pool", "cloud", "--gpus", "1", "--directory", "/")
    lab.await_instance().boot()
    machine.await_state("job", rented, "running")

    filler = machine.state / "filler"
    with suppress(OSError):
        filler.write_bytes(bytes(64 << 20))
    server.await_output("disk is full")
    assert "disk is full" in machine.refusal("submit", "--", "true")
    assert "disk is full" in machine.json("status")["attention"][0]
    assert "weir_store_writable 0" in machine.http("GET", "/metrics").body.decode()
    gate.open()
    wait_until(lambda: not cloud.alive())

    filler.unlink()
    server.await_output("room again")
    machine.weir("wait", owned, rented)
    assert machine.logs(owned) == "printed while full\n"
    machine.weir("run", "--", "true")


def test_sqlite_on_nfs_is_refused(machine):
    shim = machine.root / "nfs.so"
    command = ["g++", "-shared", "-fPIC", "-x", "c++", "-", "-o", shim]
    subprocess.run(command, input=ON_NFS, text=True, timeout=PATIENCE, check=True)
    words = ("server", "--state-dir", machine.state, "--listen", "127.0.0.1:0")
    assert "is on NFS" in machine.refusal(*words, env={"LD_PRELOAD": str(shim)})
    assert list(machine.state.iterdir()) == []
