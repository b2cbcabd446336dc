"""The simulated devices."""

import pytest

from vkrun.backends.executors import open_executor, simulated_devices
from vkrun.backends.vulkan.fragments import has_mma_order
from vkrun.ir.errors import NoDeviceError


def test_the_profiles():
    names = "adreno amd apple intel mali minimum nvidia"
    assert [each.name for each in simulated_devices()] == [f"sim:{name}" for name in names.split()]
    with pytest.raises(NoDeviceError, match="did you mean 'sim:nvidia'"):
        open_executor("sim:nvidea")


def test_only_nvidia_lays_out_fragments_in_the_order_of_mma():
    assert has_mma_order(open_executor("sim:nvidia"))
    assert not has_mma_order(open_executor("sim:amd"))
