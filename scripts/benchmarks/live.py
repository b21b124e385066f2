"""A live player: its speed beside Vowpal Wabbit, its regret beside a match's, and its memory."""

import pickle
import random
import statistics
import sys
import time
from collections.abc import Callable
from itertools import accumulate
from typing import Any

import numpy as np
import vowpalwabbit
from sklearn.datasets import load_breast_cancer, load_digits, load_wine

import selfplay as sp
from benchmarks.timing import duration, header, row

ROUNDS, REPEATS = 20_000, 5


def stream(rounds: int, features: int, actions: int, seed: int) -> tuple[list[Any], list[Any]]:
    """Inputs as dicts, and each action's loss."""
    rng = np.random.default_rng(seed)
    x = rng.random((rounds, features))
    best = (x @ rng.normal(size=(features, actions)) + rng.normal(size=(rounds, actions))).argmax(1)
    names = [f"f{axis}" for axis in range(features)]
    inputs = [dict(zip(names, values, strict=True)) for values in x.round(6).tolist()]
    return inputs, (1.0 - np.eye(actions)[best]).tolist()


def wabbit(inputs: list[Any], losses: list[Any]) -> None:
    """Parsing each example once is a third faster than giving `predict` and `learn` text."""
    model = vowpalwabbit.Workspace(f"--cb_explore {len(losses[0])} --quiet")
    for x, loss in zip(inputs, losses, strict=True):
        example = model.parse("| " + " ".join([f"{name}:{value}" for name, value in x.items()]))
        chances, uniform = model.predict(example), random.random()
        action = min(sum(total < uniform for total in accumulate(chances)), len(chances) - 1)
        example.set_label_string(f"{action + 1}:{loss[action]}:{chances[action]}")
        model.learn(example)
        model.finish_example(example)
    model.finish()


def live(learner: str, policies: Any = "stumps") -> Callable[[list[Any], list[Any]], sp.Player]:
    def play(inputs: list[Any], losses: list[Any]) -> sp.Player:
        keywords = {"learner": learner, "policies": policies, "features": list(inputs[0])}
        player = sp.Player(range(len(losses[0])), feedback="bandit", **keywords)
        for x, loss in zip(inputs, losses, strict=True):
            move = player.act(x)
            player.learn(move, loss[move.action])
        return player

    return play


def seconds(work: Callable[..., object], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def speed() -> None:
    learners = [
        ("squarecb", "stumps"),
        ("bandit-estochad", "stumps"),
        ("bandit-estochad+", "stumps"),
        ("bandit-oracle-estochad", "trees:2"),
    ]
    header("features × actions", "Vowpal Wabbit", *(f"`{name}`" for name, _ in learners))
    sides = [wabbit, *(live(*learner) for learner in learners)]
    for features, actions in ((8, 3), (2, 2), (30, 4)):
        for side in sides:
            side(*stream(100, features, actions, 0))
        trials = []
        for seed in range(REPEATS):
            data = stream(ROUNDS, features, actions, seed)
            trials.append([seconds(side, *data) / ROUNDS for side in sides])
        theirs, *ours = np.array(trials).T
        cells = [
            f"{duration(np.median(times))} ({np.median(theirs / times):.2g}×)" for times in ours
        ]
        row(f"{features} × {actions}", duration(np.median(theirs)), *cells)


def labelling(load: Any) -> tuple[sp.Game, Any, Any]:
    """A game in which A names a row's label, and B has no choice."""
    x, y = load(return_X_y=True)
    losses = 1.0 - np.eye(y.max() + 1)[y]
    return sp.Game(loss=losses[:, :, None], x=x), x, losses


def one_row() -> None:
    wines = load_wine(as_frame=True).data
    game = sp.Game(loss=np.random.default_rng(0).random((len(wines), 3, 3)), x=wines)
    x = wines.to_dict("records")
    header("class", "policies in the mix", "one row")
    for policies in ("stumps", "trees:2", "trees:3", "linear"):
        model = sp.play(game, policies=policies, rounds=4096).predictor("a")
        times = [seconds(list, map(model.predict_proba, x)) / len(x) for _ in range(REPEATS)]
        row(f"`{policies}`", len(model.rules), duration(statistics.median(times)))


def regret(rounds: int = 8192, seeds: int = 5) -> None:
    cases = [
        ("estochad", "stumps", "full"),
        ("estochad+", "stumps", "full"),
        ("regret-matching+", "stumps", "full"),
        ("bandit-estochad+", "stumps", "bandit"),
        ("squarecb", "stumps", "bandit"),
        ("oracle-estochad", "trees:2", "full"),
        ("bandit-oracle-estochad", "trees:2", "bandit"),
        ("oracle-estochad", "linear", "full"),
    ]
    data = {"wine": load_wine, "breast cancer": load_breast_cancer, "digits": load_digits}
    games = [labelling(load) for load in data.values()]
    header("learner", "class", *data)
    for learner, policies, feedback in cases:
        cells = []
        for game, x, losses in games:
            keywords = {"policies": policies, "feedback": feedback}
            alone, in_match = [], []
            try:
                for seed in range(seeds):
                    result = sp.play(game, learner, "uniform", rounds=rounds, seed=seed, **keywords)
                    in_match.append(result.average_loss)
                    actions, total = range(losses.shape[1]), 0.0
                    player = sp.Player(
                        actions, learner=learner, features=x.shape[1], seed=seed, **keywords
                    )
                    for place in np.random.default_rng(seed).integers(len(x), size=rounds):
                        move = player.act(x[place])
                        player.learn(move, losses=losses[place])
                        total += losses[place, move.action]
                    alone.append(total / rounds)
                cells.append(f"{np.mean(alone):.3f} / {np.mean(in_match):.3f}")
            except sp.InputError:
                cells.append("too many policies")
        row(f"`{learner}`", f"`{policies}`", *cells)


def memory() -> None:
    lengths = (10**3, 10**4, 10**5)
    header("learner", *(f"{rounds:,} rounds" for rounds in lengths))
    inputs, losses = stream(lengths[-1], 8, 3, 0)
    for learner, policies in (
        ("bandit-estochad", "stumps"),
        ("bandit-estochad+", "stumps"),
        ("bandit-oracle-estochad", "trees:2"),
        ("squarecb", "stumps"),
    ):
        players = (live(learner, policies)(inputs[:n], losses[:n]) for n in lengths)
        row(f"`{learner}`", *(f"{len(pickle.dumps(player)) / 1e6:.1f} MB" for player in players))


if __name__ == "__main__":
    for table in (speed, one_row, regret, memory):
        if table.__name__ in sys.argv[1:] or not sys.argv[1:]:
            table()
