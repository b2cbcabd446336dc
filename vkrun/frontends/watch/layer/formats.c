// What the layer must know of an image's format to copy it.
#include "layer.h"

// Of the formats of colour or of depth alone whose texels have 1, 2, 4, 8 or 16 bytes; else 0.
static u32 texel_bytes(VkFormat format) {
    static const struct {
        VkFormat last;
        u32 bytes;
    } runs[] = {
        {VK_FORMAT_R4G4_UNORM_PACK8, 0},
        {VK_FORMAT_A1R5G5B5_UNORM_PACK16, 2},
        {VK_FORMAT_R8_SRGB, 1},
        {VK_FORMAT_R8G8_SRGB, 2},
        {VK_FORMAT_B8G8R8_SRGB, 0},
        {VK_FORMAT_A2B10G10R10_SINT_PACK32, 4},
        {VK_FORMAT_R16_SFLOAT, 2},
        {VK_FORMAT_R16G16_SFLOAT, 4},
        {VK_FORMAT_R16G16B16_SFLOAT, 0},
        {VK_FORMAT_R16G16B16A16_SFLOAT, 8},
        {VK_FORMAT_R32_SFLOAT, 4},
        {VK_FORMAT_R32G32_SFLOAT, 8},
        {VK_FORMAT_R32G32B32_SFLOAT, 0},
        {VK_FORMAT_R32G32B32A32_SFLOAT, 16},
        {VK_FORMAT_R64G64B64A64_SFLOAT, 0},
        {VK_FORMAT_E5B9G9R9_UFLOAT_PACK32, 4},
        {VK_FORMAT_D16_UNORM, 2},
        {VK_FORMAT_D32_SFLOAT, 4},
    };
    for (size_t i = 0; i < sizeof runs / sizeof *runs; i++) {
        if (format <= runs[i].last) return runs[i].bytes;
    }
    return 0;
}

// The formats of one depth of colour come in this order.
static const Texels PLANAR[] = {
    {1, 3, 1, 1, 1}, {1, 2, 1, 1, 2}, {1, 3, 1, 0, 1}, {1, 2, 1, 0, 2}, {1, 3, 0, 0, 1}};
static const VkFormat FIRST_PLANAR[] = {
    VK_FORMAT_G8_B8_R8_3PLANE_420_UNORM, VK_FORMAT_G10X6_B10X6_R10X6_3PLANE_420_UNORM_3PACK16,
    VK_FORMAT_G12X4_B12X4_R12X4_3PLANE_420_UNORM_3PACK16, VK_FORMAT_G16_B16_R16_3PLANE_420_UNORM};

Texels texels_of(VkFormat format) {
    for (u32 depth = 0; depth < 4; depth++) {
        u32 place = format - FIRST_PLANAR[depth];
        Texels texels = place < 5 ? PLANAR[place] : (Texels){1, 2, 0, 0, 2};
        if (place >= 5 && format != VK_FORMAT_G8_B8R8_2PLANE_444_UNORM + depth) continue;
        if (depth) texels.bytes *= 2, texels.chroma_bytes *= 2;
        return texels;
    }
    return (Texels){.bytes = texel_bytes(format)};
}

VkImageSubresourceRange planes_as_levels(const Resource* image, VkImageSubresourceRange range) {
    if (!image || !image->texels.planes) return range;
    u32 planes = range.aspectMask / VK_IMAGE_ASPECT_PLANE_0_BIT & 7;  // none stands for all
    range.baseMipLevel = planes ? __builtin_ctz(planes) : 0;
    range.levelCount = planes ? 32 - __builtin_clz(planes) - range.baseMipLevel : image->levels;
    return range;
}
