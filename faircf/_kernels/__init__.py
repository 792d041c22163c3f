"""Compiled inner loops (numba and SIMD), and the one way in which they are compiled and cached."""
