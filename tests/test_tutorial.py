"""The tutorial, followed as a reader would. In what a command prints, ... stands for anything."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
TEXT = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")


def test_the_tutorial(tmp_path):
    for name, content in re.findall(r"Save \w+ as `(.+?)`:\n\n```\w+\n(.*?)```", TEXT, re.DOTALL):
        (tmp_path / name).write_text(content)
    sessions = "".join(re.findall(r"```console\n(.*?)```", TEXT, re.DOTALL))
    statuses = []
    for step in re.split(r"^\$ ", sessions, flags=re.MULTILINE)[1:]:
        line, _, shown = step.partition("\n")
        command = shlex.split(line)
        if command[0] == "vkrun":
            command = [sys.executable, "-m", *command]
        environment = os.environ | {"PYTHONPATH": str(ROOT)}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        pattern = ".*".join(map(re.escape, re.split(r"^\.\.\.\n|\.\.\.", shown, flags=re.MULTILINE)))
        if command[0] == "cat":  # another release of hypothesis may shrink to other small strides
            pattern = re.sub("[1-3]", "[1-3]", pattern)
        assert re.fullmatch(pattern, done.stdout, re.DOTALL), f"{line}\n{done.stdout}{done.stderr}"
        statuses.append(done.returncode)
    assert statuses == [0, 0, 1, 0, 1, 0, 0, 0, 1, 0, 0]
