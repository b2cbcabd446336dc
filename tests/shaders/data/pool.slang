// Built into pool.slang.spv by Slang 2026.12, with these options:
//   pool.slang -target spirv -profile spirv_1_5 -fvk-use-entrypoint-name -o pool.slang.spv

struct Sizes { int W, C, OW, KW, STRIDE_W; };

[[vk::binding(0, 0)]] StructuredBuffer<float> x;
[[vk::binding(1, 0)]] RWStructuredBuffer<float> y;
[[vk::binding(0, 1)]] ConstantBuffer<Sizes> sizes;
[[vk::constant_id(3)]] const bool AVERAGE = false;

[shader("compute")]
[numthreads(16, 2, 1)]
void pool(uint3 id : SV_DispatchThreadID, uniform int batch)
{
    if (id.x >= sizes.C || id.y >= sizes.OW || id.z >= batch) return;
    int first = (id.z * sizes.W + id.y * sizes.STRIDE_W) * sizes.C + id.x;
    float result = x[first];
    for (int tap = 1; tap < sizes.KW; tap++)
    {
        float value = x[first + tap * sizes.C];
        result = AVERAGE ? result + value : max(result, value);
    }
    y[(id.z * sizes.OW + id.y) * sizes.C + id.x] = AVERAGE ? result / sizes.KW : result;
}

[shader("compute")]
[numthreads(64, 1, 1)]
void copy(uint3 id : SV_DispatchThreadID)
{
    uint count, stride;
    y.GetDimensions(count, stride);
    if (id.x < count) y[id.x] = x[id.x];
}
