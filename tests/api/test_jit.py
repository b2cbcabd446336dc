from collections import namedtuple

import numpy as np
import pytest

import vkrun

RNG = np.random.default_rng(0)
X, W = (RNG.standard_normal(shape, np.float32) for shape in ((1, 6, 5, 4), (4, 3, 3, 4)))


def block(x, w):
    return vkrun.maximum(vkrun.conv(x, w, padding="same") + x, 0)


def bits(tensor):
    return tensor.numpy().tobytes()


def test_a_replay_has_the_bits_of_the_plain_function_and_results_of_its_own(device):
    w, traces = device.tensor(W), []
    replayed = vkrun.jit(lambda x: traces.append(x.shape) or block(block(x, w), W))
    inputs = [device.tensor(X * scale) for scale in (1, -2, 3)]
    results = list(map(replayed, inputs))  # all are queued before any is read
    assert list(map(bits, results)) == [bits(block(block(x, w), W)) for x in inputs]
    assert traces == [X.shape]


def test_a_loop_stops_copying_and_each_result_stays_its_own(device, monkeypatch):
    w, queue = device.tensor(W), device._gpu.queue
    replayed = vkrun.jit(lambda x: block(block(x, w), w))
    wanted = [bits(block(block(device.tensor(X * scale), w), w)) for scale in range(3)]
    copies, copy, step = [], queue.copy, 0
    monkeypatch.setattr(queue, "copy", lambda *buffers: copies.append(step) or copy(*buffers))
    results = [replayed(device.tensor(X * 2))]
    for step in range(60):  # new values come to old addresses, while an earlier result is still held
        results = [results[-1], replayed(device.tensor(X * (step % 3)))]
        if step % 4:
            assert list(map(bits, results)) == [wanted[(step - 1) % 3], wanted[step % 3]]
    assert 0 < max(copies) < 40


def test_weights_that_are_an_argument_or_a_result_are_prepared_in_every_run(device):
    def twice(x, w):
        return block(block(x, w), w * 2)

    x, replayed = device.tensor(X), vkrun.jit(twice)
    for w in map(device.tensor, (W, -W)):
        assert bits(replayed(x, w)) == bits(twice(x, w))


def test_each_shape_type_and_plain_value_has_its_own_trace(device):
    scaled = vkrun.jit(lambda x, by: x * by)
    for values, by in [([1.0], 0.0), ([1.0], -0.0), ([1.0, 2.0], 2), ([1, 2], 2), ([1, 2], 3)]:
        x = device.tensor(values)
        assert bits(scaled(x, by=by)) == bits(x * by)


def test_arguments_and_results_may_be_nested_repeated_or_passed_on(device):
    Pair, one = namedtuple("Pair", "first second"), device.tensor([1, 1])

    @vkrun.jit
    def function(pair, unused, *, named):
        total = pair.first + named["b"][0]
        return {"sum": [total, total.reshape(1, 2)], "same": Pair(pair.second, one), "size": total.size}

    for n in (1, 5):
        a, b = device.tensor([n, 2]), np.int32([10, 20 * n])
        result = function(Pair(a, b), a, named={"b": [b]})
        assert [each.tolist() for each in result["sum"]] == [[n + 10, 2 + 20 * n], [[n + 10, 2 + 20 * n]]]
        assert (result["same"].first.tolist(), result["same"].second.tolist()) == (b.tolist(), [1, 1])
        assert result["size"] == 2


def test_arrays_give_arrays_on_the_device_of_the_weights(device):
    w = device.tensor(W)
    y = vkrun.jit(lambda x: block(x, w))(np.asfortranarray(X))
    assert type(y) is np.ndarray and y.tobytes() == bits(block(device.tensor(X), w))


def test_a_method_and_a_function_inside_another(device):
    class Layer:
        def __init__(self, step):
            self.step = device.tensor(step)

        @vkrun.jit
        def __call__(self, x):
            return self.step + x

    up, down = Layer(3), Layer(-1)
    both = vkrun.jit(device=device)(lambda x: down(up(x.device.tensor(x))))
    assert [layer(np.array(1, np.int32)).item() for layer in (up, down, both)] == [4, 0, 3]


@pytest.mark.parametrize("read", [bool, float, np.asarray, np.exp, list, lambda t: t.numpy()])
def test_reading_values_while_tracing_is_refused(device, read):
    @vkrun.jit
    def peek(x):
        return read(x + 1)

    with pytest.raises(vkrun.Error, match="peek reads the values of a Tensor"):
        peek(device.tensor([1.0]))


def test_other_refusals(device):
    x, kept = device.tensor([1.0]), []
    vkrun.jit(lambda x: kept.append(x + 1))(x)
    with pytest.raises(vkrun.Error, match="has no values"):
        x + kept[0]
    with pytest.raises(vkrun.Error, match="set is none of these"):
        vkrun.jit(lambda x, more: x)(x, {1})
    with vkrun.Device() as other:
        stranger, double = other.tensor([1.0]), vkrun.jit(lambda x: x + x)
        with pytest.raises(vkrun.Error, match="another Device"):
            vkrun.jit(lambda x: x + stranger)(x)
        assert double(stranger).item() == double(x).item() == 2
    with pytest.raises(vkrun.Error, match="closed"):
        double(stranger)


def test_ever_new_shapes_do_not_pile_up():
    with vkrun.Device() as device:
        shift = vkrun.jit(lambda x, name: x + x)
        for number in range(40):
            shift(device.tensor([1, 2]), number).numpy()
        assert device._gpu.objects.census()["CommandPool"] <= 18
