"""Finding the Vulkan loader, and having the `vulkan` package open that one."""

import ctypes
import importlib.util
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_FILES = {"darwin": "libvulkan.1.dylib", "win32": "vulkan-1.dll", "android": "libvulkan.so"}
_USUAL_FILE = "libvulkan.so.1"
_MACOS_FOLDERS = ("/opt/homebrew/lib", "/usr/local/lib", "/opt/local/lib")  # which its own search leaves out
_DECLARATIONS = "vulkan._vulkancache"


def candidates(platform: str, environment: Mapping[str, str], python_prefix: Path) -> list[str]:
    """In the order to try. A bare name is for the system's own search."""
    if chosen := environment.get("VKRUN_LOADER"):
        return [chosen]
    file = _FILES.get(platform, _USUAL_FILE)
    in_sdk = [str(Path(sdk, "lib", file))] if (sdk := environment.get("VULKAN_SDK")) else []
    conda = python_prefix / ("Library/bin" if platform == "win32" else "lib")
    folders = [conda, *(_MACOS_FOLDERS if platform == "darwin" else ())]
    return [*in_sdk, file, *(str(Path(folder, file)) for folder in folders)]


def import_vulkan() -> Any:
    """Raises OSError, with all that was tried, if no loader opens.

    As it is imported, the package opens the loader by a bare name, and it has no setting for another. So it
    is handed its C declarations with a `dlopen` that goes to the loader found here.
    """
    if "vulkan" in sys.modules:  # the program has opened a loader of its own
        return sys.modules["vulkan"]
    loader, declarations = _find_loader(), _import_declarations()
    ffi = declarations.ffi
    declarations.ffi = _Redirected(ffi, loader)
    import vulkan

    declarations.ffi = vulkan.ffi = vulkan._vulkan.ffi = ffi
    return vulkan


class _Redirected:
    def __init__(self, ffi: Any, loader: str) -> None:
        self._ffi, self._loader = ffi, loader

    def dlopen(self, _name: str) -> Any:
        return self._ffi.dlopen(self._loader)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ffi, name)


def _find_loader() -> str:
    failures = []
    for candidate in candidates(sys.platform, os.environ, Path(sys.prefix)):
        try:
            ctypes.CDLL(candidate)
            return candidate
        except OSError as error:
            failures.append(str(error))
    raise OSError("; ".join(failures))


def _import_declarations() -> Any:
    """Without the package around them."""
    package: Any = importlib.util.find_spec("vulkan")
    file = Path(package.origin).with_name("_vulkancache.py")
    spec: Any = importlib.util.spec_from_file_location(_DECLARATIONS, file)
    module = sys.modules[_DECLARATIONS] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
