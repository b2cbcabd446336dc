import json
from dataclasses import replace
from pathlib import Path

import pytest
from typer.testing import CliRunner

from vkrun.bench.results import BenchReport, Ceilings, Measurement, Pace, Timing
from vkrun.check.verdict.result import Result, Status
from vkrun.cli.app import app
from vkrun.ir.device_info import DeviceInfo
from vkrun.ir.findings import weak
from vkrun.report.bench import bench_json
from vkrun.report.json_file import to_json

DEVICE = DeviceInfo(0, "A card", "discrete", "its driver", "1.0", "1.3.0")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def compare(old, new, *flags):
    """The exit status, the JSON report and the output."""
    Path("old.json").write_text(old)
    Path("new.json").write_text(new)
    finished = CliRunner().invoke(app, ["compare", "old.json", "new.json", "--json", "out.json", *flags])
    return (
        finished.exit_code,
        finished.exit_code < 2 and json.loads(Path("out.json").read_text()),
        finished.output,
    )


def ran(report, **statuses):
    cases = [Result(name, Status(status)) for name, status in statuses.items() if status]
    return to_json(replace(report, cases=cases))


def timed(microseconds, spread=0.01, device=DEVICE, **more):
    timing = Timing("tiled", microseconds, spread, 0.0, 0.0, 1, **more)
    case = Measurement("case", "file", "case", "float32", "strict", 1, 1, timing=timing)
    return bench_json(BenchReport(device, Ceilings(1.0, 1.0, None), [case], {}))


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        ("pass", "pass", "same"),
        ("fail", "fail", "same"),
        ("pass", "crash", "broke"),
        ("pass", "unproven", "broke"),
        ("pass", "flaky", "broke"),
        ("pass", "xfail", "broke"),
        ("skip", "fail", "broke"),
        ("fail", "pass", "mended"),
        ("xfail", "xpass", "mended"),
        ("fail", "timeout", "changed"),
        ("pass", "skip", "changed"),
        (None, "fail", "appeared"),
        ("pass", None, "went"),
    ],
)
def test_a_case_that_broke_or_no_longer_runs_fails_two_runs(report, old, new, change):
    reports = ran(report, case=old, other="pass"), ran(report, case=new, other="pass")
    assert compare(*reports)[0] == (old == "pass" != new or change == "broke")
    status, document, output = compare(*reports, "--allow-missing")
    assert {case["id"]: case["change"] for case in document["cases"]} == {"case": change, "other": "same"}
    assert status == (change == "broke")
    assert (f"\n{change} " in output) == (change != "same")


def test_a_new_warning_is_a_change(report):
    warned = to_json(
        replace(report, cases=[Result("case", Status.PASS, findings=(weak("zeros would pass"),))])
    )
    status, document, output = compare(ran(report, case="pass"), warned)
    assert (status, document["summary"]["changed"]) == (0, 1)
    assert "zeros would pass" in output


def test_a_comparison_that_could_not_have_failed_does_not_pass(report):
    status, _, output = compare(ran(report, one="pass"), ran(report, two="pass"))
    assert (status, "nothing was compared" in output) == (1, True)
    status, _, output = compare(ran(report, one="pass"), ran(replace(report, stopped="SIGINT"), one="pass"))
    assert (status, "stopped early" in output) == (1, True)


@pytest.mark.parametrize(
    ("new", "flags", "change"),
    [
        (timed(104), [], "same"),
        (timed(120), [], "slower"),
        (timed(120, spread=0.3), [], "same"),
        (timed(120), ["--max-slowdown", "25%"], "same"),
        (timed(104), ["--max-slowdown", "3"], "slower"),
        (timed(80), [], "faster"),
    ],
    ids=range(6),
)
def test_a_slowdown_must_pass_the_limit_and_the_noise(new, flags, change):
    status, document, _ = compare(timed(100), new, *flags)
    assert (document["cases"][0]["change"], status) == (change, change == "slower")


def test_on_a_processor_the_steadier_yardstick_decides():
    def ratio(old, new):
        return compare(old, new)[1]["cases"][0]["ratio"]

    def paces(steady, unsteady):
        return {"throughput": Pace(unsteady, 0.2), "latency": Pace(steady, 0.05)}

    old = timed(100, paces=paces(50, 50), cores_used=4)
    assert ratio(old, timed(300, paces=paces(150, 100))) == 1
    assert ratio(old, timed(60, paces=paces(25, 60), cores_used=3.8)) == 1.2
    assert ratio(old, timed(400, paces=paces(200, 200), cores_used=1)) == 4
    assert ratio(old, timed(300, paces=paces(150, 150), device=replace(DEVICE, driver_version="2.0"))) == 3


def test_users_text_stays_text(report, shown):
    odd = replace(report.cases[-1], id=f"a|b`c {report.cases[-1].id}")
    old, new = (to_json(replace(report, cases=[each])) for each in (replace(odd, status=Status.PASS), odd))
    _, _, output = compare(old, new, "--html", "out.html", "--markdown", "out.md")
    assert f"a|b`c {shown}" in output
    assert f"| broke | `` a\\|b`c {shown} `` | pass | fail | `{shown}` |\n" in Path("out.md").read_text()
    assert "<img" not in Path("out.html").read_text()
    assert "&lt;img" in Path("out.html").read_text()


@pytest.mark.parametrize(
    ("new", "flags", "message"),
    [
        ('{"version": 1, "device": {}, "warmup": []}', [], "--warmup"),
        ("{", [], "not a JSON report"),
        (timed(1).replace('"microseconds": 1', '"microseconds": 0'), [], "above 0"),
        (timed(1).replace('"spread": 0.01', '"spread": NaN'), [], "0 or more"),
        (timed(1).replace('"version": 1', '"version": 9'), [], "version 9"),
        (None, [], "two of one kind"),
        (timed(1), ["--max-slowdown", "-1"], "percentage"),
        (timed(1), ["--markdown", "old.json"], "also an input"),
    ],
    ids=range(8),
)
def test_refusals(report, new, flags, message):
    status, _, output = compare(timed(1), new or to_json(report), *flags)
    assert (status, message in output) == (2, True)
