"""The peers, each driven in the quickest way that its Python interface offers.

Only their iterations are timed: not their set-up, and not the measuring of their gap.
"""

import contextlib
import io
import math
import os
import tempfile
import time
from collections.abc import Callable, Iterator

import nashpy
import numpy as np
import pyspiel
from quantecon import game_theory

import selfplay as sp
from benchmarks.timing import Trial
from selfplay.games.formats.gambit_writers import efg_lines

# A running solver: one call plays an iteration, the other measures the gap.
Solver = tuple[Callable[[], object], Callable[[], float]]


def iterate(step: Callable[[], object], count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        step()
    return time.perf_counter() - start


def per_round(solver: Solver, rounds: int) -> Trial:
    step, gap = solver
    return iterate(step, rounds) / rounds, gap()


def until_gap(solver: Solver, target: float) -> Trial:
    """It looks at the gap twice for each doubling of the iterations, as our matches do."""
    step, gap = solver
    seconds, done = 0.0, 0
    for half in range(8, 60):
        count = round(2 ** (half / 2)) - done
        seconds, done = seconds + iterate(step, count), done + count
        if (reached := gap()) <= target:
            return seconds, reached
    raise RuntimeError(f"the peer did not reach a gap of {target}")


def _as_openspiel(game: sp.Game) -> pyspiel.Game:
    return pyspiel.load_efg_game("\n".join(efg_lines(game)))


def mccfr(game: sp.Game, feedback: str, seed: int) -> Solver:
    theirs = _as_openspiel(game)
    if feedback == "full":
        solver = pyspiel.ExternalSamplingMCCFRSolver(theirs, seed=seed)
    else:
        solver = pyspiel.OutcomeSamplingMCCFRSolver(theirs, seed=seed)
    return solver.run_iteration, lambda: pyspiel.nash_conv(theirs, solver.average_policy(), True)


@contextlib.contextmanager
def _temporary_home() -> Iterator[None]:
    """LiteEFG writes each game to a file in the home folder."""
    usual = os.path.expanduser("~")
    with tempfile.TemporaryDirectory() as os.environ["HOME"]:
        try:
            yield
        finally:
            os.environ["HOME"] = usual


def predictive_cfr(game: sp.Game, judged: str) -> Solver:
    """LiteEFG, judged by its "linear-avg-iterate", its steepest average, or its "last-iterate"."""
    with _temporary_home(), contextlib.redirect_stdout(io.StringIO()):
        import LiteEFG
        from LiteEFG.baselines import PCFR

        environment, graph = LiteEFG.OpenSpielEnv(_as_openspiel(game)), PCFR.graph()
    environment.set_graph(graph)

    def step() -> None:
        graph.update_graph(environment)
        environment.update_strategy(graph.strategy)

    return step, lambda: sum(environment.exploitability(graph.strategy, judged))


def quantecon_play(game: sp.Game, rounds: int) -> Trial:
    payoff = game.payoff
    players = game_theory.Player(payoff), game_theory.Player(-payoff.T)
    dynamics = game_theory.FictitiousPlay(game_theory.NormalFormGame(players))
    start = time.perf_counter()
    strategies = dynamics.play(actions=(0, 0), num_reps=rounds)
    return (time.perf_counter() - start) / rounds, sp.nash_gap(game, *strategies)


def nashpy_play(game: sp.Game, rounds: int) -> Trial:
    start = time.perf_counter()
    for counts in nashpy.Game(game.payoff).fictitious_play(rounds):  # noqa: B007
        pass
    seconds = time.perf_counter() - start
    return seconds / rounds, sp.nash_gap(game, *(count / count.sum() for count in counts))


def numpy_hedge(game: sp.Game, rounds: int, seed: int) -> Solver:
    """Hedge's update for both players, with the random numbers drawn beforehand."""
    scaled = (game.loss - game.loss.min()) / game.range
    losses = np.ascontiguousarray(scaled.swapaxes(1, 2)), 1 - scaled
    contexts, actions, _ = scaled.shape
    eta, rng = math.sqrt(8 * contexts * math.log(actions) / rounds), np.random.default_rng(seed)
    weights, counts = np.ones((2, 2, contexts, actions))
    draws = zip(
        rng.integers(contexts, size=rounds).tolist(), rng.random((rounds, 2)).tolist(), strict=True
    )

    def step() -> None:
        context, uniforms = next(draws)
        played = []
        for seat in (0, 1):
            running = weights[seat, context].cumsum()
            played.append(running.searchsorted(uniforms[seat] * running[-1]))
            counts[seat, context, played[seat]] += 1
        for seat in (0, 1):
            weights[seat, context] *= np.exp(-eta * losses[seat][context, played[1 - seat]])

    return step, lambda: sp.nash_gap(game, *(counts / counts.sum(-1, keepdims=True)))


def numpy_listing_round(past: int, actions: int = 3) -> float:
    """Seconds for one round of two EStochAd players that list the thresholds on `past` inputs."""
    rng = np.random.default_rng(0)
    pairs = np.array([(a, b) for a in range(actions) for b in range(actions) if a != b])
    cuts = np.concatenate([np.zeros(actions), np.sort(rng.random(past - 1)).repeat(len(pairs))])
    constants = np.arange(actions)[:, None].repeat(2, axis=1)
    below, above = np.concatenate([constants, np.tile(pairs, (past - 1, 1))]).T.copy()
    weights, eta = np.ones((2, len(cuts))), math.sqrt(2 * math.log(len(cuts)) / past)
    loss = rng.random((actions, actions))

    def step() -> None:
        x, played = rng.random(), []
        taken = [np.where(x < cuts, below, above) for _ in weights]
        for row, chosen in zip(weights, taken, strict=True):
            running = row.cumsum()
            played.append(chosen[running.searchsorted(rng.random() * running[-1])])
        weights[0] *= np.exp(-eta * loss[:, played[1]])[taken[0]]
        weights[1] *= np.exp(-eta * (1 - loss[played[0]]))[taken[1]]

    count = max(5, min(200, 2**18 // past))
    step()
    return iterate(step, count) / count


def numpy_listing(rounds: int) -> float:
    """Seconds a round over a whole match, scaled from timed rounds of each epoch."""
    epochs = [2**k for k in range((rounds - 1).bit_length())]
    return sum(past * numpy_listing_round(past) for past in epochs) / rounds
