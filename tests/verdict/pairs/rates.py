"""Right shaders and their wrong twins, and the rates at which `vkrun run` tells them apart.

    python tests/verdict/pairs/rates.py [DEVICE [SANITIZE [SEED [KEYWORD...]]]]

The cases give only shapes. Which twin is right is model-labelled.
"""

import json
import re
import sys
import tempfile
from pathlib import Path

import vkrun

HERE = Path(__file__).resolve().parent
GLSL = {"float32": "float", "float16": "float16_t", "int32": "int", "int8": "int8_t", "uint8": "uint8_t"}
ROW, PAIR, HEADS = [5, 200], [[5, 200], [5, 200]], [[6, 16], [40, 16], [40, 16]]
# For each kernel: the shapes of its inputs, that of its output, and the output's type if it has its own.
KERNELS = {
    "row_sum": ([[3, 3000]], [3, 1]),
    "running_mean": ([ROW], [5, 1]),
    "row_min": ([ROW], [5, 1]),
    "column_max": ([[40, 7]], [7]),
    "log_sum_exp": ([ROW], [5, 1]),
    "variance": ([ROW], [5, 1]),
    "cosine": (PAIR, [5, 1]),
    "first_argmin": ([ROW], [5, 1], "int32"),
    "matrix_product": ([[5, 130], [9, 130]], [5, 9]),
    "softmax": ([ROW], ROW),
    "log_softmax": ([ROW], ROW),
    "layer_norm": ([[3, 768], [768], [768]], [3, 768]),
    "rms_norm": ([ROW, [200]], ROW),
    "unit_length": ([ROW], ROW),
    "min_max_scale": ([ROW], ROW),
    "gelu": ([ROW], ROW),
    "gated_silu": (PAIR, ROW),
    "softplus": ([ROW], ROW),
    "causal_attention": (HEADS, [6, 16]),
    "attention": (HEADS, [6, 16]),
    "rotary": ([[6, 64]], [6, 64]),
    "exclusive_sum": ([ROW], ROW),
    "running_max": ([ROW], ROW),
    "gated_scan": ([[5, 12], [5, 12]], [5, 12]),
    "count_positive": ([ROW], ROW, "int32"),
    "bitonic_sort": ([[5, 50]], [5, 50]),
    "stable_argsort": ([[5, 50]], [5, 50], "int32"),
    "any_argsort": ([[5, 50]], [5, 50], "int32"),
    "top_values": ([[5, 50]], [5, 4]),
    "histogram": ([[2, 200]], [2, 10], "int32"),
    "linear_resize": ([[5, 33]], [5, 75]),
    "nearest_resize": ([[5, 33]], [5, 75]),
    "blur": ([ROW], ROW),
    "warp": ([[5, 50], [5, 50]], [5, 50]),
    "symmetric_int8": ([ROW], ROW, "int8"),
    "fixed_int8": ([ROW], ROW, "int8"),
    "affine_uint8": ([ROW], ROW, "uint8"),
    "block_round_trip": ([[1, 512]], [1, 512]),
    "packed_nibbles": ([ROW], [5, 100], "uint8"),
}


def cases():
    """Each kernel in each type: as it is, and with each of its faults."""
    for file in sorted(HERE.glob("*.comp")):
        for kernel, text in re.findall(
            r"^#ifdef (\w+)\n(.*?)^#endif(?=\n\n|\n\Z)", file.read_text(), re.M | re.S
        ):
            faults = list(dict.fromkeys(re.findall(r"\bF_\w+", text)))
            for dtype in ("float32", "float16"):
                yield from (_case(file, kernel, dtype, faults, fault) for fault in (None, *faults))


def _case(file, kernel, dtype, faults, fault):
    inputs, shape, *own_type = KERNELS[kernel]
    output = own_type[0] if own_type else dtype
    # A fault whose name ends in _IF is for the preprocessor, so that its float16 is not in the right module.
    # The others are specialization constants, so that their twins share one compilation.
    switches = {each: int(each == fault) for each in faults if each.endswith("_IF")}
    constants = {each: each == fault for each in faults if each not in switches}
    declared = (f"layout(constant_id = {n}) const bool {each} = false;" for n, each in enumerate(constants))
    words = fault.removeprefix("F_").removesuffix("_IF").lower() if fault else ""
    return {
        "name": f"wrong-{kernel}-{dtype}-{words}" if fault else f"right-{kernel}-{dtype}",
        "dtype": dtype,
        "reference": f"{HERE / 'references.py'}:{kernel}",
        "inputs": {name: {"shape": shape} for name, shape in zip("abc", inputs, strict=False)},
        "outputs": {"y": {"shape": shape, "dtype": output}},
        "shader": {
            "file": str(file),
            "defines": {kernel: 1, "T": GLSL[dtype], "Y": GLSL[output], **switches},
            "preamble": "\n".join(declared),
            "constants": constants,
            "groups": [inputs[0][0]],
            "bind": dict(enumerate("abc"[: len(inputs)])) | {3: "y"},
            "push": {"n": inputs[0][-1], "m": shape[-1], "count": inputs[-1][0]},
        },
    }


def main(device="", sanitize="auto", seed="0", *keywords):
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "pairs.yaml")).write_text(json.dumps({"cases": list(cases())}))
        report = vkrun.run(file, device=device or None, sanitize=sanitize, seed=int(seed), keyword=keywords)
    right, wrong = (
        [each for each in report.cases if each.id.startswith(word)] for word in ("right", "wrong")
    )
    alarms = [each for each in right if each.status != "pass" or each.estimated]
    misses = [each for each in wrong if each.status != "fail"]
    for each in alarms + misses:
        print(each.id, each.status, each.estimated, each.message, *each.findings, sep="\n    ")
    print(f"{report.device.name}, in {report.seconds:.0f} s:")
    print(f"{len(wrong) - len(misses)} of {len(wrong)} wrong shaders failed")
    print(f"{len(alarms)} of {len(right)} right shaders did not pass")


if __name__ == "__main__":
    main(*sys.argv[1:])
