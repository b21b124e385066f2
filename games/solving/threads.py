"""How many threads linear algebra gets."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any

from threadpoolctl import ThreadpoolController

# The limit belongs to the whole process. So the first user sets it, and the last one lifts it.
_lock, _users = Lock(), 0
_limit: Any = None


@contextmanager
def one_thread() -> Iterator[None]:
    """On all but huge matrices, threads spend longer waking each other than working, and far longer
    on a busy machine. With one, the last bits do not depend on the machine's cores either."""
    global _limit, _users
    with _lock:
        if not _users:
            _limit = _libraries().limit(limits=1, user_api="blas")
            _give_up_control()
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.restore_original_limits()
                _give_up_control()


def _give_up_control() -> None:
    """threadpoolctl ignores all other threads until the one that set a limit leaves a `with`."""
    with _libraries().limit():
        pass


@cache
def _libraries() -> Any:
    import scipy.linalg  # noqa: F401  SciPy has a BLAS of its own, which must be loaded to be found

    return ThreadpoolController()
