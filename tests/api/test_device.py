import copy
import gc
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import vkrun

RNG = np.random.default_rng(0)
X, W = (RNG.standard_normal(shape, np.float32) for shape in ((1, 6, 5, 4), (4, 3, 3, 4)))


def test_any_tensor_in_gives_a_tensor(device):
    t = vkrun.maximum(vkrun.add(device.tensor(X), X), 0)
    assert (type(t), t.shape, t.dtype, t.device) == (vkrun.Tensor, X.shape, np.float32, device)
    assert np.array_equal(t.reshape(-1, 4).numpy(), np.maximum(X + X, 0).reshape(-1, 4))
    assert np.asarray(t.reshape((120,))).shape == (120,)
    with pytest.raises(vkrun.Error, match="cannot take that shape"):
        t.reshape(7, -1)


@pytest.mark.parametrize(("name", "message"), [("no such", "matches 'no such'"), ("sim:amd", "is simulated")])
def test_the_variable_names_the_default_device(monkeypatch, name, message):
    monkeypatch.setenv("VKRUN_DEVICE", name)
    for call in vkrun.Device, lambda: vkrun.relu(X):
        with pytest.raises(vkrun.Error, match=message):
            call()


def test_a_tensor_is_a_copy(device):
    array = X.copy()
    tensor = device.tensor(array)
    array[:] = 0
    assert np.array_equal(tensor.numpy(), X)


def test_a_repeated_call_tells_like_arguments_apart(device):
    x = device.tensor(X)
    vkrun.max_pool(x, 1)
    with pytest.raises(vkrun.Error, match="whole numbers"):
        vkrun.max_pool(x, True)
    assert [vkrun.div(1, vkrun.mul(device.tensor(1.0), zero)).numpy() for zero in (0.0, -0.0)] == [
        np.inf,
        -np.inf,
    ]


def test_weights_are_prepared_for_each_tensor_and_activation(device):
    x, w, twice = device.tensor(X), device.tensor(W), device.tensor(2 * W)
    plain = vkrun.conv(x, w).numpy()
    assert np.array_equal(vkrun.conv(x, twice).numpy(), 2 * plain)
    for factor in (2, 4):
        scaled = vkrun.conv(x, w, weight_activation={"name": "scale", "factor": factor})
        assert np.array_equal(scaled.numpy(), factor * plain)


def test_devices_do_not_mix_and_a_closed_one_refuses(device):
    with vkrun.Device() as other:
        stranger = other.tensor(X)
        with pytest.raises(vkrun.Error, match="another Device"):
            vkrun.add(device.tensor(X), stranger)
        with pytest.raises(vkrun.Error, match="not the `device` given"):
            vkrun.add(stranger, 1, device=device)
        assert np.array_equal(device.tensor(stranger).numpy(), X)
    with pytest.raises(vkrun.Error, match="closed"):
        stranger.numpy()
    with pytest.raises(vkrun.Error, match="float64"):
        device.tensor(np.ones(2))


def test_a_shape_that_keeps_coming_back_is_specialized_with_the_same_bits():
    with vkrun.Device() as device:
        x, w = device.tensor(X), device.tensor(W)
        first = vkrun.conv(x, w, padding=1).numpy().tobytes()
        (call,) = device._calls.values()
        generic = device._gpu.pipelines.created
        while not call.specialized:
            assert call._specializer._calls < 10_000
            assert vkrun.conv(x, w, padding=1).numpy().tobytes() == first
            time.sleep(0.005)
        assert device._gpu.pipelines.created > generic


def test_ten_thousand_calls_leak_nothing():
    with vkrun.Device() as device:

        def snapshot(rounds):
            for _ in range(rounds):
                y = vkrun.conv(device.tensor(X), W, padding=1)
                vkrun.max_pool_with_argmax(vkrun.maximum(vkrun.add(y, X), 0), 2)[1].numpy()
            del y
            gc.collect()
            device.synchronize()
            return device._gpu.objects.census(), tracemalloc.get_traced_memory()[0]

        while not device._calls or not all(call.specialized for call in device._calls.values()):
            snapshot(20)
        tracemalloc.start()
        try:
            (objects, memory), (objects_after, memory_after) = snapshot(100), snapshot(2500)
        finally:
            tracemalloc.stop()
    assert objects_after == objects
    assert memory_after - memory < 50_000  # one leaked object a call would be ten times this


def test_threads_share_a_device(device):
    def count_up(step):
        total = device.tensor(np.zeros(100 + step % 2, np.int32))
        for _ in range(200):
            total = vkrun.add(total, step)
        return set(vkrun.add(total.numpy(), 1, device=device).tolist())

    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(count_up, range(12))) == [{200 * step + 1} for step in range(12)]


def test_a_tensor_has_the_truth_of_its_value_and_is_its_own_copy(device):
    assert [bool(vkrun.less(device.tensor(value), 0)) for value in (-1, 1)] == [True, False]
    model = {"w": device.tensor(W)}
    assert copy.deepcopy(model)["w"] is model["w"]
