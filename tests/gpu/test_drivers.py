"""Other systems and drivers, as far as the device at hand can stand in for them."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from vkrun.backends.executors import open_executor
from vkrun.backends.vulkan import drivers, list_devices, open_device
from vkrun.backends.vulkan.adapter import Adapter
from vkrun.backends.vulkan.fragments import find_places, has_mma_order
from vkrun.backends.vulkan.loader import vk
from vkrun.backends.vulkan.loader_search import candidates
from vkrun.ir.device_info import DeviceInfo
from vkrun.ir.errors import DeviceError, NoDeviceError
from vkrun.ir.plan import MatrixShape

MOLTEN = DeviceInfo(0, "Apple M1", "integrated", "MoltenVK", "1.2.11", "1.2.296")


def mapped_files(part, maps=None):
    lines = (maps or Path("/proc/self/maps").read_text()).splitlines()
    return {line[line.index("/") :] for line in lines if part in line}


def test_a_portability_driver_is_found(gpu, tmp_path, monkeypatch):
    if gpu.info.driver != "llvmpipe" or sys.platform != "linux":
        pytest.skip("lavapipe stands in for MoltenVK")
    driver = {"library_path": min(mapped_files("libvulkan_lvp")), "api_version": gpu.info.api_version}
    manifest = {"file_format_version": "1.0.1", "ICD": driver | {"is_portability_driver": True}}
    (tmp_path / "driver.json").write_text(json.dumps(manifest))
    monkeypatch.setenv("VK_DRIVER_FILES", str(tmp_path / "driver.json"))
    assert [device.driver for device in list_devices()] == ["llvmpipe"]
    monkeypatch.setattr("vkrun.backends.vulkan.instance._PORTABILITY", "not asked for")
    with pytest.raises(NoDeviceError):
        list_devices()


def test_an_old_moltenvk_is_refused_by_name():
    with pytest.raises(NoDeviceError, match=r"MoltenVK 1\.2\.11 .* needs MoltenVK 1\.3"):
        drivers.check_usable(MOLTEN)
    for release in ("1.3.0", "1.10.0"):
        drivers.check_usable(replace(MOLTEN, driver_version=release))
    with pytest.raises(NoDeviceError, match=r"has Vulkan 1\.1\.128; vkrun needs 1\.2"):
        drivers.check_usable(replace(MOLTEN, driver="Adreno", api_version="1.1.128"))


def test_where_the_loader_is_sought():
    on_macos = candidates("darwin", {"VULKAN_SDK": "/sdk"}, Path("/conda"))
    folders = ["/sdk/lib/", "", "/conda/lib/", "/opt/homebrew/lib/", "/usr/local/lib/", "/opt/local/lib/"]
    assert on_macos == [f"{folder}libvulkan.1.dylib" for folder in folders]
    assert candidates("win32", {}, Path("conda")) == ["vulkan-1.dll", "conda/Library/bin/vulkan-1.dll"]
    assert candidates("linux", {"VKRUN_LOADER": "own.so", "VULKAN_SDK": "/sdk"}, Path("/conda")) == ["own.so"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_loader_serves_whatever_its_name(gpu, tmp_path):
    """As on macOS, the name that the `vulkan` package asks for is not that of the library."""
    loader = Path(min(mapped_files("libvulkan.so"))).read_bytes()
    renamed = tmp_path / "libvulkan.renamed"
    renamed.write_bytes(loader.replace(b"libvulkan.so.1\0", b"libvulkan.so.7\0"))
    script = "import vkrun.backends.vulkan.loader; print(open('/proc/self/maps').read())"
    environment = os.environ | {"VKRUN_LOADER": str(renamed)}
    maps = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert mapped_files("libvulkan.", maps) == {str(renamed)}


def test_a_device_with_no_fitting_memory_says_so(monkeypatch):
    monkeypatch.setattr(Adapter, "memory_types", lambda _: [vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT])
    with pytest.raises(DeviceError, match="no memory type for transfers"):
        open_device()


def test_one_subgroup_size_serves_where_none_can_be_required(gpu, monkeypatch):
    """As on NVK."""
    if MatrixShape(8, 8, 8, "float16", "float32") not in gpu.limits.matrix_shapes:
        pytest.skip("needs lavapipe's cooperative matrices")
    stages, make_stage = [], vk.VkPipelineShaderStageCreateInfo
    monkeypatch.setattr(Adapter, "can_require_subgroup_size", False)
    monkeypatch.setattr(
        vk, "VkPipelineShaderStageCreateInfo", lambda **stage: stages.append(stage) or make_stage(**stage)
    )
    with open_device() as fixed:
        assert fixed.limits.subgroup_sizes == (fixed.limits.subgroup_size,)
        places = find_places(fixed, "float16", 8, fixed.limits.subgroup_size)
    assert [stage["pNext"] for stage in stages] == [None]
    assert all(np.array_equal(np.sort(fragment, axis=None), np.arange(64)) for fragment in places)


@pytest.mark.parametrize(("profile", "found"), [("nvidia", True), ("amd", False), ("intel", False)])
def test_the_probe_finds_the_order_of_mma_on_nvidia_alone(profile, found):
    assert has_mma_order(open_executor(f"sim:{profile}")) == found
