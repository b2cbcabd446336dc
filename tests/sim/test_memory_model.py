"""What only a module that has chosen Vulkan's memory model is held to. The patterns' module has matrices."""

import pytest

HEAD = """#version 450
%s
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 2) in;
layout(binding = 0) buffer Y { uint y[]; };
layout(binding = 1) %s buffer Work { uint work[]; };
shared uint cell;
const int GROUP = gl_ScopeWorkgroup, BUFFERS = gl_StorageSemanticsBuffer, SHARED = gl_StorageSemanticsShared;
uint t = gl_LocalInvocationID.x;
"""
PRAGMA = "#pragma use_vulkan_memory_model"
FLUSHING = "gl_SemanticsAcquireRelease | gl_SemanticsMakeAvailable | gl_SemanticsMakeVisible"


@pytest.fixture
def messages(simulate, tmp_path):
    def run(pragma, qualifier, body):
        (file := tmp_path / "model.comp").write_text(HEAD % (pragma, qualifier) + f"void main() {{ {body} }}")
        shader, two = {"file": str(file), "groups": [1]}, {"shape": [2], "dtype": "uint32", "fill": 0}
        return [each.message for each in simulate(shader, {}, {"y": two, "work": two})[0].findings]

    return run


@pytest.mark.parametrize(
    ("pragma", "qualifier", "semantics", "words"),
    [
        ("", "", "gl_SemanticsAcquireRelease", None),
        (PRAGMA, "", "gl_SemanticsAcquireRelease", "not both accesses are `coherent`"),
        (PRAGMA, "nonprivate", "gl_SemanticsAcquireRelease", "MakeAvailable"),
        (PRAGMA, "nonprivate", FLUSHING, None),
        (PRAGMA, "workgroupcoherent", "gl_SemanticsAcquireRelease", None),
    ],
)
def test_data_that_passes_within_a_workgroup(messages, pragma, qualifier, semantics, words):
    body = f"work[t] = t; controlBarrier(GROUP, GROUP, BUFFERS, {semantics}); y[t] = work[t ^ 1];"
    assert [words in each for each in messages(pragma, qualifier, body)] == [True] * bool(words)


@pytest.mark.parametrize(
    ("pragma", "classes", "races"),
    [("", "SHARED", 0), (PRAGMA, "SHARED", 1), (PRAGMA, "SHARED | BUFFERS", 0)],
)
def test_a_memory_barrier_names_the_storage_class_of_its_atomic(messages, pragma, classes, races):
    fence = f"memoryBarrier(GROUP, {classes}, gl_SemanticsAcquireRelease);"
    writer = f"cell = 1; {fence} atomicStore(work[0], 1u, GROUP, 0, 0);"
    reader = f"if (atomicLoad(work[0], GROUP, 0, 0) == 1) {{ {fence} y[0] = cell; }}"
    found = messages(pragma, "", f"if (t == 0) {{ {writer} }} else {reader}")
    assert ["reads cell, which" in each for each in found] == [True] * races
