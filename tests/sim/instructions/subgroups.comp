#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_vote : require
#include "common.glsl"

void main() {
    EXACT(gl_SubgroupID + 100 * gl_SubgroupInvocationID + 10000 * gl_NumSubgroups);
    EXACT(gl_SubgroupLtMask.x + 3 * gl_SubgroupGeMask.x);
    EXACT(subgroupAdd(a) + subgroupInclusiveMul(b | 1) + subgroupExclusiveMin(int(a)) +
          subgroupExclusiveAnd(b));
    CLOSE(subgroupAdd(vec2(x, y)).y + subgroupInclusiveMax(x) + subgroupClusteredAdd(y, 4));
    EXACT(subgroupShuffle(a, b % gl_SubgroupSize) + 3 * subgroupShuffleXor(a, 3) + subgroupBroadcast(b, 2));
    EXACT(subgroupQuadSwapVertical(a) + 3 * subgroupQuadBroadcast(b, 1));
    uvec4 ballot = subgroupBallot(x > 0 || t % 4 == 2);
    EXACT(ballot.x + 256 * subgroupBallotExclusiveBitCount(ballot) + 4096 * subgroupBallotFindMSB(ballot));
    EXACT(subgroupBallotFindLSB(ballot) + 64 * uint(subgroupInverseBallot(ballot)));
    uint parted = 0;
    if (x > 0) {
        parted = subgroupAdd(a) + subgroupBroadcastFirst(b) + uint(subgroupElect());
        parted += 2 * uint(subgroupAll(y > -0.8)) + 4 * uint(subgroupAny(y > 0.8)) +
                  8 * uint(subgroupAllEqual(t / 4));
    }
    EXACT(parted);
}
