import re
import subprocess

from harness import PATIENCE, PROGRAMS, REPOSITORY


def test_the_tour_in_the_readme_works_as_written(machine):
    blocks = re.findall(r"```sh\n(.*?)```", (REPOSITORY / "README.md").read_text(), re.DOTALL)
    [tour] = [block for block in blocks if "weir up" in block]
    (machine.work / "examples").symlink_to(REPOSITORY / "examples")
    (machine.work / "build").mkdir()
    (machine.work / "build/release").symlink_to(PROGRAMS)

    # The default port may be someone's real server.
    script = tour.replace("weir up", "weir up --listen 127.0.0.1:0")
    done = subprocess.run(
        ["bash", "-eu", "-c", script],
        cwd=machine.work,
        env=machine.env,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert "\n0,1\n" in done.stdout
    assert re.search(r"^default +work +cash ", done.stdout, re.MULTILINE)
    assert machine.process_ids() == []
