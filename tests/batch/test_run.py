"""`vkrun run`, `merge`, `vkrun.run` and `vkrun validate`, on a device."""

import os
import pty
import shlex
from contextlib import suppress

import pytest

import vkrun
from vkrun.backends.vulkan import list_devices
from vkrun.batch.options import RunOptions
from vkrun.cli.options import exit_status
from vkrun.frontends.cases.load import load_cases
from vkrun.ops import plans

SCRIPT = "import vkrun; print('once'); print(vkrun.run('cases.yaml').summary['pass'])"


def test_a_failure_exits_1_and_its_command_reproduces_it(project):
    project.write(project.addition("sum"), project.wrong_addition("it's [red]", sweep={"N": [1]}))
    first = project.vkrun("run", "cases.yaml", "--seed", "7", "--json", "new/report.json")
    assert (first.returncode, first.stderr) == (1, "")
    assert "FAIL    it's [red][N=1]" in first.stdout
    assert "1 pass, 1 fail" in first.stdout
    assert "\x1b" not in first.stdout
    failure = project.report("new/report.json")["cases"][1]
    program, *arguments = shlex.split(failure["reproduce"])
    assert (program, arguments[-2:]) == ("vkrun", ["--seed", "7"])
    assert project.vkrun(*arguments, "--json", "report.json", "--artifacts", "saved").returncode == 1
    assert project.statuses() == {failure["id"]: "fail"}
    assert list((project.folder / "saved").rglob("*.npy"))


def test_a_command_holds_no_control_character_and_names_the_same_case():
    name = "a\x1b[2J\n'é\\"
    command = RunOptions(validate=True).command(None, name)
    assert command.isprintable()
    echoed = os.popen(f"bash -c {shlex.quote('printf %s, ' + command)}").read()
    assert echoed == f"vkrun,run,-k,{name},--validate,"


def test_a_terminal_gets_a_progress_bar_and_colour(project):
    project.write(project.addition("sum"))
    ours, theirs = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | {
        "TERM": "xterm"
    }
    shown = b""
    with project.start("-m", "vkrun", "run", "cases.yaml", stdout=theirs, env=environment) as process:
        os.close(theirs)
        with suppress(OSError):  # how a terminal tells its end
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    assert process.returncode == 0
    assert b"1/1" in shown
    assert b"\x1b[1;32mPASSED" in shown


def test_a_closed_pipe_does_not_cost_the_report(project):
    project.write(project.addition("sum"))
    with project.start("-m", "vkrun", "run", "cases.yaml", "--json", "report.json") as process:
        process.stdout.close()
        assert process.stderr.read() == ""
    assert process.returncode == 0
    assert project.statuses() == {"sum": "pass"}


@pytest.mark.parametrize("arguments", [["script.py"], ["-"]], ids=["script", "stdin"])
def test_the_function_needs_no_main_guard(project, arguments):
    project.write(project.addition("sum"))
    (project.folder / "script.py").write_text(SCRIPT)
    finished = project.python(*arguments, input=SCRIPT)
    assert (finished.stdout, finished.stderr) == ("once\n1\n", "")


def test_a_glob_that_matches_nothing_is_not_the_bundled_suite(tmp_path):
    with pytest.raises(vkrun.Error, match="empty"):
        vkrun.run(tmp_path.glob("*.yaml"))


def test_every_kernel_runs_under_all(project, gpu):
    path = project.write(
        project.addition("sum"), project.addition("pinned", kernel="naive"), project.hooked("right")
    )
    names = plans.accepting(load_cases([path])[0].problem, gpu.limits)
    report = vkrun.run(path, kernel="all")
    assert [result.id for result in report.cases] == [
        *(f"sum@{name}" for name in names),
        "pinned@naive",
        "right@copy.comp",
    ]
    assert [result.kernel for result in report.cases] == [*names, "naive", "copy.comp"]
    assert report.ok


def test_pipelines_are_counted_once_across_workers(project):
    inputs = {"a": {"shape": ["$N", 3]}, "b": {"shape": [3]}}
    path = project.write({"name": "sum", "op": "add", "sweep": {"N": list(range(2, 12))}, "inputs": inputs})
    generic = vkrun.run(path, jobs=2, kernel="naive")
    assert (generic.summary["pass"], generic.summary["pipelines"]) == (10, 1)
    assert vkrun.run(path, jobs=2, specialize="always").summary["pipelines"] == 10


def test_shards_merge_into_the_whole_run(project):
    project.write(project.addition("sum", sweep={"N": list(range(8))}))
    for index in 1, 2:
        vkrun.run(
            project.folder / "cases.yaml", shard=f"{index}/2", jobs=1, json=project.folder / f"{index}.json"
        )
    assert project.vkrun("merge", "1.json", "2.json", "--json", "report.json").returncode == 0
    assert project.statuses() == {f"sum[N={number}]": "pass" for number in range(8)}
    assert project.report()["summary"]["pipelines"] == 1
    partial = project.vkrun("merge", "2.json", "--json", "partial.json")
    assert (partial.returncode, partial.stderr) == (2, "vkrun: missing shard 1/2\n")
    assert not (project.folder / "partial.json").exists()


def test_a_known_failure_is_excused_and_not_tried_again(project):
    baseline = project.folder / "known.yaml"
    baseline.write_text(
        "- {id: wrong, status: fail, reason: bug 1}\n- {id: sum, status: crash, reason: bug 2}\n"
    )
    report = vkrun.run(
        project.write(project.hooked("wrong"), project.addition("sum")), baseline=baseline, jobs=1
    )
    assert [result.status for result in report.cases] == ["xfail", "xpass"]
    assert len(project.pids("wrong")) == 1
    assert not report.ok


@pytest.mark.parametrize(
    ("arguments", "environment"),
    [
        (["--device", "no such device"], {}),
        ([], {"VK_DRIVER_FILES": "none.json"}),
        ([], {"VKRUN_LOADER": "./none.so"}),
    ],
    ids=["name", "driver", "loader"],
)
def test_no_device_exits_3(project, arguments, environment):
    project.write(project.addition("sum"))
    finished = project.vkrun("run", "cases.yaml", *arguments, env=os.environ | environment)
    assert finished.returncode == 3
    assert ("Install" if environment else "no such device") in finished.stderr
    assert "Traceback" not in finished.stderr


def test_validate_runs_every_device_against_its_own_baseline(project):
    project.write(project.wrong_addition("wrong"))
    assert (
        project.vkrun("validate", "cases.yaml", "-j", "1", "-k", "wrong", "--update-baseline").returncode == 0
    )
    assert project.vkrun("validate", "--out", "second", "cases.yaml").returncode == 0
    reports = sorted((project.folder / "second").glob("*.json"))
    assert sorted(project.report(report)["device"]["index"] for report in reports) == [
        device.index for device in list_devices()
    ]
    for report in reports:
        assert project.statuses(report) == {"wrong": "xfail"}
        assert report.with_suffix(".html").exists() and report.with_suffix(".xml").exists()


def test_strict_fails_a_warning_and_a_report_that_fails_late_is_no_usage_error(project, capsys):
    path, page, lines = (
        project.write(project.straying("stray")),
        project.folder / "page",
        project.folder / "lines",
    )
    (project.folder / "known.yaml").write_text("- {id: stray, status: fail}")  # spares the second try
    with (project.folder / "hooks.py").open("a") as hooks:
        hooks.write("Path(__file__).with_name('page').mkdir(exist_ok=True)\n")
    with pytest.raises(vkrun.Error, match="after the cases ran: cannot write") as caught:
        vkrun.run(
            path, strict=True, baseline=project.folder / "known.yaml", html=page, coverage=lines, quiet=False
        )
    assert exit_status(caught.value) == 1
    output = capsys.readouterr().out
    assert "copy.comp:16: warning: bounds: " in output
    assert "-k stray --strict" in output
    assert "lines ran; never: 18\n" in output
    assert "PASSED: 1 xfail, 1 warning in" in output
    assert f"SF:{project.folder / 'copy.comp'}\n" in lines.read_text()
