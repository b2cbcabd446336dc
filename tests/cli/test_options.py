"""Where options come from, and what is refused before anything runs. No test here needs a device."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from vkrun.batch.options import RunOptions
from vkrun.cli import runner
from vkrun.cli.app import app
from vkrun.host import paths
from vkrun.ir.errors import NoDeviceError

CASES = "cases: [{name: sum, op: add, inputs: {a: {shape: [2]}, b: {shape: [2]}}}]"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("VKRUN_DEVICE", raising=False)
    Path("cases.yaml").write_text(CASES)


def test_a_flag_beats_a_variable_which_beats_the_file(monkeypatch):
    given = {}

    def note(*_, **options):
        given.update(options)
        raise NoDeviceError("noted")

    monkeypatch.setattr(runner, "run", note)
    Path("vkrun.toml").write_text(
        'seed = 1\njobs = 1\ntimeout = 1\ndevice = 0\nvalidate = true\nstrict = true\ntag = "smoke"\n'
        '[run]\ntimeout = 2.5\nupdate-baseline = true\nkeyword = ["a b", "c"]\njson = "out.json"\n'
    )
    variables = {"VKRUN_SEED": "2", "VKRUN_JOBS": "2", "VKRUN_SANITIZE": "never"}
    assert CliRunner().invoke(app, ["run", "-j3", "--no-validate"], env=variables).exit_code == 3
    assert (given["jobs"], given["seed"], given["timeout"], given["device"]) == (3, 2, 2.5, "0")
    assert (given["validate"], given["update_baseline"]) == (False, True)
    assert (given["strict"], given["sanitize"]) == (True, "never")
    assert (given["keyword"], given["tag"], given["json"]) == (["a b", "c"], ["smoke"], Path("out.json"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sed = 1", "vkrun.toml: unknown option 'sed'; did you mean 'seed'?"),
        ("[rum]", "did you mean 'run'?"),
        ("[merge]\nseed = 1", "unknown option of merge 'seed'"),
        ("seed = [1]", "takes a single value"),
        ("seed = ", "vkrun.toml: Invalid value"),
        ("seed = 1.5", "--seed"),
    ],
)
def test_a_bad_settings_file_is_refused(text, message):
    Path("vkrun.toml").write_text(text)
    finished = CliRunner().invoke(app, ["run", "cases.yaml"])
    assert finished.exit_code == 2
    assert message in finished.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--json .", "it is a folder"),
        ("--junit cases.yaml/report.xml", "cases.yaml is not a folder"),
        ("--html cases.yaml", "also an input"),
        ("--coverage cases.yaml", "also an input"),
        ("--json vkrun.toml", "also an input"),
        ("--json /dev/full", "No space left"),
        ("--coverage out.info --sanitize never", "comes from the sanitizer"),
        ("bundled:smok", "did you mean 'bundled:smoke'"),
        ("--json same --html ./same", "also another report"),
        ("--artifacts cases.yaml", "cases.yaml is not a folder"),
        ("--baseline none.yaml", "no such baseline"),
        ("--baseline cases.yaml --update-baseline", "a baseline is a list"),
        ("--update-baseline", "needs --baseline"),
        ("--kernel niave", "did you mean 'naive'"),
        ("--shard 0/2", "I/N"),
        ("--timeout 0", "above 0"),
        ("--timeout nan", "above 0"),
        ("-j 0", "1 or more"),
        ("-k absent", "no case"),
        ("--specialize sometimes", "--specialize"),
    ],
)
def test_bad_usage_exits_2_before_a_device_is_sought(arguments, message):
    finished = CliRunner().invoke(app, ["run", "cases.yaml", "--device", "none", *arguments.split()])
    assert finished.exit_code == 2
    assert message in finished.stderr
    assert Path("cases.yaml").read_text() == CASES


SHADER_CASES = """cases:
  - {name: sum, op: add, inputs: {a: {shape: [2]}, b: {shape: [2]}}}
  - name: unselected
    inputs: {x: {file: x.npy}}
    outputs: {y: {shape: [1]}}
    reference: hooks.py:same
    shader: {file: shader.comp, threads: [1]}
"""


@pytest.mark.parametrize("command", ["run", "bench"])
@pytest.mark.parametrize("file", ["shader.comp", "included.glsl", "hooks.py", "imported.py", "x.npy", "link"])
def test_a_report_replaces_no_file_that_a_case_reads(command, file):
    Path("cases.yaml").write_text(SHADER_CASES)
    Path("shader.comp").write_text('#version 450\n#include "included.glsl"\n')
    Path("link").symlink_to("shader.comp")
    for name in "included.glsl", "hooks.py", "imported.py":
        Path(name).touch()
    np.save("x.npy", [1.0])
    finished = CliRunner().invoke(
        app, [command, "cases.yaml", "-k", "sum", "--device", "none", "--html", file]
    )
    assert (finished.exit_code, finished.stderr) == (
        2,
        f"vkrun: cannot write {file}: it is also an input of this run\n",
    )


def test_bundled_files_go_by_name_from_any_folder():
    listed = CliRunner().invoke(app, ["list", "bundled:smoke", "bundled:examples/conv.yaml"]).stdout
    assert "example-conv" in listed
    assert paths.expand_bundled(Path("bundled:networks")) == paths.CONFIGS / "networks"
    assert RunOptions().command(paths.CONFIGS / "smoke.yaml", "one") == "vkrun run bundled:smoke -k one"


def test_the_simulated_devices_are_listed():
    assert "sim:amd [AMD" in CliRunner().invoke(app, ["devices", "--simulated"]).stdout


def test_help_loads_nothing_heavy_and_needs_no_vulkan():
    command = [sys.executable, "-X", "importtime", "-m", "vkrun", "--help"]
    finished = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"VKRUN_LOADER": "none"}
    )
    imported = {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}
    assert finished.returncode == 0
    assert "typer" in imported
    assert not imported & {"numpy", "vulkan", "jinja2", "pebble", "ruamel.yaml", "hypothesis"}
