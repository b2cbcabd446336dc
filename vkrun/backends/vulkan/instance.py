"""The Vulkan instance, with the validation layer on request."""

from typing import Self

from vkrun.backends.vulkan.adapter import Adapter
from vkrun.backends.vulkan.loader import WHAT_TO_INSTALL, Handle, ffi, lib, text, vk
from vkrun.backends.vulkan.validation import LAYER, Validation
from vkrun.ir.errors import NoDeviceError, UsageError

_API_VERSION = vk.VK_MAKE_VERSION(1, 3, 0)
_PORTABILITY = "VK_KHR_portability_enumeration"
_ERROR = vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT


class Instance:
    def __init__(self, validation: Validation | None = None) -> None:
        self.validation_errors: list[str] = []
        self._messenger: Handle = None
        if validation and LAYER not in [layer.layerName for layer in vk.vkEnumerateInstanceLayerProperties()]:
            raise UsageError(
                "validation needs the Khronos layer: `apt install vulkan-validationlayers`, "
                "or `conda install -c conda-forge vulkan-validation-layers`"
            )
        application = vk.VkApplicationInfo(pApplicationName="vkrun", apiVersion=_API_VERSION)
        request: dict[str, Handle] = {}
        extensions = []
        # Unless asked, the loader hides the drivers that implement only most of Vulkan, as MoltenVK does.
        if _PORTABILITY in [each.extensionName for each in vk.vkEnumerateInstanceExtensionProperties(None)]:
            request["flags"] = vk.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR
            extensions.append(_PORTABILITY)
        if validation:
            listener = self._listener(validation)
            # In the chain, the listener also takes what the layer would print about its own settings.
            chain = validation.instance_request(listener)
            request |= {"pNext": chain[0], "ppEnabledLayerNames": [LAYER]}
            extensions += ["VK_EXT_debug_utils", "VK_EXT_validation_features"]
        create_info = vk.VkInstanceCreateInfo(
            pApplicationInfo=application, ppEnabledExtensionNames=extensions, **request
        )
        try:
            self.handle = vk.vkCreateInstance(create_info, None)
        except vk.VkErrorLayerNotPresent:
            raise UsageError(f"{LAYER} is listed, but its library does not load") from None
        except vk.VkError as error:
            raise NoDeviceError(
                f"no Vulkan driver works ({type(error).__name__}). {WHAT_TO_INSTALL}"
            ) from None
        if validation:
            create = vk.vkGetInstanceProcAddr(self.handle, "vkCreateDebugUtilsMessengerEXT")
            self._messenger = create(self.handle, listener, None)

    def _listener(self, validation: Validation) -> Handle:
        errors = self.validation_errors

        def note(severity: int, kind: int, report: Handle, _user: Handle) -> int:
            if severity & _ERROR:
                if validation.accesses and kind & vk.VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT:
                    errors.append(text(report.pMessage))
            elif report.pMessageIdName and "DEBUG-PRINTF" in text(report.pMessageIdName):
                validation.printed.append(text(report.pMessage))
            return 0

        # The wrapper keeps one callback for the whole process, so each instance sets its own.
        self._callback = ffi.callback("PFN_vkDebugUtilsMessengerCallbackEXT", note)
        create_info = vk.VkDebugUtilsMessengerCreateInfoEXT(
            messageSeverity=_ERROR | vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_INFO_BIT_EXT,
            messageType=vk.VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT
            | vk.VK_DEBUG_UTILS_MESSAGE_TYPE_GENERAL_BIT_EXT,
        )
        create_info.pfnUserCallback = self._callback
        return create_info

    def adapters(self) -> list[Adapter]:
        try:
            handles = vk.vkEnumeratePhysicalDevices(self.handle)
        except vk.VkError:
            handles = []
        if not len(handles):
            raise NoDeviceError(f"no Vulkan driver found a device. {WHAT_TO_INSTALL}")
        return [Adapter(self.handle, handle, index) for index, handle in enumerate(handles)]

    def close(self) -> None:
        if self._messenger:
            destroy = vk.vkGetInstanceProcAddr(self.handle, "vkDestroyDebugUtilsMessengerEXT")
            destroy(self.handle, self._messenger, None)
        lib.vkDestroyInstance(self.handle, ffi.NULL)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
