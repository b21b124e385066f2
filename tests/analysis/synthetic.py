"""Experiments made of invented results, whose true means and rates are known."""

import numpy as np

from selfplay.games.game import Game
from selfplay.match.result import Result
from selfplay.match.settings import Settings
from selfplay.store.records import Entrant, Experiment, Group, SolvedGame


def solved(scale=1.0, offset=0.0, name="game", bounds=None, **keywords):
    """A 2 × 3 game of range `scale`, whose V is offset + 3/7 scale."""
    loss = offset + scale * np.array([[0.75, 0.0, 0.0], [0.0, 1.0, 0.0]])
    game = Game(**({"loss": loss, "name": name} | keywords))
    value = offset + scale * 3 / 7
    strategies = np.array([4 / 7, 3 / 7]), np.array([4 / 7, 3 / 7, 0])
    known = (value, value) if bounds is None else bounds
    return SolvedGame(name, game, ("tabular", "tabular"), value, known, bounds is None, *strategies)


def group(game=None, a="a", b=None, seeds=5, rounds=4096, seed_matters=True, **settings):
    def entrant(name):
        pairs = [part.split("=") for part in name.partition(":")[2].split(",") if "=" in part]
        return Entrant(name, {k: float(v) if v[0].isdigit() else v for k, v in pairs})

    settings = Settings(rounds, **settings)
    entrants = entrant(a), entrant(b or a)
    return Group(game or solved(), *entrants, settings, tuple(range(seeds)), seed_matters)


def checkpoints(rounds):
    spaced = np.round(2 ** (np.arange(2 * np.log2(rounds)) / 2)).astype(np.int64)
    return np.unique(np.append(spaced, rounds))


def result(group, seed, excess=0.0, gap=None, gap_low=None, **measures):
    """A match whose loss is `excess` above V. `gap` maps rounds to gaps; both are in ranges."""
    game, rounds = group.solved, checkpoints(group.settings.rounds)
    scale = game.game.range
    high = scale * (gap(rounds) if gap else rounds**-0.5)
    low = scale * gap_low(rounds) if gap_low else high
    regret = scale * np.sqrt(rounds)
    a, b = game.strategy_a, game.strategy_b
    steps_a, steps_b = (np.tile(mix, (len(rounds), 1)) for mix in (a, b))
    return Result(
        a=group.a.name,
        b=group.b.name,
        seed=seed,
        sense=game.game.sense,
        value_loss=game.value_loss,
        checkpoints=rounds,
        average_loss_curve=np.full(len(rounds), game.value_loss + scale * excess),
        regret_a_curve=regret,
        regret_b_curve=-regret,
        nash_gap_curve=high,
        nash_gap_low_curve=low,
        latest_gap_curve=2 * high,
        latest_gap_low_curve=2 * low,
        frequencies_a=a,
        frequencies_b=b,
        tracked=np.zeros(1, dtype=np.int64),
        frequencies_a_curve=steps_a[:, None],
        frequencies_b_curve=steps_b[:, None],
        profile_a=a,
        profile_b=b,
        trajectory_rounds=rounds,
        trajectory_a=steps_a,
        trajectory_b=steps_b,
        game=game.game,
        settings=group.settings,
        measures={name: measure(rounds) for name, measure in measures.items()},
    )


def experiment(groups, play=result, kind=None, failures=(), **more):
    """`play(group, seed)` gives a match's result, or None if it has not finished."""

    def results(group):
        return filter(None, (play(group, seed) for seed in group.seeds))

    kind = kind or ("run" if len(groups) == 1 else "study")
    return Experiment(
        kind, "selfplay …", {"selfplay": "0"}, tuple(groups), tuple(failures), results, **more
    )


def round_robin(agents, games=None, **keywords):
    games = games or [solved()]
    return [group(game, a, b, **keywords) for game in games for a in agents for b in agents]


def by_strength(strengths, noise=0.0, salt=0):
    """A `play` in which an agent's advantage is its strength minus its opponent's, plus noise."""
    names = list(strengths)

    def play(group, seed):
        a, b = group.a.name, group.b.name
        rng = np.random.default_rng([salt, seed, names.index(a), names.index(b)])
        return result(group, seed, strengths[b] - strengths[a] + noise * rng.normal())

    return play
