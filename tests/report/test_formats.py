import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from vkrun.check.verdict.result import Result, Status
from vkrun.ir.errors import UsageError
from vkrun.report.destinations import Destinations
from vkrun.report.json_file import read_json, to_json
from vkrun.report.junit_file import to_junit
from vkrun.report.terminal import Terminal


def show(report):
    terminal = Terminal(len(report.cases))
    terminal.advance(report.device, len(report.cases), report.cases)
    terminal.finish(report)


def test_json_has_the_documented_fields_and_reads_back(report, tmp_path):
    document = json.loads(to_json(report))
    assert (document["version"], document["device"]["driver_version"]) == (1, "Mesa 26")
    assert document["summary"] == dict.fromkeys(Status, 1) | {"fail": 2, "pipelines": 2}
    assert document["cases"][0] == {
        "id": "a-pass",
        "status": "pass",
        "op": "add",
        "kernel": "naive",
        "message": "why pass",
        "seconds": 0.25,
        "findings": [],
        "sanitized": "none",
        "sanitized_reason": "",
    }
    for written in report, replace(report, cases=[], shard=None, _selection=""):
        Destinations(json=tmp_path / "report.json").write(written)
        assert read_json(tmp_path / "report.json") == written


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:100], "not a JSON report"),
        (lambda text: "[]", "not a report"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "version 2"),
        (lambda text: text.replace('"status": "pass"', '"status": "fine"'), r"cases\.0\.status"),
        (lambda text: text.replace('"index": 1', '"index": 3'), "I/N"),
    ],
)
def test_a_bad_report_is_refused(report, tmp_path, spoil, message):
    (tmp_path / "report.json").write_text(spoil(to_json(report)))
    with pytest.raises(UsageError, match=message):
        read_json(tmp_path / "report.json")


def test_junit_fails_exactly_what_fails_the_run(report, shown):
    suite = ElementTree.fromstring(to_junit(report).encode()).find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["11", "5", "3", "2"]
    failed = [case for case in suite.iter("testcase") if len(case) and case[0].tag != "skipped"]
    assert [case[0].get("type") for case in failed] == [result.status for result in report.failures]
    assert failed[-1].get("name") == failed[-1][0].get("message") == shown
    assert failed[-1][0].text == f"{shown}\nsecond line\nreproduce: vkrun run {shown}"


def test_the_terminal_shows_text_as_text(report, shown, capsys):
    show(report)
    output = capsys.readouterr().out
    assert all(line.isprintable() for line in output.split("\n"))
    assert f"FAIL    {shown} ({shown})\n        {shown}\n        second line\n" in output
    assert "1 skipped: why skip" in output
    assert "FAILED: 1 pass, 2 fail, 1 unproven, 1 error, 1 crash, 1 timeout, 1 skip, 1 xfail" in output


def test_a_run_that_checked_nothing_says_so(report, capsys):
    show(replace(report, cases=[Result("a", Status.SKIP, message="no float16")]))
    assert "every case was skipped, so nothing was checked\nFAILED" in capsys.readouterr().out


def test_one_file_that_cannot_be_written_costs_no_other(report, tmp_path):
    with pytest.raises(UsageError, match="cannot write"):
        Destinations(json=tmp_path, junit=tmp_path / "report.xml").write(report)
    assert (tmp_path / "report.xml").exists()
