import pytest

from vkrun.backends.vulkan import open_device


@pytest.fixture(scope="session")
def gpu():
    with open_device() as device:
        yield device
