"""One player's strategy, as a function from rows to action probabilities."""

import os
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError
from selfplay.common.text import counted, listed, percent, quoted
from selfplay.games.explain.rules import Rule, policies_of, rules_of
from selfplay.games.policies.base import PolicyClass
from selfplay.games.policies.halfspaces.lines import Line
from selfplay.games.policies.piecewise import Switches
from selfplay.games.prediction.bank import PolicyBank
from selfplay.games.prediction.inputs import Input, frame_with
from selfplay.games.prediction.one_row import ValueCoder, one_row
from selfplay.games.strategy import Play, Policy

CLOSE = 0.005  # a learner's predictor that is further from its play says so


@dataclass(frozen=True, eq=False, repr=False)
class Predictor:
    """A player's mixed strategy, as a function from new rows to action probabilities.

    `Solution.predictor`, `Result.predictor` and `Player.predictor` return one. It can also be given
    wherever an agent is expected, and then plays its strategy without learning.

    Attributes:
        actions: The names of the actions, in the order of the columns of `predict_proba`.
        features: The names of the features that it needs.
        rules: Its policies in words, as pairs of `weight` and `text`. A tabular strategy has none.
        distance: For a learner's strategy, the share of the learner's moves that would have to
            change to match this predictor.

    Example:
        >>> game = sp.Game(loss=[[[0], [1]], [[1], [0]]], x={"weight": [2, 9]},
        ...                actions_a=["pass", "inspect"])
        >>> model = sp.solve(game, "stumps").predictor("a")
        >>> model.actions, model.predict_proba({"weight": [5, 40]}).tolist()
        (('pass', 'inspect'), [[1.0, 0.0], [0.0, 1.0]])
    """

    actions: tuple[str, ...]
    inputs: tuple[Input, ...]  # for each of the game's features
    seen: tuple[int, ...]
    rules: tuple[Rule, ...] = ()
    policies: tuple[Policy, ...] = ()  # one for each rule
    table: Floats | None = None  # in their place: [level of each seen feature…, action]
    distance: float = 0.0

    @classmethod
    def of(cls, policy_class: PolicyClass, play: Play, actions: tuple[str, ...]) -> "Predictor":
        view, of_rows = policy_class.view, not policy_class.view.grid.is_product
        inputs = tuple(
            Input.of(feature, of_rows) if axis in view.seen else Input(feature.name)
            for axis, feature in enumerate(view.grid.features)
        )
        policies = [] if policy_class.per_signal else policies_of(policy_class, play)
        if policies and all(policy is not None for policy in policies) and play.mix:
            order = np.argsort(-play.mix.weights, kind="stable")  # as the rules are
            ordered = tuple(policy for i in order if (policy := policies[i]) is not None)
            return cls(actions, inputs, view.seen, rules_of(view, play, policies, actions), ordered)
        if of_rows and view.seen:
            raise _cannot_generalise(policy_class)
        shape = [inputs[axis].size for axis in view.seen]
        table = play.means[view.first_cells].reshape(*shape, -1)
        return cls(actions, inputs, view.seen, table=table)

    @cached_property
    def features(self) -> tuple[str, ...]:
        return tuple(self.inputs[axis].name for axis in self.seen)

    def predict_proba(self, rows: Any) -> Floats:
        """Compute the action probabilities for new rows.

        Draw the action from them. Always taking the likeliest would make the player exploitable.

        Args:
            rows: A data frame, a dict of columns, or an array. Columns are matched by name, and
                others are ignored. Unnamed columns must be `features`, or all of the game's
                features, in order.

        Returns:
            The probabilities, shaped [row, action].
        """
        values = one_row(rows, self.features)
        if values is not None and (answer := self._at_one_row(values)) is not None:
            return answer
        frame = frame_with(rows, self.features, [feature.name for feature in self.inputs])
        x = np.full((len(frame), len(self.inputs)), np.nan)
        for axis in self.seen:
            x[:, axis] = self.inputs[axis].coded(frame[self.inputs[axis].name])
        if self.table is not None:
            return self._looked_up(self.table, x, frame)
        # Only cuts and lines can switch inside a bin. Any other policy has seen just its middle.
        middles = x.copy()
        for axis in (axis for axis in self.seen if self.inputs[axis].edges):
            middles[:, axis] = self.inputs[axis].at_middles(x[:, axis])
        chances, every = np.zeros((len(x), len(self.actions))), np.arange(len(x))
        if np.isnan(x[:, self.seen]).any() and isinstance(self.policies[0], Line):
            raise InputError(
                "A value is missing, and a halfspace cannot classify such a row. Fill it in."
            )
        for policy, (weight, _) in zip(self.policies, self.rules, strict=True):
            chances[every, policy.act(x if isinstance(policy, Switches | Line) else middles)] += (
                weight
            )
        return np.asarray(chances / chances.sum(1, keepdims=True))

    def _at_one_row(self, values: list[Any]) -> Floats | None:
        """The fast path for one row. None falls back to the general path, which reports errors."""
        codes = [coder.code(value) for coder, value in zip(self._coders, values, strict=True)]
        if self.table is not None:
            levels = tuple(map(ValueCoder.level, self._coders, codes))
            return None if None in levels else self.table[levels][None].copy()
        if self._bank is None or (isinstance(self.policies[0], Line) and np.isnan(codes).any()):
            return None
        x = [np.nan] * len(self.inputs)
        for axis, code in zip(self.seen, codes, strict=True):
            x[axis] = code
        chances = np.bincount(self._bank.actions_at(np.array(x)), self._weights, len(self.actions))
        return chances[None] / chances.sum()  # type: ignore[no-any-return]

    @cached_property
    def _coders(self) -> list[ValueCoder]:
        return [ValueCoder(self.inputs[axis]) for axis in self.seen]

    @cached_property
    def _weights(self) -> Floats:
        return np.array([weight for weight, _ in self.rules])

    @cached_property
    def _bank(self) -> PolicyBank | None:
        """None if some policy sees only the middle of a bin."""
        on_bins = any(self.inputs[axis].edges for axis in self.seen)
        if on_bins and not all(isinstance(policy, Switches | Line) for policy in self.policies):
            return None
        return PolicyBank(self.policies, len(self.actions))

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def _looked_up(self, table: Floats, x: Floats, frame: Any) -> Floats:
        levels = [self.inputs[axis].levels(x[:, axis]) for axis in self.seen]
        for name, codes in zip(self.features, levels, strict=True):
            if (codes < 0).any():
                row = int(codes.argmin())
                value = (
                    "missing"
                    if frame[name].isna().iloc[row]
                    else quoted(str(frame[name].iloc[row]))
                )
                raise InputError(
                    f"In row {row + 1:,}, {name} is {value}. This strategy is a table, which knows "
                    "only the game's own contexts. A class such as trees:2 acts on any."
                )
        return np.broadcast_to(table[tuple(levels)], (len(x), len(self.actions))).copy()

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the predictor as plain JSON, which `sp.load_predictor` reads.

        A predictor that holds scikit-learn models or your own functions must be pickled instead.

        Args:
            path: The file to write.
            overwrite: Whether to replace a file that exists.
        """
        from selfplay.games.prediction.files import write_fields

        write_fields(self, path, overwrite)

    def caveat(self) -> str:
        return (
            "No mixture of the class's policies was found that reproduces the learner's play: the "
            f"closest differs in {percent(self.distance)} of the moves."
        ) * (self.distance > CLOSE)

    def __repr__(self) -> str:
        kind = counted(len(self.rules), "rule") if self.table is None else "a table"
        apart = f", {self.distance:.2g} from the learner's play" * (self.distance > CLOSE)
        features, actions = listed(self.features) or "nothing", listed(self.actions, last=" or ")
        return f"<Predictor from {features} to {actions}: {kind}{apart}>"


def load_predictor(path: str | os.PathLike[str]) -> Predictor:
    """Read a saved predictor. No code in the file is run.

    Args:
        path: A JSON file from `Predictor.save`, or from the commands' option `--export`.

    Returns:
        The `Predictor`.

    Example:
        >>> sp.solve("penalty-kicks").predictor("b").save("keeper.json", overwrite=True)
        >>> sp.load_predictor("keeper.json")
        <Predictor from foot to dive left or dive right: a table>
    """
    from selfplay.games.prediction.files import read_fields

    return Predictor(**read_fields(path))


def check_generalises(policy_class: PolicyClass) -> None:
    """Refuse a class whose policies are known only on the game's own rows."""
    view = policy_class.view
    if (
        view.seen
        and not view.grid.is_product
        and policy_class.fit(np.zeros((view.grid.size, view.actions))) is None
    ):
        raise _cannot_generalise(policy_class)


def _cannot_generalise(policy_class: PolicyClass) -> InputError:
    fix = (
        ""
        if policy_class.per_signal
        else ", or have your class give its policies as functions of x"
    )
    return InputError(
        f"The class {policy_class.name} has an action for each of these rows, and none for a new "
        f"one. Use a class such as stumps, trees:2 or linear{fix}."
    )


def seat_of(player: Any) -> int:
    if str(player).lower() not in ("a", "b"):
        raise InputError(f"The player is 'a' or 'b', not {player!r}.")
    return "ab".index(str(player).lower())
