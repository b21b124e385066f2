"""Random games of any shape, named by text such as "random:8x3x3,seed=7,continuous"."""

import math
import re

import numpy as np

from selfplay.common.arrays import check_entries
from selfplay.common.errors import InputError, unknown
from selfplay.games.game import Game

MAX_FAMILY = 10_000
_MAX_AXES = 20
_SEEDS = re.compile(r"(?<=,)\s*seed\s*=\s*(\d{1,40})\s*\.\.\s*(\d{1,40})\s*(?=,|$)")


def family_of(text: str) -> list[str] | None:
    """The names of the games in a family such as "random:10x10,seed=0..99". None for other text.

    >>> from selfplay.games.catalogue import family_of
    >>> family_of("random:2x2,seed=4..5")
    ['random:2x2,seed=4', 'random:2x2,seed=5']
    """
    seeds = _SEEDS.search(text)
    if seeds is None or text.partition(":")[0].strip() != "random":
        return None
    first, last = map(int, seeds.groups())
    if not 0 <= last - first < MAX_FAMILY:
        raise InputError(
            f"A family has from 1 to {MAX_FAMILY:,} games, and {text} does not. "
            "Give the first seed and then the last, as in seed=0..99."
        )
    before, after = text[: seeds.start()], text[seeds.end() :]
    return [f"{before}seed={seed}{after}" for seed in range(first, last + 1)]


def random_game(options: str) -> Game:
    """The game that the text after "random:" describes."""
    size, *settings = (part.strip() for part in options.split(","))
    shape = _shape(size)
    seed, continuous = _settings(settings)
    if continuous and len(shape) == 2:
        raise InputError(f"random:{size} has no context to make continuous. Try random:8x{size}.")
    name = f"random:{'x'.join(map(str, shape))}"
    name += (f",seed={seed}" if seed else "") + (",continuous" if continuous else "")
    return Game(
        loss=np.random.default_rng(seed).random(shape),
        edges=[np.linspace(0, 1, bins + 1) for bins in shape[:-2]] if continuous else None,
        name=name,
        source=f"All numbers are ours, and none is published: the losses are "
        f"numpy.random.default_rng({seed}).random({shape}).",
    )


def _shape(text: str) -> tuple[int, ...]:
    sizes = re.split(r"\s*[xX×]\s*", text)
    whole = all(re.fullmatch(r"0*[1-9]\d{0,17}", size) for size in sizes)
    if not whole or not 2 <= len(sizes) <= _MAX_AXES:
        raise InputError(
            f"A random game starts with its shape, not {text!r}: 2 to {_MAX_AXES} positive whole "
            "numbers, contexts first and both players' actions last, as in random:16x3x3."
        )
    shape = tuple(map(int, sizes))
    check_entries(math.prod(shape), f"random:{text}")
    return shape


def _settings(settings: list[str]) -> tuple[int, bool]:
    given: dict[str, str] = {}
    for setting in settings:
        option, _, value = (part.strip() for part in setting.partition("="))
        if option not in ("seed", "continuous"):
            raise unknown("option of a random game", option, ["seed", "continuous"])
        if option in given:
            raise InputError(f"The random game gives {option} twice. Keep one.")
        given[option] = value
    if given.get("continuous"):
        raise InputError("continuous takes no value: write random:8x3x3,continuous or omit it.")
    seed = given.get("seed", "0")
    if ".." in seed:
        raise InputError(
            f"seed={seed} names a family of games, and one game is needed here. "
            "Give one seed, or name the family in a study, as in seed=0..99."
        )
    if not re.fullmatch(r"\d{1,40}", seed):
        raise InputError(f"The seed must be a whole number from 0 up, as in seed=7, not {seed!r}.")
    return int(seed), "continuous" in given
