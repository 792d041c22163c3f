"""One thread count for torch, BLAS and our own kernels, so that workers never oversubscribe the cores."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import joblib

_for_kernels: ContextVar[int] = ContextVar("for_kernels", default=0)


def cores() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    return int(joblib.cpu_count())


def threads_each(jobs: int) -> int:
    """Share the cores among `jobs` workers, giving none more than OMP_NUM_THREADS."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    share_of_cores = max(1, cores() // jobs)
    return min(share_of_cores, int(asked)) if asked.isdigit() and int(asked) else share_of_cores


def kernel_threads() -> int:
    import torch

    return _for_kernels.get() or torch.get_num_threads()


@contextmanager
def limit_threads(count: int, *, kernels: int = 0) -> Iterator[None]:
    """Limit torch and BLAS to `count` threads, and our kernels too unless `kernels` gives them a number."""
    # threadpoolctl sees only the libraries that are loaded, and SciPy brings a BLAS of its own.
    import scipy.linalg  # noqa: F401
    import torch
    from threadpoolctl import threadpool_limits

    before, token = torch.get_num_threads(), _for_kernels.set(kernels)
    try:
        with threadpool_limits(count):
            torch.set_num_threads(count)
            yield
    finally:
        torch.set_num_threads(before)
        _for_kernels.reset(token)
