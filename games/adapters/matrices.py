"""Matrix games to and from nashpy, and from OpenSpiel."""

from typing import Any

from numpy.typing import ArrayLike

from selfplay.common.arrays import MAX_ENTRIES, check_entries, finite_floats
from selfplay.common.errors import InputError
from selfplay.games.adapters.extras import require
from selfplay.games.game import Game
from selfplay.games.policies import classes_of
from selfplay.games.tables.layout.constant_sum import check_constant_sum


def to_nashpy(game: Game, policies: Any = "tabular") -> Any:
    """Convert a game to a zero-sum Nashpy game with the same value.

    Args:
        game: A `Game`.
        policies: The policy classes, as in `sp.solve`. They must be small enough to enumerate.

    Returns:
        A `nashpy.Game` of A's payoffs. Its rows and columns are the actions if the game has one
        context, and the policies otherwise.

    Example:
        >>> from selfplay.games import adapters
        >>> game = sp.Game(payoff=[[[1, 0], [0, 1]], [[3, 0], [0, 1]]])
        >>> adapters.to_nashpy(game, "tabular,constant").payoff_matrices[0].tolist()
        [[2.0, 0.0], [0.5, 0.5], [1.5, 0.5], [0.0, 1.0]]
    """
    import nashpy

    if game.grid.size == 1 and isinstance(policies, str) and policies == "tabular":
        return nashpy.Game(0.0 - game.flat_loss[0])
    first, second = classes_of(game, policies)
    if not (first.listable and second.listable) or first.count * second.count > MAX_ENTRIES:
        raise InputError(
            "nashpy needs a row or column for every policy, and this game has too many to list. "
            "Choose a smaller class, such as policies='stumps', or use selfplay.solve."
        )
    cells = zip(game.probs.flat, game.flat_loss, first.listing().T, second.listing().T, strict=True)
    return nashpy.Game(0.0 - sum(p * loss[a][:, b] for p, loss, a, b in cells))


def from_nashpy(game: Any, name: str = "game") -> Game:
    """Convert a Nashpy game to a game of selfplay.

    Args:
        game: A zero-sum or constant-sum `nashpy.Game`. Its row player becomes A.
        name: The game's name in reports.

    Returns:
        The `Game`.

    Example:
        >>> import nashpy
        >>> from selfplay.games import adapters
        >>> adapters.from_nashpy(nashpy.Game([[3, -1], [-2, 1]]), name="duel")
        <Game 'duel': 1 context, 2 × 2 actions, payoff>
    """
    if not hasattr(game, "payoff_matrices"):
        raise InputError(f"from_nashpy takes a nashpy.Game, not a {type(game).__name__}.")
    rows, columns = game.payoff_matrices
    if rows.dtype.kind in "iu" and (-rows == columns).all():
        return Game(payoff=rows, name=name)  # nashpy negated one matrix, and that may have wrapped
    return _from_both(rows, columns, name=name)


def from_openspiel(game: Any) -> Game:
    """Convert an OpenSpiel matrix game to a game of selfplay.

    Args:
        game: A zero-sum or constant-sum matrix game, or its name, such as "matrix_rps". Its player
            0 becomes A.

    Returns:
        The `Game`.

    Example:
        >>> from selfplay.games import adapters
        >>> adapters.from_openspiel("matrix_rps").actions_a
        ('Rock', 'Paper', 'Scissors')
    """
    pyspiel, game = require("pyspiel", "open-spiel"), openspiel_game(game)
    kind = game.get_type()
    if not isinstance(game, pyspiel.MatrixGame):
        if kind.information != pyspiel.GameType.Information.ONE_SHOT:
            raise InputError(
                f"{kind.short_name} is not a matrix game. If it is small, make it one with "
                "pyspiel.extensive_to_matrix_game."
            )
        check_entries(game.num_distinct_actions() ** 2, kind.short_name)
        game = pyspiel.load_matrix_game(str(game))
    rows = [game.row_action_name(row) for row in range(game.num_rows())]
    columns = [game.col_action_name(column) for column in range(game.num_cols())]
    return _from_both(
        game.row_utilities(),
        game.col_utilities(),
        actions_a=rows if len(set(rows)) == len(rows) else None,
        actions_b=columns if len(set(columns)) == len(columns) else None,
        name=kind.short_name or "game",
        source=f"OpenSpiel: {kind.long_name}",
    )


def openspiel_game(game: Any) -> Any:
    """An OpenSpiel game of two players, from itself or its name."""
    pyspiel = require("pyspiel", "open-spiel")
    try:
        game = pyspiel.load_game(game) if isinstance(game, str) else game
    except pyspiel.SpielError as error:
        cause = str(error).splitlines()[0].partition(" Available")[0]
        raise InputError(f"OpenSpiel cannot load {game!r}: {cause}") from None
    if not isinstance(game, pyspiel.Game):
        raise InputError(f"Give an OpenSpiel game or its name, not a {type(game).__name__}.")
    if game.num_players() != 2:
        raise InputError(
            f"{game.get_type().short_name} has {game.num_players()} players. Only games of two can "
            "be played."
        )
    return game


def _from_both(for_a: ArrayLike, for_b: ArrayLike, **fields: Any) -> Game:
    a, b = finite_floats(for_a, "A's matrix"), finite_floats(for_b, "B's matrix")
    notes = check_constant_sum(
        a.ravel(), b.ravel(), lambda cell: f"the cell {list(divmod(cell, a.shape[-1]))}"
    )
    return Game(payoff=a, notes=notes, **fields)
