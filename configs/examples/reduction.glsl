layout(local_size_x = 32) in;

shared float lanes[gl_WorkGroupSize.x];

float workgroup_sum(float value) {
    uint lane = gl_LocalInvocationID.x;
    lanes[lane] = value;
    for (uint step = gl_WorkGroupSize.x / 2; step > 0; step /= 2) {
        barrier();
        if (lane < step) lanes[lane] += lanes[lane + step];
    }
    barrier();
    return lanes[0];
}
