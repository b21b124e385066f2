"""Simulated contests whose truth is known, and how a ranking of them fares.

`python -m tests.analysis.ranking.designs 200` prints the manual's table.
"""

import sys
from typing import NamedTuple

import numpy as np
from scipy.optimize import root
from scipy.special import expit

from selfplay.analysis.ranking.beliefs import from_battles
from selfplay.analysis.ranking.comparison import Evolution, compare
from selfplay.analysis.ranking.dispersion import Results
from selfplay.analysis.ranking.nash_averaging import quick_weights
from selfplay.analysis.ranking.ratings import ELO


class Design(NamedTuple):
    entrants: int
    spread: float  # in points, from the worst to the best
    each: int  # battles a pair
    lead: float = 0  # more points for the best
    twists: float = 0
    upset: float = 0  # log odds with which the worst does better against the best
    pairing: str = "all"
    seat: float = 0
    prompts: int = 0  # on each of which every entrant has luck of its own
    draws: float = 0


DESIGNS = {
    "1 battle a pair": Design(16, 400, 1, lead=100),
    "3 battles a pair": Design(16, 400, 3, lead=100),
    "near equals": Design(10, 10, 30),
    "a ladder of neighbours": Design(12, 880, 6, pairing="neighbours"),
    "a newcomer": Design(9, 200, 200, lead=100, pairing="newcomer"),
    "Swiss pairing": Design(16, 400, 30, lead=100, pairing="swiss"),
    "a wide field": Design(8, 1400, 10),
    "mild cycles": Design(12, 300, 20, twists=0.4),
    "strong cycles": Design(12, 100, 20, twists=1),
    "one upset": Design(10, 300, 100, lead=30, upset=3),
    "the weaker sits first": Design(10, 300, 40, seat=70, pairing="weaker first"),
    "shared prompts": Design(10, 300, 60, prompts=20),
}
# Nothing was tuned on these.
FRESH = {
    "two entrants": Design(2, 40, 50),
    "half are draws": Design(6, 150, 20, draws=0.5),
    "sparse, 40 entrants": Design(40, 600, 4, pairing="sparse"),
    "home advantage and cycles": Design(8, 200, 30, twists=0.5, seat=100),
    "8 prompts, 5 entrants": Design(5, 200, 80, prompts=8),
    "a runaway leader": Design(7, 60, 15, lead=350),
    "two entrants, 5 battles": Design(2, 100, 5),
    "two entrants, 200,000 battles": Design(2, 108, 200_000),
    "a triangle": Design(3, 200, 10_000),
    "a triangle in fixed seats": Design(3, 200, 10_000, pairing="weaker first"),
    "5 entrants in fixed seats": Design(5, 200, 100, pairing="weaker first"),
    "a gauntlet": Design(7, 200, 2000, pairing="gauntlet"),
    "a short gauntlet": Design(4, 200, 20, pairing="gauntlet"),
    "a long-running ladder": Design(8, 500, 2000, pairing="neighbours"),
    "two entrants in fixed seats, 60 prompts": Design(
        2, 80, 1200, pairing="weaker first", prompts=60
    ),
}


def pairs_of(design, rng):
    first, second = np.triu_indices(design.entrants, 1)
    counts = {
        "neighbours": design.each * (second == first + 1),
        "gauntlet": design.each * (first == 0),
        "newcomer": np.where(second == design.entrants - 1, 1, design.each),
        "sparse": design.each * (rng.random(len(first)) < 0.25) + (second == first + 1),
    }.get(design.pairing, design.each)
    pairs = np.repeat([second, first], counts, axis=1)
    return pairs if design.pairing == "weaker first" else rng.permuted(pairs, axis=0)


def swiss(design, odds, rng):
    points, rounds = np.zeros(design.entrants), []
    for _ in range(design.each):
        order = np.argsort(points + rng.random(len(points)) / 2)
        first, second = rng.permuted(order.reshape(-1, 2).T, axis=0)
        won = rng.random(len(first)) < expit(odds[first, second])
        points[np.where(won, first, second)] += 1
        rounds.append([first, second, won])
    return np.concatenate(rounds, axis=1)


def true_ratings(odds, first, second, seat):
    """Those that predict each entrant's expected wins in these battles, and the first seat's."""
    battles = np.zeros_like(odds)
    np.add.at(battles, (first, second), 1)

    def misses(terms):
        ratings, fitted_seat = terms[:-1], terms[-1]
        wins = battles * (expit(ratings[:, None] - ratings + fitted_seat) - expit(odds + seat))
        of_seat = wins.sum() if seat else fitted_seat
        return np.append(wins.sum(1) - wins.sum(0) + ratings.sum(), of_seat)

    found = root(misses, np.append(odds.mean(1), seat))
    assert np.abs(found.fun).max() < 1e-3
    return ELO * found.x[:-1]


def contest(design, rng):
    """The true advantages and ratings, and some results."""
    size = design.entrants
    ratings = (np.linspace(design.spread, 0, size) + design.lead * np.eye(size)[0]) / ELO
    twists = np.triu(rng.normal(size=(size, size)), 1) * design.twists
    twists[0, -1] -= design.upset
    odds = ratings[:, None] - ratings + twists - twists.T
    first, second = pairs_of(design, rng)
    prompt = rng.integers(design.prompts or 1, size=len(first))
    luck = rng.normal(size=(design.prompts or 1, size)) * 0.6 * bool(design.prompts)
    played = odds[first, second] + design.seat / ELO + luck[prompt, first] - luck[prompt, second]
    if design.prompts:  # the truth is the mean over all prompts, whose luck flattens the odds
        odds = odds / np.sqrt(1 + np.pi * 2 * 0.6**2 / 8)
    drawn = design.draws * 2 * np.minimum(expit(played), expit(-played))
    dice = rng.random(len(first))
    rates = ((dice < expit(played) - drawn / 2) + 1.0 * (dice < expit(played) + drawn / 2)) / 2
    if design.pairing == "swiss":
        first, second, rates = swiss(design, odds, rng)
        prompt = np.zeros_like(first)
    order = rng.permutation(size)  # so that no tie is broken in the best one's favour
    place, between = order.argsort(), (rates * (1 - rates)).sum()
    clusters = {"prompt": prompt, "idle": rng.integers(12, size=len(first))}
    results = Results(
        place[first], place[second], rates, np.ones(len(first)), between, True, clusters
    )
    ratings = true_ratings(odds, first, second, design.seat / ELO)
    return expit(odds[np.ix_(order, order)]) - 0.5, ratings[order], results, order


def simulated(design, runs, seed=1):
    """Shares of the runs. Coverage is the mean over the entrants, and that of the worst."""
    rng, rows = np.random.default_rng(seed), []
    for _ in range(runs):
        truth, ratings, results, order = contest(design, rng)
        found = compare(from_battles(range(len(truth)), results, 1.0), Evolution())
        mix = quick_weights(truth, np.ones(len(truth)))
        best, bands = mix.argmax(), found.bands

        def covered(key, true, bands=bands):
            return (bands[key].low - 1e-6 <= true) & (true <= bands[key].high + 1e-6)

        errors = bands["rating"].mean - ratings
        anchor = order.argmax()  # the weakest
        leads, true_leads = found.ratings.band(anchor), ratings - ratings[anchor]
        leads, true_leads = np.delete(leads, anchor, axis=1), np.delete(true_leads, anchor)
        rows.append(
            {
                "ratings": covered("rating", ratings)[order.argsort()],
                "averages": covered("nash_average", truth @ mix)[order.argsort()],
                "weight": covered("nash_weight", mix)[best],
                "first is best": bands["nash_weight"].mean.argmax() == best,
                "top rating is best": bands["rating"].mean.argmax() == best,
                "wrong winner": np.delete(found.chance_best, best).max() >= 0.95,
                "cycle": bool(found.cycle),
                "seat": found.seat_advantage is not None,
                "cluster": found.cluster is not None,
                "width": np.mean(bands["rating"].high - bands["rating"].low),
                "squared error": np.mean(errors**2),
                "leads": np.mean((leads[1] <= true_leads) & (true_leads <= leads[2])),
                "width of leads": np.mean(leads[2] - leads[1]),
                "squared error of leads": np.mean((leads[0] - true_leads) ** 2),
                "misfit": found.unexplained,
                "by chance": found.unexplained_by_chance,
            }
        )
    means = {key: np.mean([row[key] for row in rows], axis=0) for key in rows[0]}
    worst = {f"worst {key}": means[key].min() for key in ("ratings", "averages")}
    for of in ("", " of leads"):  # against what would just do
        means[f"width{of}"] /= 2 * 1.96 * np.sqrt(means.pop(f"squared error{of}"))
    return {key: float(np.mean(mean)) for key, mean in (worst | means).items()}


if __name__ == "__main__":
    for name, design in (DESIGNS | FRESH).items():
        shares = simulated(design, int(sys.argv[1]), 11)
        percents = {key: f"{share:.0%}" for key, share in shares.items()}
        covered = (
            f"{percents[key]} ({percents[f'worst {key}']})" for key in ("ratings", "averages")
        )
        others = (percents[key] for key in ("weight", "first is best", "top rating is best"))
        widths = f"{shares['width']:.2f}", percents["leads"]
        print("", name, next(covered), *widths, *covered, *others, "", sep=" | ", flush=True)
