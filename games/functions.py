"""A game from a Python function of x and a distribution of x, binned."""

import itertools
import math
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from selfplay.common.arrays import Floats, check_entries, finite_floats
from selfplay.common.errors import InputError
from selfplay.games.game import Game
from selfplay.games.solving.value import solve

MAX_CALLS = 2_000_000
_TAIL = 1e-3  # the probability beyond the outermost edge on an unbounded side, at most
_TAIL_PIECES = 10


class _Binning(NamedTuple):
    """One feature's bins, and the points and weights that average a function over them."""

    edges: Floats
    points: Floats
    weights: Floats  # each point's, within its bin
    bins: list[int]  # each point's bin


class BinnedGame(Game):
    """A `Game` that was made from a function by `sp.game_from_function`.

    Example:
        >>> from scipy import stats
        >>> game = sp.game_from_function(loss=lambda x: [[x]], distribution=stats.uniform(), bins=2)
        >>> game.binning_error() < 1e-9
        True
    """

    def __init__(self, function: Callable[..., ArrayLike], sense: str, **recipe: Any) -> None:
        self._function, self._recipe = function, recipe
        options = dict(recipe)
        features = zip(options.pop("distributions"), options.pop("bins"), strict=True)
        nodes = _nodes(len(recipe["bins"]))
        binnings = [_bin(distribution, bins, nodes) for distribution, bins in features]
        tensor: dict[str, Any] = {sense: _bin_means(function, binnings)}
        super().__init__(**tensor, edges=[b.edges for b in binnings], **options)

    def __reduce__(self) -> tuple[Any, ...]:
        """Travel as a plain game: play needs only the numbers, and a lambda does not pickle."""
        return _plain, (self.fields(),)

    def binning_error(self, policies: Any = "tabular") -> float:
        """Estimate how far the binned game's value is from that of the function itself.

        The game is solved again with two and four times the bins. The estimate is twice the larger
        change in V, which covers an error that is proportional to the bins' width.

        Args:
            policies: The policy classes, as in `sp.solve`.

        Returns:
            The estimate, in the game's units. It is not a bound.
        """
        finest = [4 * bins for bins in self._recipe["bins"]]
        _check_calls(
            self._recipe["distributions"],
            finest,
            "Estimating the binning error takes four times the bins, and",
        )
        low, high = solve(self, policies).bounds
        moves = []
        for factor in (2, 4):
            recipe = self._recipe | {"bins": [factor * bins for bins in self._recipe["bins"]]}
            finer = solve(BinnedGame(self._function, self.sense, **recipe), policies).bounds
            moves += [finer[1] - low, high - finer[0]]
        return 2 * max(moves)


def _plain(fields: dict[str, Any]) -> Game:
    return Game(**fields)


def game_from_function(
    *,
    payoff: Callable[..., ArrayLike] | None = None,
    loss: Callable[..., ArrayLike] | None = None,
    distribution: Any,
    bins: int | Sequence[int] = 16,
    features: Sequence[str] | None = None,
    actions_a: Sequence[object] | None = None,
    actions_b: Sequence[object] | None = None,
    sees_a: Sequence[int | str] | None = None,
    sees_b: Sequence[int | str] | None = None,
    name: str = "game",
) -> BinnedGame:
    """Make a game with a continuous context from a Python function.

    The range of each feature is cut into equally likely bins, and each bin's matrix is the
    function's mean over that bin. Give exactly one of `payoff` and `loss`.

    Args:
        payoff, loss: A function that takes one float for each feature, and returns the matrix of
            A's payoffs, or of A's losses, at that context.
        distribution: A continuous `scipy.stats` distribution of the context, or a list with one for
            each feature. The features are independent.
        bins: The number of bins for each feature, or a list with one number for each.
        features, actions_a, actions_b, sees_a, sees_b, name: As in `sp.Game`.

    Returns:
        A `BinnedGame`, which is a game that can also estimate the error of its binning.

    Example:
        >>> from scipy import stats
        >>> game = sp.game_from_function(loss=lambda x: [[x]], distribution=stats.uniform(), bins=2)
        >>> game.loss.ravel()
        array([0.25, 0.75])
    """
    function = payoff if loss is None else loss
    if (payoff is None) == (loss is None) or not callable(function):
        raise InputError(
            "Give exactly one of payoff= (A maximises) and loss= (A minimises), as a function "
            "from x to a matrix."
        )
    distributions = list(distribution) if isinstance(distribution, list | tuple) else [distribution]
    counts = list(bins) if isinstance(bins, list | tuple) else [bins] * len(distributions)
    whole = all(isinstance(count, Integral) and int(count) > 0 for count in counts)
    if not distributions or len(counts) != len(distributions) or not whole:
        raise InputError(
            f"Give one distribution per feature, and a positive whole number of bins for all or "
            f"for each. There are {len(distributions)} distributions, and bins={bins!r}."
        )
    _check_calls(distributions, counts, "Binning")
    return BinnedGame(
        function,
        "payoff" if loss is None else "loss",
        distributions=distributions,
        bins=counts,
        features=features,
        actions_a=actions_a,
        actions_b=actions_b,
        sees_a=sees_a,
        sees_b=sees_b,
        name=name,
        source="A Python function, averaged over each bin.",
    )


def _nodes(features: int) -> int:
    """How many points average a bin along each feature. The calls are a power of it."""
    return {1: 6, 2: 3}.get(features, 2)


def _check_calls(distributions: Sequence[Any], bins: Sequence[Any], what: str) -> None:
    ends = (_quantile_function(each)(np.array([0.0, 1.0])) for each in distributions)
    tails = [_TAIL_PIECES * int(np.isinf(pair).sum()) for pair in ends]
    calls = math.prod(
        _nodes(len(bins)) * (int(count) + n) for count, n in zip(bins, tails, strict=True)
    )
    if calls > MAX_CALLS:
        raise InputError(
            f"{what} would call the function {calls:,} times. The limit is {MAX_CALLS:,}: "
            "use fewer bins."
        )


def _quantile_function(distribution: Any) -> Callable[[Floats], Floats]:
    """SciPy's older distributions call it ppf, and its newer ones icdf."""
    family = getattr(distribution, "dist", distribution)
    kinds = [kind.__name__.lower() for kind in type(family).__mro__]
    quantile = getattr(distribution, "ppf", getattr(distribution, "icdf", None))
    if quantile is None or any("discrete" in kind for kind in kinds):
        raise InputError(
            f"{type(family).__name__} is not a continuous distribution of one feature, such as "
            "scipy.stats.norm(0, 1). For finite contexts, use Game(labels=…, probs=…)."
        )
    try:
        median = quantile(0.5)
    except TypeError as error:
        raise InputError(
            f"Give the distribution its parameters, as in beta(2, 5): {error}"
        ) from None
    if np.ndim(median) or not np.isfinite(median):
        raise InputError(f"The distribution's median is {median}. Check its parameters.")
    return lambda shares: np.asarray(quantile(shares), dtype=np.float64)


def _bin(distribution: Any, bins: int, count: int) -> _Binning:
    """Equally likely bins, with Gauss-Legendre points in probability rather than in x."""
    quantile, shares = _quantile_function(distribution), np.linspace(0, 1, bins + 1)
    edges, tail = quantile(shares), min(_TAIL, 0.1 / bins)
    unbounded = np.isinf(edges[[0, -1]])
    edges[[0, -1]] = np.where(unbounded, quantile(np.array([tail, 1 - tail])), edges[[0, -1]])
    if not (np.diff(edges) > 0).all():
        raise InputError(
            f"The distribution is too concentrated for {bins} equally likely bins: their edges "
            "coincide. Use fewer bins, or other units."
        )
    # A function may grow without bound in a tail, so the pieces there shrink towards the end.
    towards_end = 0.25 ** np.arange(1, _TAIL_PIECES + 1) / bins
    tails = [towards_end] * unbounded[0].item() + [1 - towards_end] * unbounded[1].item()
    cuts = np.unique(np.concatenate([shares, *tails]))
    nodes, weights = np.polynomial.legendre.leggauss(count)
    halves = np.diff(cuts)[:, None] / 2
    return _Binning(
        edges=edges,
        points=quantile((cuts[:-1, None] + halves * (1 + nodes)).ravel()),
        weights=(halves * weights * bins).ravel(),
        bins=(shares.searchsorted(cuts[:-1], side="right") - 1).repeat(count).tolist(),
    )


def _bin_means(function: Callable[..., ArrayLike], binnings: list[_Binning]) -> Floats:
    def matrix_at(x: tuple[float, ...]) -> Floats:
        return finite_floats(function(*x), f"The function's matrix at x = {x}")

    first = matrix_at(tuple(float(binning.points[0]) for binning in binnings))
    shape = tuple(len(binning.edges) - 1 for binning in binnings)
    check_entries(math.prod(shape) * first.size)
    means = np.zeros(shape + first.shape)
    nodes = (zip(b.points.tolist(), b.weights.tolist(), b.bins, strict=True) for b in binnings)
    for node in itertools.product(*nodes):
        x, weights, cell = zip(*node, strict=True)
        matrix = matrix_at(x)
        if matrix.ndim != 2 or matrix.shape != first.shape:
            raise InputError(
                f"The function gives shape {matrix.shape} at x = {x}. It must give a matrix, "
                "[action of A, action of B], of the same shape for every x."
            )
        means[cell] += math.prod(weights) * matrix
    return means
