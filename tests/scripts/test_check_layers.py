import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "check_layers.py"


def check(source: Path, layer: str, line: str) -> subprocess.CompletedProcess[str]:
    (source / layer).mkdir()
    (source / layer / "file.cpp").write_text(f"/* The first\n   two lines. */\n{line}\n")
    return subprocess.run([sys.executable, SCRIPT, source], capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("layer", "line", "complaint"),
    [
        ("schedule", '#include "control/state.hpp"', "may not include control/state.hpp"),
        ("model", "#include <net/url.hpp>", "may not include net/url.hpp"),
        ("agent", '#include "../store/store.hpp"', "path from src/"),
        ("agent", '#include "os/../store/store.hpp"', "path from src/"),
        ("cli", '#include "net/internal/socket.hpp"', "private to net/"),
        ("api", "#include <boost/beast/http.hpp>", "belongs in net/"),
        ("control", "#include <thread>", "is pure"),
        ("scale", "#include <unistd.h>", "is pure"),
        ("model", "auto now = std::chrono::system_clock::now();", "system_clock::now"),
        ("model", "int limit = 1'000 + std::rand() % 2'000;", "rand"),
        ("control", 'auto* home = std::getenv("HOME");', "getenv"),
    ],
)
def test_a_breach_fails_and_its_line_is_named(tmp_path: Path, layer: str, line: str, complaint: str) -> None:
    result = check(tmp_path, layer, line)
    assert result.returncode == 1
    assert "file.cpp:3: " in result.stderr
    assert complaint in result.stderr


@pytest.mark.parametrize(
    ("layer", "line"),
    [
        ("control", '#include "scale/plan.hpp"'),
        ("os", '#include "model/error.hpp"'),
        ("os", "#include <net/if.h>"),
        ("sim", '#include "agent/reconciler.hpp"'),
        ("net", "#include <boost/asio/post.hpp>"),
        ("model", "#include <fmt/core.h>"),
        ("model", 'auto text = "getenv(name)";  // Not steady_clock::now().'),
        ("schedule", "auto limit = job.time() + operand(1);"),
    ],
)
def test_what_the_design_allows_passes(tmp_path: Path, layer: str, line: str) -> None:
    result = check(tmp_path, layer, line)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_new_folder_must_be_given_a_place(tmp_path: Path) -> None:
    assert "no known layer" in check(tmp_path, "utils", "").stderr
