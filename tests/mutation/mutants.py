"""Planting the faults of faults*.toml in the built-in shaders, and running the suite on the result."""

import re
import shutil
import tempfile
import tomllib
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from vkrun.backends.executors import open_executor
from vkrun.check.verdict.result import Status
from vkrun.check.verdict.run import judge_plan
from vkrun.frontends.cases.load import load_cases
from vkrun.host import paths
from vkrun.ir.errors import UnsupportedError
from vkrun.ops import plans
from vkrun.spirv.build import read_manifest
from vkrun.spirv.glslang import compile_glsl

# By its bits, since a driver may fold a conversion there and back.
HALF = "#define HALF(x) uintBitsToFloat(floatBitsToUint(float(x)) + 0x1000u & 0xffffe000u)"


@dataclass(frozen=True)
class Fault:
    name: str
    file: str
    old: str
    new: str
    kernel: str
    first: str = ""
    device: str | None = None

    def planted(self):
        """The file's text with the fault in it."""
        text = (paths.GLSL / self.file).read_text(encoding="utf-8")
        pattern = r"[\s\\]*".join(map(re.escape, re.findall(r"\w+|\S", self.old)))
        mutated, count = re.subn(pattern, lambda _: self.new, text)
        assert count == 1, f"{self.name}: {self.file} has {self.old!r} {count} times, not once"
        return mutated


FAULTS = [
    Fault(name, **row)
    for file in sorted(Path(__file__).parent.glob("faults*.toml"))
    for name, row in tomllib.loads(file.read_text(encoding="utf-8")).items()
]


@cache
def device(name):
    return open_executor(name)


@cache
def suite():
    return [case for case in load_cases([]) if case.problem and case.expect_error is None]


@cache
def plan_of(number, kernel, device_name):
    """Of a case of the suite. None where the kernel declines it."""
    case = suite()[number]
    with suppress(UnsupportedError):
        if kernel in plans.kernel_names(case.op):
            return plans.make_plan(case.problem, device(device_name).limits, kernel)
    return None


@cache
def files_of_modules():
    return {name: source.files() for name, source in read_manifest().items()}


def modules_with(fault):
    file = (paths.GLSL / fault.file).resolve()
    return {name for name, files in files_of_modules().items() if file in files}


def trials(fault):
    """Each case of the suite whose Plan includes the fault's file, with that Plan."""
    modules = modules_with(fault)
    for number, case in sorted(enumerate(suite()), key=lambda pair: fault.first not in pair[1].id):
        if fault.device and fault.first not in case.id:  # a simulator is slow
            return
        plan = plan_of(number, fault.kernel, fault.device)
        if plan and any(step.module.name in modules for step in plan.preparation + plan.steps):
            yield case, plan


@cache
def workshop():
    """A copy of the shaders that lasts as long as the process, and its sources by module."""
    folder = tempfile.TemporaryDirectory()
    glsl = Path(shutil.copytree(paths.GLSL, Path(folder.name, "glsl"))).resolve()
    return glsl, read_manifest(glsl), folder


@contextmanager
def mutator(fault):
    """Gives a function from a right Plan to the faulty one."""
    (glsl, sources, _), faulty = workshop(), modules_with(fault)

    @cache
    def module(right):
        if right.name not in faulty:
            return right
        source = sources[right.name]
        return replace(right, code=compile_glsl(replace(source, preamble=HALF)))

    def steps(dispatches):
        return tuple(replace(step, module=module(step.module)) for step in dispatches)

    (glsl / fault.file).write_text(fault.planted(), encoding="utf-8")
    try:
        yield lambda plan: replace(plan, steps=steps(plan.steps), preparation=steps(plan.preparation))
    finally:
        shutil.copyfile(paths.GLSL / fault.file, glsl / fault.file)


def hunt(fault):
    """The first result that fails, if there is one, and how many cases ran. Call it in a worker."""
    count = 0
    with mutator(fault) as mutated:
        for count, (case, plan) in enumerate(trials(fault), 1):
            result = judge_plan(case, device(fault.device), mutated(plan))
            if result.status is not Status.PASS:
                assert result.status is Status.FAIL, result
                assert judge_plan(case, device(fault.device), plan).status is Status.PASS, (
                    f"{case.id} fails unmutated"
                )
                return result, count
    return None, count
