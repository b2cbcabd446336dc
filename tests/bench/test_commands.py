import json
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

import vkrun
from vkrun.cli.app import app

LAYERS = """
cases:
  - {name: <b>conv, op: conv, inputs: {x: {shape: [1, 8, 8, 4]}, w: {shape: [8, 1, 1, 4]}}}
  - {name: sum, op: add, inputs: {a: {shape: [64, 64]}, b: {shape: [64]}}}
  - {name: other sum, op: add, inputs: {a: {shape: [9, 1]}, b: {shape: [5]}}}
"""
# With SKIP above 0 it leaves out work, and so is quick and wrong.
SHADER = """#version 450
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint SKIP = 0;
layout(binding = 0) buffer A { float a[]; };
layout(binding = 1) buffer B { float b[]; };
layout(binding = 2) buffer Y { float y[]; };
void main() { uint i = gl_GlobalInvocationID.x; if (SKIP == 0) y[i] = a[i] + b[i]; }
"""
SHADER_CASE = """
cases:
  - name: mine
    op: add
    inputs: {a: {shape: [65536]}, b: {shape: [65536]}}
    shader: {file: add.comp, threads: [65536], constants: {0: 8, SKIP: %d}, tune: {0: [16, 64], SKIP: [0, 1]}}
"""


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def folder(tmp_path, cache, monkeypatch, few_samples):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    shutil.rmtree(cache / "vkrun/tuning", ignore_errors=True)
    (tmp_path / "cache").symlink_to(cache)
    for name, text in {"layers.yaml": LAYERS, "add.comp": SHADER}.items():
        (tmp_path / name).write_text(text)
    for name, skip in {"right.yaml": 0, "wrong.yaml": 1}.items():
        (tmp_path / name).write_text(SHADER_CASE % skip)
    return tmp_path


def command(line, status=0):
    result = CliRunner().invoke(app, line.split())
    assert result.exit_code == status, result.output
    return result.output


def bench(folder, line, status=0):
    output = command(f"bench {line} --json out.json", status)
    return json.loads((folder / "out.json").read_text()), output


def test_bench_times_what_is_right_beside_a_peer_and_nothing_else(folder):
    report, output = bench(folder, "layers.yaml wrong.yaml --against torch --html out.html", status=1)
    conv, _, _, wrong = report["cases"]
    assert [conv[key] for key in ("group", "name", "dtype", "math")] == [
        "layers",
        "<b>conv",
        "float32",
        "strict",
    ]
    assert (conv["flops"], conv["bytes"]) == (2 * 4 * 512, 4 * (256 + 32 + 512))
    assert conv["teraflops"] == pytest.approx(conv["flops"] / conv["microseconds"] / 1e6)
    assert min(conv["microseconds"], conv["compile_ms"], conv["peers"]["torch"], conv["roofline"]) > 0
    assert (wrong["status"], wrong["microseconds"], wrong["peers"]) == ("fail", None, {})
    assert set(conv["paces"]) == ({"throughput", "latency"} if report["device"]["kind"] == "cpu" else set())
    assert report["date"] and report["vkrun_version"]
    assert "geometric mean" in output
    assert "never written" in output
    page = (folder / "out.html").read_text()
    assert "&lt;b&gt;conv" in page
    assert "<b>" not in page
    assert page.count('class="ratio"') == 3


def test_tune_stores_only_a_verified_winner(folder):
    command("tune wrong.yaml")
    (file,) = (folder / "cache/vkrun/tuning").iterdir()
    record = json.loads(file.read_text())
    assert (record["version"], record["schedule"]["SKIP"]) == (1, 0)
    assert bench(folder, "wrong.yaml")[0]["cases"][0]["tuned"]
    (folder / "add.comp").write_text(SHADER.replace("a[i] + b[i]", "b[i] + a[i]"))
    assert bench(folder, "wrong.yaml", status=1)[0]["cases"][0]["status"] == "fail"


def test_the_api_takes_a_winner_only_for_the_same_modules(folder):
    assert "the best of 4" in command("tune layers.yaml -k sum")
    (file,) = (folder / "cache/vkrun/tuning").iterdir()
    record = json.loads(file.read_text()) | {"schedule": {"THREADS": 32}}

    def threads(text):
        file.write_text(text)
        with vkrun.Device() as device:
            assert vkrun.add(np.ones((64, 64), np.float32), [1] * 64, device=device).sum() == 8192
            (call,) = device._calls.values()
            return call._program.plan.steps[0].local_size[0]

    assert threads(json.dumps(record)) == 32
    assert threads(json.dumps(record | {"modules": ["older"]})) == threads("{") == 256


def test_tuning_one_kernel_leaves_auto_alone(folder):
    command("tune layers.yaml -k other --kernel naive")
    (case,) = bench(folder, "layers.yaml -k other")[0]["cases"]
    assert (case["kernel"], case["tuned"]) == ("vector", False)


def test_warmup_counts_the_pipelines_of_each_mode(folder):
    report, _ = bench(folder, "layers.yaml -k um --warmup")
    assert [(row["mode"], row["pipelines"]) for row in report["warmup"]] == [
        ("generic", 1),
        ("specialized", 2),
    ]
    assert all(
        min(row["cold_ms"], row["cached_ms"], row["steady_microseconds"]) > 0 for row in report["warmup"]
    )


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("bench layers.yaml --against torc", 2, "did you mean 'torch'"),
        ("bench layers.yaml --kernel tield", 2, "did you mean 'tiled'"),
        ("bench layers.yaml --json add.comp/out.json", 2, "cannot write"),
        ("bench layers.yaml --device none", 3, "no Vulkan device matches"),
        ("bench layers.yaml --device sim:amd", 2, "cannot be timed"),
        ("tune layers.yaml --device sim:amd", 2, "cannot be timed"),
        ("tune layers.yaml --device none", 3, "no Vulkan device matches"),
    ],
)
def test_refusals(line, status, message):
    assert message in command(line, status)
