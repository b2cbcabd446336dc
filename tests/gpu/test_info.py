import pytest

from vkrun.ir.device_info import DeviceInfo, choose_device
from vkrun.ir.errors import NoDeviceError

DEVICES = [
    DeviceInfo(0, "llvmpipe (LLVM 15)", "cpu", "llvmpipe", "Mesa 22.3.6", "1.3.230"),
    DeviceInfo(1, "llvmpipe (LLVM 23)", "cpu", "llvmpipe", "Mesa 26.2.3", "1.4.354"),
    DeviceInfo(2, "Intel UHD 770", "integrated", "Intel Mesa", "Mesa 26.2.3", "1.4.354"),
    DeviceInfo(3, "NVIDIA GeForce RTX 4090", "discrete", "NVIDIA", "580.1", "1.3.0"),
]


@pytest.mark.parametrize(
    ("choice", "index"),
    [(None, 3), (0, 0), ("2", 2), ("nvidia", 3), ("4090", 3), ("lavapipe", 1), ("Mesa 22", 0)],
)
def test_choice(choice, index):
    assert choose_device(DEVICES, choice).index == index


@pytest.mark.parametrize("choice", ["radeon", 4])
def test_no_match_never_falls_back(choice):
    with pytest.raises(NoDeviceError, match="3: NVIDIA GeForce"):
        choose_device(DEVICES, choice)
