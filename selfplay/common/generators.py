"""Python's and NumPy's global random generators, from which much of users' code draws."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np
from numpy.random.mtrand import get_bit_generator, set_bit_generator


class GlobalGenerators:
    """A state of `random` and `np.random` that a seed decides, apart from the caller's."""

    _in_use: ClassVar["GlobalGenerators | None"] = None

    def __init__(self, seed: int) -> None:
        words = np.random.SeedSequence([seed, 1]).generate_state(8)
        with draws_undone():
            random.seed(words[:4].tobytes())
            set_bit_generator(np.random.MT19937(0))
            np.random.seed(words[4:])  # noqa: NPY002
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


def global_state() -> tuple[Any, ...]:
    of_numpy = get_bit_generator(), np.random.get_state(legacy=False)  # noqa: NPY002
    return random.getstate(), *of_numpy


def _install(state: tuple[Any, ...]) -> None:
    of_python, bit_generator, of_numpy = state
    random.setstate(of_python)
    set_bit_generator(bit_generator)
    np.random.set_state(of_numpy)  # noqa: NPY002
