import gc

import pytest

from vkrun.backends.vulkan import open_device
from vkrun.batch.process import Worker


def pytest_configure():
    gc.set_threshold(20_000)  # at the usual 700, collecting takes a tenth of Python's time here


def pytest_collection_finish():
    gc.freeze()  # PyTorch and the thousands of tests stay to the end, so no collection need walk them


@pytest.fixture(scope="session")
def gpu():
    with open_device() as device:
        yield device


@pytest.fixture
def few_samples(monkeypatch):
    """On a processor, `bench` takes hundreds, for a steadiness that no test asks for."""

    def start(*arguments):
        worker = Worker(*arguments)
        worker.call(exec, "from vkrun.bench import timer; timer._CPU_SAMPLES = 20", {}, timeout=120)
        return worker

    monkeypatch.setattr("vkrun.bench.restarting_worker.Worker", start)
