"""A program that was written against version 0.1.0 keeps working. Additions are welcome."""

import json
import runpy
from pathlib import Path

import pytest

HERE = Path(__file__).parent
RELEASED = json.loads((HERE / "stored/surface.json").read_text())


@pytest.fixture(scope="module")
def surface():
    return runpy.run_path(HERE / "surface.py")


def broken_calls(old, new):
    """Each way in which a call that was right would now fail, or mean something else."""
    by_name = {each["name"]: each for each in new}
    for position, before in enumerate(old):
        if before["kind"].startswith("VAR_"):
            if before["kind"] not in [each["kind"] for each in new]:
                yield f"no *{before['name']}"
        elif (after := by_name.get(before["name"])) is None:
            yield f"no {before['name']}"
        elif before["default"] not in (None, after["default"]):
            yield f"{before['name']} has another default"
        elif after["kind"] not in (before["kind"], "POSITIONAL_OR_KEYWORD"):
            yield f"{before['name']} is passed in another way"
        elif before["kind"] != "KEYWORD_ONLY" and new.index(after) != position:
            yield f"{before['name']} has moved"
    for name in by_name.keys() - {each["name"] for each in old}:
        if by_name[name]["default"] is None and not by_name[name]["kind"].startswith("VAR_"):
            yield f"{name} is new and required"


def test_every_export_takes_the_calls_that_it_took(surface):
    old, new = RELEASED["functions"], surface["functions"]()
    assert old.keys() - new.keys() == set()
    assert [f"{name}: {how}" for name in old if old[name] for how in broken_calls(old[name], new[name])] == []


@pytest.mark.parametrize(
    ("changed", "breaks"),
    [
        (lambda x, stride=1, *, device=None, more=0: None, False),
        (lambda x, more=0, stride=1, *, device=None: None, True),
        (lambda x, stride=2, *, device=None: None, True),
        (lambda x, *, stride=1, device=None: None, True),
        (lambda x, stride=1, *, device=None, more: None, True),
        (lambda x, stride=1: None, True),
    ],
)
def test_a_changed_signature_is_noticed(surface, changed, breaks):
    old, new = map(surface["parameters"], (lambda x, stride=1, *, device=None: None, changed))
    assert any(broken_calls(old, new)) == breaks


def test_every_command_takes_the_flags_that_it_took(surface):
    old, new = RELEASED["commands"], surface["commands"]()
    assert old.keys() - new.keys() == set()
    for name in filter(old.get, old):
        before, after = old[name], new[name]
        assert (after["default"], after["switch"]) == (before["default"], before["switch"]), name
        assert after["required"] <= before["required"] and after["repeats"] >= before["repeats"], name
        assert set(after["choices"]) >= set(before["choices"]), name
    required = [name for name in new.keys() - old.keys() if new[name] and new[name]["required"]]
    assert [name for name in required if name.split()[0] in old] == []


def test_the_pytest_plugin_takes_the_options_that_it_took(surface):
    assert RELEASED["pytest"].keys() <= set(surface["pytest_options"]())
