<?xml version="1.0" encoding="utf-8"?>
<testsuites tests="10" failures="0" errors="0" time="21.390" name="vkrun">
  <testsuite tests="10" failures="0" errors="0" time="21.390" name="llvmpipe (LLVM 23.1.1, 256 bits)" skipped="2">
    <properties>
      <property name="device.index" value="0" />
      <property name="device.name" value="llvmpipe (LLVM 23.1.1, 256 bits)" />
      <property name="device.kind" value="cpu" />
      <property name="device.driver" value="llvmpipe" />
      <property name="device.driver_version" value="Mesa 26.2.3 (LLVM 23.1.1)" />
      <property name="device.api_version" value="1.4.354" />
    </properties>
    <testcase classname="vkrun.conv" name="layer[C=3,T=float32,M=strict]" time="0.563" />
    <testcase classname="vkrun.conv" name="layer[C=3,T=float32,M=fast]" time="0.035" />
    <testcase classname="vkrun.conv" name="layer[C=4,T=float16,M=strict]" time="0.510" />
    <testcase classname="vkrun.max_pool_with_argmax" name="argmax" time="0.199" />
    <testcase classname="vkrun.div" name="loose" time="0.534" />
    <testcase classname="vkrun.add" name="refused" time="0.000" />
    <testcase classname="vkrun.mul" name="misexpected" time="0.666">
      <skipped type="xfail" message="known fail: y: 1 of 2 elements wrong; only the last axis-0 position">known fail: y: 1 of 2 elements wrong; only the last axis-0 position
y: 1 of 2 elements wrong; only the last axis-0 position
worst: y[1] got 8, wanted 9, bound 0 (a = 2.0, b = 4.0)
vkrun's reference agrees with the kernel on y: check the case's expect
reproduce: vkrun run cases/built-in.yaml -k misexpected</skipped>
    </testcase>
    <testcase classname="vkrun.add" name="one-step" time="0.096" />
    <testcase classname="vkrun" name="two-steps" time="0.122" />
    <testcase classname="vkrun.add" name="wrong" time="0.062">
      <skipped type="xfail" message="known fail: y: 7 of 8 elements wrong">known fail: y: 7 of 8 elements wrong
y: 7 of 8 elements wrong
worst: y[0, 0] got 0, wanted 8, bound 0 (a = 4.0, b = 4.0)
data: small integers, seed 0
reproduce: vkrun run cases/shaders.yaml -k wrong</skipped>
    </testcase>
  </testsuite>
</testsuites>
