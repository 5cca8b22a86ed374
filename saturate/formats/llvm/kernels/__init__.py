"""AMDGPU kernels in LLVM IR: reading them, writing them, and compiling them with LLVM's back end."""
