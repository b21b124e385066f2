"""How to copy those of OpenSpiel's objects that its own pickling cannot.

It pickles a game as its name and parameters. For a game that was built in memory these say too
little, so its table or tree is read out by playing it.
"""

import itertools
import re
import sys
from collections.abc import Iterator
from importlib import import_module
from typing import Any

_TURN_BASED, _REPEATED = "turn_based_simultaneous_game", "repeated_game"


def is_openspiel_game(item: Any) -> bool:
    return isinstance(item, getattr(sys.modules.get("pyspiel"), "Game", ()))


def reduce_openspiel(item: Any) -> tuple[Any, ...] | None:
    """As `__reduce__` would give it, or None where pickle does right."""
    if not (pyspiel := sys.modules.get("pyspiel")):
        return None
    if isinstance(item, pyspiel.Game):
        return _reduce_game(item)
    if isinstance(item, pyspiel.State) and not _has_a_name(item.get_game()):
        return _state, (item.get_game(), item.history())
    if type(item) is pyspiel.TabularPolicy:
        return pyspiel.TabularPolicy, (dict(sorted(item.policy_table().items())),)
    if type(item) is pyspiel.UniformPolicy:
        return pyspiel.UniformPolicy, ()
    if type(item) is pyspiel.Policy:
        raise TypeError(
            "this policy is only a view of its solver. Give the solver's tabular_average_policy()"
        )
    return None


def _has_a_name(game: Any) -> bool:
    """Whether `load_game` makes it from its name and parameters alone."""
    pyspiel, known = import_module("pyspiel"), set(import_module("pyspiel").registered_names())
    in_python = not type(game).__module__.startswith("pyspiel")
    if in_python or isinstance(game, pyspiel.MatrixGame | pyspiel.TensorGame):
        return False

    def loads(name: str, parameters: dict[str, Any]) -> bool:
        inner = [value for value in parameters.values() if isinstance(value, dict)]
        whole = name != "efg_game" and (name != _REPEATED or "stage_game" in parameters)
        return name in known and whole and all(loads(wrapped["name"], wrapped) for wrapped in inner)

    return loads(game.get_type().short_name, game.get_parameters())


def _reduce_game(game: Any) -> tuple[Any, ...] | None:
    kind, parameters = game.get_type(), game.get_parameters()
    if _has_a_name(game):
        return None
    if not type(game).__module__.startswith("pyspiel"):  # written in Python
        return type(game), (parameters,), vars(game), None, None, _fill
    if kind.short_name == "efg_game":
        return _made_by, ("load_efg_game", _efg_text(game))
    wrappers: list[tuple[Any, ...]] = []
    name, long_name = kind.short_name, kind.long_name
    if name == _TURN_BASED:
        wrappers.append(("convert_to_turn_based",))
        parameters = parameters["game"]
        name = parameters.pop("name")
        long_name = long_name.removeprefix("Turn-based ")
    if name == _REPEATED:
        wrappers.append(("create_repeated_game", parameters))
        name, long_name = "stage", long_name.removeprefix("Repeated ")
    names, payoffs = _first_round(game, parameters.get("num_repetitions", 1))
    return _matrix_game, ([name, long_name, *names, *payoffs], wrappers[::-1])


def _first_round(game: Any, rounds: int) -> tuple[list[list[str]], list[list[list[float]]]]:
    """Each player's actions and payoffs, in a game that is so many rounds of one matrix."""

    def after(*actions: int) -> Any:
        state = game.new_initial_state()
        if state.is_simultaneous_node():
            state.apply_actions(actions)
            return state
        return _state(game, actions)

    start = game.new_initial_state()
    if game.num_players() != 2 or start.is_chance_node() or game.max_game_length() > 2 * rounds:
        raise TypeError(f"the OpenSpiel game {game} cannot be rebuilt from what it exposes")
    second = start if start.is_simultaneous_node() else start.child(start.legal_actions()[0])
    actions = start.legal_actions(0), second.legal_actions(1)
    names = [
        [state.action_to_string(seat, action) for action in actions[seat]]
        for seat, state in enumerate((start, second))
    ]
    returns = {pair: after(*pair).returns() for pair in itertools.product(*actions)}
    return names, [
        [[returns[i, j][seat] for j in actions[1]] for i in actions[0]] for seat in (0, 1)
    ]


def _efg_text(game: Any) -> str:
    players = " ".join(f'"{player}"' for player in range(game.num_players()))
    lines = [f'EFG 2 R "" {{ {players} }} ""', "", *_efg_lines(game.new_initial_state(), {})]
    text = "\n".join([*lines, ""])
    again = import_module("pyspiel").load_efg_game(text)
    if [*_walk(again.new_initial_state())] != [*_walk(game.new_initial_state())]:
        raise TypeError("this OpenSpiel game cannot be rebuilt from what it exposes")
    return text


def _efg_lines(state: Any, numbers: dict[tuple[int, ...], int]) -> Iterator[str]:
    number = numbers.setdefault(tuple(state.history()), len(numbers) + 1)
    if state.is_terminal():
        yield f't "" {number} "" {{ {" ".join(map(repr, state.returns()))} }}'
        return
    player = state.current_player()
    # The state's text lists the actions in the file's order, which decides their numbers.
    names = {action: state.action_to_string(player, action) for action in state.legal_actions()}
    order = sorted(names, key=lambda action: f"{str(state).rstrip()} ".rfind(f" {names[action]} "))
    if state.is_chance_node():
        chances = dict(state.chance_outcomes())
        order = [*chances]
        moves = " ".join(f'"{names[action]}" {chances[action]!r}' for action in order)
        yield f'c "" {number} "" {{ {moves} }} 0'
    else:
        found = re.fullmatch(r"\d+-\d+-(\d+)-(.*)", state.information_state_string(), re.DOTALL)
        assert found
        moves = " ".join(f'"{names[action]}"' for action in order)
        yield f'p "" {player + 1} {found[1]} "{found[2]}" {{ {moves} }} 0'
    for action in order:
        yield from _efg_lines(state.child(action), numbers)


def _walk(state: Any) -> Iterator[Any]:
    """All that players can tell of each state."""
    if state.is_terminal():
        yield state.returns()
        return
    chance = state.is_chance_node()
    yield sorted(state.chance_outcomes()) if chance else state.information_state_string()
    for action in state.legal_actions():
        yield action, state.action_to_string(state.current_player(), action)
        yield from _walk(state.child(action))


# What a copy calls as it is restored.


def _made_by(function: str, *arguments: Any) -> Any:
    return getattr(import_module("pyspiel"), function)(*arguments)


def _matrix_game(arguments: list[Any], wrappers: list[tuple[Any, ...]]) -> Any:
    game = _made_by("create_matrix_game", *arguments)
    for function, *rest in wrappers:
        game = _made_by(function, game, *rest)
    return game


def _state(game: Any, history: Any) -> Any:
    state, actions = game.new_initial_state(), [*history]
    while actions:
        if state.is_simultaneous_node():
            state.apply_actions([actions.pop(0) for _ in range(game.num_players())])
        else:
            state.apply_action(actions.pop(0))
    return state


def _fill(game: Any, members: dict[str, Any]) -> None:
    vars(game).update(members)
