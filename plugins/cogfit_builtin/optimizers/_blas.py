"""Keeping linear algebra on one thread while searches run."""

import contextlib
import functools
import threading
from collections.abc import Iterator
from typing import Any

_lock = threading.Lock()
#: The limit is the whole process's, so the first search to begin sets it and the last lifts it.
_limits: list[Any] = []


@functools.cache
def _libraries() -> Any:
    import scipy.linalg  # noqa: F401  SciPy's BLAS must be loaded to be found
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """On a busy machine, waking BLAS's threads for a tiny matrix costs many times the work."""
    with _lock:
        _limits.append(None if _limits else _libraries().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _lock:
            if limit := _limits.pop():
                limit.restore_original_limits()
