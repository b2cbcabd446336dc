"""Python references and layouts."""

import os
import select
import sys
import threading
from contextlib import closing

import pytest

from vkrun.batch.lane import Lane
from vkrun.batch.options import RunOptions

DOUBLE = """
    shader: {{file: scale.comp, threads: [numel(y)], push: {{count: numel(y), factor: {}}}}}
    reference: hooks.py:double
    inputs: {{x: {{shape: [50]}}}}
    outputs: {{y: {{shape: [50]}}}}
"""


def test_a_reference_tells_right_from_slightly_wrong(project):
    project.write("factor.py", "FACTOR = 2")
    project.write(
        "hooks.py", "from factor import FACTOR\ndef double(x):\n    x *= FACTOR\n    return {'y': x}"
    )
    project.check(DOUBLE.format(2))
    assert project.run(DOUBLE.format(2.0005)).status == "fail"
    project.check(DOUBLE.format(2.0005) + "    tolerance: {rtol: 0.001}")


def test_a_sum_that_cancels_is_no_false_alarm(project):
    project.write("hooks.py", "def total(x):\n    return x.sum(dtype='float64')")
    project.write(
        "sum.comp",
        """
        #version 450
        layout(binding = 0) buffer X { float x[]; };
        layout(binding = 1) buffer Y { float y; };
        void main() { y = 0.0; for (int i = FIRST; i < x.length(); i++) y += x[i]; }
        """,
    )
    case = """
        shader: {{file: sum.comp, groups: 1, defines: {{FIRST: {}}}}}
        reference: hooks.py:total
        inputs: {{x: {{data: [0.3, 100.1, -100.4]}}}}
        outputs: {{y: {{shape: [1]}}}}
        allow: [weak]
    """
    project.check(case.format(0))
    assert project.run(case.format(1)).status == "fail"


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def double(x):\n    return 1 // 0", "hooks.py:2: integer"),
        ("def double(x):\n    raise SystemExit(3)", "raised SystemExit"),
        ("def double(x:", "raised SyntaxError"),
        ("def doubled(x): pass", "did you mean 'doubled'"),
        ("def double(data): pass", "unexpected keyword argument 'x'"),
        ("def double(x): pass", "must give an array of numbers, not NoneType"),
        ("def double(x): return {'z': x}", "gave no 'y' (it gave: z)"),
        ("def double(x): return {'y': x[1:]}", "the shape [49], not [50]"),
    ],
)
def test_a_broken_reference_is_the_cases_error(project, code, message):
    project.write("hooks.py", code)
    result = project.run(DOUBLE.format(2))
    assert result.status == "error" and message in result.message, result.message


@pytest.mark.parametrize(
    ("unpack", "status", "message"),
    [
        ("backwards", "pass", ""),
        ("forwards", "fail", "elements wrong"),
        ("uncut", "error", "gave the shape [8]"),
    ],
)
def test_an_ops_output_in_a_buffer_of_another_shape(project, unpack, status, message):
    project.write(
        "hooks.py",
        """
        import numpy as np
        def pack(x, C): return np.pad(x.ravel()[::-1], (0, 8 - C))
        def backwards(y, shape): return y[: shape[-1]][::-1]
        def forwards(y, C): return y[:C]
        def uncut(y): return y
        """,
    )
    result = project.run(f"""
        op: max_pool
        shader: {{file: scale.comp, threads: 8, push: [8, 1]}}
        inputs: {{x: {{shape: [1, 1, 6], pack: hooks.py:pack}}}}
        outputs: {{y: {{shape: ["ceil_div(C, 4) * 4"], unpack: hooks.py:{unpack}}}}}
        attrs: {{window: 1}}
    """)
    assert result.status == status and message in result.message, result.message


@pytest.mark.parametrize(
    "code",
    [
        "from common import FACTOR\ndef double(x): return x * FACTOR",
        "def double(x):\n    import common\n    return x * common.FACTOR",
        "from package.common import FACTOR\ndef double(x): return x * FACTOR",
        "import sys\nsys.path.append(__file__[:-8] + 'package')\nimport inner\n"
        "def double(x): return x * inner.FACTOR",
    ],
)
def test_hooks_of_different_folders_import_their_own_neighbours(project, code):
    for factor in (2, 3):
        project.write(f"{factor}/hooks.py", code)
        for name in ("common", "package/common", "package/inner"):
            project.write(f"{factor}/{name}.py", f"FACTOR = {factor}")
    for factor in (2, 3, 2):
        project.check(DOUBLE.format(factor).replace("hooks.py", f"{factor}/hooks.py"))
    assert "common" not in sys.modules


@pytest.mark.parametrize(
    "function", ["x, scale): return x * scale", "x, **given): return x * given['scale']"]
)
def test_a_reference_gets_the_parameters_that_it_asks_for(project, function):
    project.write("hooks.py", f"def double({function}")
    project.check(DOUBLE.format(2.5) + "    params: {scale: 2.5, other: 1}")


def test_a_hook_s_child_ends_with_it(project):
    fifo = project.folder / "fifo"
    os.mkfifo(fifo)
    held_open = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)
    project.write(
        "hooks.py",
        f"""
        import os, subprocess
        def double(x):
            with open({str(fifo)!r}, "w") as file:
                subprocess.Popen(["sleep", "60"], stdout=file)
            os._exit(1)
        """,
    )
    with closing(Lane(RunOptions(sanitize="never"), 1, threading.Event())) as lane:
        assert lane.run(*lane.jobs(*project.load(DOUBLE.format(2)))).status == "crash"
    assert select.select([held_open], [], [], 10)[0] and os.read(held_open, 1) == b""  # its writer is gone
    os.close(held_open)
