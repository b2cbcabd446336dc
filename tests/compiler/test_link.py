"""What linking makes of small Graphs, and that the simulator notices when it is wrong."""

import random
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from vkrun.backends.sim.device import Simulator
from vkrun.backends.sim.hazards import hazards
from vkrun.backends.sim.simulation import Options, Simulation
from vkrun.backends.vulkan import open_device
from vkrun.backends.vulkan.replay import Replay
from vkrun.compiler.arenas import Life, arrange
from vkrun.compiler.compile import compile_graph
from vkrun.ir.graph import Graph, GraphBuilder
from vkrun.ir.plan import Role, Spec
from vkrun.ops.operation import Operation
from vkrun.ops.plans import make_plan
from vkrun.ops.registry import make_problem, signature_of

LIMITS = Simulator("sim:nvidia").limits
X = np.arange(128, dtype=np.float32)
SPEC = Spec.of(X)


def graph_of(text, outputs, inputs=(("x", SPEC),), constants=()):
    """Each line is a name, an op and its operands."""
    builder = GraphBuilder()
    names = {name: builder.tensor(name, spec) for name, spec in inputs}
    builder.constants |= dict.fromkeys(constants)
    for name, op, *operands in map(str.split, text.split(";")):
        given = dict(zip(signature_of(op).inputs, map(names.get, operands), strict=True))
        problem = make_problem(op, {own: builder.tensors[each] for own, each in given.items()}, {})
        (names[name],) = builder.node(name, Operation(problem, "tiled" if op == "conv" else "auto"), given)
    return builder.graph([names[name] for name in outputs])


def snapshot(plan):
    """Each step by the slots that it reaches, with a bar for a barrier; and the offsets of the scratch."""
    steps = ("| " * step.barrier + ",".join(slot[0] for _, slot in step.addresses) for step in plan.steps)
    return " ".join(steps), {name[0]: slot.place.offset for name, slot in plan.slots.items() if slot.place}


def found_in(plan):
    return [
        each.message
        for each in hazards(plan, Simulation(plan, {"x": X}, LIMITS, Options(footprints=True)).footprints)
    ]


CHAIN = graph_of("a add x x; b add a a; c add b b; d add c c", "d")
FORK = graph_of("a add x x; b mul x x; unused sub a b; c add a b; d mul c a; e add c x; f sub d e", "f")


def test_a_chain_takes_turns_in_two_places():
    assert snapshot(compile_graph(CHAIN, LIMITS)) == (
        "| x,x,a | a,a,b | b,b,c | c,c,d",
        {"a": 0, "b": 512, "c": 0},
    )


def test_independent_nodes_overlap_and_dead_ones_go():
    assert snapshot(compile_graph(FORK, LIMITS)) == (
        "| x,x,a x,x,b | a,b,c | c,a,d c,x,e | d,e,f",
        {"a": 0, "b": 512, "c": 1024, "d": 512, "e": 1536},
    )


def test_branches_advance_together_unless_that_takes_much_more_memory():
    branches = "a add x x; b add a a; c mul x x; d mul c c; e sub b d"
    assert (
        snapshot(compile_graph(graph_of(branches, "e"), LIMITS))[0] == "| x,x,a | a,a,b x,x,c | c,c,d | b,d,e"
    )
    # With the memory of a wide start to reuse, they can.
    start = "p add x x; q mul x x; r sub x x; s add p q; t add s r; "
    plan = compile_graph(graph_of(start + branches.replace("x", "t"), "e"), LIMITS)
    assert snapshot(plan)[0].endswith("| t,t,a t,t,c | a,a,b c,c,d | b,d,e") and found_in(plan) == []


def test_weights_that_overflow_the_cache_are_read_a_phase_ahead():
    inputs = [(name, SPEC) for name in "xuvw"]
    graph = graph_of("a add x v; b mul a w; c add b b; d mul c v; e add d u", "e", inputs, "uvw")
    assert snapshot(compile_graph(graph, LIMITS))[0] == "| x,v,a | a,w,b | b,b,c | c,v,d | d,u,e"
    plan = compile_graph(graph, replace(LIMITS, cache_bytes=2048))
    assert snapshot(plan)[0] == "| x,v,a w | a,w,b | b,b,c v | c,v,d u | d,u,e"
    simulation = Simulation(plan, dict.fromkeys("xuvw", X), LIMITS, Options(footprints=True))
    assert not simulation.findings and not list(hazards(plan, simulation.footprints))
    assert simulation.outcome().outputs["e.y"].tolist() == (4 * X**3 + X).tolist()


def test_blocks_are_sliced_and_joined_with_no_copy(gpu):
    builder = GraphBuilder()

    def node(op, attrs=(), **inputs):
        problem = make_problem(op, {own: builder.tensors[name] for own, name in inputs.items()}, dict(attrs))
        return builder.node(op, Operation(problem), inputs)[0]

    x = builder.tensor("x", SPEC)
    tail = node("slice", {"starts": 64}, x=node("add", a=x, b=x))
    joined = node(
        "concat", x0=node("mul", a=tail, b=tail), x1=node("sub", a=tail, b=node("slice", {"stops": 64}, x=x))
    )
    graph = builder.graph([joined, node("slice", {"starts": 1, "stops": 3}, x=joined)])
    plan = compile_graph(graph, LIMITS)
    assert snapshot(plan)[0] == "| x,x,a | a,a,c a,x,c | c,s" and found_in(plan) == []
    wanted = np.concatenate([4 * X[64:] ** 2, 2 * X[64:] - X[:64]])
    outputs = gpu.execute(compile_graph(graph, gpu.limits), {"x": X}).outputs
    assert [outputs[name].tolist() for name in graph.outputs] == [wanted.tolist(), wanted[1:3].tolist()]


def test_a_graph_of_one_node_is_that_nodes_plan():
    problem = make_problem(
        "conv", {"x": Spec((1, 7, 7, 256), "float16"), "w": Spec((8, 3, 3, 256), "float16")}, {}
    )
    assert compile_graph(Graph.of(Operation(problem)), LIMITS) == make_plan(problem, LIMITS)


@pytest.mark.parametrize(("constants", "prepared"), [("w", True), ("", False)])
def test_only_constant_weights_are_prepared_ahead(constants, prepared):
    inputs = [("x", Spec((1, 4, 8), "float32")), ("w", Spec((8, 1, 8), "float32"))]
    plan = compile_graph(graph_of("a conv x w; b conv a w", "b", inputs, constants), LIMITS)
    assert bool(plan.named(Role.PREPARED)) == bool(plan.preparation) == prepared


def test_slots_that_are_alive_together_never_overlap_nor_pass_the_limit():
    rng = random.Random(0)
    for _ in range(50):
        sizes = {str(n): rng.randrange(3000) for n in range(30)}
        lives = {name: Life(first := rng.randrange(20), first + rng.randrange(6)) for name in sizes}
        places = arrange(sizes, lives, 8192)
        assert all(place.offset % 256 == 0 and place.offset + sizes[n] <= 8192 for n, place in places.items())
        for a, b in combinations(sizes, 2):
            if lives[a].overlaps(lives[b]) and places[a].arena == places[b].arena:
                assert (
                    places[a].offset + sizes[a] <= places[b].offset
                    or places[b].offset + sizes[b] <= places[a].offset
                )


@pytest.mark.parametrize("graph", [CHAIN, FORK])
def test_every_barrier_is_needed_and_none_is_missing(graph):
    plan = compile_graph(graph, LIMITS)
    assert found_in(plan) == []
    for number, step in enumerate(plan.steps):
        if number and step.barrier:
            steps = (*plan.steps[:number], replace(step, barrier=False), *plan.steps[number + 1 :])
            assert "with no barrier between them" in found_in(replace(plan, steps=steps))[0]


@pytest.mark.parametrize(
    ("early", "living", "shift"), [("b.y", "a.y", 0), ("c.y", "a.y", 256), ("e.y", "c.y", 0)]
)
def test_memory_that_is_shared_too_early_is_found(early, living, shift):
    plan = compile_graph(FORK, LIMITS)
    place = plan.slots[living].place
    moved = replace(plan.slots[early], place=place._replace(offset=place.offset + shift))
    found = found_in(replace(plan, slots={**plan.slots, early: moved}))
    assert any(
        f"reads {living}, but by then" in message and f"writes {early}" in message for message in found
    )


def test_a_linked_plan_runs_guarded_and_in_several_recordings_under_validation():
    wanted = (2 * X + X * X) * (2 * X) - (2 * X + X * X + X)
    with open_device(validate=True) as gpu:
        plan = compile_graph(FORK, replace(gpu.limits, allocation_bytes=1024))
        outcome = gpu.execute(plan, {"x": X})
        assert len(plan.arenas) == 2 and not outcome.faults and np.array_equal(outcome.outputs["f.y"], wanted)
        replay = Replay(gpu, replace(plan, steps=tuple(replace(step, load=0.4) for step in plan.steps)), {})
        results = [gpu.queue.download(replay.run({"x": x})["f.y"]) for x in (X, gpu.upload(0 * X))]
        gpu.queue.wait()
        assert [each.view(np.float32).tolist() for each in results] == [wanted.tolist(), [0] * X.size]
        assert not gpu.validation_errors
