"""Running independent pieces of work in threads, with results that do not depend on the thread count.

How BLAS rounds depends on its number of threads. So it is held to one, and the threads that it was
allowed run whole pieces instead.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

import scipy.linalg  # noqa: F401
from threadpoolctl import ThreadpoolController

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_allowed: ContextVar[int] = ContextVar("allowed", default=0)


@contextmanager
def serial_blas() -> Iterator[None]:
    threads = _allowed.get() or min((library["num_threads"] for library in _blas().info()), default=1)
    before = _allowed.set(threads)
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _allowed.reset(before)


def in_threads(work: Callable[[Piece], Result], pieces: Iterable[Piece]) -> list[Result]:
    with serial_blas():
        if _allowed.get() == 1:
            return [work(piece) for piece in pieces]
        pool = ThreadPoolExecutor(_allowed.get())
        try:
            return list(pool.map(work, pieces))
        finally:
            pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for the whole queue


@cache
def _blas() -> ThreadpoolController:
    # It sees only the libraries that are loaded, which is why scipy.linalg is imported above.
    return ThreadpoolController().select(user_api="blas")
