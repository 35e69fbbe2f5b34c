#!/usr/bin/python3
"""Runs clang-tidy on the C++ in a build's compile commands, and on the project's headers that it includes.

A file that passed is not checked again until it, anything it includes, its flags, the configuration or the
tool changes. Passes are remembered under $XDG_CACHE_HOME/weir/tidy, and are shared between checkouts.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "weir" / "tidy"
CONFIG = ROOT / ".clang-tidy"
PLUGIN_SOURCE = ROOT / "scripts" / "tidy_plugin.cpp"
TIDY = "clang-tidy-19"
OPTIONS = [
    "--quiet",
    f"--config-file={CONFIG}",
    # Warnings are the business of the compiler that builds the code.
    "--extra-arg=-w",
]
FINDING_START = re.compile(r"^(?=\S+:\d+:\d+: (?:error|warning): )", re.MULTILINE)


@dataclass(frozen=True)
class Unit:
    """One entry of compile_commands.json."""

    file: str
    directory: str
    command: str


def digest(*parts: str) -> str:
    """A hash that is the same wherever the checkout is."""
    return hashlib.sha256("\0".join(parts).replace(str(ROOT), "").encode()).hexdigest()


@functools.cache
def file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def output_of(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@functools.cache
def tool_digest() -> str:
    version = [line for line in output_of(TIDY, "--version").splitlines() if "version" in line]
    return digest(*version, file_digest(PLUGIN_SOURCE))


def build_plugin() -> Path:
    plugin = CACHE / f"plugin-{tool_digest()}.so"
    if not plugin.exists():
        headers = output_of("llvm-config-19", "--includedir").strip()
        partial = plugin.with_suffix(f".{os.getpid()}")
        output_of("g++", "-shared", "-fPIC", "-isystem", headers, str(PLUGIN_SOURCE), "-o", str(partial))
        partial.rename(plugin)
    return plugin


def read_units(database: Path, paths: list[Path]) -> list[Unit]:
    return [
        Unit(entry["file"], entry["directory"], entry["command"])
        for entry in json.loads(database.read_text())
        if any(Path(entry["file"]).resolve().is_relative_to(path.resolve()) for path in paths)
    ]


def scan_inputs(units: list[Unit], jobs: int) -> dict[str, list[str]]:
    """Every file that each unit reads. A unit that cannot be preprocessed is left out."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as database:
        json.dump([vars(unit) for unit in units], database)
        database.flush()
        command = ["clang-scan-deps-19", f"-compilation-database={database.name}", "-j", str(jobs)]
        rules = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout
    inputs = (shlex.split(rule)[1:] for rule in rules.replace("\\\n", " ").splitlines())
    return {files[0]: files for files in inputs if files}


def pass_marker(unit: Unit, inputs: list[str]) -> Path:
    contents = (file_digest(Path(unit.directory, name)) for name in inputs)
    return CACHE / digest(tool_digest(), file_digest(CONFIG), *OPTIONS, unit.command, *inputs, *contents)


def find_faults(unit: Unit, build: Path, plugin: Path) -> list[str]:
    command = [TIDY, *OPTIONS, f"--load={plugin}", f"-p={build}", unit.file]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode == 0:
        return []
    findings = [finding for finding in FINDING_START.split(result.stdout) if finding]
    return findings or [f"{unit.file}: {TIDY} ended with status {result.returncode}\n{result.stderr}"]


def check(units: list[Unit], build: Path, jobs: int) -> bool:
    start = time.monotonic()
    CACHE.mkdir(parents=True, exist_ok=True)
    plugin = build_plugin()
    inputs = scan_inputs(units, jobs)
    markers = {unit: pass_marker(unit, inputs[unit.file]) for unit in units if unit.file in inputs}
    due = [unit for unit in units if unit not in markers or not markers[unit].exists()]

    # A fault in a header is found through every file that includes it.
    shown: set[str] = set()
    with ThreadPoolExecutor(jobs) as pool:
        results = pool.map(lambda unit: find_faults(unit, build, plugin), due)
        for unit, faults in zip(due, results, strict=True):
            print("".join(fault for fault in faults if fault not in shown), end="", flush=True)
            shown.update(faults)
            if not faults and unit in markers:
                markers[unit].touch()

    seconds = time.monotonic() - start
    print(f"{len(shown)} faults; {len(due)} of {len(units)} files needed checking, in {seconds:.0f} s")
    return not shown


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="files or folders (default: src, tests, bench)")
    parser.add_argument("--build", type=Path, default=ROOT / "build" / "release", help="a configured build")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="default: one per CPU")
    arguments = parser.parse_args()

    database = arguments.build / "compile_commands.json"
    if not database.exists():
        parser.error(f"{database} does not exist; run `make lint`, or name another build with --build")
    units = read_units(database, arguments.paths or [ROOT / name for name in ("src", "tests", "bench")])
    if not units:
        parser.error(f"{database} has no file under those paths; if they are new, run cmake again")
    return 0 if check(units, arguments.build, arguments.jobs) else 1


if __name__ == "__main__":
    sys.exit(main())
