"""Keeping linear algebra on one thread while searches run."""

import contextlib
import functools
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

_lock = threading.Lock()
#: The limit is the whole process's, so the first search to begin sets it and the last lifts it.
_limit = contextlib.ExitStack()
_searches = 0


@functools.cache
def _libraries() -> Any:
    import scipy.linalg  # noqa: F401  SciPy's BLAS must be loaded to be found
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """On a busy machine, waking BLAS's threads for a tiny matrix costs many times the work."""
    global _searches
    with _lock:
        if not _searches:
            # threadpoolctl lets only the thread that set a limit lift it.
            keeper = _limit.enter_context(ThreadPoolExecutor(1))
            limited = keeper.submit(_libraries().limit, limits=1, user_api="blas").result()
            _limit.callback(keeper.submit, limited.restore_original_limits)
        _searches += 1
    try:
        yield
    finally:
        with _lock:
            _searches -= 1
            if not _searches:
                _limit.close()
