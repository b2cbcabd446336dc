import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from vkrun.cli.app import app

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture
def program():
    return lambda name, *arguments: [sys.executable, str(PROGRAMS / name), *arguments]


@pytest.fixture
def watch(tmp_path, capfd):
    """Gives what the program and then vkrun printed, the results by id, and their kinds of finding."""

    def run(command, *options, **variables):
        report = tmp_path / "report.json"
        report.unlink(missing_ok=True)
        arguments = map(str, ["watch", "--json", report, *options, "--", *command])
        done = CliRunner().invoke(app, list(arguments), env=variables, catch_exceptions=False)
        out, err = capfd.readouterr()
        results = (
            {each["id"]: each for each in json.loads(report.read_text())["cases"]} if report.exists() else {}
        )
        kinds = {id_: {finding["kind"] for finding in each["findings"]} for id_, each in results.items()}
        return SimpleNamespace(
            status=done.exit_code, out=out + done.stdout, err=err + done.stderr, results=results, kinds=kinds
        )

    return run
