"""References as engineers write them, each with a right shader that must pass and a twin that must fail."""

import pytest

from vkrun.check.verdict.result import CheckOptions
from vkrun.check.verdict.run import run_case
from vkrun.frontends.cases.load import case_from_document
from vkrun.report.wording import diagnosis

GLSL = {
    "float32": "float",
    "float16": "float16_t",
    "int32": "int",
    "uint32": "uint",
    "int16": "int16_t",
    "uint8": "uint8_t",
}
# The tensors, as a shape or a type and a shape; the shader, with «right|wrong» parts; the reference.
TWINS = {
    "indices": (
        {"a": [50], "b": ["int32", 3], "y": [3]},
        "y[i] = a[«b[i]|min(b[i], 48)»];",
        "a[b]",
    ),
    "a label that is ignored": (
        {"a": [9], "b": ["int32", 12], "y": [12]},
        "y[i] = b[i] == -100 ? «0|a[0]» : a[b[i]];",
        "np.where(b == -100, 0, a[np.where(b == -100, 0, b)])",
    ),
    "a mark that NumPy would take for an index": (
        {"a": [9], "b": ["int32", 12], "y": [12]},
        "y[i] = b[i] == -1 ? «0|a[8]» : a[b[i]];",
        "np.where(b == -1, 0, a[b])",
    ),
    "any negative index as padding": (
        {"a": [9], "b": ["int32", 12], "y": [12]},
        "y[i] = «b[i] < 0 ? 0 :|» a[max(b[i], 0)];",
        "a[np.maximum(b, 0)] * (b >= 0)",
    ),
    "an index that is a number too, and no mark": (
        {"a": [100], "b": ["int32", 12], "y": [12]},
        "y[i] = a[max(b[i], 0)] «+|-» b[i];",
        "a[b] + b",
    ),
    "an angle beside float16 arithmetic": (
        {"a": ["float16", 900], "y": ["float16", 900]},
        "y[i] = a[i] * float16_t(cos(i * «0.7|0.7003»));",
        "a * np.cos(np.arange(900) * 0.7)",
    ),
    "a short sum in float16": (
        {"a": ["float16", 900, 4], "y": ["float16", 900]},
        "y[i] = 0.0hf; for (uint k = 0; k < «4|3»; k++) y[i] += a[4 * i + k] * 0.25hf;",
        "a.mean(1)",
    ),
    "a step that overflows where the result would fit": (
        {"a": [4000], "b": [4000], "y": [4000]},
        "y[i] = exp(a[i]) * «b[i]|abs(b[i])»;",
        "np.exp(a) * b",
    ),
    "bins": (
        {"a": ["uint32", 30], "y": ["int32", 10]},
        "y[i] = 0; for (uint k = 0; k < 30; k++) y[i] += int(«a[k]|min(a[k], 8)» == i);",
        "np.bincount(a, minlength=10)",
    ),
    "floats that the reference refuses": (
        {"a": [9], "y": [9]},
        "y[i] = sqrt(a[i] + «0|1e-3»);",
        "np.array([math.sqrt(float(each)) for each in a])",
    ),
    "the ends of an integer's range": (
        {"a": ["int16", 99], "b": ["int16", 99], "y": ["int16", 99]},
        "y[i] = int16_t(min(int(a[i]) * int(b[i]) >> 15, «32767|32768»));",
        "np.minimum(a.astype(int) * b >> 15, 32767)",
    ),
    "the least integer in every place": (
        {"a": ["int16", 8], "y": ["int32", 1]},
        "«int64_t|int» s = 0; for (uint k = 0; k < 8; k++) s += int(a[k]) * int(a[k]) >> 2; "
        "y[i] = int(s >> 1);",
        "(a.astype(int) ** 2 >> 2).sum() >> 1",
    ),
    "a weight that is taken from 1": (
        {"a": [300], "b": [300], "y": [300]},
        "y[i] = (1 - b[i]) * a[i] + «max(-a[i], 0)|clamp(-a[i], 0, 88)» + log(1 + exp(-abs(a[i])));",
        "np.maximum(a, 0) - a * b + np.log1p(np.exp(-np.abs(a)))",
    ),
    "PyTorch's halves": (
        {"a": [40], "y": ["int32", 40]},
        "y[i] = int(«roundEven(a[i] / 2)|floor(a[i] / 2 + 0.5)»);",
        "(torch.tensor(a) / 2).round().to(torch.int32)",
    ),
    "PyTorch's ties": (
        {"a": [12], "y": ["int32", 1]},
        "y[0] = 0; for (int k = 1; k < 12; k++) if (abs(a[k]) «>|>=» abs(a[y[0]])) y[0] = k;",
        "torch.from_numpy(a).abs().max(0).indices",
    ),
    "the ties of a shift": (
        {"a": ["int32", 400], "y": ["int32", 400]},
        "y[i] = (a[i] >> 20) + int((a[i] & 0xfffff) «>=|>» 0x80000);",
        "(a.astype(int) + 2**19) >> 20",
    ),
    "a threshold": (
        {"a": ["int32", 60], "y": ["int32", 60]},
        "y[i] = int(a[i] «>=|>» -70001);",
        "a >= -70001",
    ),
    "inputs that are nearly equal": (
        {"a": [3, 8], "b": [3, 8], "y": [3]},
        "float s = 0; for (uint k = i * 8; k < i * 8 + 8; k++) { float p = a[k], q = b[k]; "
        "s += «(p - q) * (p - q)|p * p + q * q - 2 * p * q»; } y[i] = sqrt(max(s, 0));",
        "np.linalg.norm(a - b, axis=1)",
    ),
    "the middle of a long sum": (
        {"a": [16, 1500], "y": ["float16", 16]},
        "float s = 0; for (uint k = 0; k < 1500; k++) if («true|k != 700») s += exp(a[i * 1500 + k] / 1e6) "
        "* a[i * 1500 + k] * a[i * 1500 + k]; y[i] = float16_t(min(sqrt(s), 6e4));",
        "np.minimum(np.sqrt((np.exp(a / 1e6) * a * a).sum(1)), 6e4)",
    ),
    "a bin's edge": (
        {"a": [40], "y": ["int32", 4]},
        "y[i] = 0; for (uint k = 0; k < 40; k++) "
        "y[i] += int(abs(a[k]) «<=|<» 2 && min(uint(a[k] + 2), 3) == i);",
        "np.histogram(a, 4, (-2, 2))[0]",
    ),
    "a recurrence": (
        {"a": [9], "y": [9]},
        "float d = clamp(a[i], 0.5, 1.5), r = 1; "
        "for (int k = 0; k < «14|3»; k++) r = 2 * r - d * r * r; y[i] = r;",
        "functools.reduce(lambda r, _: 2 * r - a.clip(0.5, 1.5) * r * r, range(14), 1.0)",
    ),
    "Vulkan's arc sine under an estimate": (
        {"a": [30], "y": [30]},
        "y[i] = asin(clamp(a[i], -1, 1)) * «1|1.01»;",
        "torch.tensor(a).clamp(-1, 1).asin()",
    ),
    "PyTorch's own angles, and its gradient": (
        {"a": [30], "y": [30]},
        "y[i] = a[i] * cos(i * «9001.7|9002.7»);",
        "torch.tensor(a, requires_grad=True) * (torch.arange(30).double() * 9001.7).cos()",
    ),
    "complex angles": (
        {"a": [30], "y": [30]},
        "y[i] = a[i] * cos(i * «9001.7|9002.7»);",
        "(a * np.exp(1j * np.arange(30) * 9001.7)).real",
    ),
    "coordinates under an estimate": (
        {"a": [1, 1, 300], "y": [470]},
        "float u = i * («299.0 / 469|0.6375»); uint k = min(uint(u), 298); "
        "y[i] = mix(a[k], a[k + 1], u - k);",
        "F.interpolate(torch.tensor(a).double(), 470, None, 'linear', True)",
    ),
    "the minimum of a formula under an estimate": (
        {"a": [9], "y": [9]},
        "float v = clamp(a[i], -9, 9); y[i] = exp(v) + exp(-v) - «2|2.001»;",
        "4 * np.sinh(np.array([float(each) for each in a.clip(-9, 9)]) / 2) ** 2",
    ),
    "a small eigenvalue beside a large one": (
        {"a": [12, 3], "y": [12, 2]},
        "uint k = i / 2 * 3; y[i] = (a[k] + a[k + 2]) / 2 "
        "+ (i % 2 * 2.0 - 1) * length(vec2((a[k] - a[k + 2]) / 2, a[k + 1])) * «1|1.001»;",
        "np.linalg.eigvalsh(a.astype(float)[:, [[0, 1], [1, 2]]])",
    ),
    "the ties of a narrower type": (
        {"a": [60], "y": ["uint32", 60]},
        "uint u = floatBitsToUint(a[i]); y[i] = u + «0x7fff + (u >> 16 & 1)|0x8000» >> 16;",
        "(u := a.view(np.uint32)) + 0x7FFF + (u >> 16 & 1) >> 16",
    ),
    "an epsilon under an estimate": (
        {"a": [9], "b": [9], "y": [9]},
        "y[i] = a[i] == 0 ? 0 : b[i] * a[i] / (abs(a[i]) + «0|1e-7»);",
        "torch.tensor(a).sign() * torch.tensor(b)",
    ),
}


@pytest.fixture
def verdict(gpu, tmp_path):
    def run(tensors, body, formula, side=0, **fills):
        tensors = {
            name: {"dtype": dtype, "shape": shape}
            for name, each in tensors.items()
            for dtype, *shape in [each if each[0] in GLSL else ["float32", *each]]
        }
        while "«" in body:
            choice = body[body.index("«") : body.index("»") + 1]
            body = body.replace(choice, choice[1:-1].split("|")[side])
        buffers = "".join(
            f"layout(binding = {number}) buffer B{name} {{ {GLSL[each['dtype']]} {name}[]; }};\n"
            for number, (name, each) in enumerate(tensors.items())
        )
        (shader := tmp_path / f"{side}.comp").write_text(
            "#version 450\n#extension GL_EXT_shader_explicit_arithmetic_types : require\n"
            f"{buffers}void main() {{ uint i = gl_GlobalInvocationID.x; {body} }}\n"
        )
        outputs = {name: tensors.pop(name) for name in "yz" if name in tensors}
        if "torch" in formula:
            pytest.importorskip("torch")
        imports = "import functools, math, numpy as np" + ", torch, torch.nn.functional as F" * (
            "torch" in formula
        )
        (tmp_path / "f.py").write_text(f"{imports}\ndef f({', '.join(tensors)}): return {formula}")
        document = {
            "name": "case",
            "reference": f"{tmp_path / 'f.py'}:f",
            "inputs": {name: each | {"fill": fills.get(name)} for name, each in tensors.items()},
            "outputs": outputs,
            "shader": {"file": str(shader), "threads": ["numel(y)"]},
        }
        return run_case(case_from_document(document), gpu, options=CheckOptions(sanitize="never"))

    return run


@pytest.mark.parametrize("kind", TWINS)
def test_twins_are_told_apart(verdict, kind):
    right, wrong = (verdict(*TWINS[kind], side) for side in (0, 1))
    assert (right.status, wrong.status) == ("pass", "fail"), diagnosis(right) + diagnosis(wrong)


@pytest.mark.parametrize(
    ("kind", "formula"),
    [("ties", "torch.tensor(a).abs().topk(1)[1]"), ("halves", "(torch.tensor(a) / 3 * 3 / 2).round().int()")],
)
def test_what_pytorch_leaves_open_or_reaches_by_rounding_is_free(verdict, kind, formula):
    tensors, body, _ = TWINS[f"PyTorch's {kind}"]
    assert verdict(tensors, body, formula, side=1).status == "pass"


def test_a_wrong_byte_that_equals_the_poison_is_not_called_unwritten(verdict):
    result = verdict({"a": ["uint8", 2000], "y": ["uint8", 2000]}, "y[i] = a[i];", "a ^ 1")
    assert result.status == "fail" and "never written" not in result.message


def test_a_failure_says_which_integers_were_drawn(verdict):
    assert "b is kept to between(0, 49)" in verdict(*TWINS["indices"], 1).message
    lengths = {"a": ["int32", 5], "y": [5]}, "y[i] = a[i];", "a.clip(0, 7) * 1.0"
    assert 'as with a: {fill: "between(0, 9)"}' in verdict(*lengths).message
    assert [verdict(*lengths, a=f"between(0, {most})").status for most in (7, 8)] == ["pass", "fail"]


def test_an_estimate_proves_what_the_intervals_leave_open_but_fails_nothing(verdict):
    twins = {"a": [30], "y": [30]}, "y[i] = a[i] * «1|1.02»;", "a + (a * 1e6 - a * 1e6)"
    right, wrong = (verdict(*twins, side, a="normal") for side in (0, 1))
    assert (right.status, bool(right.estimated), wrong.status) == ("pass", True, "unproven")


def test_a_tuple_gives_the_outputs_in_order(verdict):
    tensors, body = {"a": [3], "y": [3], "z": [3]}, "y[i] = a[i]; z[i] = -a[i];"
    statuses = [verdict(tensors, body, each, a="normal").status for each in ("a, -a", "-a, a", "a, a, a")]
    assert statuses == ["pass", "fail", "error"]
