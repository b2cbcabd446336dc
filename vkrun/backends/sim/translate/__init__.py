"""From a specialized SPIR-V module to one function of LLVM IR, which runs one invocation with its checks."""
