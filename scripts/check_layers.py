#!/usr/bin/python3
"""Checks that each folder of src/ includes only the layers it may, and that the core stays pure."""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ADAPTER_NEEDS = {"manifest", "net", "os", "auth"}
# What each layer may include, besides itself and model.
MAY_INCLUDE: dict[str, set[str]] = {
    "model": set(),
    "schedule": set(),
    "scale": {"schedule"},
    "control": {"schedule", "scale"},
    "manifest": set(),
    "net": set(),
    "os": set(),
    "auth": set(),
    "store": ADAPTER_NEEDS,
    "providers": ADAPTER_NEEDS,
    "engines": ADAPTER_NEEDS,
    "protocol": {"manifest"},
    "agent": {"protocol", *ADAPTER_NEEDS},
    "batch": {"os", "auth"},
    "gateway": {"protocol", "store", *ADAPTER_NEEDS},
    "api": {"control", "store", "gateway", "protocol", *ADAPTER_NEEDS},
}
# These may include any layer.
WIRING = {"server", "sim", "replay", "cli"}
PURE = {"model", "schedule", "scale", "control"}
LAYERS = MAY_INCLUDE.keys() | WIRING

INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')
NETWORK_HEADER = re.compile(r"boost/(asio|beast)\b")
IMPURE_HEADER = re.compile(
    r"""(?x)
      cstdio | filesystem | fstream | iostream | print | syncstream | fmt/(os|ostream|printf)\.h
    | atomic | barrier | condition_variable | future | latch | (shared_)?mutex | semaphore
    | stop_token | thread
    | csignal | ctime | random
    | (?!fmt/).*\.h  # POSIX and C libraries
    """
)
IMPURE_CODE = re.compile(
    r"""(?x)
      \b\w*[cC]lock::now\b | \b(random_device|thread_local|environ)\b
    | \bstd::(cin|cout|cerr|clog|j?thread|this_thread|async|filesystem|[io]?fstream|time|clock|system)\b
    | \bfmt::print\b
    | (?<![\w.>])((secure_)?getenv|setenv|s?rand|getrandom|clock_gettime|gettimeofday|localtime(_r)?
                 |f?printf|f?puts|fopen|u?sleep)(?=\s*\()
    | (?<![\w.>])time(?=\((nullptr|NULL|0)\))
    """
)
COMMENT_OR_LITERAL = re.compile(
    r"""(?xs)
      //[^\n]* | /\*.*?\*/
    | \bR"(\w*)\(.*?\)\1" | "(\\.|[^"\\\n])*" | (?<!\w)'(\\.|[^'\\\n])+'
    """
)


def fault_in_own_include(layer: str, header: str) -> str | None:
    target, _, rest = header.partition("/")
    if target not in LAYERS or ".." in rest.split("/"):
        return f"name {header} by its path from src/"
    if target == layer:
        return None
    if rest.startswith("internal/"):
        return f"{header} is private to {target}/"
    if layer in WIRING or target == "model" or target in MAY_INCLUDE[layer]:
        return None
    allowed = ", ".join(sorted(MAY_INCLUDE[layer] | {"model"}))
    return f"{layer}/ may not include {header}, only: {allowed}"


def fault_in_include(layer: str, bracket: str, header: str) -> str | None:
    if NETWORK_HEADER.match(header):
        return None if layer == "net" else f"{header} belongs in net/; use that layer's headers"
    if bracket == '"' or (header.partition("/")[0] in LAYERS and header.endswith(".hpp")):
        return fault_in_own_include(layer, header)
    if layer in PURE and IMPURE_HEADER.fullmatch(header):
        return f"{layer}/ is pure, and may not include <{header}>; pass the value in, or return an effect"
    return None


def faults_in_file(layer: str, text: str) -> Iterator[tuple[int, str]]:
    code = COMMENT_OR_LITERAL.sub(lambda match: "\n" * match[0].count("\n"), text)
    for number, (line, code_line) in enumerate(zip(text.split("\n"), code.split("\n"), strict=True), 1):
        if include := INCLUDE.match(line):
            if fault := fault_in_include(layer, include[1], include[2]):
                yield number, fault
        elif layer in PURE and (use := IMPURE_CODE.search(code_line)):
            yield (
                number,
                f"{layer}/ is pure, and may not use {use[0]}; pass the value in, or return an effect",
            )


def faults_in_tree(source: Path) -> Iterator[str]:
    for path in sorted(source.rglob("*.[ch]pp")):
        layer = path.relative_to(source).parts[0]
        if layer not in LAYERS:
            yield f"{path}: is in no known layer; move it, or add its layer to {Path(__file__).name}"
            continue
        for number, fault in faults_in_file(layer, path.read_text(encoding="utf-8")):
            yield f"{path}:{number}: {fault}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "source", nargs="?", type=Path, default=Path(__file__).resolve().parent.parent / "src"
    )
    faults = list(faults_in_tree(parser.parse_args().source))
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
