"""What help() and a type checker are told."""

import doctest
import inspect
import re
import tomllib
import typing

import numpy as np
import pytest

import vkrun
from vkrun.host import paths
from vkrun.ir.plan import Spec
from vkrun.ops.registry import make_problem, signatures

PAGE = paths.CONFIGS.parent / "docs" / "python.md"


def words_of(hint):
    parts = typing.get_args(hint)
    return set(parts) if typing.get_origin(hint) is typing.Literal else set().union(*map(words_of, parts))


@pytest.mark.parametrize("op", signatures())
def test_the_help_explains_every_argument_and_its_examples_hold(op):
    function = getattr(vkrun, op)
    explained = re.findall(
        r"\w+", " ".join(re.findall(r"^    ([\w, ]+):", inspect.getdoc(function), re.MULTILINE))
    )
    assert sorted(explained) == sorted(inspect.signature(function).parameters)
    examples = doctest.DocTestParser().get_doctest(function.__doc__, {"np": np, "vkrun": vkrun}, op, "", 0)
    assert not doctest.DocTestRunner().run(examples).failed


@pytest.mark.parametrize(("op", "inputs"), [("conv", "xw"), ("max_pool_with_argmax", "x")])
def test_the_literals_are_the_words_that_an_op_takes(op, inputs):
    hints = {name: each.annotation for name, each in inspect.signature(getattr(vkrun, op)).parameters.items()}
    for name in filter(lambda name: words_of(hints[name]), signatures()[op].attributes):
        known = set()
        for rank in (3, 4, 5):
            specs = dict.fromkeys(inputs, Spec((1,) * rank, "float32"))
            with pytest.raises(vkrun.Error) as refusal:
                make_problem(op, specs, {name: "?"} | ({} if op == "conv" else {"window": 1}))
            known.update(re.search(r"known: (.*?)\)", str(refusal.value))[1].split(", "))
        assert words_of(hints[name]) == known, name


def test_the_version_and_the_devices():
    project = tomllib.loads((paths.CONFIGS.parent / "pyproject.toml").read_text(encoding="utf-8"))
    assert vkrun.__version__ == project["project"]["version"]
    first = vkrun.devices()[0]
    with vkrun.Device(first) as device:
        assert isinstance(first, vkrun.DeviceInfo) and device.name == first.name


def test_the_manual_names_every_export_and_its_examples_run():
    page = PAGE.read_text(encoding="utf-8")
    assert not [name for name in dir(vkrun) if not re.search(rf"[`.]{name}\b", page)]
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
