"""The one way in which kernels that call each other are compiled.

numba links a kernel to another copy of its callee once both come from the cache. If the compiler could
reorder sums or approximate, the first study after an install would differ from the later ones. So it may only
fuse a product with its sum.
"""

from numba import njit

compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
