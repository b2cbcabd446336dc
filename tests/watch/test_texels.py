from vkrun.backends.vulkan.loader import ffi
from vkrun.frontends.watch.texels import FORMAT_NAMES
from vkrun.ir.formats import FORMATS


def test_every_format_of_a_plan_has_vulkans_number():
    names = ffi.typeof("VkFormat").elements
    assert {number: f"VK_FORMAT_{name}" for number, name in FORMAT_NAMES.items()}.items() <= names.items()
    assert FORMATS.keys() <= set(FORMAT_NAMES.values())
