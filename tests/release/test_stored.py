"""What users stored with version 0.1.0 opens whole, and today's reports still have its fields."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

import vkrun
from vkrun.batch.baseline import Baseline
from vkrun.bench.results import BenchReport, Ceilings, Measurement, Timing
from vkrun.check.verdict.run import run_case
from vkrun.cli.app import app
from vkrun.frontends.cases.load import load_cases
from vkrun.report.bench import bench_json
from vkrun.report.compare.changes import compare
from vkrun.report.compare.reading import read_side
from vkrun.report.json_file import read_json, to_json

STORED = Path(__file__).parent / "stored"


def document(path):
    return json.loads(path.read_text())


def leaves(value, place=""):
    """Each plain value of a JSON document, by its place."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, f"{place}/{key}")
    else:
        yield place, value


def fields(value):
    """The places with their types. A list's items count as one."""
    found = ((place.split("/"), leaf) for place, leaf in leaves(value) if leaf is not None)
    return {(*(part for part in parts if not part.isdigit()), type(leaf)) for parts, leaf in found}


@pytest.fixture(scope="module")
def today(tmp_path_factory):
    """A folder with the reports of the stored cases against the stored baseline."""
    folder = tmp_path_factory.mktemp("today")
    reports = {"json": folder / "run.json", "junit": folder / "junit.xml"}
    assert vkrun.run(STORED / "cases", jobs=1, baseline=STORED / "baseline.yaml", **reports).ok
    return folder


def test_the_cases_keep_their_ids_and_verdicts(today):
    old, new = read_side(STORED / "run.json"), read_side(today / "run.json")
    assert list(new.entries) == list(old.entries)
    changes = compare(old, new, 0.05).changes
    assert {change.id: change.new.status for change in changes if change.kind != "same"} == {
        "misexpected": "xfail",
        "wrong": "xfail",
    }


def test_the_case_files_that_it_wrote_still_fail_or_pass(gpu):
    results = [run_case(case, gpu) for case in load_cases([STORED / "written"])]
    assert [(result.op, result.status) for result in results] == [
        ("add", "fail"),
        ("conv", "pass"),
        ("mul", "fail"),
    ]
    assert "got 8" in results[2].message


def test_the_baseline_keeps_its_reasons():
    entries = Baseline.read(STORED / "baseline.yaml").entries
    assert [(entry.id, entry.status, entry.reason[:9]) for entry in entries] == [
        ("misexpected", "fail", "y: 1 of 2"),
        ("wrong", "fail", "y: 7 of 8"),
    ]


@pytest.mark.parametrize("name", ["run.json", "shard-1.json"])
def test_a_run_report_is_read_and_written_with_nothing_lost(name):
    again = json.loads(to_json(read_json(STORED / name)))
    assert dict(leaves(document(STORED / name))).items() <= dict(leaves(again)).items()


def test_its_shards_merge(tmp_path):
    shards = [str(STORED / f"shard-{index}.json") for index in (1, 2)]
    merged = CliRunner().invoke(app, ["merge", *shards, "--json", str(tmp_path / "whole.json")])
    assert (merged.exit_code, merged.stderr) == (1, "")
    assert read_json(tmp_path / "whole.json").summary == document(STORED / "run.json")["summary"] | {
        "unproven": 0
    }


def test_a_run_report_has_every_field_that_it_had(today):
    assert fields(document(STORED / "run.json")) <= fields(document(today / "run.json"))


def test_junit_has_every_attribute_and_property_that_it_had(today):
    def names(path):
        root = ElementTree.parse(path).getroot()
        attributes = {(element.tag, name) for element in root.iter() for name in element.attrib}
        named = [*root.iter("property"), *root.iter("testcase")]
        return attributes | {(element.get("classname"), element.get("name")) for element in named}

    assert names(STORED / "junit.xml") <= names(today / "junit.xml")


def test_a_bench_report_has_every_field_that_it_had_and_compares(tmp_path):
    old = read_side(STORED / "bench.json")
    timing = Timing("vector", 10 * old.entries["argmax"].timing.microseconds, 0.0, 0.0, 1.0, 1)
    case = Measurement(
        "argmax", "built-in", "argmax", "float32", "strict", 4, 24, timing=timing, peers={"torch": 1.0}
    )
    report = BenchReport(old.device, Ceilings(1.0, 1.0, 1.0), [case], {"torch": "2"})
    (tmp_path / "bench.json").write_text(bench_json(report))
    assert fields(document(STORED / "bench.json")) <= fields(document(tmp_path / "bench.json"))
    changes = compare(old, read_side(tmp_path / "bench.json"), 0.05).changes
    assert [(change.id, change.kind) for change in changes] == [
        ("argmax", "slower"),
        ("one-step", "went"),
        ("wrong", "went"),
    ]
    assert changes[0].ratio.value == pytest.approx(10)
