"""What a user asks of a league, checked."""

import hashlib
import inspect
import math
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

from selfplay.analysis.ranking.from_results import MOST_CONTEXTS
from selfplay.analysis.ranking.ranking import checked_anchor
from selfplay.common.errors import InputError, unknown
from selfplay.common.options import whole_number
from selfplay.common.text import quoted
from selfplay.leagues import DEFAULT_BATTLE_TIMEOUT
from selfplay.leagues.table import Wave
from selfplay.store.battles import Battle

MOST_ENTRANTS = 1000
MOST_CELLS = 2 * 10**6  # of the table, in a league by context
MOST_BATTLES = 10**7
MOST_AT_ONCE = 10**5
MOST_ELO = 1000
PAIRINGS_EACH = 2  # the fewest that a budget must have for each entrant in each stratum
LEAST_WITHIN = 0.001
PAIRINGS = ("chosen", "all")

Named = list[tuple[Any, Any]]  # each user's object, after its name as the user gave it


@dataclass(frozen=True, eq=False, kw_only=True)
class Rules:
    """What a league and a comparison share. Each adds the fields that have defaults."""

    populations: list[Named]
    contexts: Named
    battles: int | None
    results: tuple[float, float]
    seed: int
    at_once: int | None
    within: float | None = None
    by_context: bool = False
    pairing: str = "chosen"
    anchor: str | None = None  # the entrant that is rated 0
    elo: tuple[float, float] | None = None  # the two hypotheses of a comparison

    @classmethod
    def of_league(
        cls,
        entrants: Any,
        *,
        against: Any,
        within: Any,
        by_context: Any,
        pairing: Any,
        anchor: Any,
        **shared: Any,
    ) -> "Rules":
        populations = [_population(entrants, "entrants")]
        populations += [] if against is None else [_population(against, "against")]
        size = sum(map(len, populations))
        if not 2 <= size <= MOST_ENTRANTS:
            raise InputError(f"A league has 2 to {MOST_ENTRANTS:,} entrants, not {size:,}.")
        if shared["battles"] is None and within is None:
            raise InputError(
                "Say when to stop: give `within`, the bound to prove, such as 0.05, or `battles`, "
                "the most to play, or both."
            )
        if within is not None and not (_is_number(within) and LEAST_WITHIN <= within < 0.5):
            raise InputError(
                f"within must be at least {LEAST_WITHIN} and below 0.5, not {within!r}. It is a "
                "share of the range of results: 0.02 means that nobody wins over 52%."
            )
        if by_context not in (True, False):
            raise InputError(f"by_context must be True or False, not {by_context!r}.")
        if pairing not in PAIRINGS:
            raise unknown("pairing", pairing, PAIRINGS)
        if anchor is not None and against is not None:
            raise InputError("Two populations have no ratings, so they take no anchor.")
        return cls._of(
            populations,
            **shared,
            within=within and float(within),
            by_context=bool(by_context),
            pairing=pairing,
            anchor=checked_anchor(anchor, [str(name) for name, _ in populations[0]]),
        )

    @classmethod
    def of_comparison(cls, new: Any, old: Any, *, elo: Any, **shared: Any) -> "Rules":
        if not (ends := _ascending_pair(elo)) or max(map(abs, ends)) > MOST_ELO:
            raise InputError(
                f"elo must be two differences from -{MOST_ELO} to {MOST_ELO}, such as (0, 20), not "
                f"{elo!r}. The first is not better, and the second is larger and is better."
            )
        return cls._of([[("new", new), ("old", old)]], **shared, elo=ends)

    @classmethod
    def _of(
        cls,
        populations: list[Named],
        contexts: Any,
        battles: Any,
        results: Any,
        seed: Any,
        at_once: Any,
        **checked: Any,
    ) -> "Rules":
        contexts, size = [] if contexts is None else _contexts(contexts), sum(map(len, populations))
        strata = _strata(contexts, size) if checked.get("by_context") else 1
        least = PAIRINGS_EACH * size * strata * 2 // len(populations)
        if not (ends := _ascending_pair(results)):
            raise InputError(
                "results must be the worst result and then the best, such as (0, 1) or (-1, 1), "
                f"not {results!r}."
            )
        if battles is not None:
            battles = whole_number(battles, "battles", least, MOST_BATTLES)
        if at_once is not None:
            at_once = whole_number(at_once, "at_once", 1, MOST_AT_ONCE)
        return cls(
            populations=populations,
            contexts=contexts,
            battles=battles,
            results=ends,
            seed=whole_number(seed, "seed", 0, 2**63 - 1),
            at_once=at_once,
            **checked,
        )

    @cached_property
    def names(self) -> list[str]:
        """Of both populations, in the order of the entrants' numbers."""
        return [str(name) for population in self.populations for name, _ in population]

    @cached_property
    def entrants(self) -> list[Any]:
        return [entrant for population in self.populations for _, entrant in population]

    @property
    def sizes(self) -> list[int]:
        return [*map(len, self.populations)]

    @property
    def strata(self) -> int:
        return len(self.contexts) if self.by_context else 1

    @property
    def purpose(self) -> str:
        """Leagues with another purpose use other seeds, and share no battles. In particular, a
        comparison must not reuse the luck by which a league chose the new entrant."""
        return "by context" if self.by_context else "compare" if self.elo else ""

    def battles_of(self, wave: Wave) -> list[Battle]:
        """Those of each pairing. Its seed and context follow from the two names and its number."""
        names, battles = list(map(ascii, self.names)), list[Battle]()
        prefix, strata, swaps = f"{self.purpose}{self.seed}", self.strata, len(self.sizes) == 1
        for stratum, a, b, count in zip(*(column.tolist() for column in wave), strict=True):
            number = count * strata + stratum
            text = f"{prefix} {names[a]} {names[b]} {number}"
            luck = int.from_bytes(hashlib.blake2b(text.encode(), digest_size=16).digest())
            luck, seed = divmod(luck, 2**31)  # which any library takes for a seed
            context = stratum if self.by_context else luck % (len(self.contexts) or 1)
            battles.append(Battle(a, b, number, seed, context))
            if swaps:
                battles.append(Battle(b, a, number, seed, context))
        return battles


@dataclass(frozen=True)
class Code:
    """The user's functions that play a battle."""

    play: Callable[..., Any]
    load: Callable[[Any], Any] | None
    timeout: float = DEFAULT_BATTLE_TIMEOUT
    folder: str | None = None  # from which battles may import

    @classmethod
    def of(
        cls, rules: Rules, play: Any, load: Any, timeout: Any, folder: str | None = None
    ) -> "Code":
        _check_call(play, "play", "a", "b", "seed", **({"context": 0} if rules.contexts else {}))
        if load is not None:
            _check_call(load, "load", "entrant")
        if _is_async(load) and not _is_async(play):
            raise InputError("load is defined with `async def`, so play must be too.")
        if not (_is_number(timeout) and timeout > 0):
            raise InputError(
                f"battle_timeout must be above 0 seconds, or inf for no limit, not {timeout!r}."
            )
        return cls(play, load, float(timeout), folder)

    @property
    def is_async(self) -> bool:
        return _is_async(self.play)


def _is_async(function: Any) -> bool:
    return any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _is_label(value: Any) -> bool:
    return isinstance(value, str | os.PathLike) or _is_number(value)


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _ascending_pair(given: Any) -> tuple[float, float] | None:
    ends: Sequence[Any] = list(given) if _is_list(given) else []
    if len(ends) == 2 and all(map(_is_number, ends)) and 0 < ends[1] - ends[0] < math.inf:
        return float(ends[0]), float(ends[1])
    return None


def _population(given: Any, keyword: str) -> Named:
    """In the order of the names, so that the user's order does not matter."""
    how = f"Give `{keyword}` as a dict from names to any objects, or as a list of names."
    if not _is_list(given):
        raise InputError(how)
    named = [*given.items()] if isinstance(given, Mapping) else [(name, name) for name in given]
    if not named:
        raise InputError(f"{how} It is empty.")
    for name, _ in named:
        if not _is_label(name) or not str(name).strip():
            raise InputError(f"{how} {quoted(str(name))} is no name.")
    _check_distinct(named, "entrants")
    return sorted(named, key=lambda pair: str(pair[0]))


def _check_distinct(named: Named, what: str) -> None:
    [(name, uses)] = Counter(str(name) for name, _ in named).most_common(1)
    if uses > 1:
        raise InputError(f"{uses} {what} are named {quoted(name)}. Give each a name of its own.")


def _contexts(given: Any) -> Named:
    if isinstance(given, Mapping):
        contexts = [*given.items()]
    else:
        listed = sorted(given, key=repr) if isinstance(given, Set) else given
        listed = list(listed) if _is_list(listed) else []
        names = listed if all(map(_is_label, listed)) else range(1, len(listed) + 1)
        contexts = [*zip(names, listed, strict=True)]
    if not contexts:
        raise InputError("Give contexts as a list, or as a dict by name, with at least one.")
    return contexts


def _strata(contexts: Named, entrants: int) -> int:
    if not contexts:
        raise InputError("by_context finds a mix for each context, so give `contexts` too.")
    if len(contexts) > (most := min(MOST_CONTEXTS, MOST_CELLS // entrants**2)):
        raise InputError(
            f"With {entrants:,} entrants, a league by context can have {most:,} contexts, not "
            f"{len(contexts):,}. Group them, and let `play` pick within a group by its seed."
        )
    _check_distinct(contexts, "contexts")
    return len(contexts)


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
