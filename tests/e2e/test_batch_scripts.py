import pytest
from harness import resource, wait_until


@pytest.fixture
def pair(cluster):
    cluster.start_agent("n2")
    return cluster


def submit(cluster, script, *words, **options):
    (cluster.work / "job.sbatch").write_text(f"#!/bin/bash\n{script}\n")
    return cluster.weir("submit", "job.sbatch", *words, **options)


def run(cluster, script, *words, code=0):
    """The lines that the script printed."""
    job = submit(cluster, script, *words).stdout.strip()
    cluster.weir("wait", job, code=code)
    return cluster.logs(job, "--rank", "0").splitlines()


def test_directives_become_the_jobs_settings_and_slurms_variables(pair):
    lines = run(
        pair,
        """#SBATCH --job-name="my run" -N 2   # two nodes
#SBATCH --gres=gpu:h100:4
#SBATCH --ntasks-per-node=2 -c 3 --mem=2G -t 1-2:03
#SBATCH -p default
echo "$SLURM_JOB_NAME|$SLURM_JOB_ID|$SLURM_NNODES|$SLURM_NTASKS|$SLURM_TASKS_PER_NODE|$SLURM_CPUS_PER_TASK"
echo "$SLURM_GPUS_ON_NODE|$SLURM_MEM_PER_NODE|$SLURM_JOB_NODELIST|$SLURM_SUBMIT_DIR|$*"
env | grep -c -e BATCH_KEY -e BATCH_SCRIPT || true""",
        "first",
        "--",
        "--second",
    )
    assert lines == ["my run|1|2|4|2(x2)|3", f"4|2048|n1,n2|{pair.work}|first --second", "0"]
    spec = pair.json("get", "job", "1")["spec"]
    assert (spec["nodes"], spec["cpus"], spec["memory"], spec["timeLimit"]) == (2, 6, "2Gi", "1d2h3m")
    assert spec["gpus"] == {"model": "h100", "count": 4, "share": False}
    assert pair.logs("1", "--rank", "1") == ""


def test_flags_override_directives(cluster):
    job = submit(cluster, "#SBATCH --gpus=16 -t 30 -J long", "--gpus", "1", "--time", "5m").stdout.strip()
    spec = cluster.json("get", "job", job)["spec"]
    assert (spec["gpus"]["count"], spec["timeLimit"], spec["displayName"]) == (1, "5m", "long")


def test_each_directive_without_effect_is_named_and_one_that_matters_is_refused(cluster):
    done = submit(
        cluster, "#SBATCH --mail-type=END --exclusive\n#SBATCH --gres=gpu,nvme:5\ntrue\n#SBATCH -N 9"
    )
    for note in (
        ":2: --mail-type=END has no effect",
        ":2: --exclusive has no",
        ":3: --gres=nvme:5 has no",
        ':5: "#SBATCH -N 9"',
    ):
        assert f"job.sbatch{note}" in done.stderr
    assert "job.sbatch:2: --dependency=afterany:1" in submit(cluster, "#SBATCH -d afterany:1", code=1).stderr
    assert "there is no Pool" in submit(cluster, "#SBATCH -p gpu", code=1).stderr
    assert "put it after --" in cluster.refusal("submit", "python", "train.py", code=2)


def test_a_script_saved_on_windows_runs(cluster):
    (cluster.work / "job.sbatch").write_bytes(
        b"\xef\xbb\xbf#!/bin/sh\r\n#SBATCH --gpus=2\r\necho $CUDA_VISIBLE_DEVICES\r\n"
    )
    cluster.weir("wait", cluster.weir("submit", "job.sbatch").stdout.strip())
    assert cluster.logs("1") == "0,1\n"


def test_srun_starts_tasks_on_every_node_with_their_own_gpus(pair):
    pair.start_job(pair.gate().wait, "--gpus", "6")
    lines = run(
        pair,
        r"""#SBATCH --nodes=2 --ntasks-per-node=2 --gpus-per-task=1
mkdir inner; cd inner; export OWN=$'a "b"\xff'
srun -l bash -c 'echo $SLURM_NODEID $SLURM_LOCALID $WEIR_NODE $CUDA_VISIBLE_DEVICES ${PWD##*/} ${#OWN}' | sort
srun -N1 -n1 -w n2 --cpu-bind=none cat <<< "from $(srun -n1 printenv SLURM_NTASKS)"
scontrol show hostnames "$SLURM_JOB_NODELIST"
scontrol show hostnames 'gpu[08-09]'""",
    )
    assert lines[:4] == [
        "0: 0 0 n1 6 inner 6",
        "1: 0 1 n1 7 inner 6",
        "2: 1 0 n2 0 inner 6",
        "3: 1 1 n2 1 inner 6",
    ]
    assert lines[4:] == [
        "srun: --cpu-bind=none has no effect in Weir",
        "from 1",
        "127.0.0.1",
        "127.0.0.1",
        "gpu08",
        "gpu09",
    ]


def test_a_task_that_fails_stops_the_others_and_fails_the_job(pair):
    script = f"#SBATCH -N2\nsrun sh -c '[ $SLURM_PROCID = 1 ] && exit 7; {pair.gate().wait}'"
    assert run(pair, script, code=1) == ["srun: task 1 on n2 exited with code 7"]
    assert pair.status("job", "1")["exitCode"] == 7


def test_tasks_outlive_server_and_agents(bare):
    agents = {name: bare.start_agent(name) for name in ("n1", "n2")}
    gate = bare.gate()
    submit(bare, f"#SBATCH -N2\nsrun sh -c 'echo up $SLURM_PROCID; {gate.wait}'\nsrun echo again")
    wait_until(lambda: bare.logs("1").count("up") == 2)
    for process in (bare.server, *agents.values()):
        process.end()
    gate.open()
    bare.start_server()
    for name in agents:
        bare.start_agent(name)
    bare.weir("wait", "1")
    assert bare.logs("1").count("again") == 2


def test_every_task_gets_the_warning_once_and_its_whole_grace(pair):
    saving = pair.gate()
    (pair.work / "task").write_text(
        f"trap 'echo warned; [ $SLURM_PROCID = 0 ] && exit 1; {saving.wait}; echo saved; exit' USR1\n"
        "echo up; while :; do sleep 1 & wait; done\n"
    )
    submit(pair, "#SBATCH -N2 --signal=B:USR1@30\nsrun bash task")
    wait_until(lambda: pair.logs("1").count("up") == 2)
    pair.weir("cancel", "1")
    pair.await_log("1", "task 0 on n1 exited with code 1")
    saving.open()
    pair.await_state("job", "1", "cancelled")
    assert (pair.logs("1").count("warned"), pair.logs("1").count("saved")) == (2, 1)


def test_an_array_writes_its_own_output_and_error_files(cluster):
    script = """#SBATCH --array=3-4 -J sweep -o logs/%x-%A_%2a.out -e logs/%a.err
echo out $SLURM_ARRAY_TASK_ID; echo err >&2"""
    cluster.weir("wait", submit(cluster, script).stdout.strip())
    assert (cluster.work / "logs/sweep-1_04.out").read_text() == "out 4\n"
    assert (cluster.work / "logs/3.err").read_text() == "err\n"
    assert sorted(cluster.logs("1.3").splitlines()) == ["err", "out 3"]


def test_an_output_file_that_cannot_be_made_is_named_and_costs_no_job(cluster):
    complaint, line = run(cluster, "#SBATCH -o /dev/null/out\necho trained")
    assert "only to its log" in complaint
    assert "/dev/null/out" in complaint
    assert line == "trained"


def test_a_path_into_the_upload_leads_each_task_to_its_own_nodes_copy(pair):
    script = """#SBATCH -N 2
export DATA=$SLURM_SUBMIT_DIR/data
srun sh -c 'echo $(pwd -P) $1 $DATA' sh $PWD/train.py"""
    lines = [line.split() for line in run(pair, script, "--upload")]
    assert len({own for own, _, _ in lines}) == 2
    assert lines == [[own, f"{own}/train.py", f"{own}/data"] for own, _, _ in lines]


def test_export_decides_what_is_inherited_and_slurms_own_variables_never_are(cluster):
    cluster.env |= {"KEPT": "1", "DROPPED": "1", "SLURM_NTASKS": "99"}
    show = 'echo "$KEPT|$DROPPED|$NEW|$SLURM_NTASKS"'
    assert run(cluster, f"#SBATCH --export=KEPT,NEW=2\n{show}") == ["1||2|"]
    assert run(cluster, show) == ["1|1||"]


def test_a_batch_job_is_also_a_manifest(cluster):
    cluster.apply(resource("Job", batch={"script": "#!/bin/sh\nsrun echo $1\n", "tasks": 2}, command=["hi"]))
    cluster.weir("wait", "1")
    assert cluster.logs("1") == "hi\nhi\n"
