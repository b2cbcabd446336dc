"""A folder or a device that will not do is an error with its reason, from C and from Python."""

import json
import shutil
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import vkrun
from vkrun.backends.c import document, tables
from vkrun.backends.c.calls import Calls
from vkrun.backends.c.folder import checksum, read_document
from vkrun.backends.c.rebuild import read_folder
from vkrun.backends.c.syntax import Statics
from vkrun.backends.executors import open_executor
from vkrun.backends.vulkan.fragments import find_places, probe_plan
from vkrun.frontends.cases.graph import plan_case
from vkrun.frontends.cases.load import case_from_document
from vkrun.frontends.export import case as exporting
from vkrun.frontends.export.stored import Stored
from vkrun.frontends.export.target import Probe, target_of

STORED = Path(__file__).parent / "stored/version-1"
SOURCES = Path(tables.__file__).parent / "sources"


def with_c(folder):
    """Today's C, for a folder that has only plan.json and its data."""
    plan, text = read_document(folder), (folder / "plan.json").read_bytes()
    shutil.copytree(SOURCES, folder, dirs_exist_ok=True)
    (folder / "plan.h").write_text(tables.plan_header(plan))
    (folder / "test.h").write_text(tables.test_header(plan, document.File.of(text)))
    return folder


def edited(folder, **requires):
    plan = json.loads((folder / "plan.json").read_text())
    plan["requires"] |= requires
    (folder / "plan.json").write_text(json.dumps(plan | {"checksum": checksum(plan)}))
    return with_c(folder)


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(STORED, tmp_path / "stored")


def test_a_stored_folder_of_version_1_opens(workshop, stored):
    """Never write this folder anew: it stands for those that users have."""
    net, plan = vkrun.load(stored), read_document(stored)
    inputs = [
        np.fromfile(stored / file, port.dtype).reshape(port.shape)
        for port, file in zip(plan.inputs, plan.test.inputs, strict=True)
    ]
    for _ in range(2):  # each run starts afresh
        outputs = dict(zip(net.outputs, net(*inputs), strict=True))
        assert outputs["y"].tolist() == [7, 21, 60, 8064, -5, 8]
        assert outputs["picture"].reshape(-1).tolist() == [0, 51, 153, 255]
    workshop.passes(with_c(stored))


def test_a_heavy_plan_is_recorded_in_parts(workshop):
    folder = workshop.export(workshop.case("conv", "families.yaml"))
    plan = json.loads((folder / "plan.json").read_text())
    plan["commands"] = [each | {"load": 0.4} if "groups" in each else each for each in plan["commands"]]
    (folder / "plan.json").write_text(json.dumps(plan))
    parts = Calls(read_document(edited(folder)), Statics()).parts
    assert [[call.kind for call in part].count("VKRUN_DISPATCH") for part in parts] == [2, 1]
    assert "the same bits" in workshop.passes(folder, flags=[])


def test_damage_to_any_file(workshop, stored):
    program = workshop.compile(with_c(stored) / "main.c")
    module = next((stored / "modules").iterdir())

    def flipped(data):
        return data[:-40] + bytes([data[-40] ^ 1]) + data[-39:]

    damages = [
        (module, flipped, "is damaged"),
        (module, lambda data: data[:100], "is truncated"),
        (stored / "data/buffer-10.bin", lambda data: data + b"more", "is damaged"),
        (stored / "data/buffer-10.bin", None, "buffer-10.bin"),
        (stored / "plan.json", lambda data: data[:300], "truncated"),
        (stored / "plan.json", lambda data: data.replace(b"[1, 1, 1]", b"[9, 1, 1]"), "is damaged"),
        (stored / "plan.json", lambda data: data.replace(b'"version": 1', b'"version": 2'), "version 2"),
        (stored / "test/check-0.high", lambda data: data[:-1], "is truncated"),
    ]
    for file, damage, reason in damages:
        whole = file.read_bytes()
        file.write_bytes(damage(whole)) if damage else file.unlink()
        status, said = workshop.run(program, stored)
        assert status == 1 and reason in said and "PASS" not in said, said
        if file.parent.name != "test":
            with pytest.raises(vkrun.Error, match=reason):
                vkrun.load(stored)
        file.write_bytes(whole)
    assert workshop.run(program, stored, "--device", "no such") == (
        1,
        "error: no Vulkan device matches 'no such'\n",
    )


SPARSE = {"name": "sparseResidency16Samples", "structure": 1000059000, "flag": 51}
DEPTH_TEXELS = {"format": "D32_SFLOAT", "of": "buffer", "features": ["STORAGE_TEXEL_BUFFER"]}
ODD_MATRIX = {"m": 3, "n": 5, "k": 7, "operand_type": "float16", "sum_type": "float32"}


@pytest.mark.parametrize(
    ("requires", "reason", "in_python"),
    [
        ({"features": [SPARSE]}, "lacks sparseResidency16Samples", True),
        ({"extensions": ["VK_KHR_of_the_future"]}, "lacks VK_KHR_of_the_future", False),
        (
            {"limits": {"maxComputeWorkGroupSize[2]": 99999}},
            "lacks a maxComputeWorkGroupSize[2] of at least 99,999",
            False,
        ),
        ({"matrices": [ODD_MATRIX]}, "3x5x7", True),
        ({"subgroup_size": 3}, "subgroups of", True),
        ({"formats": [DEPTH_TEXELS]}, "lacks VK_FORMAT_D32_SFLOAT with STORAGE_TEXEL_BUFFER", False),
    ],
)
def test_a_device_that_lacks_something(workshop, stored, requires, reason, in_python):
    status, said = workshop.replay(edited(stored, **requires), flags=[])
    assert status == 1 and reason in said, said
    if in_python:  # which holds the steps themselves to the limits
        with pytest.raises(vkrun.Error, match=reason):
            vkrun.load(stored)


@pytest.mark.parametrize("is_alike", [True, False])
def test_the_layout_of_fragments_is_probed(workshop, monkeypatch, is_alike):
    limits = workshop.gpu.limits
    if not limits.fragment:
        pytest.skip("needs cooperative matrices")
    shape = "float16", limits.fragment, limits.subgroup_size
    places = find_places(workshop.gpu, *shape)
    probe = Probe(
        "that layout", *probe_plan(*shape), zlib.crc32((places if is_alike else places.T).tobytes())
    )
    monkeypatch.setattr(exporting, "target_of", lambda *a, **k: replace(target_of(*a, **k), probes=[probe]))
    folder = workshop.export(workshop.case("halve"))
    # The layer takes a buffer that only coopMatLoad reads for one that is written in a way no barrier covers.
    unguessed = {"VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC": "false"}
    if is_alike:
        workshop.passes(folder, **unguessed)
        assert vkrun.load(folder)(np.ones(8, np.float32)).tolist() == [0.5] * 8
        return
    status, said = workshop.replay(folder, **unguessed)
    assert status == 1 and "the device lacks that layout" in said
    with pytest.raises(vkrun.Error, match="lacks that layout"):
        vkrun.load(folder)


def test_a_plan_states_the_facts_that_it_relies_on_and_no_others():
    def target(device, **document):
        case = case_from_document({"name": "case", **document})
        return target_of(
            open_executor(device), lambda limits: plan_case(case, limits, case.kernel or "auto", True)
        )

    conv = {"op": "conv", "inputs": {"x": {"shape": [8, 28, 28, 64]}, "w": {"shape": [64, 3, 3, 64]}}}
    tuned = target("sim:nvidia", **conv, dtype="float16")
    assert [probe.expects for probe in tuned.probes] == [
        "the layout of NVIDIA's mma for 16x16 fragments of float16"
    ]
    plain = target("sim:adreno", **conv)
    assert not (plain.probes or plain.long_loops or plain.half_packing_to_nearest or plain.subgroup_size)
    long = {"op": "conv", "inputs": {"x": {"shape": [1, 1, 99999]}, "w": {"shape": [1, 1, 99999]}}}
    assert target("sim:adreno", **long, kernel="naive").long_loops


def test_weights_are_packed_for_a_gpu_that_is_not_there(workshop):
    """Its simulator passes the probe and the bounds; this machine's device is refused."""
    tensors = {"x": {"shape": [1, 8, 8, 32]}, "w": {"shape": [32, 3, 3, 32]}}
    case = case_from_document(
        {"name": "c", "op": "conv", "dtype": "float16", "kernel": "patch", "inputs": tensors}
    )
    folder, simulator = workshop.export(case, "sim:nvidia"), open_executor("sim:nvidia")
    Stored(folder).check_device(simulator)
    bundle, _, probes = read_folder(folder)
    x, low, high = (
        np.fromfile(folder / "test" / n, np.float16) for n in ("input-0.bin", "check-0.low", "check-0.high")
    )
    (y,) = simulator.execute(bundle.plan, {**bundle.constants, bundle.inputs[0].slot: x}).outputs.values()
    y = y.reshape(-1)
    assert probes and ((low <= y) & (y <= high)).all()
    if not workshop.gpu.limits.mma_order:
        status, said = workshop.replay(folder, flags=[])
        assert status == 1 and " lacks " in said
