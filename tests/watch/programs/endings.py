"""Programs that run long or end badly: python endings.py MODE [ROUNDS]."""

import os
import sys
import time

import numpy as np
from engine import FOREVER, Engine, Recording, ffi, vk

RACE = """
layout(binding = 0) buffer Numbers { int numbers[]; };
void main() { numbers[0] = int(I); }
"""
WILD = """
layout(buffer_reference) buffer Numbers { int at[]; };
layout(push_constant) uniform Push { Numbers target; };
void main() { target.at[I] = 1; }
"""
mode, gpu = sys.argv[1], Engine()
gpu.scene = mode

if mode == "loop":  # as an engine that records each step anew, and waits on a timeline
    move, a, b, semaphore = gpu.pipeline(), gpu.ramp(), gpu.buffer(), gpu.semaphore()
    there, back = gpu.set(move, [a, b]), gpu.set(move, [b, a])
    for step in range(1, int(sys.argv[2]) + 1):
        commands = Recording(gpu, flags=1).dispatch(move, set_=there).barrier().dispatch(move, set_=back)
        gpu.submit(commands, signal=(semaphore, step))
        info = vk.VkSemaphoreWaitInfo(pSemaphores=[semaphore], pValues=[step])
        gpu.function("vkWaitSemaphores")(gpu.device, ffi.addressof(info), FOREVER)
        vk.vkDestroyCommandPool(gpu.device, commands.pool, None)
    print("result", a.host[1])
elif mode == "wild":  # a CPU driver dies in this dispatch
    gpu.run(Recording(gpu).dispatch(gpu.pipeline(WILD, ()), push=np.array([4096], np.uint64)))
else:
    gpu.run(Recording(gpu).dispatch(gpu.pipeline(RACE, [7]), [gpu.ramp()]))
    if mode == "large":
        gpu.scene = "late"
        noise = gpu.buffer(1 << 20, np.arange(1 << 20))
        gpu.run(Recording(gpu).dispatch(gpu.pipeline(), [noise, gpu.ramp()]))
    print("ran", flush=True)
    if mode == "killed":
        os.kill(os.getpid(), 9)
    time.sleep(60 * (mode == "waits"))
