"""Folders that were exported and moved, replayed from C under the validation layer and the sanitizers."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from typer.testing import CliRunner

import vkrun
from vkrun.backends.c.bundle import Bundle, Port, Trial
from vkrun.backends.c.folder import write_folder
from vkrun.check.verdict.result import CheckOptions
from vkrun.check.verdict.run import judge_plan, run_case
from vkrun.cli.app import app
from vkrun.frontends.cases.graph import plan_case
from vkrun.frontends.cases.load import load_cases
from vkrun.frontends.export.checks import check_of
from vkrun.frontends.export.target import target_of
from vkrun.ir.plan import Role
from vkrun.numerics.intervals import Expected
from vkrun.ops.registry import families, family_of

ROOT = Path(__file__).parents[2]
UNDEFINED = ["-fsanitize=address,undefined"]
FAMILIES = load_cases([Path(__file__).parent / "data/families.yaml"])
EXAMPLES = {case.name: case for case in load_cases([ROOT / "configs/examples"])}


def halving(workshop, body, **changes):
    file = workshop.data / "cases.yaml"
    text = file.read_text().replace("y[i] = halved(x[i])", body)
    for old, new in changes.values():
        text = text.replace(old, new)
    file.write_text(text)
    return workshop.case("halve")


def test_each_family_has_a_case():
    built_in = {type(family) for family in families().values() if type(family).__module__.startswith("vkrun")}
    assert {type(family_of(case.op)) for case in FAMILIES} == built_in


@pytest.mark.parametrize("case", FAMILIES, ids=lambda case: case.id)
def test_a_case_of_each_family(workshop, case):
    if case.kernel == "matrix" and not workshop.gpu.limits.fragment:
        case = replace(case, kernel=None)
    assert "other bits" not in workshop.passes(workshop.export(case))
    assert workshop.notes == []


@pytest.mark.parametrize("name", ["example-texture-pool", "example-pointers", "example-blocked-depthwise"])
def test_a_users_shader(workshop, name):
    assert "the same bits" in workshop.passes(workshop.export(EXAMPLES[name]))


def test_all_that_a_plan_can_bind(workshop):
    folder = workshop.export(workshop.case("everything"))
    assert re.search(r"time: [\d.]+ us", workshop.passes(folder, "--device", "0", flags=UNDEFINED))
    plan, schema = (json.loads((folder / name).read_text()) for name in ("plan.json", "plan.schema.json"))
    jsonschema.validate(plan, schema)
    names = {check["name"] for check in plan["test"]["checks"]}
    assert names == {"y", "share", "the bits of count", *(f"picture.{letter}" for letter in "rgba")}
    workshop.compile(
        folder / "main.c",
        ["-fsyntax-only", "-x", "c++", "-std=c++11", "-Wall", "-Wextra", "-pedantic", "-Werror"],
    )


@pytest.mark.parametrize(
    ("body", "message", "flags"),
    [
        ("y[i] = halved(x[i]) * (i == 5 ? 1.001 : 1)", "y: 1 of 8 elements are wrong", UNDEFINED),
        ("if (i < 7) y[i] = halved(x[i])", "y[7] is nan", []),
        ("y[i] = abs(x[i]) > 100 ? 0 : halved(x[i])", "elements are wrong", []),  # not on the usual data
    ],
)
def test_a_wrong_shader_exits_1(workshop, body, message, flags):
    status, said = workshop.replay(workshop.export(halving(workshop, body)), flags=flags)
    assert status == 1 and message in said and said.endswith("FAIL\n")
    assert workshop.notes


def test_a_wrong_channel_of_a_packed_format_and_a_changed_member_exit_1(workshop):
    shader, cases = workshop.data / "everything.comp", workshop.data / "cases.yaml"
    text = shader.read_text().replace("0.6, 1));", "0.61, 1));\n    pairs[1].count = 0;")
    shader.write_text(text.replace("rgba8", "rgb10_a2"))
    cases.write_text(cases.read_text().replace("rgba8", "rgb10_a2"))
    status, said = workshop.replay(workshop.export(workshop.case("everything")), flags=[])
    assert status == 1 and re.findall(r"(.*): 1 of", said) == ["picture.b", "the bits of count"]


def test_a_write_past_an_output_exits_1(workshop):
    case = halving(workshop, "y[i] = halved(x[i]); y[i + 8] = 0")
    options = CheckOptions(artifacts=workshop.folder / "saved", sanitize="never")
    assert run_case(case, workshop.gpu, options=options).status == "fail"
    status, said = workshop.replay(next(options.artifacts.iterdir()), flags=[])
    assert status == 1 and "a shader wrote past y" in said


def test_a_feature_that_no_capability_tells_is_enabled(workshop):
    source = workshop.data / "halve.comp"
    zeroed = "#extension GL_EXT_null_initializer : require\nshared float zero = {};\nvoid main"
    source.write_text(source.read_text().replace("void main", zeroed))
    workshop.passes(workshop.export(halving(workshop, "y[i] = halved(x[i]) + zero")), flags=[])


def test_a_case_that_watch_saved(workshop):
    """The program that is watched is itself a replay."""
    folder, saved = workshop.export(workshop.case("halve")), workshop.folder / "saved"
    program = workshop.compile(folder / "main.c", [])
    watch = ["watch", "--save", saved, "--", program, folder, "--no-time"]
    assert CliRunner().invoke(app, list(map(str, watch)), catch_exceptions=False).exit_code == 0
    [case] = load_cases([saved])
    assert "the same bits" in workshop.passes(workshop.export(case), flags=[])


def test_an_unpack_that_computes_is_refused(workshop):
    hooks = "outputs: {y: {shape: [8], pack: halve.py:same, unpack: halve.py:doubled}}"
    case = halving(workshop, "y[i] = halved(halved(x[i]))", y=("outputs: {y: {shape: [8]}}", hooks))
    with pytest.raises(vkrun.Error, match="does more than move elements"):
        workshop.export(case)


def test_the_validation_layer_would_see_a_missing_barrier(workshop):
    """Else the silence of the other tests would mean nothing."""
    case = EXAMPLES["example-row-norms"]
    folder = workshop.export(case)
    table = (folder / "plan.h").read_text()
    (folder / "plan.h").write_text(table.replace("COMPUTE_SHADER_BIT, {", "TOP_OF_PIPE_BIT, {"))
    assert "hazard" in workshop.replay(folder, flags=[], clean=False)[1].lower()


def test_an_artifact_replays_after_it_has_moved_and_its_project_is_gone(workshop):
    case = halving(workshop, "y[i] = halved(x[i]) + float(i == 2)")
    result = run_case(case, workshop.gpu, options=CheckOptions(artifacts=workshop.folder / "saved"))
    folder = workshop.moved(next((workshop.folder / "saved").iterdir()))
    shutil.rmtree(workshop.data)
    for file in filter(Path.is_file, folder.rglob("*")):
        assert bytes(workshop.folder) not in file.read_bytes(), file
    [again] = load_cases([folder / "case.yaml"])
    assert run_case(again, workshop.gpu).message.splitlines()[:2] == result.message.splitlines()[:2]
    status, said = workshop.replay(folder, flags=[])
    assert status == 1 and "y[2] is" in said and "the same bits" in said


def test_an_artifact_has_a_reference_that_a_program_gave(workshop):
    shader = {"file": workshop.data / "halve.comp", "groups": 1, "include_dirs": workshop.data / "lib"}
    case = {
        "name": "wrong",
        "shader": shader | {"defines": {"BODY": "y[i] = x[i]"}},
        "reference": lambda x: x / 2,
        "inputs": {"x": {"shape": [8]}},
        "outputs": {"y": {"shape": [8]}},
    }
    [first] = vkrun.run(case, artifacts=workshop.folder / "saved", jobs=1).cases
    [again] = load_cases([workshop.moved(workshop.folder / "saved")])
    assert run_case(again, workshop.gpu).message.splitlines()[0] == first.message.splitlines()[0]


def test_an_artifact_has_the_plan_that_failed_with_its_preparation(workshop):
    case = FAMILIES[0]
    plan = plan_case(case, workshop.gpu.limits, case.kernel)
    assert plan.preparation
    broken = replace(plan, preparation=plan.preparation[1:])
    judge_plan(case, workshop.gpu, broken, CheckOptions(artifacts=workshop.folder / "saved"))
    folder = next((workshop.folder / "saved").iterdir())
    stored = json.loads((folder / "plan.json").read_text())
    assert [each["do"] for each in stored["commands"]].count("dispatch") == len(
        broken.preparation + broken.steps
    )
    assert [port["name"] for port in stored["inputs"]] == ["x", "w"]
    assert workshop.replay(folder, flags=[])[0] == 1


def test_c_admits_exactly_what_an_interval_does(workshop):
    """Special bits, as numbers of each type, are held to intervals with special ends."""
    words = [0, 1, 1 << 31, 0x3F800000, 0x3F800001, 0xBF800000, 0x7F800000, 0xFF800000, 0x7FC00000]
    words += [0x3C00FC00]
    ends = [-np.inf, -1.5, -1, -0.0, 0.0, 1e-50, 1, 1 + 1e-9, 2.0**31, 1e39, np.inf, np.nan]
    x = np.resize(np.array(words, np.uint32), 8 * 720)
    case = halving(
        workshop, "y[i] = x[i]", size=("[8]", f"[{x.size}]"), groups=("groups: 1, inc", "groups: 720, inc")
    )
    plan, rng = plan_case(case, workshop.gpu.limits), np.random.default_rng(0)
    x = workshop.gpu.execute(plan, {"x": x.view(np.float32)}).outputs["y"]
    checks, wrong = [], {}
    for dtype in ("float16", "bfloat16", "float32", "float64", "int8", "uint16", "int32", "int64", "uint64"):
        got = x.view(dtype)
        low, high = rng.choice(ends, (2, got.size))
        high = np.where(np.isnan(low) | (rng.random(got.size) < 0.3), low, high)
        nan, infinite = rng.random((2, got.size)) < 0.3
        expected = Expected(low, low, high, nan, signed=True, infinite=infinite)
        checks.append(check_of(dtype, "y", expected, dtype))
        with np.errstate(all="ignore"):
            wrong[dtype] = int((~expected.admits(got)).sum())
        assert 0 < wrong[dtype] < got.size
    ports = [
        [Port(name, name, slot.spec) for name, slot in plan.named(role).items()]
        for role in (Role.INPUT, Role.OUTPUT)
    ]
    folder, target = workshop.folder / "checks", target_of(workshop.gpu, lambda limits: plan)
    write_folder(folder, Bundle("checks", plan, {}, *ports), target, Trial([x], checks, {}))
    _, said = workshop.replay(folder, flags=UNDEFINED)
    assert {name: int(count) for name, count in re.findall(r"(\w+): (\d+) of \d+ elements", said)} == wrong
