"""How kernels are compiled and cached, and the machine instructions that Numba has no name for."""

from bitprint.jit.compiler import frozen, inlined, kernel

__all__ = ["frozen", "inlined", "kernel"]
