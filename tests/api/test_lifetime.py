"""The API in whole programs: Ctrl-C, threads at exit, forks and a missing driver."""

import os
import subprocess
import sys

import pytest

START = """
import multiprocessing, random, signal, threading, time
import numpy as np
import vkrun

def work(op="add"):
    return getattr(vkrun, op)(np.int32([3]), 2).item()
"""
AFTER_THE_MAIN_THREAD = """
def late():
    threading.main_thread().join()
    print(work("mul"))
threading.Thread(target=late).start()
"""
DAEMON = """
def spin():
    try:
        while True:
            work()
    except vkrun.Error:
        pass
print(work())
threading.Thread(target=spin, daemon=True).start()
time.sleep(0.1)
"""
FORK = """
inherited = vkrun.Device().tensor([work()])
def child():
    try:
        inherited.numpy()
    except vkrun.Error as error:
        print("forked" in str(error), work(), flush=True)
process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
process.start()
process.join(30)
print(inherited.numpy())
"""
# Two shapes in turn, on generic pipelines, so that each call binds other sizes than the last.
INTERRUPTS = """
import sys
import vkrun.frontends.python.specializer
vkrun.frontends.python.specializer.SPECIALIZE_AFTER = -1
sys.unraisablehook = lambda _: None  # an interrupt may land in a finalizer
armed = False
def interrupt(*_):
    global armed
    if armed:  # an alarm that went to a driver's thread can arrive long after its timer was cancelled
        armed = False
        raise KeyboardInterrupt
signal.signal(signal.SIGALRM, interrupt)
random.seed(0)
with vkrun.Device() as device:
    tensors = [device.tensor(np.arange(size, dtype=np.int32)) for size in (5, 900)]
    for number in range(1500):
        try:
            armed = True
            signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-5, 5e-4) if number else 0)
            for tensor in tensors * 3:
                vkrun.add(tensor, tensor)
                device._gpu.queue.submit()
            signal.setitimer(signal.ITIMER_REAL, 0)
            armed = False
        except KeyboardInterrupt:
            pass
        tensor = tensors[number % 2]
        assert np.array_equal(vkrun.add(tensor, number).numpy(), np.arange(tensor.shape[0]) + number)
    print(number + 1)
"""


def run(script, **variables):
    command = [sys.executable, "-W", "ignore", "-c", START + script]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, env=os.environ | variables)


@pytest.mark.parametrize(
    ("script", "output"),
    [
        pytest.param(AFTER_THE_MAIN_THREAD, "6", id="first call after the main thread"),
        pytest.param("work()" + AFTER_THE_MAIN_THREAD, "6", id="new op after the main thread"),
        pytest.param(DAEMON, "5", id="daemon thread at exit"),
        pytest.param(FORK, "True 5\n[5]", id="fork"),
        pytest.param(INTERRUPTS, "1500", id="interrupts"),
    ],
)
def test_a_program_ends_well(script, output):
    result = run(script)
    assert (result.returncode, result.stderr, result.stdout.strip()) == (0, "", output)


def test_without_a_driver_the_error_says_what_to_install(tmp_path):
    missing = str(tmp_path / "missing.json")
    script = "try: work()\nexcept vkrun.Error as error: print(error)"
    assert "mesa-vulkan-drivers" in run(script, VK_DRIVER_FILES=missing, VK_ICD_FILENAMES=missing).stdout
