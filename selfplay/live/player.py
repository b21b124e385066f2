"""sp.Player: a learner that faces a live opponent."""

import copy
import uuid
from collections.abc import Callable, Hashable, Iterator, Sequence
from struct import pack_into
from typing import Any, Self

import numpy as np

from selfplay.agents.user.agent import OwnAgent
from selfplay.common.arrays import Floats
from selfplay.common.errors import InputError
from selfplay.common.generators import GlobalGenerators
from selfplay.common.snapshot import Snapshot
from selfplay.common.text import counted
from selfplay.games.prediction.predictor import Predictor
from selfplay.kernels import Packed
from selfplay.live.average import average_strategy
from selfplay.live.losses import LossScale, checked_range, spelled_out
from selfplay.live.moves import Move, UsedMoves
from selfplay.live.options import Options, Seeds
from selfplay.live.seating import Seating, new_seating
from selfplay.live.seats import Seat
from selfplay.live.steps import compiled_steps, new_desk
from selfplay.live.trained import Training, trained_seating
from selfplay.live.vocabulary import Row

MOST_REPLAYS = 100  # of one late move
_DRAWS = 256  # random numbers that are made at a time


class Player:
    """A learner for live play: it acts on one input at a time, and learns from the losses you give.

    It needs no game. It can be copied and pickled at any time, and a call that is refused leaves it
    unchanged. A pickle can be loaded only by the same version of selfplay.

    Args:
        actions: The names of the actions that it chooses among.
        learner: A built-in agent that does not need the game's payoffs, or a learner of your own.
            The default is the version of EStochAd that suits the feedback and the policy class.
        policies: The policy class that it competes with.
        features: The names of an input's features, or their number. The default is one feature.
        feedback: "full" if you can give the loss of every action, or "bandit" if you know only the
            loss of the action that was taken.
        loss_range: The least and the greatest possible loss. A payoff is a negative loss.
        opponent_actions: The opponent's actions, for a learner that reads the opponent's moves,
            such as "hedge:memory=1". By default they are the same as `actions`.
        points: Every possible input, if you know them.
        rounds: The number of rounds, if you know it. Some learners tune their learning rate to
            `points` and `rounds`.
        seed: The seed of all its random draws. Give two players different seeds.

    Attributes:
        actions, features, loss_range: The actions, the features' names, and the range of losses.
        rounds: The number of moves that it has learned from, including any training in a match.

    Example:
        >>> player = sp.Player(["pass", "inspect"], features=["weight"], loss_range=(0, 5))
        >>> for weight in np.random.default_rng(0).uniform(0, 5, 1000):
        ...     move = player.act({"weight": weight})
        ...     player.learn(move, losses=[weight, 2])
        >>> player.act({"weight": 0.5}).action, player.act({"weight": 4.5}).action
        ('pass', 'inspect')
    """

    def __init__(
        self,
        actions: Sequence[Hashable],
        *,
        learner: Any = None,
        policies: Any = "stumps",
        features: int | Sequence[str] | None = None,
        feedback: str = "full",
        loss_range: tuple[float, float] = (0, 1),
        opponent_actions: Sequence[Hashable] | None = None,
        points: Any = None,
        rounds: int | None = None,
        seed: int = 0,
    ) -> None:
        keywords = {"learner": learner, "policies": policies, "features": features}
        options = Options.of(keywords | {"feedback": feedback, "rounds": rounds, "seed": seed})
        ends, own_actions = checked_range(loss_range), _distinct(actions, "actions")
        others = (
            own_actions
            if opponent_actions is None
            else _distinct(opponent_actions, "opponent_actions")
        )
        reads_moves = options.agent is not None and options.agent.reads_moves
        seating = new_seating(
            options, [*map(str, own_actions)], len(others) * reads_moves, points, False
        )
        self._begin(seating, own_actions, others, ends, options.seed)

    @classmethod
    def of_labels(cls, count: int, options: Options, points: Any, labelled: bool) -> Self:
        """With numbered actions and no opponent. See `new_seating` for `labelled`."""
        player, actions = cls.__new__(cls), tuple(range(count))
        seating = new_seating(options, [*map(str, actions)], 0, points, labelled)
        player._begin(seating, actions, (), (0, 1), options.seed)
        return player

    @classmethod
    def of_training(
        cls, training: Training, others: Sequence[str], ends: tuple[float, float], seed: int
    ) -> Self:
        player, actions = cls.__new__(cls), training.briefing.action_names
        player._begin(trained_seating(training), actions, others, ends, seed)
        player._training, player.rounds = training._replace(learner=None), training.played  # type: ignore[arg-type]
        return player

    def _begin(
        self,
        seating: Seating,
        actions: tuple[Hashable, ...],
        others: Sequence[Hashable],
        ends: tuple[float, float],
        seed: int,
    ) -> None:
        seat, reader = seating.seat, seating.rules.reader
        self.seating, self._seat, self._reader = seating, seat, reader
        self.actions, self.features = actions, reader.names
        self._scale = LossScale(actions, ends, seat.briefing.noisy)
        self.loss_range = self._scale.low, self._scale.high
        self.rounds = 0  # how many moves it has been told the loss of
        self._others = {action: place for place, action in enumerate(others)}
        self._bandit, self._reads_moves = seat.briefing.bandit, seat.agent.reads_moves
        self._desk = new_desk(len(reader.row_names), len(actions))
        self._packed, self._row_format = Packed(self._desk), f"{len(reader.row_names)}d"
        self._source = np.random.PCG64(Seeds.of(seed).draws)
        self._draws: list[int] = []
        self._generators = GlobalGenerators(seed) if seat.agent.is_users else None
        self._id, self._made, self._used = uuid.uuid4().int, 0, UsedMoves()
        self._open = -1  # the latest move's number, if nothing was learnt since
        self._training: Training | None = None
        self._link()

    def _link(self) -> None:
        steps = compiled_steps()
        self._act, self._ask, self._learn = map(self._seeded, steps) if self._generators else steps

    def _seeded(self, step: Any) -> Any:
        """Many bots draw from `random` or `np.random`, and the seed should decide that too."""

        def call(*arguments: Any, keep_draws: bool = True) -> Any:
            assert self._generators
            with self._generators.in_use(keep_draws):
                return step(*arguments)

        return call

    def act(self, x: Any = None) -> Move:
        """Draw an action for an input.

        Args:
            x: The input, as a dict, a list, an array or a row of a data frame. Each value is a
                number, text, or None if it is missing. A feature that a dict lacks is missing too.

        Returns:
            A `Move`. Pass it to `learn` once its loss is known.
        """
        row, new_words = self._reader.read(x)
        if self._seat.adapts:
            self._seat.before_move(self._desk)
        seat = self._placed(row, self._seat.place)
        action = self._act(
            self._packed.address, seat.chair.address, seat.cell, seat.played + 1, self._draw()
        )
        seat.learner.raise_failure()
        if new_words:
            self._reader.keep(new_words)
        self._open = number = self._made
        self._made += 1
        return Move(self.actions[action], self._desk.chances.copy(), action, row, self._id, number)

    def probabilities(self, x: Any = None) -> Floats:
        """Compute the current mixed strategy at an input, without changing the player.

        Args:
            x: The input, as in `act`.

        Returns:
            The probability of each of `actions`.
        """
        seat = self._placed(self._reader.read(x)[0], self._seat.look)
        undone = {"keep_draws": False} if self._generators else {}
        self._ask(self._packed.address, seat.chair.address, seat.cell, seat.played + 1, 0, **undone)
        seat.learner.raise_failure()
        return self._desk.chances.copy()

    def learn(
        self,
        move: Move,
        loss: float | None = None,
        *,
        losses: Any = None,
        opponent_action: Hashable = None,
    ) -> None:
        """Learn from the outcome of a move.

        Moves may come back late, in any order, or never. Each can be used once.

        Args:
            move: The `Move` that `act` returned.
            loss: The loss of the action that was taken. It needs bandit feedback.
            losses: Instead of `loss`, the loss of every action, as a list or a dict by action.
            opponent_action: The opponent's action, for a learner that reads the opponent's moves.
        """
        if type(move) is not Move or move.player != self._id or move.number >= self._made:
            raise InputError("learn takes a move that this player's `act` has given.")
        if losses is not None:
            if loss is not None:
                raise InputError("Give the move's own loss or every action's, not both.")
            scaled = self._scale.all(losses)
        elif self._bandit:
            scaled = [self._scale.one(loss)] * len(self.actions)  # only its own is read
        else:
            raise InputError(
                "Under full feedback, give every action's loss, as in learn(move, losses=[…]). To "
                'learn from one loss, make the player with feedback="bandit".'
            )
        other = -1
        if opponent_action is not None or self._reads_moves:
            other = self._opponents(opponent_action)
        if move.number != self._open and move in self._used:
            raise InputError("This move has been learnt from already. Each can be used once.")
        seat = self._placed(move.row, self._seat.place)
        actions = (move.index,) if move.number == self._open else self._replayed(seat, move)
        if not self._bandit:
            self._desk.losses[:] = scaled
        self._used.add(move)
        self._open, self.rounds = -1, self.rounds + 1
        for action in actions:
            seat.played += 1
            chair, scaled_loss = seat.chair.address, scaled[action]
            self._learn(
                self._packed.address, chair, seat.cell, seat.played, action, other, scaled_loss
            )
            seat.learner.raise_failure()

    def _replayed(self, seat: Seat, move: Move) -> Iterator[int]:
        """For delayed feedback, start a random number of rounds, and yield the action for each.

        A bandit learner divides a loss by its action's current probability, but an unbiased
        estimate needs the probability when it was played. So the expected number of replays is the
        current probability over the original one.
        """
        agent, owed = seat.agent, 1 / move.chance  # the importance weight that is still to come
        if isinstance(agent, OwnAgent):
            divides = self._bandit or agent.asks.needs == "bandit"
        else:
            divides = agent.needs == "bandit" and not agent.reads_x
        for _ in range(MOST_REPLAYS):
            self._ask(self._packed.address, seat.chair.address, seat.cell, seat.played + 1, 1)
            seat.learner.raise_failure()
            if not divides:
                yield move.index
                return
            now, uniform = self._desk.chances, (self._draw() >> 11) * 2.0**-53
            if not self._bandit:  # every loss is known, so a new draw will do
                yield int(now.cumsum().searchsorted(uniform * now.cumsum()[-1], side="right"))
                return
            chance = now.item(move.index)
            if uniform < owed * chance:
                yield move.index
            if owed * chance <= 1:
                return
            owed -= 1 / chance
            self._placed(move.row, seat.place)  # an epoch may have ended

    def _placed(self, row: Row, place: Callable[[Row], Seat]) -> Seat:
        if self._generators:  # a new learner may start
            with self._generators.in_use():
                seat = place(row)
        else:
            seat = place(row)
        pack_into(self._row_format, self._desk.row, 0, *row)  # type: ignore[arg-type]
        return seat

    def _draw(self) -> int:
        if not self._draws:
            self._draws = self._source.random_raw(_DRAWS)[::-1].tolist()
        return self._draws.pop()

    def _opponents(self, action: Hashable) -> int:
        if isinstance(action, Hashable) and action in self._others:
            return self._others[action]
        if not self._reads_moves:
            return -1
        raise InputError(
            f"{self._seat.agent.name} needs the opponent_action, which is one of "
            f"{spelled_out(self._others)}, not {action!r}. If the opponent has other actions, "
            "make the player with opponent_actions=[…]."
        )

    def predictor(self) -> Predictor:
        """Make the average strategy so far, including any training, into a function of new rows.

        Returns:
            A `Predictor`. It is the mixture of the class's policies that is nearest to the average
            strategy.
        """
        names = tuple(map(str, self.actions))
        return average_strategy(self.seating, self._desk, self._training, names)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        other = object.__new__(type(self))
        vars(other).update(copy.deepcopy(self._state(), memo))
        other._link()
        return other

    def __copy__(self) -> Self:
        """A copy learns on by itself, so it shares no state."""
        return copy.deepcopy(self)

    def __getstate__(self) -> Snapshot:
        # With the user's code, since pickle alone refuses a lambda or a class from a notebook.
        return Snapshot(self._state())

    def __setstate__(self, snapshot: Snapshot) -> None:
        vars(self).update(snapshot.restore())
        self._link()

    def _state(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if name not in ("_act", "_ask", "_learn")
        }

    def __repr__(self) -> str:
        policies = self.seating.rules.model.name
        return f"<Player {self._seat.agent.name} on {policies}: {counted(self.rounds, 'round')}>"


def _distinct(actions: Any, what: str) -> tuple[Hashable, ...]:
    is_list = hasattr(actions, "__len__") and not isinstance(actions, str | set)
    given = (
        tuple(actions.tolist() if isinstance(actions, np.ndarray) else actions) if is_list else ()
    )
    if (
        not given
        or not all(isinstance(item, Hashable) for item in given)
        or len({*map(str, given)}) < len(given)
    ):
        raise InputError(f"{what} must be a list of different names, not {actions!r}.")
    return given
