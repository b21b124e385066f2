"""One match between two agents, in this process."""

import copy
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import numpy as np

from selfplay.agents.base import Agent
from selfplay.agents.catalogue import agent_of, default_agent
from selfplay.common.arrays import Floats, Ints
from selfplay.common.errors import InputError
from selfplay.common.generators import GlobalGenerators
from selfplay.common.options import MAX_ROUNDS, MAX_SEED, whole_number
from selfplay.common.snapshot import Snapshot
from selfplay.games.game import Game
from selfplay.games.loading import GameLike
from selfplay.games.prediction.predictor import seat_of
from selfplay.games.solving.value import Solution
from selfplay.live.losses import checked_range
from selfplay.live.player import Player
from selfplay.live.trained import Training
from selfplay.match import lanes
from selfplay.match.briefings import briefing_of, check_match, make_learners, seed_matters
from selfplay.match.chance import shown_extremes
from selfplay.match.driver import Driver, Loop, Progress
from selfplay.match.loop import new_loop_state, rounds_function
from selfplay.match.measures import History, Judge, Moment, moment_of
from selfplay.match.moves import check_recordable, moves_frame
from selfplay.match.prepared import PreparedGame, default_rounds
from selfplay.match.result import Result
from selfplay.match.settings import Settings, settings_among

__all__ = ["Match", "check_match", "default_rounds", "play", "seed_matters"]

WORTH_SPECIALISING = 2**17  # rounds


def play(
    game: GameLike,
    a: Any = None,
    b: Any = None,
    *,
    policies: Any = "tabular",
    seed: int = 0,
    record: bool = False,
    rounds: float | None = None,
    feedback: str = "full",
    updates: str = "simultaneous",
    averaging: str = "uniform",
    units: str = "scaled",
    noise: str | None = None,
    initial: Any = None,
    checkpoints: Iterable[int] | str | None = None,
    measures: Any = None,
    **mistyped: Any,
) -> Result:
    """Play one match between two agents, in this process.

    docs/reference/matches.md explains the settings.

    Args:
        game: A `Game`, a name from the catalogue, a path, a data frame, or an array of A's payoffs.
        a: The row player. Give a built-in agent with any options, such as "hedge:eta=0.05"; a
            function, class or object of your own; "file.py:Name"; or a `Predictor`. The default is
            the version of EStochAd that suits the feedback and the policy class.
        b: The column player, in the same forms. By default it is the same agent as A.
        policies: The policy class of both players, or a pair of classes, as in `sp.solve`.
        seed: The seed of all random draws. Under one seed, all pairings meet the same contexts.
        record: Whether to keep every round in the result's `moves`. It does not change the play.
        rounds: The number of rounds. The default is the last of `checkpoints` if you give those,
            and otherwise 2^20. It is 2^17 for classes that cut a continuous feature or cannot be
            enumerated, and 2^10 for halfspaces.
        feedback: What a player observes after a round. "full" shows the loss of each of its actions
            against the opponent's action. "bandit" shows only the loss of the action that it
            played, and "informed" adds the opponent's action to that. "expected" shows each
            action's loss against the opponent's mixed strategy. "exact" does so in every context at
            once, so that nothing is sampled.
        updates: "simultaneous" or "alternating". With alternating updates A learns first, and B
            then learns against A's updated strategy.
        averaging: The weight of round t in the average strategy. It is 1 for "uniform", t for
            "linear" and t² for "quadratic".
        units: The scale of the losses that learners see, and so of options such as a learning rate.
            "scaled" maps the game's range to [0, 1], and "game" leaves the losses as given.
        noise: Noise in the losses that learners see. `"gaussian:SD"` adds normal noise, in the
            game's units. `"bernoulli"` replaces each loss by the game's least or greatest entry,
            keeping its mean, and `"bernoulli:LOW/HIGH"` uses the two values that you give. The
            value, the regrets and the gaps are those of the game without noise.
        initial: The first mixed strategy. Give one for both players, a pair, or "random". By
            default each learner chooses its own, which is usually uniform. It needs the class
            `tabular` or `constant`.
        checkpoints: The rounds at which the measures are taken, as numbers or as text such as
            `"10,100"` or `"10..1000:10"`. By default there are two for each doubling of the rounds.
            The last round is always one.
        measures: Your own measures, as a list or a dict by name. Each is a function from the
            `Match` to a number, or "file.py:name", and is called at every checkpoint.
        **mistyped: Any other keyword is refused, with the nearest valid name.

    Returns:
        A `Result`, with the average payoff, the regrets, the Nash gaps and the strategies.

    Raises:
        LearnerError: If a learner raises an error or returns an invalid strategy.

    Example:
        >>> game = sp.Game(payoff=[[3, -1], [-2, 1]])
        >>> result = sp.play(game, "optimistic-hedge", feedback="expected", rounds=5000)
        >>> print(f"{result.value_payoff:.3f} {result.average_payoff:.2f}")
        0.143 0.14
        >>> result.latest_gap < 1e-6
        True
    """
    settings = settings_among(locals()) | mistyped
    match = Match(game, a, b, policies=policies, seed=seed, record=record, **settings)
    return match.advance().result()


class Match:
    """A match that you can advance step by step, and inspect, copy or pickle on the way.

    None of that changes the play: the match ends with exactly the result of `sp.play`. A pickle can
    be loaded only by the same version of selfplay.

    Args:
        game, a, b, policies, seed, record: As in `sp.play`.
        rounds, feedback, updates, averaging, units, noise, initial, checkpoints, measures: The
            settings of the match, as in `sp.play`.
        **mistyped: Any other keyword is refused, with the nearest valid name.

    Attributes:
        round: The number of rounds played so far.
        latest_a, latest_b: Each player's current strategy (the last iterate), shaped [context…,
            action].
        frequencies_a, frequencies_b: Each player's average strategy so far, in the same shape.
        average_loss, regret_a, regret_b, nash_gap, latest_gap: The measures of a `Result`, at the
            current round.
        learner_a, learner_b: Each player's learner. For a learner of your own, this is the very
            object that is playing.
        solution: The game's `Solution` for the two policy classes.
        game, settings, a, b, seed: The game, the settings, the agents' names and the seed.

    Example:
        >>> match = sp.Match(sp.Game(payoff=[[3, -1], [-2, 1]]), "hedge", rounds=1000)
        >>> match.advance(100).round
        100
        >>> match.latest_a.shape
        (2,)
        >>> whole = sp.play(match.game, "hedge", rounds=1000)
        >>> match.advance().result().nash_gap == whole.nash_gap
        True
    """

    _borrows_classes = False

    def __init__(
        self,
        game: GameLike,
        a: Any = None,
        b: Any = None,
        *,
        policies: Any = "tabular",
        seed: int = 0,
        record: bool = False,
        rounds: float | None = None,
        feedback: str = "full",
        updates: str = "simultaneous",
        averaging: str = "uniform",
        units: str = "scaled",
        noise: str | None = None,
        initial: Any = None,
        checkpoints: Iterable[int] | str | None = None,
        measures: Any = None,
        **mistyped: Any,
    ) -> None:
        settings = settings_among(locals()) | mistyped
        prepared = PreparedGame.of(game, policies)
        chosen = Settings.of(default_rounds(prepared), **settings)
        a = default_agent(chosen.feedback, prepared.classes) if a is None else a
        seed = whole_number(seed, "seed", 0, MAX_SEED)
        agents = agent_of(a, seed, seat=0), agent_of(a if b is None else b, seed, seat=1)
        check_match(prepared, *agents, chosen)
        self._borrows_classes = any(
            policy_class.user_object is not None for policy_class in prepared.classes
        )
        if record:
            check_recordable(chosen)
        self._begin(prepared, agents, chosen, seed, None, bool(record))

    @classmethod
    def checked(
        cls,
        prepared: PreparedGame,
        a: Agent,
        b: Agent,
        settings: Settings,
        seed: int,
        move_timeout: float | None = None,
        record: bool = False,
    ) -> "Match":
        """One that `check_match` has passed. Its result depends on the first five arguments."""
        match = cls.__new__(cls)
        match._begin(prepared, (a, b), settings, seed, move_timeout, record)
        return match

    def _begin(
        self,
        prepared: PreparedGame,
        agents: tuple[Agent, Agent],
        settings: Settings,
        seed: int,
        move_timeout: float | None = None,
        record: bool = False,
    ) -> None:
        self.a, self.b, self.settings, self.seed = agents[0].name, agents[1].name, settings, seed
        self._prepared, self._agents, self._stops = prepared, agents, settings.stops()
        runs_users_code = settings.measures or any(agent.is_users for agent in agents)
        self._generators = GlobalGenerators(seed) if runs_users_code else None
        with self._seeded():
            self._driver = Driver(make_learners(prepared, agents, settings, seed, move_timeout))
        seated = zip(agents, self._driver.learners, strict=True)
        if not settings.measures and all(
            learner.users_code for agent, learner in seated if agent.is_users
        ):
            self._generators = None  # a traced learner draws only in `start`
        keys = np.random.SeedSequence(seed).generate_state(5, np.uint64).view(np.int64).tolist()
        cells, learners = prepared.game.grid.size, self._driver.learners
        state = new_loop_state(prepared, agents, learners, settings, keys, record)
        steps = settings.rounds * (cells if settings.feedback == "exact" else 1)
        specialised = steps >= WORTH_SPECIALISING and all(learner.light for learner in learners)
        self._suits_lanes = lanes.suits(prepared.game, settings)
        self._loop = Loop(
            rounds_function(settings, cells), state, learners, specialised, settings.plays_mixes
        )
        judge = Judge(prepared, any(agent.leaves_class for agent in agents))
        self._history = History(judge, state.traced)
        self._now: tuple[int, Moment] | None = None
        self._measuring = False

    def advance(self, rounds: int | None = None, *, progress: Progress | None = None) -> "Match":
        """Play more rounds.

        Args:
            rounds: How many more rounds to play. By default, all that are left. Asking for more
                rounds of a finished match is an error.
            progress: A function that is called now and then with the number of rounds played.

        Returns:
            The match itself.
        """
        if self._measuring:
            raise InputError("A measure may read the match, but not advance it.")
        more = MAX_ROUNDS if rounds is None else whole_number(rounds, "rounds", 0, MAX_ROUNDS)
        if rounds and self.round == self.settings.rounds:
            raise InputError(
                f"The match is over: it has played its {self.round:,} rounds. For a longer one, "
                "make it with more `rounds`."
            )
        goal = min(self.round + more, self.settings.rounds)
        with self._seeded():
            self._play_until(goal, self._rounds_alone(), progress)
        _ = self.learner_a, self.learner_b  # brings them up to date, for a user who holds one
        return self

    def _rounds_alone(self) -> Callable[[int, int], object]:
        if self._suits_lanes and lanes.beats_numba(self._loop, self.settings.rounds):
            return lanes.rounds_alone(self._loop, self.settings.rounds)
        return self._loop.compiled()

    def _play_until(
        self,
        goal: int,
        play_rounds: Callable[[int, int], object],
        progress: Progress | None,
        others: Sequence["Match"] = (),
    ) -> None:
        while len(self._history) < len(self._stops):
            stop, drivers = self._stops[len(self._history)], [match._driver for match in others]
            self._driver.play_until(min(stop, goal), play_rounds, progress, drivers)
            if self.round < stop:
                break
            for match in (self, *others):
                match._record(match._history)

    def result(self) -> Result:
        """Measure the match as it stands.

        Returns:
            A `Result` of the rounds played so far.
        """
        if not self.round:
            raise InputError("No round has been played yet. Call advance() first.")
        history, state, prepared = self._history, self._loop.state, self._prepared
        if history.rounds[-1:] != [self.round]:
            with self._seeded(keep_draws=False):
                self._record(history := history.copy())
        arrays = history.arrays(self._moment())
        if self._borrows_classes:
            _ = prepared.solution  # now, since their owner might change them later
        if self.settings.plays_mixes:
            taken = state.samples[0]
            arrays["trajectory_rounds"] = state.trace_rounds[:taken] + 1
            arrays["trajectory_a"] = state.a.trajectory[:taken].copy()
            arrays["trajectory_b"] = state.b.trajectory[:taken].copy()
        return Result(
            self.a,
            self.b,
            self.seed,
            self.game.sense,
            value_loss=prepared.deferred_value(),
            game=self.game,
            settings=self.settings,
            exact=prepared.calculator.exact and not (state.a.on_slices or state.b.on_slices),
            value_estimated=not prepared.calculator.exact,
            policies=(prepared.classes[0].name, prepared.classes[1].name),
            _classes=prepared.classes,
            moves=moves_frame(self.game, self.recorded) if state.recording else None,
            **arrays,
        )

    def player(self, player: str, loss_range: tuple[float, float] | None = None) -> Player:
        """Copy one of the learners, with all that it has learned, for live play.

        The match itself does not change.

        Args:
            player: "a" or "b".
            loss_range: The least and the greatest loss in live play, if they may lie outside the
                game's range. Losses are in the game's units. B's loss is the negative of A's, and a
                payoff is a negative loss.

        Returns:
            A `Player`.

        Example:
            >>> match = sp.Match("penalty-kicks", "hedge", rounds=1000).advance()
            >>> match.player("a").loss_range
            (-94.97, -58.3)
        """
        seat, game, settings = seat_of(player), self.game, self.settings
        twin = copy.deepcopy(self)
        briefing = briefing_of(self._prepared, settings, seat, self.seed)
        frequencies = (self.frequencies_a, self.frequencies_b)[seat].reshape(game.grid.size, -1)
        training = Training(
            self._agents[seat],
            briefing,
            twin._driver.learners[seat],
            self.round,
            self._driver.next_pause(seat),
            game.probs.ravel(),
            frequencies,
            partial(Result.predictor, self.result(), player) if self.round else None,
        )
        least, most = shown_extremes(game, settings.noise)
        ends = (-most, -least) if seat else (least, most)
        ends = ends if loss_range is None else checked_range(loss_range)
        others = game.actions_a if seat else game.actions_b
        return Player.of_training(training, others, ends, self.seed)

    def _seeded(self, keep_draws: bool = True) -> AbstractContextManager[None]:
        """Many bots draw from `random` or `np.random`, and their matches should repeat too."""
        return self._generators.in_use(keep_draws) if self._generators else nullcontext()

    def _record(self, history: History) -> None:
        taken = {
            name: self._take(name, measure) for name, measure in self.settings.measures.items()
        }
        history.add(self.round, self._moment(), taken)

    def _take(self, name: str, measure: Callable[["Match"], float]) -> float:
        if self._measuring:  # a measure has asked for the result, which cannot hold it yet
            return np.nan
        try:
            self._measuring = True
            return float(measure(self))
        except Exception as error:
            raise InputError(
                f"The measure {name} failed after round {self.round:,}. It must take a Match and "
                f"give one number. {type(error).__name__}: {error}"
            ) from error
        finally:
            self._measuring = False

    def _moment(self) -> Moment:
        if self._now is None or self._now[0] != self.round:
            exact, learners = self.settings.feedback == "exact", self._driver.learners
            with self._seeded(keep_draws=False):
                taken = moment_of(self._prepared, self._loop.state, learners, exact, self.round)
            self._driver.raise_failure()
            self._now = self.round, taken
        return self._now[1]

    def _shaped(self, means: Floats) -> Floats:
        return means.reshape(*self.game.probs.shape, -1).copy()

    def _judged(self, name: str) -> float:
        now = [max(self.round, 1)], [self._moment()]
        return float(self._history.judge.measure(*now)[name][0])

    @property
    def round(self) -> int:
        """How many rounds have been played."""
        return self._driver.played

    @property
    def recorded(self) -> Ints:
        """With `record`: each round's cell and both actions, so far."""
        moves: Ints = self._loop.state.moves[: self.round].copy()
        return moves

    @property
    def game(self) -> Game:
        return self._prepared.game

    @property
    def solution(self) -> Solution:
        """V and an equilibrium, for the two policy classes."""
        return self._prepared.solution

    @property
    def learner_a(self) -> Any:
        """A's learner. If it is yours, this is the live object."""
        return self._driver.learners[0].live

    @property
    def learner_b(self) -> Any:
        return self._driver.learners[1].live

    @property
    def latest_a(self) -> Floats:
        """A's mix after the last update, shaped [context…, action]."""
        return self._shaped(self._moment().latest_a.means)

    @property
    def latest_b(self) -> Floats:
        return self._shaped(self._moment().latest_b.means)

    @property
    def frequencies_a(self) -> Floats:
        """How often A has played each action, shaped [context…, action]."""
        return self._shaped(self._moment().frequencies_a.means)

    @property
    def frequencies_b(self) -> Floats:
        return self._shaped(self._moment().frequencies_b.means)

    @property
    def average_loss(self) -> float:
        return self._judged("average_loss") if self.round else np.nan

    @property
    def regret_a(self) -> float:
        return self._judged("regret_a")

    @property
    def regret_b(self) -> float:
        return self._judged("regret_b")

    @property
    def nash_gap(self) -> float:
        return self._judged("nash_gap")

    @property
    def latest_gap(self) -> float:
        return self._judged("latest_gap")

    def __deepcopy__(self, memo: dict[int, Any]) -> "Match":
        return _from_state(copy.deepcopy(vars(self), memo))

    def __copy__(self) -> "Match":
        """A copy plays on by itself, so it shares no state."""
        return copy.deepcopy(self)

    def __reduce__(self) -> tuple[Any, ...]:
        # With the user's code, since pickle alone refuses a lambda or a class from a notebook.
        return _from_frozen, (Snapshot(vars(self)),)

    def __repr__(self) -> str:
        return f"<Match {self.a} v {self.b}: {self.round:,} of {self.settings.rounds:,} rounds>"


def _from_state(state: dict[str, Any]) -> Match:
    match = Match.__new__(Match)
    vars(match).update(state, _measuring=False)
    return match


def _from_frozen(frozen: Snapshot) -> Match:
    return _from_state(frozen.restore())
