import pytest

from vkrun.gpu import open_device


@pytest.fixture(scope="session")
def gpu():
    with open_device() as device:
        yield device
