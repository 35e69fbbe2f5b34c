import json
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def make_checkout(root: Path) -> Path:
    shutil.copytree(ROOT / "scripts", root / "scripts")
    shutil.copy(ROOT / ".clang-tidy", root)
    source = root / "src" / "answer.cpp"
    source.parent.mkdir()
    source.write_text('#include "answer.hpp"\nint answer() { return 42; }\n')
    source.with_suffix(".hpp").write_text("int answer();\n")
    entry = {"directory": str(root), "file": str(source), "command": f"/usr/bin/c++ -o answer.o -c {source}"}
    (root / "compile_commands.json").write_text(json.dumps([entry]))
    return root


def tidy(root: Path) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, root / "scripts" / "tidy.py", "--build", root]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_a_pass_holds_in_another_checkout_until_a_header_changes(tmp_path: Path) -> None:
    assert tidy(make_checkout(tmp_path / "first")).returncode == 0
    second = make_checkout(tmp_path / "second")
    assert "0 of 1 files needed checking" in tidy(second).stdout

    (second / "src" / "answer.hpp").write_text("int answer();\nint BadlyNamed();\n")
    for result in (tidy(second), tidy(second)):
        assert result.returncode == 1
        assert "BadlyNamed" in result.stdout
