"""Completion, at the prompts of real shells, and the man page."""

import os
import pty
import re
import select
import shutil
import subprocess

import pytest
from harness import PATIENCE, PROGRAMS
from test_command_line import commands

# Each starts the shell with completion loaded, and without the user's own settings.
SHELLS = {
    "bash": (["bash", "--norc", "-i"], "source <(weir completion bash)"),
    "zsh": (["zsh", "-f", "-i"], "autoload compinit; compinit -u -D; source <(weir completion zsh)"),
    "fish": (["fish", "--no-config", "-i"], "weir completion fish | source"),
}
TYPED = {
    "weir subm\t": "submit",
    "weir help joi\tc\t": "help join-command",
    "weir key cr\t": "key create",
    "weir get nodeg\t": "get nodegroups",
    "weir get -o js\tpoo\t": "get -o json pools",
    "weir run --gpus h100:8 --idem\t": "run --gpus h100:8 --idempotency-key",
    "weir get --gpus h100:8 offe\t": "get --gpus h100:8 offers",
    "weir get jobs nodeg\t": "get jobs nodeg",
    "weir apply -f clus\t": "apply -f cluster.yaml",
    "weir up --state-dir clu\t": "up --state-dir clutter",
    "weir run -- sha256s\tclus\t": "run -- sha256sum cluster.yaml",
}


def type_at_prompt(machine, shell, lines):
    """Gives the arguments that each line has become by the time Enter is pressed."""
    command, setup = SHELLS[shell]
    env = machine.env | {"PATH": f"{PROGRAMS}:{os.environ['PATH']}", "TERM": "xterm"}
    keyboard, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    process = subprocess.Popen(["setsid", "--ctty", *command], env=env, cwd=machine.work, **streams)

    def enter(keys):
        os.write(keyboard, keys.encode())
        screen = b""
        while not (echoed := re.search(rb"\[=(.*)=\]\r\n", screen)):
            assert select.select([keyboard], [], [], PATIENCE)[0], screen
            screen += os.read(keyboard, 4096)
        return echoed.group(1).decode().removeprefix("weir ").rstrip("/")

    (machine.work / "show").write_text('#!/bin/sh\necho "[=$*=]"\n')
    (machine.work / "show").chmod(0o755)
    try:
        enter(f"{setup}; ./show\n")
        return [enter(f"{line}\x01./show \n") for line in lines]
    finally:
        process.kill()
        process.wait()
        os.close(keyboard)
        os.close(terminal)


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_flags_kinds_and_files(machine, shell):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    (machine.work / "cluster.yaml").touch()
    (machine.work / "clutter").mkdir()
    machine.env["EDITOR"] = "emacs"
    assert type_at_prompt(machine, shell, TYPED) == list(TYPED.values())


def flags_in_help(machine, command):
    return set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", machine.weir(*command, "--help").stdout, re.MULTILINE))


def test_every_command_and_flag_is_offered(machine):
    def offered(*words):
        return {line.split("\t")[0] for line in machine.weir("__complete", *words).stdout.splitlines()[1:]}

    for command in commands(machine):
        assert command[-1] in offered(*command[:-1], "")
        assert offered(*command, "--") == flags_in_help(machine, command) | {"--help"}


def test_the_man_page_has_every_command_and_flag_and_no_warning(machine):
    env = machine.env | {"MANWIDTH": "120", "LC_ALL": "C.UTF-8"}
    roff = machine.weir("manual").stdout
    man = subprocess.run(
        ["man", "--warnings", "-l", "-"], input=roff, env=env, capture_output=True, text=True, check=True
    )
    assert man.stderr == ""
    entries = re.split(r"^   (?=weir )", man.stdout, flags=re.MULTILINE)[1:]
    for command, entry in zip(commands(machine), entries, strict=True):
        assert entry.split()[1 : len(command) + 1] == command
        assert flags_in_help(machine, command) <= set(entry.split())
