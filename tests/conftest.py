import gc

import pytest

from vkrun.backends.vulkan import open_device


def pytest_configure():
    gc.set_threshold(20_000)  # at the usual 700, collecting takes a tenth of Python's time here


def pytest_collection_finish():
    gc.freeze()  # PyTorch and the thousands of tests stay to the end, so no collection need walk them


@pytest.fixture(scope="session")
def gpu():
    with open_device() as device:
        yield device
