from concurrent.futures import ThreadPoolExecutor

import pytest

from vkrun.backends.vulkan import open_device
from vkrun.host.disk_cache import DiskCache
from vkrun.ir.plan import Spec
from vkrun.ops import plans
from vkrun.ops.registry import make_problem


def test_another_driver_misses(tmp_path):
    DiskCache(tmp_path, "580").store("key", b"code")
    assert DiskCache(tmp_path, "580").load("key") == b"code"
    assert DiskCache(tmp_path, "590").load("key") is None


@pytest.mark.parametrize("damage", [lambda b: b[:-1], lambda b: b[:-1] + b"X", lambda b: b""])
def test_a_corrupt_file_misses(tmp_path, damage):
    cache = DiskCache(tmp_path, "driver")
    cache.store("key", b"code")
    (file,) = tmp_path.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert cache.load("key") is None


def test_size_is_bounded(tmp_path):
    cache = DiskCache(tmp_path, "driver", most_bytes=200_000)
    for number in range(100):
        cache.store(str(number), bytes(10_000))
        assert sum(file.stat().st_size for file in tmp_path.iterdir()) <= 200_000
    assert cache.load("99") == bytes(10_000)
    assert cache.load("0") is None


def test_writers_never_leave_a_torn_file(tmp_path):
    def write_and_read(number):
        cache = DiskCache(tmp_path, "driver")
        cache.store("key", bytes([number]) * 100_000)
        return len(set(cache.load("key")))

    with ThreadPoolExecutor(8) as threads:
        assert set(threads.map(write_and_read, range(64))) == {1}


def test_an_unwritable_folder_is_only_a_miss(tmp_path):
    (tmp_path / "file").touch()
    cache = DiskCache(tmp_path / "file" / "pipelines", "driver")
    cache.store("key", b"code")
    assert cache.load("key") is None


def test_a_device_reuses_and_mends_what_it_saved(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    problem = make_problem("add", dict.fromkeys("ab", Spec((3,), "float32")), {})

    def saved():
        with open_device() as gpu:
            gpu.pipelines.build(plans.make_plan(problem, gpu.limits).steps)
        (file,) = (tmp_path / "vkrun" / "pipelines").iterdir()
        return file, file.stat().st_ino

    file, first = saved()
    assert saved() == (file, first)
    file.write_bytes(b"junk")
    assert saved()[0].read_bytes() != b"junk"
