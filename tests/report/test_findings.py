"""A warning, a sample and what a shader printed reach every report."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from vkrun.check.verdict.result import Result, Status
from vkrun.ir.findings import Finding, Severity
from vkrun.report.destinations import Destinations
from vkrun.report.html_page import to_html
from vkrun.report.json_file import read_json
from vkrun.report.junit_file import to_junit
from vkrun.report.lcov_file import to_lcov
from vkrun.report.terminal import WARNED_IN_FULL, Terminal

WARNING = Finding("bounds", Severity.WARNING, "reads <x>[9]\x1b\n  7 | x[i + 1]", "my.comp", 7)
RACE = Finding("race", Severity.ERROR, "two write tile[0]", "my.comp", 12)
SHOWN = r"my.comp:7: warning: bounds: reads <x>[9]\x1b"


@pytest.fixture
def found(report):
    cases = [
        Result("plain", Status.PASS, sanitized="all", coverage={"my.comp": {7: 2, 9: 0, 12: 0}}),
        Result("warned", Status.PASS, findings=(WARNING,), coverage={"my.comp": {7: 1, 12: 4}}),
        Result("large", Status.PASS, sanitized="sample", sanitized_reason="8 of 900", printed="i = <3>\n"),
        Result("racy", Status.FAIL, message="there are findings", findings=(RACE,)),
    ]
    return replace(report, cases=cases, shard=None, _selection="", date="2026-01-02T03:04:05+00:00")


def terminal_text(report, capsys):
    terminal = Terminal(len(report.cases))
    terminal.advance(report.device, len(report.cases), report.cases)
    terminal.finish(report)
    return capsys.readouterr().out


def test_the_terminal(found, capsys):
    output = terminal_text(found, capsys)
    assert f"WARN    warned\n        {SHOWN}\n          7 | x[i + 1]\n" in output
    assert "PASS    large\n        printed:\n          i = <3>\n" in output
    assert f"FAIL    racy\n        there are findings\n        {RACE}\n" in output
    assert "plain" not in output
    last = "FAILED: 3 pass, 1 fail, 1 warning in 3.5 s (2 pipelines; 1 case only sampled by the sanitizer)"
    assert output.endswith(f"{last}\n")
    assert str(found) == last
    assert last in repr(found)


def test_the_warnings_of_a_long_sweep_are_folded_and_a_rare_one_still_shows(found, capsys):
    sweep = [
        Result(f"size{n}", Status.PASS, findings=(replace(WARNING, message=f"reads x[{n}]"),))
        for n in range(50)
    ]
    rare = Result("rare", Status.PASS, findings=(replace(WARNING, line=8),))
    output = terminal_text(replace(found, cases=[*sweep, rare]), capsys)
    assert f"WARN    size{WARNED_IN_FULL} and {49 - WARNED_IN_FULL} more: my.comp:7: warning" in output
    assert "WARN    rare: my.comp:8: warning" in output
    assert "PASSED: 51 pass, 51 warnings" in output


def test_json_keeps_all_but_the_coverage(found, tmp_path):
    Destinations(json=tmp_path / "report.json").write(found)
    document = json.loads((tmp_path / "report.json").read_text())
    assert (document["warnings"], document["sampled"]) == (1, 1)
    assert document["cases"][3]["findings"] == [
        {"kind": "race", "severity": "error", "message": "two write tile[0]", "file": "my.comp", "line": 12}
    ]
    without = [replace(result, coverage=None) for result in found.cases]
    assert read_json(tmp_path / "report.json") == replace(found, cases=without)


def test_junit(found):
    root = ElementTree.fromstring(to_junit(found).encode())
    plain, warned, large, racy = root.iter("testcase")
    assert root.find("testsuite").get("timestamp") == found.date
    assert len(plain) == 0
    assert warned.find("properties/property").attrib == {"name": "warning", "value": SHOWN}
    assert SHOWN in warned.findtext("system-err")
    assert large.find("properties/property").get("value") == "sanitized sample: 8 of 900"
    assert large.findtext("system-out") == "i = <3>\n"
    assert str(RACE) in racy.findtext("failure")


def test_html(found):
    page = to_html(replace(found, cases=found.cases[:3]))
    assert "passed, with 1 warning" in page
    assert page.index(">warn</b><code>warned") < page.index("<code>plain")
    for text in "reads &lt;x&gt;[9]\\x1b", "i = &lt;3&gt;", "sanitized sample: 8 of 900", found.date:
        assert text in page


def test_coverage_adds_up_over_the_cases(found):
    assert to_lcov(found) == "SF:my.comp\nDA:7,3\nDA:9,0\nDA:12,4\nLF:3\nLH:2\nend_of_record\n"
