#!/usr/bin/env python3
"""Compile every pipeline of the suite with Mesa's compilers for other GPUs, and report failures and spills.

Mesa's drm-shim stands in for the hardware: the limits and the compilers are real, and nothing is executed.
The first run unpacks Mesa into build/mesa. That needs Debian's apt on x86-64, but no right to install.
"""

import argparse
import json
import os
import platform
import random
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vkrun.backends.vulkan import open_device
from vkrun.frontends.cases.load import load_cases
from vkrun.ir.errors import Error
from vkrun.ir.plan import Dispatch, Limits
from vkrun.ops import plans
from vkrun.spirv import library

if TYPE_CHECKING:
    from vkrun.backends.vulkan.device import Gpu

MESA = Path(__file__).resolve().parent.parent / "build/mesa"
LIBRARIES = MESA / "usr/lib/x86_64-linux-gnu"
SUITES = ("trixie", "trixie-backports")


@dataclass(frozen=True)
class Target:
    driver: str
    shim: str
    environment: dict[str, str]
    spill_statistic: str


TARGETS = {
    "radv": Target("radeon", "amdgpu", {"AMDGPU_GPU_ID": "navi31"}, "Spilled VGPRs"),
    "polaris": Target("radeon", "amdgpu", {"AMDGPU_GPU_ID": "polaris10"}, "Spilled VGPRs"),
    "turnip": Target("freedreno", "freedreno", {"FD_GPU_ID": "750"}, "STP Count"),
    "nvk": Target("nouveau", "nouveau", {"NOUVEAU_CHIPSET": "172"}, "Spills to memory"),
    "apple": Target("asahi", "asahi", {}, "Spills"),
}


@dataclass
class Compiled:
    module: str
    schedule: str
    case: str  # the first that needs the pipeline
    failure: str | None = "the compiler crashed"
    spills: int = 0


def unpack_mesa() -> None:
    """From this system's Debian mirror, by an apt with a state of its own."""
    listing = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    release = f"Release: {platform.freedesktop_os_release()['VERSION_CODENAME']}"
    mirror = subprocess.check_output([*listing, release], text=True).split()[0]
    keys = "[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]"
    with tempfile.TemporaryDirectory() as name:
        state = Path(name)
        state.chmod(0o755)  # run as root, apt downloads as another user
        for folder in ("lists/partial", "archives/partial", "parts"):
            (state / folder).mkdir(parents=True)
        (state / "status").touch()
        (state / "sources.list").write_text("".join(f"deb {keys} {mirror} {each} main\n" for each in SUITES))
        places = {
            "Etc::SourceList": "sources.list",
            "Etc::SourceParts": "parts",
            "State::Lists": "lists",
            "State::status": "status",
            "Cache": ".",
        }
        apt = ["apt-get", "-qq", *(f"-oDir::{key}={state / place}" for key, place in places.items())]
        subprocess.run([*apt, "update"], check=True)
        download = ["install", "--download-only", "--no-install-recommends", "-t", SUITES[-1]]
        subprocess.run([*apt, *download, "mesa-drm-shim", "mesa-vulkan-drivers"], check=True)
        MESA.mkdir(parents=True, exist_ok=True)
        for package in state.glob("archives/*.deb"):
            subprocess.run(["dpkg", "--extract", package, MESA], check=True)
    (MESA / ".whole").touch()


def find_pipelines(options: argparse.Namespace, limits: Limits) -> list[tuple[str, Dispatch]]:
    """Of every kernel that accepts a case, each with the first case that needs it."""
    from vkrun.backends.vulkan.pipelines import pipeline_key

    found: dict[str, tuple[str, Dispatch]] = {}
    for case in load_cases(options.paths):
        if case.problem and not case.shader:
            for kernel in plans.accepting(case.problem, limits):
                plan = plans.make_plan(case.problem, limits, kernel, options.specialize)
                for dispatch in plan.preparation + plan.steps:
                    if options.module in dispatch.module.name:
                        found.setdefault(pipeline_key(dispatch), (case.id, dispatch))
    pipelines = list(found.values())
    return random.Random(0).sample(pipelines, min(options.sample or len(pipelines), len(pipelines)))


def describe_schedule(dispatch: Dispatch) -> str:
    reflection = library.load(dispatch.module.name)
    values = {
        str(reflection.constant(key)): int.from_bytes(bits, "little") for key, bits in dispatch.constants
    }
    return " ".join(f"{name}={value}" for name, value in values.items() if name.isupper() and value)


def read_statistics(gpu: "Gpu", pipeline: Any) -> dict[str, int]:
    from vkrun.backends.vulkan.loader import ffi, lib, text, vk

    name, device = "vkGetPipelineExecutableStatisticsKHR", gpu.objects.device
    query = ffi.cast(f"PFN_{name}", lib.vkGetDeviceProcAddr(device, name.encode()))
    request, count = vk.VkPipelineExecutableInfoKHR(pipeline=pipeline), ffi.new("uint32_t*")
    query(device, ffi.addressof(request), count, ffi.NULL)
    blank = {"sType": vk.VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR}
    statistics = ffi.new("VkPipelineExecutableStatisticKHR[]", [blank] * count[0])
    query(device, ffi.addressof(request), count, statistics)
    return {text(each.name): each.value.u64 for each in statistics}


def compile_here(options: argparse.Namespace) -> None:
    """Under a shim. Prints each pipeline before it is compiled and after, so that a crash has a name."""
    from vkrun.backends.vulkan import features
    from vkrun.backends.vulkan.loader import vk
    from vkrun.backends.vulkan.pipelines import Pipelines

    statistics = features.FlagStructure.named("PipelineExecutablePropertiesFeaturesKHR")
    features.EXTENSIONS["VK_KHR_pipeline_executable_properties"] = statistics
    with open_device(cached=False) as gpu:
        pipelines = Pipelines(
            gpu.objects,
            None,
            None,
            can_require_subgroup_size=gpu.adapter.can_require_subgroup_size,
            flags=vk.VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR,
        )
        for case, dispatch in find_pipelines(options, gpu.limits)[options.skip :]:
            result = Compiled(dispatch.module.name, describe_schedule(dispatch), case)
            print(json.dumps(asdict(result)), flush=True)
            try:
                [pipeline] = pipelines.build([dispatch])
                measured = read_statistics(gpu, pipeline.handle)
                result.failure, result.spills = None, measured[TARGETS[options.here].spill_statistic]
            except Error as error:
                result.failure = str(error)
            print(json.dumps(asdict(result)), flush=True)
            gpu.queue.wait()  # destroys the pipelines that have left the cache


def compile_for(name: str) -> Iterator[Compiled]:
    """In a process with Mesa's own C library. After a crash, another goes on."""
    target, done = TARGETS[name], 0
    shim = LIBRARIES / f"lib{target.shim}_noop_drm_shim.so"
    python = [
        LIBRARIES / "ld-linux-x86-64.so.2",
        "--library-path",
        LIBRARIES,
        "--preload",
        shim,
        sys.executable,
    ]
    manifest = MESA / f"usr/share/vulkan/icd.d/{target.driver}_icd.json"
    environment = os.environ | target.environment | {"VK_DRIVER_FILES": str(manifest)}
    while True:
        command = [*python, __file__, *sys.argv[1:], "--here", name, "--skip", str(done)]
        process = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        lines = [line for line in process.stdout.splitlines() if line.startswith("{")]
        crashed = len(lines) % 2 == 1
        if process.returncode and not (crashed and process.returncode < 0):
            sys.exit(f"{name} ended with status {process.returncode}:\n{process.stderr}")
        results = lines[1::2] + (lines[-1:] if crashed else [])
        yield from (Compiled(**json.loads(line)) for line in results)
        done += len(results)
        if not crashed:
            return


def report(name: str, results: list[Compiled]) -> None:
    failed, spilling = [r for r in results if r.failure], [r for r in results if r.spills]
    print(f"{name}: {len(results)} pipelines, {len(failed)} failed, {len(spilling)} spill", flush=True)
    for result in failed:
        print(f"  FAILED {result.module} {result.schedule}, for {result.case}: {result.failure}")
    counts = Counter(result.module for result in spilling)
    for module, count in counts.most_common():
        worst = max((r for r in spilling if r.module == module), key=lambda result: result.spills)
        statistic = TARGETS[name].spill_statistic
        print(f"  {module}: {count} spill; the worst has {statistic} = {worst.spills}: {worst.schedule}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="case files, in place of the bundled suite")
    parser.add_argument("--target", action="append", choices=TARGETS, help="repeatable; by default, all")
    parser.add_argument("--module", default="", help="only modules with this text in their name")
    parser.add_argument("--sample", type=int, help="only so many pipelines for each target")
    parser.add_argument("--specialize", action="store_true", help="a pipeline for each shape")
    parser.add_argument("--json", type=Path, help="write every pipeline's result to this file")
    parser.add_argument("--here", help=argparse.SUPPRESS)
    parser.add_argument("--skip", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.here:
        compile_here(options)
        return 0
    if not (MESA / ".whole").exists():
        unpack_mesa()
    results = {}
    for name in options.target or TARGETS:
        results[name] = list(compile_for(name))
        report(name, results[name])
    if options.json:
        options.json.write_text(json.dumps(results, default=asdict, indent=1) + "\n")
    return int(any(result.failure for each in results.values() for result in each))


if __name__ == "__main__":
    sys.exit(main())
