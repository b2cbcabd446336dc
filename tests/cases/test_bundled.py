"""The files under configs/, and the commands that read case files with no device."""

import json
import re

import jsonschema
import pytest

from vkrun.frontends.cases.document import read_document
from vkrun.frontends.cases.load import load_cases
from vkrun.host import paths
from vkrun.numerics.activations import ACTIVATIONS
from vkrun.ops.registry import family_of, signature_of, signatures

FILES = sorted(paths.CONFIGS.rglob("*.yaml"))


@pytest.fixture(scope="module")
def suite():
    return [case for case in load_cases([]) if case.problem]


@pytest.fixture
def schema(command):
    document = json.loads(command("schema").stdout)
    jsonschema.Draft202012Validator.check_schema(document)
    return jsonschema.Draft202012Validator(document)


def first_types(cases):
    return {case.inputs[signature_of(case.op).inputs[0]].spec.dtype for case in cases}


def test_the_suite_has_every_op_type_and_attribute(suite):
    assert len(suite) >= 1500
    for op, signature in signatures().items():
        cases = [case for case in suite if case.op == op]
        # These families' ops share the code that loads and stores a type.
        shares = family_of(op).name in ("elementwise", "movement", "reduction")
        typed = [case for case in suite if family_of(case.op) is family_of(op)] if shares else cases
        assert cases and first_types(typed) >= set(signature.types), op
        assert {name for case in cases for name in case.attrs} == set(signature.attributes), op


@pytest.mark.parametrize("place", ["activation", "input_activation", "weight_activation"])
def test_the_suite_has_every_activation(suite, place):
    found = {getattr(case.problem, place).name for case in suite if case.op == "conv"}
    assert found == set(ACTIVATIONS) - (set() if place == "activation" else {"prelu"})


def test_the_schema_accepts_every_bundled_file(schema):
    documents = [read_document(path).data for path in FILES]
    for document in documents:
        if isinstance(document, dict):  # a baseline is a list
            schema.validate(json.loads(json.dumps(document)))  # as an editor sees it: every key is text


@pytest.mark.parametrize(
    "case",
    [
        {"nmae": "a"},
        {"op": "convv"},
        {"attrs": {"strides": 1}},
        {"inputs": {"x": {"shape": 3}}},
        {"seed": "a"},
    ],
)
def test_the_schema_refuses_mistakes(schema, case):
    assert not schema.is_valid({"cases": [{"name": "n", "op": "add"} | case]})


def test_list_prints_ids_and_nothing_else(command):
    result = command("list", paths.CONFIGS / "smoke.yaml", "-k", "3x3")
    assert (result.exit_code, result.stdout) == (0, "resnet-3x3[T=float32]\nresnet-3x3[T=float16]\n")


def test_list_refuses_an_empty_selection(command):
    result = command("list", paths.CONFIGS / "smoke.yaml", "-k", "nothing")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "no case" in result.stderr


def test_the_manuals_examples_load(load):
    page = (paths.CONFIGS.parent / "docs" / "cases.md").read_text(encoding="utf-8")
    first, sweeps = (load(block) for block in re.findall(r"```yaml\n(.*?)```", page, re.DOTALL))
    assert len(first) == 7
    assert [f"`{case.id}`" in page for case in sweeps] == [True] * 3
