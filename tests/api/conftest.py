import pytest

import vkrun


@pytest.fixture(scope="session")
def device():
    with vkrun.Device() as opened:
        yield opened
