"""Uploads, outputs and checkpoints."""

import hashlib
import io
import json
import os
import pwd
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
from harness import needs_root, rented_pool, resource, wait_until

MANY_PARTS = 5 << 20


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def run(cluster, script, *flags, **options):
    return cluster.weir("run", *flags, "--", "sh", "-c", script, **options).stdout


def fetched(cluster, job, *words):
    """By path."""
    folder = cluster.root / "fetched"
    shutil.rmtree(folder, ignore_errors=True)
    cluster.weir("fetch", job, *words, "--to", folder)
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def stored(cluster, folder):
    return [path for path in (cluster.state / folder).rglob("*") if path.is_file()]


def await_checkpoint(cluster, job, content):
    wait_until(lambda: content in cluster.http("GET", f"jobs/{job}/checkpoint").body)


def set_pool(cluster, **settings):
    cluster.apply(resource("Pool", "default", nodeGroups=["default"], **settings))


def archive(*members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as tar:
        for name, target in members:
            member = tarfile.TarInfo(name)
            if target:
                member.type, member.linkname = tarfile.SYMTYPE, target
            tar.addfile(member)
    return buffer.getvalue()


def test_a_job_runs_in_a_copy_with_modes_and_links_which_then_goes(cluster):
    long_name = "d" * 90 + "/" + "é" * 60
    weights = os.urandom(MANY_PARTS)
    write(cluster.work, {"run.sh": "#!/bin/sh\necho ran", long_name: weights, "locked/file": ""})
    (cluster.work / "run.sh").chmod(0o750)
    (cluster.work / "locked").chmod(0o555)
    (cluster.work / "link").symlink_to(long_name)
    script = "echo $PWD; ./run.sh; stat -c %a run.sh locked; readlink link; sha256sum <link; touch new"
    directory, *lines = run(cluster, script, "--upload").splitlines()
    assert lines == ["ran", "750", "555", long_name, f"{hashlib.sha256(weights).hexdigest()}  -"]
    assert not (cluster.work / "new").exists()
    wait_until(lambda: not Path(directory).exists())
    with tarfile.open(stored(cluster, "uploads")[0]) as tar:
        assert tar.extractfile(long_name).read() == weights


IGNORING = {
    ".gitignore": "# a\n*.log\n!keep.log\n/top\nbuild/\ndocs/**/*.pdf\n"
    "data/**\n!data/read.me\n\\#x\nt[0-4]?\nend  \r\n",
    "sub/.gitignore": "!*.log\n/only\nmid/dle\n",
    "build/.gitignore": "!*\n",
}
KEPT = [
    "keep.log",
    "sub/a.log",
    "sub/top",
    "other/build",
    "docs/a.txt",
    "data/read.me",
    "t55",
    "only",
    "sub/in/only",
    "mid/dle",
]
IGNORED = [
    "a.log",
    "z/a.log",
    "top",
    "build/a",
    "sub/build/a",
    "docs/a.pdf",
    "docs/x/y/a.pdf",
    "data/a",
    "#x",
    "t1a",
    "end",
    "sub/only",
    "sub/mid/dle",
]


def test_an_upload_leaves_out_what_git_would(cluster):
    write(
        cluster.work, IGNORING | dict.fromkeys(KEPT + IGNORED, "") | {".git/info/exclude": "mine", "mine": ""}
    )
    listing = "find . -type f -printf '%P\\n'"
    expected = {*KEPT, ".gitignore", "sub/.gitignore"}
    assert set(run(cluster, listing, "--upload").split()) == expected
    below = run(cluster, listing, "--upload", "--directory", "sub").split()
    assert {f"sub/{name}" for name in below} == {name for name in expected if name.startswith("sub/")}
    if shutil.which("git"):
        git = "git init -q && git ls-files --others --exclude-standard"
        said = subprocess.check_output(git, shell=True, cwd=cluster.work, env=cluster.env, text=True)
        assert set(said.split()) == expected


def test_equal_content_is_stored_once_for_a_workspace_and_is_no_others(cluster):
    cluster.apply(resource("Workspace", "vision"))
    write(cluster.work, {"a": "1"})
    job = cluster.submit("true", "--upload")
    os.utime(cluster.work / "a", (1, 1))
    cluster.submit("true", "--upload")
    assert len(stored(cluster, "uploads")) == 1
    upload = cluster.json("get", "job", job)["spec"]["upload"]
    reply = cluster.http("POST", "jobs", resource("Job", command=["true"], workspace="vision", upload=upload))
    assert "no such upload" in reply.json()["error"]["message"]


def test_an_upload_that_is_too_large_is_refused_before_it_is_sent(cluster):
    set_pool(cluster, maxUploadSize="1Mi")
    write(cluster.work, {"data/big": bytes(2 << 20), "a.py": ""})
    refusal = cluster.refusal("submit", "--upload", "--", "true")
    assert "maxUploadSize is 1Mi" in refusal
    assert "data (2Mi)" in refusal
    assert cluster.http("PUT", f"uploads/{'0' * 64}?size={2 << 20}").status == 413
    assert stored(cluster, "drafts") == []


def test_an_upload_goes_on_where_it_broke_off_and_must_be_what_its_name_says(bare):
    content = archive(("a", None))
    path = f"uploads/{hashlib.sha256(content).hexdigest()}?size={len(content)}"
    bare.http("PUT", path, content[:100])
    bare.restart_server()
    assert bare.http("PUT", path).json() == {"received": 100, "whole": False}
    assert bare.http("PUT", f"{path}&offset=200", content[200:]).status == 409
    assert bare.http("PUT", f"{path}&offset=100", content[100:]).json()["whole"]
    assert bare.http("PUT", f"uploads/{'0' * 64}", content).status == 409
    assert len(stored(bare, "uploads")) == 1


@pytest.mark.parametrize("way", ["dots", "absolute", "link"])
def test_unpacking_writes_nothing_outside_its_directory(bare, way):
    outside = bare.root / "outside"
    outside.mkdir()
    bare.start_agent("n1", "--work-dir", outside)
    members = {
        "dots": [("../x", None)],
        "absolute": [(f"{outside}/x", None)],
        "link": [("l", ".."), ("l/x", None)],
    }
    content = archive(*members[way])
    upload = hashlib.sha256(content).hexdigest()
    assert bare.http("PUT", f"uploads/{upload}", content).json()["whole"]
    bare.apply(resource("Job", command=["true"], upload=upload))
    assert "cannot unpack its upload" in bare.await_state("job", "1", "failed")["message"]
    assert not (outside / "x").exists()


def test_outputs_are_fetched_after_their_rented_node_has_gone(bare):
    bare.apply(*rented_pool(scaleDownAfter="0s"))
    script = (
        f"mkdir -p out/deep; head -c {MANY_PARTS} /dev/zero >out/deep/model; echo 1 >score; echo 2 >other"
    )
    job = bare.submit(
        script, "--pool", "elastic", "--gpus", "1", "--upload", "--output", "out", "--output", "score"
    )
    bare.weir("wait", job)
    bare.await_state("node", "rented-1", "gone")
    assert fetched(bare, job) == {"out/deep/model": bytes(MANY_PARTS), "score": b"1\n"}
    assert list(fetched(bare, job, "out/deep")) == ["out/deep/model"]
    assert 'stored no "other"' in bare.refusal("fetch", job, "other")


def test_only_the_first_rank_of_a_gang_must_leave_its_outputs(cluster):
    cluster.start_agent("n2")
    flags = ("--nodes", "2", "--upload", "--output", "model")
    first, second = (cluster.submit(f"[ $NODE_RANK != {rank} ] || echo w >model", *flags) for rank in "01")
    cluster.weir("wait", first)
    assert fetched(cluster, first) == {"model": b"w\n"}
    assert cluster.await_state("job", second, "failed")["reason"] == "outputsLost"


def test_a_pattern_is_refused_before_the_job_has_run_for_nothing(bare):
    for flag in ("--output", "--checkpoint"):
        assert "is a pattern" in bare.refusal("submit", flag, "runs/*.pt", "--", "true")


def test_each_rank_and_attempt_has_its_outputs_even_if_it_fails_or_is_cancelled(cluster):
    cluster.start_agent("n2")
    out = ("--upload", "--output", "out")
    gang = cluster.submit("echo $NODE_RANK >out", "--nodes", "2", *out)
    failing = cluster.submit("echo $WEIR_ATTEMPT >out; false", "--retries", "1", *out)
    cancelled = cluster.submit(f"echo half >out; echo up; {cluster.gate().wait}", *out)
    cluster.await_log(cancelled, "up")
    assert "when an attempt ends" in cluster.refusal("fetch", cancelled)
    cluster.weir("cancel", cancelled)
    cluster.weir("wait", gang, failing, cancelled, code=1)
    assert [fetched(cluster, gang, "--rank", rank)["out"] for rank in "01"] == [b"0\n", b"1\n"]
    assert [fetched(cluster, failing, *words)["out"] for words in ((), ("--attempt", "1"))] == [
        b"2\n",
        b"1\n",
    ]
    assert fetched(cluster, cancelled) == {"out": b"half\n"}


def test_outputs_wait_on_the_node_through_restarts_of_server_and_agent(bare):
    agent = bare.start_agent("n1")
    gate = bare.gate()
    job = bare.start_job(f"{gate.wait}; echo kept >out", "--upload", "--output", "out")
    bare.server.end()
    gate.open()
    wait_until(lambda: "conclusion" in (bare.root / "n1/attempts/1.record").read_text())
    agent.end()
    bare.spawn_agent("n1").await_output("trying again")
    bare.start_server()
    bare.weir("wait", job)
    assert fetched(bare, job) == {"out": b"kept\n"}


def test_outputs_that_cannot_be_stored_fail_the_job_and_stay_on_the_node(bare):
    bare.start_agent("n1", "--work-dir", bare.root)
    set_pool(bare, maxOutputSize="1Mi")
    large = bare.submit("head -c 2000000 /dev/zero >out", "--upload", "--output", "out")
    status = bare.await_state("job", large, "failed")
    assert status["reason"] == "outputsLost"
    assert "maxOutputSize" in status["message"]

    partly = bare.submit("touch a", "--upload", "--output", "a", "--output", "b")
    assert "it left no b" in bare.await_state("job", partly, "failed")["message"]
    assert list(fetched(bare, partly)) == ["a"]
    [kept] = bare.root.glob("weir-*/out")
    assert str(kept.parent) in status["message"]


@needs_root
def test_files_are_read_and_written_only_as_the_jobs_account(cluster):
    env = cluster.add_user("guest", "nobody", default="editor")
    write(cluster.work, {"code": ""})
    write(cluster.root, {"private": "secret"})
    (cluster.root / "private").chmod(0o600)
    assert (
        run(cluster, "stat -c %u . code", "--upload", env=env).split()
        == [str(pwd.getpwnam("nobody").pw_uid)] * 2
    )
    job = cluster.submit(f"rm code; ln -s {cluster.root}/private out", "--upload", "--output", "out", env=env)
    status = cluster.await_state("job", job, "failed")
    assert "permission denied" in status["message"]
    assert stored(cluster, "outputs") == []
    shutil.rmtree(status["message"].partition("stay in ")[2].partition(":")[0])


def test_a_checkpoint_that_was_saved_at_an_interval_outlives_its_node(bare):
    bare.apply(*rented_pool())
    gate = bare.gate()
    script = f"""cat ckpt/step && exit; mkdir ckpt
        echo step-1 >ckpt/step; {gate.wait}; echo step-2 >ckpt/step; sleep 999"""
    job = bare.submit(
        script,
        "--pool",
        "elastic",
        "--gpus",
        "1",
        "--upload",
        "--checkpoint",
        "ckpt",
        "--checkpoint-every",
        "1s",
    )
    await_checkpoint(bare, job, b"step-1")
    gate.open()
    await_checkpoint(bare, job, b"step-2")
    [attempts] = (bare.state / "local").rglob("attempts")
    bare.weir("halt", "--state-dir", attempts.parent)
    bare.weir("wait", job)
    assert bare.logs(job, "--attempt", "2") == "step-2\n"
    assert len(stored(bare, "checkpoints")) == 1


def test_a_preempted_job_resumes_from_what_it_wrote_in_its_grace(cluster):
    script = """cat ckpt/step && exit
        trap 'mkdir ckpt; echo warned >ckpt/step; exit 1' TERM; echo up; while :; do sleep 0.1; done"""
    job = cluster.submit(script, "--gpus", "8", "--upload", "--checkpoint", "ckpt")
    cluster.await_log(job, "up")
    run(cluster, "true", "--gpus", "8", "--priority", "200")
    cluster.weir("wait", job)
    assert cluster.logs(job, "--attempt", "2") == "warned\n"


def test_on_a_spot_notice_a_checkpoint_is_saved_while_the_job_still_runs(lab):
    node = lab.join()
    script = "trap 'mkdir ckpt; echo noticed >ckpt/step' TERM; echo up; while :; do sleep 0.1; done"
    job = lab.cluster.submit(script, "--pool", "cloud", "--gpus", "1", "--upload", "--checkpoint", "ckpt")
    lab.cluster.await_log(job, "up")
    node.metadata.give_notice()
    await_checkpoint(lab.cluster, job, b"noticed")
    assert lab.cluster.status("job", job)["state"] == "stopping"


def test_a_checkpoint_that_is_half_written_never_replaces_a_whole_one(cluster):
    first, second = cluster.gate(), cluster.gate()
    script = f"""cat ckpt/step && exit; mkdir ckpt; echo whole >ckpt/step; {first.wait}
        exec 3>ckpt/step; echo half >&3; sleep 2.5; echo writing; {second.wait}; echo more >&3; kill -9 $$"""
    job = cluster.submit(
        script, "--upload", "--checkpoint", "ckpt", "--checkpoint-every", "1s", "--retries", "1"
    )
    await_checkpoint(cluster, job, b"whole")
    first.open()
    cluster.await_log(job, "writing")
    second.open()
    cluster.weir("wait", job)
    assert cluster.logs(job, "--attempt", "2") == "whole\n"
    assert "killed as it wrote" in cluster.status("job", job)["attempts"][0]["message"]


@pytest.mark.parametrize(("change", "seen"), [("newer", "newer"), ("older", "saved"), ("gone", "saved")])
def test_in_a_directory_of_its_own_a_checkpoint_is_restored_unless_that_has_a_newer_one(
    cluster, change, seen
):
    gate = cluster.gate()
    script = f"""[ $WEIR_ATTEMPT = 2 ] && exec cat ckpt/step
        mkdir ckpt; echo saved >ckpt/step; {gate.wait}; false"""
    job = cluster.start_job(script, "--checkpoint", "ckpt", "--retries", "1")
    cluster.weir("drain", "n1")
    gate.open()
    cluster.await_state("job", job, "queued")
    write(cluster.work, {"ckpt/step": f"{change}\n"})
    if change == "older":
        os.utime(cluster.work / "ckpt/step", (1, 1))
    if change == "gone":
        shutil.rmtree(cluster.work / "ckpt")
    cluster.weir("resume", "n1")
    cluster.weir("wait", job)
    assert cluster.logs(job, "--attempt", "2") == f"{seen}\n"
    assert os.listdir(cluster.work / "ckpt") == ["step"]


def test_editors_upload_and_members_fetch(cluster):
    cluster.apply(resource("Workspace", "vision"))
    viewer, outsider = cluster.add_user("v", vision="viewer"), cluster.add_user("o", default="editor")
    flags = "--workspace", "vision", "--upload", "--output", "out", "--checkpoint", "."
    run(cluster, "touch out; false", *flags, code=1)
    for cargo in ("outputs", "checkpoint"):
        assert [cluster.http("GET", f"jobs/1/{cargo}", env=env).status for env in (viewer, outsider)] == [
            200,
            403,
        ]
    for env in (viewer, outsider):
        assert cluster.http("PUT", f"uploads/{'0' * 64}?workspace=vision&size=1", env=env).status == 403


def test_a_node_reaches_only_the_files_of_the_attempts_that_it_runs_now(cluster):
    gate = cluster.gate()
    job = cluster.start_job(gate.wait, "--upload", "--checkpoint", "ckpt")
    cluster.start_agent("n2")
    own, other = (
        {"WEIR_TOKEN": (cluster.root / name / "node.token").read_text().strip()} for name in ("n1", "n2")
    )
    assert [cluster.http("GET", "agent/files/1?cargo=upload", env=env).status for env in (own, other)] == [
        200,
        403,
    ]
    gate.open()
    cluster.weir("wait", job)
    stale = f"agent/files/1?cargo=checkpoint&transfer={'0' * 16}&last=true"
    assert cluster.http("PUT", stale, archive(("ckpt/step", None)), env=own).status == 403


def test_files_that_nothing_has_needed_for_a_week_are_removed(cluster):
    write(cluster.work, {"a": "old"})
    run(
        cluster,
        "mkdir ckpt; touch ckpt/a out; false",
        "--upload",
        "--checkpoint",
        "ckpt",
        "--output",
        "out",
        code=1,
    )
    write(cluster.work, {"a": "needed"})
    cluster.weir("drain", "n1")
    waiting = cluster.submit("grep needed a", "--upload")
    for path in stored(cluster, "uploads") + stored(cluster, "checkpoints"):
        os.utime(path, (1, 1))
    cluster.restart_server()
    cluster.weir("resume", "n1")
    cluster.weir("wait", waiting)
    wait_until(lambda: (len(stored(cluster, "uploads")), len(stored(cluster, "checkpoints"))) == (1, 0))
    assert list(fetched(cluster, "1")) == ["out"]


def test_a_job_bursts_to_a_cloud_only_if_its_files_can_follow(lab):
    cluster = lab.cluster
    lab.declare(sharedPaths=["/shared"])
    cluster.await_state("nodegroup", "burst", "active")
    on_cloud = ("--pool", "cloud", "--gpus", "1")
    job = cluster.submit("true", *on_cloud, "--directory", "/shared-not")
    assert cluster.status("job", job)["reason"] == "files"
    assert "--upload" in cluster.weir("why", job).stdout
    assert "sharedPaths" in cluster.weir("quote", *on_cloud).stdout
    for way in (("--directory", "/shared/a"), ("--directory", "~"), ("--image", "debian"), ("--upload",)):
        assert "would rent at once" in cluster.weir("quote", *on_cloud, *way).stdout
    assert lab.cloud.alive() == []

    other = cluster.submit("true", *on_cloud, "--upload")
    lab.await_instance().boot()
    cluster.weir("wait", other)
    assert cluster.status("job", job)["reason"] == "files"
    group = resource("NodeGroup", "default", provider="static", sharedPaths=["/home"])
    assert "only a cloud's" in cluster.refusal("apply", "-f", "-", stdin=json.dumps(group))
