"""How kernels are compiled and cached, and the machine instructions that Numba has no name for."""

from bitprint.jit.compiler import f32, frozen, i64, inlined, kernel, shared

__all__ = ["f32", "frozen", "i64", "inlined", "kernel", "shared"]
