"""Models and functions: the command, `vkrun.export`, `vkrun.load` of a folder, and the manual's examples."""

import json
import os
import re
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
from typer.testing import CliRunner

import vkrun
from vkrun.check.verdict.result import CheckOptions
from vkrun.check.verdict.run import run_case
from vkrun.cli.app import app
from vkrun.frontends.cases.graph import plan_case
from vkrun.frontends.cases.load import load_cases

MANUAL = (Path(__file__).parents[2] / "docs/export.md").read_text()
SWIFTSHADER = Path("/usr/lib/chromium/vk_swiftshader_icd.json")
NETWORK = """
    <ir_version: 8, opset_import: ["": 17]>
    small (float[1, 3, 12, 12] image) => (float[1, 10] scores) {
        a = Conv <pads = [1, 1, 1, 1]> (image, first)
        b = Relu (a)
        c = Conv <pads = [1, 1, 1, 1]> (b, second)
        d = Add (c, b)
        e = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (d)
        f = GlobalAveragePool (e)
        g = Flatten (f)
        scores = Gemm <transB = 1> (g, last)
    }
"""


@pytest.fixture
def model(tmp_path):
    rng, model = np.random.default_rng(0), onnx.parser.parse_model(NETWORK)
    for name, shape in {"first": (16, 3, 3, 3), "second": (16, 16, 3, 3), "last": (10, 16)}.items():
        weights = rng.normal(size=shape) / np.sqrt(np.prod(shape[1:]))
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights.astype(np.float32), name))
    onnx.save(model, tmp_path / "small.onnx")
    return tmp_path / "small.onnx"


def command(*arguments):
    result = CliRunner().invoke(app, ["export", *map(str, arguments)], catch_exceptions=False)
    return result.exit_code, result.output


def exported(workshop, model, *options):
    status, said = command(model, "-o", workshop.folder / "out", *options)
    assert status == 0 and "warning" not in said, said
    return workshop.moved(workshop.folder / "out")


def example(language):
    return re.search(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)[1]


def test_a_network_gives_the_same_bits_from_c_from_its_folder_and_from_its_model(workshop, model):
    folder = exported(workshop, model, "--dtype", "float16")
    image = np.fromfile(folder / "test/input-0.bin", np.float32).reshape(1, 3, 12, 12)
    scores = vkrun.load(model, dtype="float16")(image)
    assert f"scores: crc32 {zlib.crc32(scores.tobytes()):08x}" in workshop.passes(folder)
    net = vkrun.load(folder)
    assert (net.inputs, net.outputs) == (("image",), ("scores",))
    assert net(image=image).tobytes() == scores.tobytes()
    with pytest.raises(vkrun.Error, match=r"exported as float32 \[1, 3, 12, 12\], not float32 \[2,"):
        net(np.zeros((2, 3, 12, 12), np.float32))
    with pytest.raises(vkrun.Error, match="has its types and its math"):
        vkrun.load(folder, dtype="float16")


def test_the_frame_loop_of_the_manual(workshop, model):
    folder = exported(workshop, model)
    (folder / "frames.c").write_text(example("c"))
    status, said = workshop.run(workshop.compile(folder / "frames.c"), folder)
    net = vkrun.load(model)
    wanted = [net(np.full((1, 3, 12, 12), frame, np.float32))[0, 0] for frame in range(3)]
    assert status == 0 and list(map(np.float32, re.findall(r"scores\[0\] = (\S+)", said))) == wanted

    low, high = (np.fromfile(folder / f"test/check-0.{end}", np.float32) for end in ("low", "high"))
    assert (high - low).max() < 0.001 * np.abs(high).max()  # so the bounds tell a wrong network
    plan = json.loads((folder / "plan.json").read_text())
    assert not any("pack" in pipeline["module"] for pipeline in plan["pipelines"])  # the weights are packed


def test_a_plan_for_the_least_device_runs_on_swiftshader(workshop, model):
    if not SWIFTSHADER.exists() and not os.environ.get("CI"):
        pytest.skip("needs Chromium's SwiftShader")
    part = model.with_stem("part")  # that driver takes seconds to compile each conv
    onnx.utils.extract_model(model, part, ["b"], ["e"])
    folder = exported(workshop, part, "--device", "sim:minimum")
    status, said = workshop.replay(folder, VK_DRIVER_FILES=str(SWIFTSHADER))
    assert status == 0 and "made for sim:minimum, on SwiftShader" in said, said


def test_the_function_of_the_manual(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(example("python"), {})


def test_a_function_whose_outputs_are_inputs_constants_and_each_other(workshop):
    held = vkrun.Device().tensor(np.arange(3, dtype=np.int32))

    def function(x, unused, factor, empty):
        y = x * held * factor
        return {"y": y, 'a "flat" y??/': y.reshape(6), "x": x, "held": held, "empty": empty + empty}

    x, empty = np.arange(6, dtype=np.int32).reshape(2, 3), np.zeros((0, 2), np.float32)
    vkrun.export(function, (x, x, 2, empty), folder := workshop.folder / "function")
    assert 'a "flat" y??/: crc32' in workshop.passes(folder)
    net = vkrun.load(folder)
    assert net.inputs == ("x", "unused", "empty")
    y, flat, same, constant, nothing = net(x + 1, x, empty)
    assert y.tolist() == ((x + 1) * [0, 2, 4]).tolist() and flat.tolist() == y.reshape(6).tolist()
    assert same.tolist() == (x + 1).tolist() and constant.tolist() == [0, 1, 2] and nothing.shape == (0, 2)


def test_a_function_with_a_users_shader(workshop):
    keys = {"defines": {"BODY": "y[i] += halved(x[i])"}, "include_dirs": str(workshop.data / "lib")}
    source = workshop.data / "halve.comp"
    source.write_text(source.read_text().replace("writeonly ", ""))
    halve = vkrun.shader(source, outputs={"y": {"shape": [2, 4], "fill": 1}}, groups=1, **keys)
    x = np.arange(8, dtype=np.float32)
    vkrun.export(lambda x: halve(x=x), x, folder := workshop.folder / "function")
    workshop.passes(folder, flags=[])
    assert vkrun.load(folder)(2 * x).tolist() == (x + 1).reshape(2, 4).tolist()


def test_a_loaded_network_is_exported(workshop, model):
    net, image = vkrun.load(model), np.ones((1, 3, 12, 12), np.float32)
    vkrun.export(net, image, workshop.folder / "net")
    assert vkrun.load(workshop.folder / "net")(image).tobytes() == net(image).tobytes()
    with pytest.raises(vkrun.Error, match="exported already"):
        vkrun.export(vkrun.load(workshop.folder / "net"), image, workshop.folder / "again")


def test_a_wrong_layer_leaves_a_reproducer(workshop, model, monkeypatch):
    def idle(*arguments, **keywords):
        return replace(plan_case(*arguments, **keywords), steps=())

    monkeypatch.setattr("vkrun.check.verdict.network.plan_case", idle)
    [case] = load_cases([model])
    result = run_case(case, workshop.gpu, options=CheckOptions(artifacts=workshop.folder / "saved"))
    [folder] = (workshop.folder / "saved").iterdir()
    assert result.message.endswith(f"saved: {folder}")
    status, said = workshop.replay(folder, flags=[])
    assert status == 1 and "elements are wrong" in said


@pytest.mark.parametrize(
    ("function", "args", "message"),
    [
        (lambda x: 3, np.ones(2, np.float32), "must return a Tensor"),
        (lambda pair: pair[0], ([np.ones(2, np.float32)],), "as an argument of its own"),
        ("text", (), "takes a function"),
    ],
)
def test_what_is_no_function_of_tensors(tmp_path, function, args, message):
    with pytest.raises(vkrun.Error, match=message):
        vkrun.export(function, args, tmp_path)


def test_the_command_takes_one_case_and_spares_other_files(workshop):
    cases, out = workshop.data / "cases.yaml", workshop.folder / "out"
    assert command(cases, "-o", out) == (
        2,
        "vkrun: a folder holds one case, so choose one of these 2 with -k: everything, halve\n",
    )
    assert "--dtype is for a model" in command(cases, "-o", out, "-k", "hal", "--dtype", "float16")[1]
    out.mkdir()
    (out / "main.c").write_text("mine")
    assert "is no exported Plan, but has a main.c" in command(cases, "-o", out, "-k", "hal")[1]
    (out / "main.c").rename(out / "mine.c")
    assert command(cases, "-o", out, "-k", "every")[0] == command(cases, "-o", out, "-k", "hal")[0] == 0
    assert len(list((out / "modules").iterdir())) == 1 and (out / "mine.c").read_text() == "mine"
