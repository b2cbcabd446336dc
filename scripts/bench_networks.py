"""Time timm's networks through vkrun.load, beside PyTorch on the same NVIDIA card. Needs timm.

    python scripts/bench_networks.py resnet50 convnext_tiny --compile

A time is the median wall time from launch to finish, with the input on the device. PyTorch runs channels
last, replayed as a CUDA graph, with TF32 off. The error is the relative L2 error against ONNX Runtime.
"""

import argparse
import copy
import multiprocessing
import statistics
import tempfile
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import product
from pathlib import Path
from threading import Barrier, Lock
from time import perf_counter

import numpy as np
import onnxruntime
import timm
import torch
import torch._inductor.config
from resnet18 import ResNet18
from torch._inductor.compile_fx import compile_fx

import vkrun

NETWORKS = ("resnet50", "mobilenetv2_100", "efficientnet_b0", "convnext_tiny", "vit_base_patch16_224")
IMAGE = (3, 224, 224)
SAMPLES, WARM_PRODUCTS = 60, 100
PROCESSES = multiprocessing.get_context("spawn")

torch.backends.cudnn.allow_tf32, torch.backends.cudnn.benchmark = False, True
torch._inductor.config.freezing = True
torch._inductor.config.compile_threads = 1  # the networks compile side by side


class ResNet50(ResNet18):
    """Through the op functions, with no fusion but a conv's own bias and activation."""

    def logits(self, images: vkrun.Tensor) -> vkrun.Tensor:
        x = self.conv("conv1", images, stride=2, activation="relu")
        x = vkrun.max_pool(x, window=3, stride=2, padding=1)
        for block in (name.removesuffix(".conv3") for name in self.layers if name.endswith(".conv3")):
            widens = f"{block}.downsample.0" in self.layers
            stride = 2 if widens and block != "layer1.0" else 1
            shortcut = self.conv(f"{block}.downsample.0", x, stride) if widens else x
            x = self.conv(f"{block}.conv1", x, activation="relu")
            x = self.conv(f"{block}.conv2", x, stride, activation="relu")
            x = vkrun.maximum(vkrun.add(self.conv(f"{block}.conv3", x), shortcut), 0)
        return self.conv("fc", vkrun.avg_pool(x, window=x.shape[1:3])).reshape(len(images), -1)


def create(name: str) -> torch.nn.Module:
    """With random weights, none of them zero, and batch norms that have seen data."""
    torch.manual_seed(0)
    model = timm.create_model(name)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.1 * torch.randn_like(parameter) * (parameter.ndim == 1)
        norms = [module for module in model.modules() if isinstance(module, torch.nn.BatchNorm2d)]
        for norm in norms:
            norm.momentum = 1.0
        if norms:
            model(torch.randn(8, *IMAGE))
    return model.eval()


def export(name: str, folder: Path) -> tuple[Path, np.ndarray, np.ndarray]:
    """The file, an image, and ONNX Runtime's answer for it."""
    warnings.simplefilter("ignore")
    file, model, image = folder / f"{name}.onnx", create(name), torch.randn(1, *IMAGE)
    options = {"dynamo": False, "opset_version": 17, "dynamic_axes": {"x": {0: "batch"}}}
    torch.onnx.export(model, (image,), file, input_names=["x"], **options)
    torch.save(model, file.with_suffix(".pt"))
    return file, image.numpy(), onnxruntime.InferenceSession(file).run(None, {"x": image.numpy()})[0]


def microseconds(launch: Callable[[], object], finish: Callable[[], None]) -> float:
    def once() -> float:
        started = perf_counter()
        launch()
        finish()
        return (perf_counter() - started) * 1e6

    load = torch.randn(4096, 4096, device="cuda")
    for _ in range(WARM_PRODUCTS):  # an idle card lowers its clock, and only a full load raises it again
        (load @ load).sum().item()
    for _ in range(10):
        once()
    return statistics.median(once() for _ in range(SAMPLES))


@torch.no_grad()
def time_torch(model: torch.nn.Module, images: np.ndarray, backend: Callable | None = None) -> float:
    x = torch.from_numpy(images).cuda().contiguous(memory_format=torch.channels_last)
    model = copy.deepcopy(model).to("cuda", x.dtype, memory_format=torch.channels_last)
    run = torch.compile(model, backend=backend, dynamic=False, fullgraph=True) if backend else model
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            run(x)
    torch.cuda.synchronize()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        run(x)
    return microseconds(graph.replay, torch.cuda.synchronize)


def time_compiled(compiled: Barrier, card: Lock, file: Path, batch: int) -> float:
    """In float16. Its first run tunes the kernels, so that waits until it has the card to itself."""

    def inductor(graph: torch.fx.GraphModule, inputs: list[torch.Tensor]) -> Callable:
        run = compile_fx(graph, inputs)
        compiled.wait()
        held.enter_context(card)
        return run

    with ExitStack() as held:
        held.callback(compiled.abort)  # an error must not leave the others waiting
        model = torch.load(file.with_suffix(".pt"), weights_only=False)
        return time_torch(model, random_images(batch).astype("float16"), inductor)


def time_all_compiled(runs: list[tuple[Path, int]]) -> dict[tuple[Path, int], float]:
    """By file and batch. Each has a process of its own, since compiling takes up to a minute."""
    with PROCESSES.Manager() as shared, ProcessPoolExecutor(len(runs), PROCESSES) as pool:
        time = partial(time_compiled, shared.Barrier(len(runs)), shared.Lock())
        return dict(zip(runs, pool.map(time, *zip(*runs, strict=True)), strict=True))


def random_images(batch: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((batch, *IMAGE), np.float32)


def time_op_by_op(
    model: torch.nn.Module, images: np.ndarray, wanted: np.ndarray, device: vkrun.Device
) -> tuple[float, float]:
    """The error and the time of ResNet-50 in float32."""
    network = ResNet50(device, {name: tensor.numpy() for name, tensor in model.state_dict().items()})
    launch = partial(network.logits, device.tensor(images.transpose(0, 2, 3, 1)))
    return error_of(launch().numpy(), wanted), microseconds(launch, device.synchronize)


def error_of(logits: np.ndarray, wanted: np.ndarray) -> float:
    """Of the last image."""
    return float(np.linalg.norm(logits[-1] - wanted[0]) / np.linalg.norm(wanted))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NETWORKS)
    parser.add_argument("--batch", type=int, nargs="+", default=[1, 32])
    parser.add_argument("--dtype", nargs="+", default=["float16", "float32"])
    parser.add_argument("--compile", action="store_true", help="in float16, also time torch.compile")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the ONNX files")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder, vkrun.Device() as device:
        with ProcessPoolExecutor(mp_context=PROCESSES) as pool:
            exported = list(pool.map(partial(export, folder=options.keep or Path(folder)), options.names))
        runs = [(file, batch) for file, *_ in exported for batch in options.batch]
        compiled = time_all_compiled(runs) if options.compile else {}
        print(f"{device.name}; PyTorch {torch.__version__}")
        print("network,dtype,batch,error,load_seconds,vkrun,torch_graph,torch_compiled_graph")
        for file, image, wanted in exported:
            model = torch.load(file.with_suffix(".pt"), weights_only=False)
            for dtype, batch in product(options.dtype, options.batch):
                images = random_images(batch)
                images[-1] = image[0]
                images, started = images.astype(dtype), perf_counter()
                net = vkrun.load(file, dtype=dtype, device=device, shapes={"x": images.shape})
                loading = perf_counter() - started
                error = error_of(net(images), wanted)
                times = [microseconds(partial(net, device.tensor(images)), device.synchronize)]
                times += [time_torch(model, images)]
                times += [compiled[file, batch]] if compiled and dtype == "float16" else []
                figures = ",".join(f"{time:.0f}" for time in times)
                print(f"{file.stem},{dtype},{batch},{error:.1e},{loading:.1f},{figures}", flush=True)
                if (file.stem, dtype) == ("resnet50", "float32"):
                    error, ours = time_op_by_op(model, images, wanted, device)
                    print(f"resnet50 op by op,{dtype},{batch},{error:.1e},,{ours:.0f},{times[1]:.0f}")


if __name__ == "__main__":
    main()
