"""Export a model, and hold its replay from C to the same network in Python: bits, time and start-up.

    python scripts/bench_export.py resnet50.onnx --dtype float16

It needs a C compiler and Vulkan's headers, which CPATH may name. Both times are the median wall time of one
run, from launch to finish, with the input on the device. The first start of the replay fills the driver's
cache, and the second is timed.
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

import numpy as np

import vkrun
from vkrun.backends.c.folder import read_document


def python_microseconds(net: object, inputs: list[vkrun.Tensor]) -> float:
    """As main.c times it: the last runs of half a second, since an idle GPU lowers its clock."""
    times, started = [], time.perf_counter()
    while (before := time.perf_counter()) - started < 0.5:
        net(*inputs)
        net.device.synchronize()
        times.append(time.perf_counter() - before)
    return 1e6 * statistics.median(times[-201:])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("--dtype")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder, program = Path(scratch, "net"), Path(scratch, "replay")
        started = time.perf_counter()
        export = [sys.executable, "-m", "vkrun", "export", options.model, "-o", folder]
        subprocess.run([*export, *(["--dtype", options.dtype] if options.dtype else [])], check=True)
        print(f"export: {time.perf_counter() - started:.1f} s")
        # By its full name, the loader links without its package for developers.
        subprocess.run(["cc", folder / "main.c", "-l:libvulkan.so.1", "-o", program], check=True)

        def replay() -> str:
            done = subprocess.run([program, folder], stdout=subprocess.PIPE, text=True, check=False)
            if done.returncode:
                sys.exit(done.stdout)
            return done.stdout

        print(said := replay(), end="")
        plan = read_document(folder)
        arrays = [
            np.fromfile(folder / file, port.dtype).reshape(port.shape)
            for port, file in zip(plan.inputs, plan.test.inputs, strict=True)
        ]
        shapes = {port.name: port.shape for port in plan.inputs}
        net = vkrun.load(options.model, dtype=options.dtype, shapes=shapes)
        outputs = results if isinstance(results := net(*arrays), tuple) else (results,)
        same = re.findall(r": crc32 (\w+)", said) == [f"{zlib.crc32(each.tobytes()):08x}" for each in outputs]
        print(f"the same bits as from Python: {same}")
        in_python = python_microseconds(net, list(map(net.device.tensor, arrays)))
        ready, in_c = re.search(r"(ready: .*?)\n.*time: (\S+)", replay(), re.DOTALL).groups()
        print(f"C {in_c} us, Python {in_python:.1f} us, ratio {float(in_c) / in_python:.3f}; {ready}")
    return 0 if same else 1


if __name__ == "__main__":
    sys.exit(main())
