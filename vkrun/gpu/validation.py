"""What is asked of the Khronos validation layer, and which shaders it may add its checks to."""

from dataclasses import dataclass, field

from vkrun.core.plan import Module
from vkrun.gpu.adapter import Adapter
from vkrun.gpu.loader import Handle, ffi, vk
from vkrun.spirv.binary import has_loops

LAYER = "VK_LAYER_KHRONOS_validation"
_GPU_ASSISTED = vk.VK_VALIDATION_FEATURE_ENABLE_GPU_ASSISTED_EXT
_SYNCHRONIZATION = vk.VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT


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
        return not (self.spare_loops and has_loops(module.code))

    def module_request(self, module: Module) -> Handle:
        """For the pNext of a shader module: where the layer checks only some, this selects one."""
        selected = self.spare_loops and self.checks(module)
        return vk.VkValidationFeaturesEXT(pEnabledValidationFeatures=[_GPU_ASSISTED]) if selected else None

    def instance_request(self, following: Handle) -> list[Handle]:
        """The pNext chain of the instance, then all else that must live until the instance is made."""
        chain = [following]
        if self.spare_loops:
            wanted = {
                "gpuav_select_instrumented_shaders": True,
                "gpuav_post_process_descriptor_indexing": False,
            }
            values = [ffi.new("VkBool32*", value) for value in wanted.values()]
            settings = [
                vk.VkLayerSettingEXT(LAYER, name, vk.VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1, value)
                for name, value in zip(wanted, values, strict=True)
            ]
            chain = [
                vk.VkLayerSettingsCreateInfoEXT(pNext=following, pSettings=settings),
                *chain,
                *settings,
                *values,
            ]
        features = [_GPU_ASSISTED, _SYNCHRONIZATION]
        return [vk.VkValidationFeaturesEXT(pNext=chain[0], pEnabledValidationFeatures=features), *chain]
