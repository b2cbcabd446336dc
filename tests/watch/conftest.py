import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

PROGRAMS = Path(__file__).parent / "programs"
VKRUN = [sys.executable, "-m", "vkrun"]


@pytest.fixture
def program():
    return lambda name, *arguments: [sys.executable, str(PROGRAMS / name), *arguments]


@pytest.fixture
def watch(tmp_path):
    """Gives the finished process, with its results by id and the kinds of finding of each."""

    def run(command, *options, **variables):
        report = tmp_path / "report.json"
        report.unlink(missing_ok=True)
        done = subprocess.run(
            [*VKRUN, "watch", "--json", report, *options, "--", *command],
            env=os.environ | variables,
            capture_output=True,
            text=True,
            timeout=600,
        )
        results = (
            {each["id"]: each for each in json.loads(report.read_text())["cases"]} if report.exists() else {}
        )
        kinds = {id_: {finding["kind"] for finding in each["findings"]} for id_, each in results.items()}
        return SimpleNamespace(
            status=done.returncode, out=done.stdout, err=done.stderr, results=results, kinds=kinds
        )

    return run
