"""Halfspaces against exact arithmetic, polygon clipping and dense search."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import minimize

from selfplay.common.errors import InputError
from selfplay.games.contexts import Grid
from selfplay.games.game import Game
from selfplay.games.policies import classes_of
from selfplay.games.policies.halfspaces.bounds import least_loss_bounds
from selfplay.games.policies.halfspaces.lines import line_means, separating_lines
from selfplay.games.strategy import LineMix, Steps, Strategy
from tests.games.brute_force import linear_dichotomies


def labellings(lines, points):
    margins = lines[:, :1] * points[:, 0] + lines[:, 1:2] * points[:, 1] - lines[:, 2:]
    assert (margins != 0).all()
    return sorted(map(tuple, (margins > 0).astype(int).tolist()))


def point_sets():
    rng = np.random.default_rng(0)
    for size in (1, 2, 3, 5, 8, 12):
        yield rng.random((size, 2))
        yield rng.integers(0, 3, (size, 2)).astype(float)  # duplicates and collinear triples
        yield rng.integers(-3, 4, (size, 1)) * rng.integers(-2, 3, 2).astype(float)  # one line
    cloud = rng.random((9, 2))
    yield cloud * [1e-150, 1e150]
    yield np.add(cloud, [1e9, -1e6])
    yield np.vstack([cloud, [1e11, 3e10]])
    yield np.vstack([cloud * 1e-11, cloud[:3] + 1])
    yield np.array(list(itertools.product([1.0, 1e3, 1e6, 1e9], [1.0, 1e2, 1e4])))
    yield np.add(list(itertools.product(range(4), range(3))), [1.7e9, 0])


@pytest.mark.parametrize("points", list(point_sets()))
def test_there_is_one_line_for_each_dichotomy(points):
    assert labellings(separating_lines(points), points) == linear_dichotomies(points.tolist())


def test_rounding_does_not_break_collinear_points_apart():
    whole = np.array(list(itertools.product(range(9), range(7))), dtype=float)
    rounded = whole * [0.1, 1 / 3] - [0.4, 0.9]
    expected = labellings(separating_lines(whole), whole)
    assert labellings(separating_lines(rounded), rounded) == expected


def test_points_in_general_position_have_covers_count():
    points = np.random.default_rng(1).normal(size=(300, 2))
    lines = separating_lines(points)
    sides = np.packbits(lines[:, :2] @ points.T > lines[:, 2:], axis=1)
    assert len(lines) == len({side.tobytes() for side in sides}) == 300 * 299 + 2


def test_no_points_have_one_dichotomy():
    assert separating_lines(np.empty((0, 2))).shape == (1, 3)


def test_the_lines_of_the_class_are_its_listing():
    game = Game(loss=np.zeros((3, 2, 2, 2)), edges=[[0, 1, 3, 7], [-1, 0, 5]])
    policy_class = classes_of(game, "halfspaces")[0]
    sides = policy_class.lines[:, :2] @ game.grid.points.T > policy_class.lines[:, 2:]
    assert (sides == policy_class.listing()).all()


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((2, 2, 3, 2), "needs two actions"),
        ((4, 2, 2), "Use thresholds"),
        ((2, 2, 2, 2, 2), "halfspaces@context1\\+context2"),
        ((500, 500, 2, 2), "too many policies"),
        ((19, 19, 2, 2), "too many policies"),
    ],
)
def test_what_halfspaces_cannot_do_is_refused(shape, message):
    with pytest.raises(InputError, match=message):
        classes_of(Game(loss=np.zeros(shape)), "halfspaces")


def clipped(polygon, line):
    """The part of a convex polygon where u·x + v·y > c."""
    u, v, c = line
    kept = []
    for (x, y), (next_x, next_y) in zip(polygon, polygon[1:] + polygon[:1], strict=True):
        here, there = u * x + v * y - c, u * next_x + v * next_y - c
        if here > 0:
            kept.append((x, y))
        if (here > 0) != (there > 0):
            t = here / (here - there)
            kept.append((x + t * (next_x - x), y + t * (next_y - y)))
    return kept


def area(polygon):
    sides = zip(polygon, polygon[1:] + polygon[:1], strict=True)
    return sum(x * next_y - next_x * y for (x, y), (next_x, next_y) in sides) / 2


def rectangles(edges):
    spans = itertools.product(*map(itertools.pairwise, edges))
    return [[(x0, y0), (x1, y0), (x1, y1), (x0, y1)] for (x0, x1), (y0, y1) in spans]


EDGES = [[-1.0, -0.5, 1.0, 2.0], [10.0, 12.0, 18.0]]


def random_lines(rng, count):
    normals = rng.normal(size=(count, 2)) / [3, 8]
    through = rng.uniform([-1, 10], [2, 18], (count, 2))
    return np.column_stack([normals, (normals * through).sum(1)])


def test_line_means_are_exact_areas():
    grid = Game(loss=np.zeros((3, 2, 2, 2)), edges=EDGES).grid
    special = [[0, 0, 1], [0, 0, 0], [0, 0, -1], [1, 0, 1], [-1, 0, 0], [0, -2, -24], [0, 1, 13]]
    special += [[1, 1e-17, 0.3], [1e-200, 1e-200, 12e-200], [1, 1, 100], [1, 1, 9]]
    lines = np.vstack([special, random_lines(np.random.default_rng(2), 30)])
    cells = rectangles([list(map(Fraction, edges)) for edges in EDGES])
    exact = np.array(
        [[area(clipped(c, map(Fraction, line))) / area(c) for c in cells] for line in lines], float
    )
    for line, shares in zip(lines, exact, strict=True):
        means = line_means(grid, LineMix((0, 1), line[None], np.ones(1)))
        np.testing.assert_allclose(means, np.column_stack([1 - shares, shares]), atol=1e-14)
    weights = np.random.default_rng(3).dirichlet(np.ones(len(lines)))
    swapped = LineMix((1, 0), lines[:, [1, 0, 2]], weights)
    np.testing.assert_allclose(line_means(grid, swapped)[:, 1], weights @ exact, atol=1e-14)


def loss_of_line(line, weighted, mix):
    """The exact expected loss of one line against a mix of lines, by clipping polygons."""
    total = 0.0
    for cell, stakes in zip(rectangles(EDGES), weighted, strict=True):
        for action, sign in enumerate((-1, 1)):
            region = clipped(cell, [sign * number for number in line])
            second = sum(w * area(clipped(region, other)) for other, w in mix)
            total += (
                stakes[action][0] * (area(region) - second) + stakes[action][1] * second
            ) / area(cell)
    return total


def least_by_search(loss, rng):
    """The least loss among random lines, of which the best few are then improved locally."""

    def moved(move, line):
        u, v, c = move / [3, 8, 1]
        return loss(np.add(line, [u, v, c + 0.5 * u + 14 * v]).tolist())

    starts = sorted(random_lines(rng, 150).tolist(), key=loss)[:4]
    options = {"initial_simplex": 0.2 * np.eye(4, 3), "maxfev": 70}
    found = [minimize(moved, np.zeros(3), (s,), "Nelder-Mead", options=options).fun for s in starts]
    return min(*found, loss([0, 0, 1]), loss([0, 0, -1]))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["lines", "steps", "flat"])
def test_the_bounds_hold_the_best_line(kind, seed):
    rng = np.random.default_rng(seed)
    game = Game(loss=rng.random((3, 2, 2, 2)), edges=EDGES)
    weighted = game.flat_loss * rng.dirichlet(np.full(6, 3))[:, None, None]
    weights = rng.dirichlet(np.ones(2))
    if kind == "lines":
        mix = LineMix((0, 1), random_lines(rng, 2), weights)
        opponent, lines = Strategy(line_means(game.grid, mix), lines=mix), mix.lines.tolist()
    elif kind == "steps":
        x, y = rng.uniform([-1, 10], [2, 18])
        steps = [Steps(i, np.array([cut]), weights[i] * np.eye(2)) for i, cut in enumerate((x, y))]
        opponent, lines = Strategy.of_steps(game.grid, tuple(steps)), [[1, 0, x], [0, 1, y]]
    else:
        opponent, lines = Strategy(np.tile(weights, (6, 1))), [[0, 0, 1], [0, 0, -1]]
    pairs, stakes = list(zip(lines, weights.tolist(), strict=True)), weighted.tolist()
    found = least_by_search(lambda line: loss_of_line(line, stakes, pairs), rng)
    policy_class = classes_of(game, "halfspaces")[0]
    low, high = least_loss_bounds(policy_class, weighted, opponent)
    closer_low, closer_high = least_loss_bounds(policy_class, weighted, opponent, effort=3)
    assert max(low, closer_low) <= min(found, high, closer_high)
    assert found - 1e-3 < closer_high
    assert high - low < 5e-3


def sampled(game, cells):
    """The middles of a much finer grid, and the bin of each."""
    fine = game.grid.split(cells)
    return fine, np.ravel_multi_index((fine.levels // cells).T, game.grid.shape)


@pytest.mark.parametrize("name", ["thresholds@x1", "piecewise:2@x2", "stumps", "tabular"])
def test_the_bounds_hold_other_classes_against_lines(name):
    rng = np.random.default_rng(4)
    game = Game(loss=rng.random((3, 2, 3, 2)), edges=EDGES)
    mix = LineMix((0, 1), random_lines(rng, 3), rng.dirichlet(np.ones(3)))
    opponent = Strategy(line_means(game.grid, mix), lines=mix)
    low, high = least_loss_bounds(
        classes_of(game, (name, "tabular"))[0], game.flat_loss / 6, opponent
    )

    fine, bins = sampled(game, 1 if name == "tabular" else 150)
    fine_game = Game(loss=np.zeros((*fine.shape, 3, 2)), edges=[f.edges for f in fine.features])
    costs = np.einsum("cab,cb->ca", game.flat_loss[bins], line_means(fine, mix)) / fine.size
    found = classes_of(fine_game, (name, "tabular"))[0].least_cost(costs)
    assert low <= found <= high + 1e-5
    assert high - low < 1e-3


@pytest.mark.parametrize("axes", [(0, 2), (1, 2), (2, 3)])
def test_the_opponents_lines_may_lie_in_other_features(axes):
    rng = np.random.default_rng(5)
    game = Game(
        loss=rng.random((2, 2, 2, 1, 2, 2)), edges=[[-1, 0, 2], [10, 13, 18], [0, 0.4, 1], [0, 1]]
    )
    corners = np.array([game.edges[axis][[0, -1]] for axis in axes])
    normals = np.array([[1, 0.7], [-1, 2]]) / np.ptp(corners, axis=1)
    mix = LineMix(axes, np.column_stack([normals, normals @ corners.mean(1)]), np.array([0.6, 0.4]))
    opponent = Strategy(line_means(game.grid, mix), lines=mix)
    policy_class = classes_of(game, "halfspaces@x1+x2")[0]
    low, high = least_loss_bounds(policy_class, game.flat_loss / 8, opponent)

    parts = np.array([30, 30, 1, 1])
    fine = Grid(tuple(f.split(n) for f, n in zip(game.grid.features, parts, strict=True)))
    bins = np.ravel_multi_index((fine.levels // parts).T, game.grid.shape)
    costs = np.einsum("cab,cb->ca", game.flat_loss[bins], line_means(fine, mix)) / fine.size

    def loss(line):
        return (line_means(fine, LineMix((0, 1), np.array([line]), np.ones(1))) * costs).sum()

    assert low - 1e-5 <= least_by_search(loss, rng) <= high + 2e-4
    assert high - low < 3e-3


def test_contexts_that_an_offset_drowns_are_refused():
    microseconds = 1.7e15 + np.arange(4.0)
    with pytest.raises(InputError, match="offset"):
        classes_of(Game(loss=np.ones((4, 4, 2, 2)), labels=[microseconds, range(4)]), "halfspaces")
