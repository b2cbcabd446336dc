"""`--artifacts`: a failing case's arrays, with a case file that replays them."""

import hashlib
import io
import re
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import numpy as np

from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.npy import storable
from vkrun.frontends.cases.shader_keys import with_shader
from vkrun.frontends.cases.write import write_cases
from vkrun.host.files import write_atomically
from vkrun.ir.plan import Array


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


def save(
    root: Path,
    case: Case,
    kernel: str,
    seed: int,
    inputs: Mapping[str, Array],
    outputs: Mapping[str, Mapping[str, Array]],
) -> Path:
    """Returns the case file. `outputs` has "got", "want", and the case's own "expect"."""
    folder = root / _file_name(f"{case.id}@{kernel}")

    def tensor(name: str, array: Array, suffix: str = "") -> dict[str, object]:
        file = f"{_file_name(name)}{suffix}.npy"
        content = io.BytesIO()
        np.save(content, storable(array))
        write_atomically(folder / file, content.getvalue())
        return {"shape": array.shape, "dtype": array.dtype.name, "file": file}

    document = settings(case, kernel, seed)
    document["inputs"] = {name: tensor(name, inputs[name]) for name in case.inputs}
    saved = {
        kind: {name: tensor(name, array, f".{kind}") for name, array in arrays.items()}
        for kind, arrays in outputs.items()
    }
    if saved["expect"]:
        document["expect"] = saved["expect"]
    write_cases(folder / "case.yaml", [with_shader(document, case.shader) if case.shader else document])
    return folder / "case.yaml"


def _file_name(text: str) -> str:
    """Safe on any file system, and distinct for distinct texts."""
    if re.fullmatch(r"[a-z0-9_][a-z0-9_@-]{0,79}", text):
        return text
    digest = hashlib.sha256(ascii(text).encode()).hexdigest()[:8]
    return f"{re.sub(r'[^A-Za-z0-9_@=-]+', '_', text)[:80]}-{digest}"
