"""What a user asks of a league, checked."""

import hashlib
import inspect
import math
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from numbers import Real
from typing import Any

from selfplay.analysis.ranking.ranking import checked_anchor
from selfplay.common.errors import InputError, unknown
from selfplay.common.options import whole_number
from selfplay.common.text import quoted
from selfplay.leagues.table import Wave
from selfplay.store.battles import Battle

MOST_ENTRANTS = 1000
MOST_BATTLES = 10**7
BATTLES_EACH = 4  # the fewest that a budget must have for each entrant
LEAST_WITHIN = 0.001
PAIRINGS = ("chosen", "all")


@dataclass(frozen=True, eq=False)
class Rules:
    entrants: dict[Any, Any]  # by name, in the order of the names, so that theirs does not matter
    play: Callable[..., Any]
    load: Callable[[Any], Any] | None
    contexts: list[tuple[str, Any]]  # each with its label
    battles: int | None
    within: float | None
    results: tuple[float, float]
    pairing: str
    seed: int
    battle_timeout: float
    anchor: str | None  # the entrant that is rated 0

    @classmethod
    def of(
        cls,
        entrants: Any,
        play: Any,
        load: Any,
        contexts: Any,
        battles: Any,
        within: Any,
        results: Any,
        pairing: Any,
        seed: Any,
        battle_timeout: Any,
        anchor: Any = None,
    ) -> "Rules":
        entrants = _entrants(entrants)
        contexts = [] if contexts is None else _contexts(contexts)
        _check_call(play, "play", "a", "b", "seed", **({"context": 0} if contexts else {}))
        if load is not None:
            _check_call(load, "load", "entrant")
        if battles is None and within is None:
            raise InputError(
                "Say when to stop: give `within`, the bound to prove, such as 0.05, or `battles`, "
                "the most to play, or both."
            )
        if battles is not None:
            battles = whole_number(battles, "battles", BATTLES_EACH * len(entrants), MOST_BATTLES)
        if within is not None and not (_is_number(within) and LEAST_WITHIN <= within < 0.5):
            raise InputError(
                f"within must be at least {LEAST_WITHIN} and below 0.5, not {within!r}. It is a "
                "share of the range of results: 0.02 means that nobody wins over 52%."
            )
        if pairing not in PAIRINGS:
            raise unknown("pairing", pairing, PAIRINGS)
        if not (_is_number(battle_timeout) and battle_timeout > 0):
            raise InputError(f"battle_timeout must be above 0 seconds, not {battle_timeout!r}.")
        seed, within = whole_number(seed, "seed", 0, 2**63 - 1), within and float(within)
        limits = battles, within, _range(results)
        terms = *limits, pairing, seed, float(battle_timeout)
        anchor = checked_anchor(anchor, [*map(str, entrants)])
        return cls(entrants, play, load, contexts, *terms, anchor)

    @property
    def names(self) -> list[str]:
        return list(map(str, self.entrants))

    def battles_of(self, wave: Wave) -> list[Battle]:
        """Both of each pairing. Its seed and context follow from the two names and its number."""
        names, battles = list(map(ascii, self.names)), list[Battle]()
        for a, b, number in zip(*(column.tolist() for column in wave), strict=True):
            text = f"{self.seed} {names[a]} {names[b]} {number}"
            luck = int.from_bytes(hashlib.blake2b(text.encode(), digest_size=16).digest())
            luck, seed = divmod(luck, 2**31)  # which any library takes for a seed
            context = luck % (len(self.contexts) or 1)
            battles += Battle(a, b, number, seed, context), Battle(b, a, number, seed, context)
        return battles


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _is_label(value: Any) -> bool:
    return isinstance(value, str | os.PathLike) or _is_number(value)


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _entrants(given: Any) -> dict[Any, Any]:
    how = "Give entrants as a dict from names to any objects, or as a list of names."
    if not _is_list(given):
        raise InputError(how)
    pairs = list(given.items()) if isinstance(given, Mapping) else [(one, one) for one in given]
    for name, _ in pairs:
        if not _is_label(name) or not str(name).strip():
            raise InputError(f"{how} {quoted(str(name))} is no name.")
    if not 2 <= len(pairs) <= MOST_ENTRANTS:
        raise InputError(f"A league has 2 to {MOST_ENTRANTS:,} entrants, not {len(pairs):,}.")
    [(name, uses)] = Counter(str(name) for name, _ in pairs).most_common(1)
    if uses > 1:
        raise InputError(f"{uses} entrants are named {quoted(name)}. Give each a name of its own.")
    return dict(sorted(pairs, key=lambda pair: str(pair[0])))


def _contexts(given: Any) -> list[tuple[str, Any]]:
    if isinstance(given, Mapping):
        contexts = [(str(name), one) for name, one in given.items()]
    else:
        listed = sorted(given, key=repr) if isinstance(given, Set) else given
        listed = list(listed) if _is_list(listed) else []
        plain = all(map(_is_label, listed))
        contexts = [(str(one if plain else place), one) for place, one in enumerate(listed, 1)]
    if not contexts:
        raise InputError("Give contexts as a list, or as a dict by name, with at least one.")
    return contexts


def _check_call(function: Any, name: str, *arguments: str, **keywords: int) -> None:
    form = f"{name}({', '.join([*arguments, *keywords])})"
    if not callable(function):
        raise InputError(f"{name} must be a function {form}, not a {type(function).__name__}.")
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except ValueError:
        pass  # compiled functions may have no signature
    except TypeError as error:
        lacks_context = name == "play" and "'context'" in str(error) and not keywords
        hint = " To use a context, give `contexts`." * lacks_context
        raise InputError(f"{name} cannot be called as {form}: {error}.{hint}") from None


def _range(results: Any) -> tuple[float, float]:
    ends: Sequence[Any] = list(results) if _is_list(results) else []
    if not (len(ends) == 2 and all(map(_is_number, ends)) and 0 < ends[1] - ends[0] < math.inf):
        raise InputError(
            "results must be the worst result and then the best, such as (0, 1) or (-1, 1), "
            f"not {results!r}."
        )
    return float(ends[0]), float(ends[1])
