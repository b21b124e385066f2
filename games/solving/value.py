"""The value V of a game for a pair of policy classes, with the proof that it is right."""

from collections import OrderedDict
from contextlib import nullcontext
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from functools import cached_property
from typing import Any

from selfplay.common.arrays import Floats
from selfplay.common.text import digits
from selfplay.common.text_table import Brief, TextTable
from selfplay.games.explain.display import rule_lines, strategy_lines
from selfplay.games.explain.importance import importance_of
from selfplay.games.explain.rules import Rule, policies_of, rules_of
from selfplay.games.game import Game
from selfplay.games.policies import classes_of
from selfplay.games.policies.base import PolicyClass
from selfplay.games.prediction.predictor import Predictor, seat_of
from selfplay.games.solving.problem import Certificate, Problem
from selfplay.games.solving.progress import Progress
from selfplay.games.solving.rational import round_down
from selfplay.games.solving.routes import prove
from selfplay.games.solving.second_equilibrium import has_another
from selfplay.games.solving.threads import one_thread
from selfplay.games.strategy import LineMix, Mix, Policy

SCREEN, _ACTIONS_A_LINE = 24, 4  # lines for one player's strategy
_REMEMBERED = 16
_WORTH_THREADS = 2000  # actions on both sides
_solved: OrderedDict[tuple[str, ...], tuple[float, bool, Certificate]] = OrderedDict()


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """The value of a game and a Nash equilibrium, as `sp.solve` returns them.

    Attributes:
        value_loss, value_payoff: The value V as A's loss, and as A's payoff. Unless `certified` is
            true, it is only an estimate within `bounds`.
        bounds: A lower and an upper bound on `value_loss`. B's strategy makes A lose at least the
            first, and A's strategy loses at most the second.
        certified: Whether the bounds agree to nine digits and `exact` is true.
        exact: Whether both policy classes have exact best responses. If one has only a heuristic,
            the value is A's loss when the two strategies meet.
        strategy_a, strategy_b: Each player's action probabilities, shaped [context…, action].
        mixes: For A and for B, the mixed strategy as policies with weights. It is None for the
            classes `tabular` and `constant`.
        rules: For A and for B, those policies in words, as pairs of `weight` and `text` with the
            greatest weight first. The class `tabular` has none.
        importance: For A and for B, a dict with the importance of each feature. That is the
            probability that the action changes when this feature alone is taken from another
            context.
        other_equilibria: For A and for B, whether a second optimal strategy was found. Only small
            games are searched, so False does not prove that there is none.
        game: The `Game` that was solved.
        policies: The names of the two policy classes.

    Example:
        >>> solution = sp.solve(sp.Game(payoff=[[3, -1], [-2, 1]]))
        >>> round(solution.value_payoff, 6), solution.certified
        (0.142857, True)
        >>> solution.strategy_a.round(4)
        array([0.4286, 0.5714])
    """

    value_loss: float
    certified: bool
    _proof: Certificate
    game: Game
    classes: tuple[PolicyClass, PolicyClass]

    @property
    def value_payoff(self) -> float:
        return 0.0 - self.value_loss

    @property
    def bounds(self) -> tuple[float, float]:
        """B's strategy makes A lose at least the first, and A's loses at most the second."""
        return round_down(self._proof.low), 0.0 - round_down(-self._proof.high)

    @property
    def exact(self) -> bool:
        """Whether both classes have an exact best response, and not a heuristic."""
        return all(policy_class.exact for policy_class in self.classes)

    @property
    def policies(self) -> tuple[str, str]:
        """The names of the two classes."""
        return self.classes[0].name, self.classes[1].name

    @property
    def strategy_a(self) -> Floats:
        """A's action probabilities, shaped [context…, action]."""
        return self._proof.a.means.reshape(*self.game.grid.shape, -1)

    @property
    def strategy_b(self) -> Floats:
        """B's action probabilities, shaped [context…, action]."""
        return self._proof.b.means.reshape(*self.game.grid.shape, -1)

    @property
    def mixes(self) -> tuple[Mix | LineMix | None, Mix | LineMix | None]:
        """Each strategy as policies with weights, or None in a tabular class."""
        return self._proof.a.mix, self._proof.b.mix

    @cached_property
    def rules(self) -> tuple[tuple[Rule, ...], ...]:
        """Each of `mixes` in words, with the heaviest policy first. A tabular class has none.

        >>> game = sp.Game(loss=[[[0], [1]], [[1], [0]]], x={"weight": [2, 9]},
        ...                actions_a=["pass", "inspect"])
        >>> print(*sp.solve(game, "trees:1").rules[0])
        100%: if weight < 6 then pass, else inspect
        """
        views, names = (
            (policy_class.view for policy_class in self.classes),
            (self.game.actions_a, self.game.actions_b),
        )
        return tuple(map(rules_of, views, self._proof.plays, self._functions, names))

    @cached_property
    def importance(self) -> tuple[dict[str, float], ...]:
        """For each player and each feature that it looks at, the chance that its action changes
        when that feature alone is taken from another context."""
        features, probs = self.game.grid.features, self.game.probs.reshape(-1)
        views = (policy_class.view for policy_class in self.classes)
        chances = map(importance_of, views, self._proof.plays, self._functions, [probs] * 2)
        return tuple({features[axis].name: p for axis, p in by_axis.items()} for by_axis in chances)

    @cached_property
    def other_equilibria(self) -> tuple[bool, ...]:
        """For each player, whether a second optimal strategy was found. Small games are searched.

        >>> sp.solve(sp.Game(payoff=[[3, -1], [-2, 1], [-2, 1]])).other_equilibria
        (True, False)
        """
        problem = Problem.of(self.game, self.classes)
        return tuple(self.certified and has_another(problem, self._proof, seat) for seat in (0, 1))

    def predictor(self, player: str) -> Predictor:
        """Make a player's equilibrium strategy into a function of new rows.

        Args:
            player: "a" or "b".

        Returns:
            A `Predictor`.
        """
        seat = seat_of(player)
        actions = (self.game.actions_a, self.game.actions_b)[seat]
        return Predictor.of(self.classes[seat], self._proof.plays[seat], actions)

    @cached_property
    def _functions(self) -> list[list[Policy | None]]:
        return list(map(policies_of, self.classes, self._proof.plays))

    def lines(self, seat: int, whole: bool = False) -> tuple[list[tuple[str, str]], bool]:
        """A's strategy (0) or B's (1) in at most a screenful, and whether that is all of it."""
        if rules := self.rules[seat]:
            return rule_lines(rules, None if whole else SCREEN), whole or len(rules) <= SCREEN
        strategy = (self.strategy_a, self.strategy_b)[seat]
        view, actions = self.classes[seat].view, (self.game.actions_a, self.game.actions_b)[seat]
        if whole:
            return strategy_lines(view, strategy, actions, None, None), True
        played = int((strategy > 1e-12).sum(axis=-1).max())
        most_actions = SCREEN * _ACTIONS_A_LINE
        most_lines = min(SCREEN, max(1, most_actions // played))
        lines = strategy_lines(view, strategy, actions, most_lines, most_actions)
        return lines, len(lines) <= most_lines and played <= most_actions

    def _repr_html_(self) -> str:
        tables = []
        for seat, (player, name) in enumerate(zip("ab", self.policies, strict=True)):
            lines, complete = self.lines(seat)
            title = f"{player.upper()} plays, in the class {name}"
            note = f"The whole strategy is in strategy_{player}." * (not complete)
            tables.append(TextTable(title, [], list(map(list, lines)), 2, note))
        game = self.game
        return Brief(
            f"{game.name}: {game.outline()}", value_sentence(game, self), (), tables
        ).html()

    def __repr__(self) -> str:
        classes = " against ".join(dict.fromkeys(self.policies))
        if self.certified:
            value = f"value_loss={self.value_loss:.12g}, value_payoff={self.value_payoff:.12g}"
            return f"<Solution for {classes}: {value}, certified>"
        low, high = self.bounds
        estimate = "" if self.exact else f"estimated at {self.value_loss:.6g} by a heuristic, "
        between = f"{estimate}between {low!r} and {high!r}"
        return f"<Solution for {classes}: value_loss {between}, not certified>"


def solve(game: Game, policies: Any = "tabular") -> Solution:
    return solve_classes(game, classes_of(game, policies))


def solve_classes(game: Game, classes: tuple[PolicyClass, PolicyClass]) -> Solution:
    """The same for classes that are already built. The latest answers are remembered."""
    if any(
        policy_class.user_object is not None for policy_class in classes
    ):  # it may have changed since
        return Solution(*_solve(Problem.of(game, classes)), game, classes)
    key = (
        game.digest,
        *(
            f"{policy_class.name} {policy_class.key} {policy_class.view.seen}"
            for policy_class in classes
        ),
    )
    _solved[key] = answer = _solved.pop(key, None) or _solve(Problem.of(game, classes))
    if len(_solved) > _REMEMBERED:
        _solved.popitem(last=False)
    return Solution(*answer, game, classes)


def _solve(problem: Problem) -> tuple[float, bool, Certificate]:
    """V as A's loss, whether it is certified, and the proof."""
    huge = min(problem.game.loss.shape[-2:]) >= _WORTH_THREADS
    proved = problem.exact and not any(policy_class.slanted for policy_class in problem.classes)
    problem = replace(problem, hear=Progress(problem.game, proved))
    with nullcontext() if huge else one_thread():
        proof = prove(problem)
    low, high = proof.low, proof.high
    certified = problem.exact and problem.meets(proof)
    # Against a heuristic the bounds are those of a table, and their middle says little.
    value = (
        (low + high) / 2 if problem.exact else min(max(problem.outcome(*proof.plays), low), high)
    )
    a, b = (
        play._replace(mix=None) if policy_class.per_signal else play
        for policy_class, play in zip(problem.classes, proof.plays, strict=True)
    )
    for array in (
        a.means,
        b.means,
        *(part for play in (a, b) if play.mix for part in play.mix[-2:]),
    ):
        array.flags.writeable = False  # every caller gets the same arrays
    value_loss = 0.0 if certified and low <= 0 <= high else float(value) + 0.0
    return value_loss, certified, proof._replace(a=a, b=b)


def value_sentence(game: Game, solution: Solution) -> str:
    """V in the game's own sense, or only its bounds if it is not certified."""
    low, high = sorted(map(game.in_own_sense, solution.bounds))
    value = game.in_own_sense(solution.value_loss)
    if not solution.exact:
        places = digits(value, game.range, 4)
        return (
            f"V is estimated at {value:.{places}g}, as A's {game.sense}. A best response is a "
            f"heuristic here, so all that is proved is that V lies between "
            f"{_outward(low, places, ROUND_FLOOR)} and {_outward(high, places, ROUND_CEILING)}."
        )
    if not solution.certified:
        return (
            f"V, as A's {game.sense}, is between {low!r} and {high!r}. The solver could not narrow "
            "these bounds."
        )
    return f"V = {value:.{digits(value, game.range, 8)}g}, as A's {game.sense}."


def _outward(value: float, places: int, direction: str) -> str:
    """To so many significant digits, in a direction of `decimal`, so that a bound stays one."""
    return f"{Context(places, direction).create_decimal(repr(value)):g}"
