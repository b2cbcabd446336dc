"""What is asked of the Khronos validation layer, and which shaders it may add its checks to."""

from dataclasses import dataclass, field

from vkrun.backends.vulkan.adapter import Adapter
from vkrun.backends.vulkan.loader import Handle, ffi, vk
from vkrun.ir.plan import Module
from vkrun.spirv.binary import has_loops

LAYER = "VK_LAYER_KHRONOS_validation"
_GPU_ASSISTED = vk.VK_VALIDATION_FEATURE_ENABLE_GPU_ASSISTED_EXT
_SYNCHRONIZATION = vk.VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT
_PRINTF = vk.VK_VALIDATION_FEATURE_ENABLE_DEBUG_PRINTF_EXT
_TAKES_SETTINGS = vk.VK_MAKE_VERSION(1, 3, 272)  # the first release of the layer that does
_PRINTF_BYTES = 1 << 20  # for each dispatch


@dataclass(frozen=True)
class Validation:
    # Once every lane has left a loop, lavapipe in Mesa 26 still makes the uniform loads in the rest of its
    # body. The layer's checks load through a pointer that is then null, so a right shader crashes.
    spare_loops: bool
    accesses: bool = True  # without, the layer is there only to print
    printf: bool = False
    printed: list[str] = field(default_factory=list, compare=False)  # what shaders printed, not yet taken

    @classmethod
    def suited_to(cls, adapter: Adapter) -> "Validation":
        return cls(spare_loops=adapter.info.driver == "llvmpipe" and adapter.version >= (1, 4))

    def checks(self, module: Module) -> bool:
        """Whether the layer watches each of the module's accesses."""
        return self.accesses and not (self.spare_loops and has_loops(module.code))

    def module_request(self, module: Module) -> Handle:
        """For the pNext of a shader module: where the layer checks only some, this selects one."""
        selected = self.spare_loops and self.checks(module)
        return vk.VkValidationFeaturesEXT(pEnabledValidationFeatures=[_GPU_ASSISTED]) if selected else None

    def instance_request(self, following: Handle) -> list[Handle]:
        """The pNext chain of the instance, then all else that must live until the instance is made."""
        chain = [following]
        if any(
            layer.layerName == LAYER and layer.specVersion >= _TAKES_SETTINGS
            for layer in vk.vkEnumerateInstanceLayerProperties()
        ):
            wanted = self._settings()
            values = [ffi.new("uint32_t*", value) for value in wanted.values()]
            kinds = {bool: vk.VK_LAYER_SETTING_TYPE_BOOL32_EXT, int: vk.VK_LAYER_SETTING_TYPE_UINT32_EXT}
            settings = [
                vk.VkLayerSettingEXT(LAYER, name, kinds[type(wanted[name])], 1, value)
                for name, value in zip(wanted, values, strict=True)
            ]
            request = vk.VkLayerSettingsCreateInfoEXT(pNext=following, pSettings=settings)
            chain = [request, *chain, *settings, *values]
        features = [_GPU_ASSISTED, _SYNCHRONIZATION] * self.accesses + [_PRINTF] * self.printf
        return [vk.VkValidationFeaturesEXT(pNext=chain[0], pEnabledValidationFeatures=features), *chain]

    def _settings(self) -> dict[str, int]:
        # With its limit, the layer would keep quiet about a later case's fault if it is like an earlier one.
        settings: dict[str, int] = {"enable_message_limit": False}
        if self.accesses and self.spare_loops:
            settings |= {
                "gpuav_select_instrumented_shaders": True,
                "gpuav_post_process_descriptor_indexing": False,
            }
        if self.printf:
            settings |= {
                "printf_buffer_size": _PRINTF_BYTES,
                "printf_to_stdout": False,
                "printf_verbose": False,
            }
        return settings
