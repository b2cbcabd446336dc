"""Images, samplers, texel buffers and arrays of descriptors."""

from dataclasses import replace

import numpy as np
import pytest

from vkrun.backends.vulkan import images
from vkrun.frontends.cases.running import plan_shader
from vkrun.ir.errors import UnsupportedError

COPY = """
    #version 450
    #extension GL_EXT_samplerless_texture_functions : enable
    layout(binding = 0) uniform {source} x;
    layout(binding = 1, {format}) uniform {target} y;
    void main() {{ {body} }}
"""


def run(project, body, keys, source="sampler2D", target="image2D", format="r32f", shader="groups: 1"):
    project.write("image.comp", COPY.format(source=source, target=target, format=format, body=body))
    return project.run(f"shader: {{file: image.comp, {shader}}}\n{keys}")


@pytest.mark.parametrize(
    ("source", "target", "format", "dtype", "shape"),
    [
        ("sampler1D", "image1D", "r32f", "float32", [5]),
        ("texture1DArray", "image1DArray", "rg16f", "float16", [3, 5, 2]),
        ("isampler2D", "iimage2D", "rgba8i", "int8", [3, 5, 4]),
        ("utexture2DArray", "uimage2DArray", "r16ui", "uint16", [2, 3, 5, 1]),
        ("isampler3D", "iimage3D", "rgba32i", "int32", [2, 3, 5, 4]),
        ("textureBuffer", "imageBuffer", "rgba16f", "float16", [5, 4]),
    ],
)
def test_each_texel_lands_where_its_indices_say(project, source, target, format, dtype, shape):
    sides = shape[:-1] or shape
    position = f"{['int', 'ivec2', 'ivec3'][len(sides) - 1]}(gl_GlobalInvocationID)"
    prefix, level = source[0] * (source[0] in "iu"), "" if "Buffer" in source else ", 0"
    added = f"{prefix}vec4(gl_GlobalInvocationID.x)"
    values = np.arange(np.prod(shape)).reshape(shape)
    column = np.arange(sides[-1]).reshape([-1] + [1] * (len(shape) - len(sides)))
    result = run(
        project,
        f"imageStore(y, {position}, texelFetch(x, {position}{level}) + {added});",
        f"dtype: {dtype}\ninputs: {{x: {{data: {values.tolist()}}}}}\noutputs: {{y: {{shape: {shape}}}}}\n"
        f"expect: {{y: {{data: {(values + column).tolist()}}}}}",
        *(source, target, format),
        shader=f"threads: {sides[::-1]}",
    )
    assert result.status == "pass", result.message


ROW = "inputs: {x: {data: [[1, 3]]}}\noutputs: {y: {shape: [1, 2]}}\nexpect: {y: {data: %s}}"
SAMPLE = """imageStore(y, ivec2(0, 0), textureLod(IMAGE, vec2(0.625, 0.5), 0));
    imageStore(y, ivec2(1, 0), textureLod(IMAGE, vec2(1.25, 0.5), 0));"""


@pytest.mark.parametrize(
    ("samplers", "wanted"),
    [("{}", [3, 0]), ("{x: {address: edge}}", [3, 3]), ("{0: {filter: linear, address: repeat}}", [2.5, 1])],
)
def test_samplers(project, samplers, wanted):
    result = run(
        project, SAMPLE.replace("IMAGE", "x"), ROW % wanted, shader=f"groups: 1, samplers: {samplers}"
    )
    assert result.status == "pass", result.message


def test_a_sampler_by_itself(project):
    body, source = SAMPLE.replace("IMAGE", "sampler2D(x, how)"), "texture2D x; layout(binding = 2) uniform"
    text = COPY.format(source="SOURCE", target="image2D", format="r32f", body=body)
    project.write("apart.comp", text.replace("SOURCE x", f"{source} sampler how"))
    project.check("shader: {file: apart.comp, groups: 1, samplers: {how: {address: edge}}}\n" + ROW % [3, 3])


def test_a_texel_that_is_never_written_and_a_changed_input(project):
    body = "imageStore(y, ivec2(0), vec4(1)); imageStore(x, ivec2(0), vec4(7));"
    result = run(project, body, ROW % [1, 3], source="layout(r32f) image2D")
    assert result.status == "fail" and "never written" in result.message
    assert "changed the input x" in result.message


def test_an_image_in_place(project):
    body = "ivec2 at = ivec2(gl_GlobalInvocationID); imageStore(y, at, 2 * imageLoad(y, at));"
    result = run(project, body, ROW % [2, 6], shader="threads: 2, bind: {0: null, 1: [x, y]}")
    assert result.status == "pass", result.message


def test_a_texel_buffer_has_its_own_size_even_in_a_function(project):
    project.write(
        "size.comp",
        """
        #version 450
        layout(binding = 0) uniform samplerBuffer x;
        layout(binding = 1) buffer Y { float y[]; };
        int size(samplerBuffer texels) { return textureSize(texels); }
        void main() { y[0] = size(x); y[1] = texelFetch(x, 0).y; }
        """,
    )
    project.check("shader: {file: size.comp, groups: 1}\n" + ROW % [1, 3])


@pytest.mark.parametrize(
    ("changes", "tensor", "message"),
    [
        ({"format": "rgba32f"}, "", "with 4 channels, but y is [1, 2]"),
        ({"format": "r16f"}, "", "takes float16, but y is float32"),
        ({"format": "r8"}, "", "a format, as in pack: r8"),
        ({}, "{shape: [2, 2, 3]}", "with 1, 2 or 4 channels, but x is [2, 2, 3]"),
        ({}, "{shape: [2, 2], dtype: int32}", "takes float32 or float16, but x is int32"),
        ({"source": "samplerCube"}, "", "is a cube image of float32, for which no tensor can stand"),
        ({"shader": "groups: 1, samplers: {y: {}}"}, "", "samplers: unknown binding 'y'"),
    ],
)
def test_what_does_not_fit_an_image_is_an_error(project, changes, tensor, message):
    keys = (ROW % [1, 3]).replace("{data: [[1, 3]]}", tensor or "{shape: [2, 2]}")
    result = run(project, "imageStore(y, ivec2(0), vec4(textureSize(x, 0).x));", keys, **changes)
    assert result.status == "error" and message in result.message, result.message


def test_what_the_device_lacks_is_a_skip_that_names_it(project, monkeypatch):
    monkeypatch.setattr(images, "format_features", lambda *_: 0)
    result = run(project, SAMPLE.replace("IMAGE", "x"), ROW % [3, 0])
    assert result.status == "skip" and "x needs VK_FORMAT_R32_SFLOAT" in result.message
    (case,) = project.load("shader: {file: image.comp, groups: 1}\n" + ROW % [3, 0])
    with pytest.raises(UnsupportedError, match="maxImageDimension2D"):
        plan_shader(case, replace(project.gpu.limits, image_sides=(9, 1, 9)))


def test_arrays_of_descriptors_take_a_list(project):
    project.write(
        "many.comp",
        """
        #version 450
        layout(constant_id = 0) const int COUNT = 1;
        layout(binding = 0) readonly buffer Part { float v[]; } parts[COUNT];
        layout(binding = 1) uniform sampler1D lines[3];
        layout(binding = 2) buffer Y { float y[]; };
        void main() {
            for (int i = 0; i < COUNT; i++) y[i] = parts[i].v[0];
            y[3] = texelFetch(lines[0], 0, 0).x + 10 * texelFetch(lines[2], 0, 0).x;
        }
        """,
    )
    case = """
        shader: {file: many.comp, groups: 1, constants: {COUNT: %d}, bind: {0: [b, a, b], 1: [c, null, d]}}
        inputs: {a: {data: [1]}, b: {data: [2]}, c: {data: [3]}, d: {data: [4]}}
        outputs: {y: {shape: [4]}}
        expect: {y: {data: [2, 1, 2, 43]}}
    """
    project.check(case % 3)
    assert "it is an array of 2, but bind gives it 3 tensors" in project.run(case % 2).message
    assert "a cannot be both a buffer and a 1D image" in project.run(case.replace("[c,", "[a,") % 3).message
