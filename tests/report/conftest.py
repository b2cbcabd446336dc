import pytest

from vkrun.batch.outcome import Report
from vkrun.batch.shard import Shard
from vkrun.check.verdict.result import HeatMap, Result, Status
from vkrun.ir.device_info import DeviceInfo

ODD = '"><img src=x onerror=alert(1)></script>]]>&amp; {{ 7*7 }} [bold red]:smile: é\x1b[2J\x00\r\u202e\ud800'


@pytest.fixture
def shown():
    """How the odd name must read in every report."""
    return ODD.partition("\x1b")[0] + r"\x1b[2J\x00\r\u202e\ud800"


@pytest.fixture
def report():
    """A result of every status, and a failure whose every text is odd."""
    heat_map = HeatMap(ODD, "h 0..1", "w 0..2", ((0.0, 0.0, 1.0), (0.0, 0.0, 0.5)))
    cases = [Result(f"a-{status}", status, "add", "naive", f"why {status}", 0.25) for status in Status]
    cases.append(
        Result(ODD, Status.FAIL, "conv", ODD, f"{ODD}\nsecond line", 1.0, f"vkrun run {ODD}", heat_map)
    )
    device = DeviceInfo(0, ODD, "cpu", "llvmpipe", "Mesa 26", "1.4.0")
    return Report(device, cases, 3.5, shard=Shard(1, 2), _selection="f00d", _pipelines=frozenset("ab"))
