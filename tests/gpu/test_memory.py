import gc
from itertools import pairwise

import numpy as np

from vkrun.backends.vulkan import open_device


def test_small_buffers_share_blocks_and_never_overlap(gpu):
    buffers = [gpu.allocate(size) for size in range(0, 5000, 3)]
    assert len({buffer.block for buffer in buffers}) < 30
    spans = sorted((buffer.address, buffer.address + max(buffer.size, 1)) for buffer in buffers)
    assert all(end <= start for (_, end), (start, _) in pairwise(spans))


def test_a_part_keeps_its_cell(gpu):
    part = gpu.allocate(123_456).part(256, 4)
    start = part.address - 256
    assert gpu.allocate(123_456).address != start
    del part
    assert gpu.allocate(123_456).address == start


def test_a_buffer_that_dies_in_a_cycle_leaves_its_block_usable():
    with open_device() as gpu:
        cycle = [gpu.allocate(20 << 20)]  # large enough to be its block's only user
        cycle.append(cycle)
        before, address = gpu.objects.census(), cycle[0].address
        del cycle
        gc.collect()
        gpu.queue.wait()
        assert gpu.objects.census() == before
        data = np.arange(5 << 20, dtype=np.uint32)
        again = gpu.upload(data)
        copy = gpu.queue.download(again)
        gpu.queue.wait()
        assert again.address == address and np.array_equal(copy.view(np.uint32), data)


def test_transfers_larger_than_the_staging_buffer(gpu):
    data = np.arange(9_000_001, dtype=np.uint32)
    copy = gpu.queue.download(gpu.upload(data))
    gpu.queue.wait()
    assert np.array_equal(copy.view(np.uint32), data)


def test_idle_memory_goes_back_and_close_destroys_all():
    with open_device() as gpu:
        before = gpu.objects.census()
        kept, dropped = gpu.allocate(20 << 20), [gpu.allocate(100 << 20) for _ in range(3)]
        assert gpu.objects.census()["Memory"] == before["Memory"] + 4
        del dropped
        gpu.queue.wait()
        assert gpu.objects.census()["Memory"] == before["Memory"] + 2  # one idle block fits the pool
    assert kept.size
    assert not gpu.objects.census()


def test_ever_new_sizes_do_not_pile_up_between_waits(monkeypatch):
    monkeypatch.setattr("vkrun.backends.vulkan.memory._MOST_SURPLUS_BYTES", 472 << 20)
    with open_device() as gpu:
        before = gpu.objects.census()["Memory"]
        for mebibytes in range(200, 220):
            gpu.allocate(mebibytes << 20)
            assert gpu.objects.census()["Memory"] <= before + 4


def test_inputs_of_many_lengths_share_their_memory():
    with open_device() as gpu:
        for mebibytes in np.random.default_rng(0).integers(17, 64, 300):
            gpu.allocate(int(mebibytes) << 20)
            gpu.queue.wait()
        assert gpu.pool._idle_bytes() < 400 << 20  # a block for each length would take 1,880 MiB


def test_work_that_repeats_keeps_its_memory_until_it_stops(monkeypatch):
    def blocks_of_a_pass():
        blocks = {
            buffer.block for buffer in [gpu.allocate(mebibytes << 20) for mebibytes in (90, 200, 200, 700)]
        }
        gpu.queue.wait()
        return blocks

    with open_device() as gpu:
        before = gpu.objects.census()["Memory"]
        passes = [blocks_of_a_pass() for _ in range(3)]
        assert passes[0] != passes[1] == passes[2]
        del passes
        monkeypatch.setattr("vkrun.backends.vulkan.memory._HALF_LIFE", 1e-9)
        gpu.queue.wait()
        assert gpu.objects.census()["Memory"] == before + 1
