"""`--artifacts`: a failure as a folder that can be sent away, which vkrun or a C compiler replays."""

import hashlib
import io
import re
from collections.abc import Mapping
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path

import numpy as np

from vkrun.backends.sim.device import Simulator
from vkrun.check.verdict import expectation
from vkrun.check.verdict.judge import Examination
from vkrun.check.verdict.result import CheckOptions
from vkrun.check.verdict.samples import Sample
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.graph import plan_case
from vkrun.frontends.cases.npy import storable
from vkrun.frontends.cases.shader_keys import with_shader
from vkrun.frontends.cases.write import write_cases
from vkrun.frontends.export.case import write_case
from vkrun.frontends.export.sources import copy_sources
from vkrun.host.files import write_atomically
from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import DeviceError, Error
from vkrun.ir.executor import Executor
from vkrun.ir.plan import Array, Plan


def settings(case: Case, kernel: str | None, seed: int | None) -> dict[str, object]:
    """The keys of a case other than its tensors, as plain data."""
    keys = {
        "name": case.id,
        "op": case.op,
        "attrs": dict(case.attrs) or None,
        "tolerance": case.tolerance and asdict(case.tolerance),
        "allow": list(case.allow) or None,
        "seed": seed if case.seed is None else case.seed,
        "kernel": kernel,
        "timeout": case.timeout,
    }
    return {key: value for key, value in keys.items() if value is not None}


def save_failure(
    root: Path,
    case: Case,
    executor: Executor,
    plan: Plan,
    options: CheckOptions,
    sample: Sample,
    examination: Examination,
    is_layer: bool = False,
) -> str:
    """Returns what to add to the failure's message. Whatever cannot be saved, the verdict stands.

    A network's layer was never written as a case, so it gets no case file.
    """
    folder = root / _file_name(f"{case.id}@{plan.kernel}")
    try:
        document = _save_arrays(folder, case, plan.kernel, options.seed, sample.inputs, examination)
        if case.shader:
            document = with_shader(document, copy_sources(case.shader, folder / "sources"), folder)
        if not is_layer:
            write_cases(folder / "case.yaml", [document])
    except Error as error:
        return str(error)
    saved = f"saved: {folder if is_layer else folder / 'case.yaml'}"
    make = cache(partial(plan_case, case, kernel=plan.kernel, specialize=options.specialize))
    is_real = not isinstance(executor, Simulator)
    try:
        write_case(
            folder, case, executor, make, sample.inputs, examination.expected, run=is_real, as_judged=plan
        )
    except DeviceError:
        raise
    except Error as error:
        return f"{saved}, but with no reproducer in C: {error}"
    return saved


def _save_arrays(
    folder: Path, case: Case, kernel: str, seed: int, inputs: Mapping[str, Array], examination: Examination
) -> dict[str, object]:
    """Returns the keys of a case that reads them."""

    def tensor(name: str, array: Array, suffix: str = "") -> dict[str, object]:
        file = f"{_file_name(name)}{suffix}.npy"
        content = io.BytesIO()
        np.save(content, storable(array))
        write_atomically(folder / file, content.getvalue())
        return {"shape": array.shape, "dtype": array.dtype.name, "file": file}

    document = settings(case, kernel, seed)
    document["inputs"] = {name: tensor(name, inputs[name]) for name in case.inputs}
    for name, got in examination.outputs.items():
        tensor(name, got, ".got")
        if each := examination.expected.get(name):
            tensor(name, each.want @ [1, 1j] if type_of(got).is_complex else each.want, ".want")
    if stated := expectation.stated(case, seed):
        document["expect"] = {name: tensor(name, array, ".expect") for name, array in stated.items()}
    return document


def _file_name(text: str) -> str:
    """Safe on any file system, and distinct for distinct texts."""
    if re.fullmatch(r"[a-z0-9_][a-z0-9_@-]{0,79}", text):
        return text
    digest = hashlib.sha256(ascii(text).encode()).hexdigest()[:8]
    return f"{re.sub(r'[^A-Za-z0-9_@=-]+', '_', text)[:80]}-{digest}"
