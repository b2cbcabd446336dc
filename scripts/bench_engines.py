"""Time ONNX image models at batch 1 beside other Vulkan engines, and time their loading.

    python scripts/bench_networks.py resnet50 mobilenetv2_100 --keep models
    python scripts/bench_engines.py models/*.onnx

It needs ncnn, its converter pnnx, and onnxruntime-webgpu. Each figure has a process of its own. A time is the
median wall time from an image on the host to the answer on the host, since ncnn's Python API has no other
way. The error is the relative L2 error against ONNX Runtime on the CPU.

The seconds to the first answer start after this script's own imports. For vkrun they include importing ONNX's
libraries and its own front end, except in the state `imported`.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from importlib import import_module
from itertools import product
from pathlib import Path
from time import perf_counter

import numpy as np
import onnxruntime

import vkrun
import vkrun.backends.vulkan.loader  # the other engines then find the same Vulkan loader

SHAPE = (1, 3, 224, 224)
SECONDS, TIMEOUT = 2.0, 120
Run = Callable[[np.ndarray], np.ndarray]


def open_vkrun(file: Path, dtype: str, name: str) -> Run:
    return vkrun.load(file, dtype=dtype, shapes={name: SHAPE})


def open_ncnn(file: Path, dtype: str, _: str) -> Run:
    import ncnn

    network = ncnn.Net()
    options = network.opt
    options.use_vulkan_compute, options.use_bf16_storage = True, False
    options.use_fp16_packed = options.use_fp16_storage = options.use_fp16_arithmetic = dtype == "float16"
    if not ncnn.get_gpu_count():
        sys.exit("ncnn found no Vulkan device")
    with tempfile.TemporaryDirectory() as folder:
        (link := Path(folder, "net.onnx")).symlink_to(file.absolute())
        convert = ["pnnx", link.name, f"inputshape={list(SHAPE)}".replace(" ", ""), "fp16=0"]
        subprocess.run(convert, cwd=folder, check=True, capture_output=True)
        network.load_param(str(link.with_suffix(".ncnn.param")))
        network.load_model(str(link.with_suffix(".ncnn.bin")))

    def run(image: np.ndarray) -> np.ndarray:
        with network.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(image[0]))
            return np.array(extractor.extract("out0")[1])

    return run


def open_onnxruntime(file: Path, dtype: str, name: str) -> Run:
    import onnx
    from onnxruntime.transformers.float16 import convert_float_to_float16

    model, provider = onnx.load(file), "WebGpuExecutionProvider"
    if dtype == "float16":
        model = convert_float_to_float16(model, keep_io_types=True)
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=[provider])
    if provider not in session.get_providers():
        sys.exit("ONNX Runtime fell back to the CPU")
    return lambda image: session.run(None, {name: image})[0]


ENGINES = {"vkrun": open_vkrun, "ncnn": open_ncnn, "onnxruntime": open_onnxruntime}


def measure(file: Path, engine: str, dtype: str, state: str) -> None:
    if state.endswith("imported"):
        for module in ("onnx.source", "python.network"):
            import_module(f"vkrun.frontends.{module}")
    on_cpu = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
    name, image = on_cpu.get_inputs()[0].name, np.random.default_rng(0).standard_normal(SHAPE, np.float32)
    wanted = on_cpu.run(None, {name: image})[0].ravel()
    started = perf_counter()
    run = ENGINES[engine](file, dtype, name)
    error = np.linalg.norm(run(image).ravel() - wanted) / np.linalg.norm(wanted)
    ready, times = perf_counter() - started, []
    while sum(times) < SECONDS or len(times) < 6:
        started = perf_counter()
        run(image)
        times.append(perf_counter() - started)
    steady = statistics.median(times[len(times) // 2 :])  # the first half raises the card's clock
    print(f"{error:.1e},{ready:.2f},{steady * 1e6:.0f}")


def in_own_process(file: Path, engine: str, dtype: str, state: str, cache: str) -> str:
    """vkrun and the drivers keep their caches in that folder."""
    environment = os.environ | {"XDG_CACHE_HOME": cache, "__GL_SHADER_DISK_CACHE_PATH": cache}
    command = [sys.executable, __file__, str(file), "--here", engine, dtype, state]
    try:
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=TIMEOUT)
    except subprocess.TimeoutExpired:
        return f"no answer in {TIMEOUT} s"
    return (done.stderr if done.returncode else done.stdout).strip().rpartition("\n")[2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--here", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.here:
        return measure(options.files[0], *options.here)
    print("network,dtype,engine,caches,error,seconds_to_first_answer,microseconds")
    for file, dtype, engine in product(options.files, ("float32", "float16"), ENGINES):
        with tempfile.TemporaryDirectory() as cache:
            for state in ("cold", "warm", "warm and imported") if engine == "vkrun" else ("cold",):
                figures = in_own_process(file, engine, dtype, state, cache)
                print(f"{file.stem},{dtype},{engine},{state},{figures}", flush=True)


if __name__ == "__main__":
    main()
