// Max pooling that also says where each maximum was, as PyTorch does: channels first, first of a tie.
#version 450

layout(local_size_x_id = 0, local_size_y_id = 1) in;

layout(set = 0, binding = 0) uniform Window {
    ivec2 size, output_size, taps, stride, padding;  // each is (x, y)
} window;
layout(set = 1, binding = 0) readonly buffer Source { float source[]; };
layout(set = 1, binding = 1) writeonly buffer Maxima { float maxima[]; };
layout(set = 1, binding = 2) writeonly buffer Places { uint places[]; };

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    int plane = int(gl_GlobalInvocationID.z);
    if (any(greaterThanEqual(at, window.output_size))) return;

    ivec2 corner = at * window.stride - window.padding;
    ivec2 first = max(corner, 0), end = min(corner + window.taps, window.size);
    int start = plane * window.size.x * window.size.y;
    int best = first.y * window.size.x + first.x;
    for (int row = first.y; row < end.y; row++) {
        for (int column = first.x; column < end.x; column++) {
            int place = row * window.size.x + column;
            if (source[start + place] > source[start + best]) best = place;
        }
    }
    int target = (plane * window.output_size.y + at.y) * window.output_size.x + at.x;
    maxima[target] = source[start + best];
    places[target] = uint(best);
}
