"""A matrix as Gambit's .nfg, and any game as the .efg tree that Gambit and OpenSpiel read."""

import decimal
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from selfplay.common.errors import InputError
from selfplay.common.text import quoted
from selfplay.games.game import Game


def nfg_losses(game: Game) -> list[str]:
    if game.grid.size > 1:
        raise InputError(
            f"An .nfg file holds one matrix, and this game has {game.grid.size:,} contexts. "
            "Write .efg for Gambit and OpenSpiel, or .json, .npz or .csv."
        )
    context = ["The name of the one context is left out."] if game.grid.features else []
    return context + _common_losses(game, [*game.actions_a, *game.actions_b])


def nfg_lines(game: Game) -> Iterator[str]:
    a, b = (_group(map(_escaped, _labels(names))) for names in (game.actions_a, game.actions_b))
    yield f'NFG 1 R {_escaped(game.name)} {{ "A" "B" }}\n{{ {a} {b} }}\n{_escaped(game.source)}\n\n'
    for column in game.flat_loss[0].T:
        yield " ".join(map(_payoffs, column.tolist())) + "\n"


def efg_losses(game: Game) -> list[str]:
    labels = [label for feature in game.grid.features for label in feature.labels]
    labels = [*game.actions_a, *game.actions_b, *labels]
    lost = _common_losses(game, labels)
    if game.grid.continuous:
        lost.append("Each bin becomes one finite context. That keeps V for the class tabular.")
    if (game.probs == 0).any():
        lost.append("Contexts of probability 0 are left out.")
    if not game.grid.is_product:
        lost.append("Each row becomes a move of chance, and its features only name that move.")
    if any(_plain(name) != name for name in (game.name, game.source, *labels)):
        lost.append("Double quotes and backslashes in names become ' and /, for OpenSpiel.")
    return lost


def efg_lines(game: Game) -> Iterator[str]:
    """Chance draws the context. A player's information set is its signal, and nothing else."""
    yield f'EFG 2 R "{_plain(game.name)}" {{ "A" "B" }}\n"{_plain(game.source)}"\n\n'
    cells = np.flatnonzero(game.probs)
    if len(cells) > 1:
        names = _moves(game.grid.label(int(cell)) for cell in cells)
        chances = zip(names, _chances(game.probs.ravel()[cells].tolist()), strict=True)
        yield f'c "" 1 "" {_group(f"{name} {chance}" for name, chance in chances)} 0\n'
    a, b = (_group(_moves(names)) for names in (game.actions_a, game.actions_b))
    sets = [np.unique(view.signals[cells], return_inverse=True)[1] + 1 for view in game.views]
    outcome = 0
    for cell, set_a, set_b in zip(cells, *sets, strict=True):
        yield f'p "" 1 {set_a} "A{set_a}" {a} 0\n'
        for row in game.flat_loss[cell].tolist():
            yield f'p "" 2 {set_b} "B{set_b}" {b} 0\n'
            for loss in row:
                outcome += 1
                yield f't "" {outcome} "" {{ {_payoffs(loss)} }}\n'


def _common_losses(game: Game, labels: Sequence[str]) -> list[str]:
    lost = ["The losses are written as payoffs, with the opposite sign."] * (game.sense == "loss")
    if changed := next((label for label in labels if _ascii(label) != label), None):
        lost.append(
            "Gambit takes only ASCII names with single spaces, so some change: "
            f"{quoted(changed)} becomes {quoted(_ascii(changed))}."
        )
    return lost + ["The notes are left out."] * bool(game.notes)


def _chances(probs: list[float]) -> list[str]:
    """Gambit wants a sum of exactly 1, so the largest takes up the rounding."""
    with decimal.localcontext(prec=400):
        exact = [decimal.Decimal(repr(p)) for p in probs]
        exact[int(np.argmax(probs))] += 1 - sum(exact)
    return [f"{p:f}" for p in exact]


def _payoffs(loss: float) -> str:
    size = repr(abs(loss)).removesuffix(".0").replace("e+", "e")
    return f"-{size} {size}" if loss > 0 else f"{size} -{size}" if loss else "0 0"


def _group(items: Iterable[str]) -> str:
    return f"{{ {' '.join(items)} }}"


def _escaped(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _plain(text: str) -> str:
    """OpenSpiel reads no escapes."""
    return text.replace("\\", "/").replace('"', "'")


def _ascii(label: str) -> str:
    """A label that Gambit 16.7 accepts. Accents go, and other characters become their codes."""
    bare = (c for c in unicodedata.normalize("NFKD", label) if not unicodedata.combining(c))
    spaced = " ".join("".join(bare).split())
    return re.sub("[^ -~]", lambda found: f"<U+{ord(found[0]):04X}>", spaced)


def _labels(names: Iterable[str]) -> list[str]:
    """Both programs know a move by its name, so names that come out alike or empty get numbers."""
    labels = [_ascii(name) for name in names]
    if len(set(labels) - {""}) == len(labels):
        return labels
    return [f"{place}: {label}".strip() for place, label in enumerate(labels, start=1)]


def _moves(names: Iterable[str]) -> list[str]:
    return [f'"{label}"' for label in _labels(_plain(_ascii(name)) for name in names)]
