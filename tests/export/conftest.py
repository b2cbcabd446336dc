import os
import shutil
import subprocess
from pathlib import Path

import pytest

from vkrun.backends.executors import open_executor
from vkrun.check.export import export_case
from vkrun.check.verdict.result import CheckOptions
from vkrun.frontends.cases.load import load_cases

DATA = Path(__file__).parent / "data"
STRICT = ["-Wall", "-Wextra", "-Wshadow", "-pedantic", "-Werror"]
SANITIZED = ["-std=c99", "-fsanitize=address", *STRICT]
# Under the sanitizer, a loader does not find the layer that lies beside it.
LIBRARIES = [str(Path(loader).parent) for loader in [os.environ.get("VKRUN_LOADER")] if loader]
# Drivers leak. Our C never calls realloc, whose caller may be unloaded by the time of the report.
FOREIGN = ("realloc", "libLLVM", "libvulkan", "libvk_swiftshader", "libVkLayer")


class Workshop:
    """Exports into one place, and compiles and replays in another, as someone who was sent the folder."""

    def __init__(self, folder, gpu):
        self.folder, self.gpu = folder, gpu
        self.data = shutil.copytree(DATA, folder / "project")
        self.notes = []
        (folder / "leaks").write_text("".join(f"leak:{name}\n" for name in FOREIGN))

    def case(self, name, file="cases.yaml"):
        return [case for case in load_cases([self.data / file]) if case.name == name][-1]

    def export(self, case, device=None):
        executor = open_executor(device) if device else self.gpu
        _, self.notes = export_case(case, executor, self.folder / "exported", CheckOptions(sanitize="never"))
        return self.moved(self.folder / "exported")

    def moved(self, folder):
        shutil.rmtree(self.folder / "moved here", ignore_errors=True)
        return folder.rename(self.folder / "moved here")

    def compile(self, source, flags=SANITIZED):
        program = self.folder / "program"
        command = ["cc", *flags, source, "-lvulkan", "-o", program]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return program

    def run(self, program, *arguments, clean=True, **variables):
        """Under the validation layer, with its checks of synchronization."""
        environment = os.environ | {
            "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
            "VK_KHRONOS_VALIDATION_VALIDATE_SYNC": "true",
            "VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC": "true",
            "VK_LOADER_DISABLE_DYNAMIC_LIBRARY_UNLOADING": "1",
            "VK_LOADER_DEBUG": "error",  # as when the layer does not load
            "LD_LIBRARY_PATH": os.pathsep.join(filter(None, [os.environ.get("LD_LIBRARY_PATH"), *LIBRARIES])),
            "ASAN_OPTIONS": "intercept_tls_get_addr=0",  # else GCC 12's search for leaks crashes now and then
            "LSAN_OPTIONS": f"suppressions={self.folder / 'leaks'}:print_suppressions=0",
        }
        # Finding the names of functions takes half the time. Only a leak needs them, to be excused.
        for symbolize in 0, 1:
            environment["ASAN_OPTIONS"] += f":symbolize={symbolize}"
            done = subprocess.run(
                [program, *arguments],
                env=environment | variables,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                timeout=120,
                check=False,
            )
            if "LeakSanitizer" not in done.stdout:
                break
        for word in (
            "Sanitizer",
            "runtime error",
            "Vulkan Loader",
            *(("VUID-", "SYNC-", "Validation Error") if clean else ()),
        ):
            assert word not in done.stdout, done.stdout
        return done.returncode, done.stdout

    def replay(self, folder, *options, flags=SANITIZED, **variables):
        return self.run(
            self.compile(folder / "main.c", flags), folder, *(options or ["--no-time"]), **variables
        )

    def passes(self, folder, *options, **keywords):
        status, said = self.replay(folder, *options, **keywords)
        assert status == 0 and said.endswith("PASS\n"), said
        return said


@pytest.fixture(scope="session")
def compiler():
    probe = subprocess.run(
        "echo '#include <vulkan/vulkan.h>' | cc -E -", shell=True, capture_output=True, check=False
    )
    if probe.returncode and not os.environ.get("CI"):
        pytest.skip("needs a C compiler and Vulkan's headers")


@pytest.fixture
def workshop(tmp_path, gpu, compiler):
    return Workshop(tmp_path, gpu)
