"""Python references and layouts."""

import pytest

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
