// A product through buffer addresses, with no descriptor.
#version 450
#extension GL_EXT_buffer_reference : require

layout(local_size_x = 64) in;

layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float at[]; };

layout(push_constant) uniform Push {
    Floats a, b, product;
    uint count;
};

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < count) product.at[i] = a.at[i] * b.at[i];
}
