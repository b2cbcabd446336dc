"""The bundled suite catches every fault of faults.toml."""

import threading

import pytest
from mutants import FAULTS, hunt

from vkrun.batch.process import Worker
from vkrun.host import paths

SECONDS = 600  # for a fault that sends the search through the whole suite


@pytest.fixture(scope="module")
def isolated():
    """A mutant may crash or hang, which fails its test and no other."""
    workers = []

    def call(function, *arguments):
        if not workers:
            workers.append(Worker(1, threading.Event()))
        try:
            return workers[0].call(function, *arguments, timeout=SECONDS)
        except BaseException:
            workers.pop().close()
            raise

    yield call
    for worker in workers:
        worker.close()


def test_every_fault_applies_and_every_shader_has_one():
    for fault in FAULTS:
        assert fault.planted() != (paths.GLSL / fault.file).read_text(encoding="utf-8")
    shaders = {  # of the ops: no case of the suite reaches the others
        path.relative_to(paths.GLSL).as_posix()
        for path in paths.GLSL.glob("*/*")
        if path.parent.name not in ("bench", "prefetch", "probes", "start") and path.suffix != ".toml"
    }
    assert shaders - {fault.file for fault in FAULTS} == set()


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)
def test_the_suite_catches(isolated, gpu, fault):
    if fault.kernel == "matrix" and not fault.device and gpu.limits.fragment is None:
        pytest.skip("the device has no cooperative matrices")
    failure, count = isolated(hunt, fault)
    assert failure, f"all {count} cases that reach {fault.file} on the {fault.kernel} kernel pass"
