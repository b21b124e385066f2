"""The global random generators of Python and NumPy, from which much of users' code draws.

In code that numba has compiled, `random` and `np.random` are two further generators.
"""

import ctypes
import random
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any, ClassVar

import numpy as np
from numpy.random.mtrand import get_bit_generator, set_bit_generator

_COMPILED_STATE_BYTES = 2520  # numba's rnd_state_t, with the normal variate that it keeps in hand


class GlobalGenerators:
    """A state of `random` and `np.random` that a seed decides, apart from the caller's."""

    _in_use: ClassVar["GlobalGenerators | None"] = None

    def __init__(self, seed: int, stream: int = 1) -> None:
        """The streams of one seed are independent."""
        words = np.random.SeedSequence([seed, stream]).generate_state(12)
        with draws_undone():
            random.seed(words[:4].tobytes())
            set_bit_generator(np.random.MT19937(0))
            np.random.seed(words[4:8])  # noqa: NPY002
            seed_compiled(words[8:10].tobytes(), words[10:].tobytes())
            self._state = global_state()

    @contextmanager
    def in_use(self, keep_draws: bool = True) -> Iterator[None]:
        """Be the global generators for a while. The next use goes on from here, if `keep_draws`."""
        outer = GlobalGenerators._in_use
        if outer is self:
            yield
            return
        callers = global_state()
        _install(self._state)
        GlobalGenerators._in_use = self
        try:
            yield
        finally:
            # A match that was given up for lateness may end while another one is under way.
            if GlobalGenerators._in_use is self:
                self._state = global_state() if keep_draws else self._state
                GlobalGenerators._in_use = outer
                _install(callers)

    def __getstate__(self) -> dict[str, Any]:
        return {"_state": global_state() if GlobalGenerators._in_use is self else self._state}


@contextmanager
def draws_undone() -> Iterator[None]:
    before = global_state()
    try:
        yield
    finally:
        _install(before)


def reseed(generator: Any, words: list[int]) -> None:
    """Seed a generator of Python's or NumPy's in place, or either module's global one."""
    if isinstance(generator, np.random.BitGenerator):
        generator.state = type(generator)(words).state
    elif generator is random or isinstance(generator, random.Random):
        generator.seed(sum(word << 32 * place for place, word in enumerate(words)))
    else:
        generator.seed(words)


def seed_compiled(for_python: bytes | int, for_numpy: bytes | int) -> None:
    """Seed what `random` and `np.random` give in compiled code, in this thread."""
    for address, seed in zip(_compiled_states(), (for_python, for_numpy), strict=True):
        _numba_runtime().rnd_seed(address, seed)


def global_state() -> tuple[Any, ...]:
    of_numpy = get_bit_generator(), np.random.get_state(legacy=False)  # noqa: NPY002
    compiled = [ctypes.string_at(address, _COMPILED_STATE_BYTES) for address in _compiled_states()]
    return random.getstate(), *of_numpy, compiled


def _install(state: tuple[Any, ...]) -> None:
    of_python, bit_generator, of_numpy, compiled = state
    random.setstate(of_python)
    set_bit_generator(bit_generator)
    np.random.set_state(of_numpy)  # noqa: NPY002
    for address, data in zip(_compiled_states(), compiled, strict=True):
        ctypes.memmove(address, data, len(data))


def _compiled_states() -> tuple[int, int]:
    """Their addresses, which differ between threads."""
    return _numba_runtime().rnd_get_py_state_ptr(), _numba_runtime().rnd_get_np_state_ptr()


@cache
def _numba_runtime() -> Any:
    return import_module("numba._helperlib")  # late, since numba takes long to import
