"""Policy classes, and how users name them."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from selfplay.common.errors import InputError, unknown
from selfplay.common.options import parse_options, whole_number
from selfplay.common.user_code import is_reference, load_reference
from selfplay.games.contexts import View
from selfplay.games.game import Game
from selfplay.games.policies.base import PolicyClass
from selfplay.games.policies.halfspaces.lines import halfspaces_of
from selfplay.games.policies.linear import Linear
from selfplay.games.policies.listed import from_list
from selfplay.games.policies.own import from_own, is_own
from selfplay.games.policies.piecewise import Piecewise
from selfplay.games.policies.tabular import Tabular
from selfplay.games.policies.trees.search import CUTS, MAX_CUTS, MAX_DEPTH, Trees

CLASSES = {
    "tabular": "any action in each context or bin",
    "constant": "one action, whatever the context",
    "thresholds": "any action below a cut in one feature, and any from it on",
    "one-sided": "of two actions, the second below a cut and the first from it on",
    "piecewise:S": "at most S switches along one feature",
    "stumps": "a threshold on any one of the features",
    "halfspaces": "two actions, split by a line in two features",
    "trees:D": "decision trees of depth D; exact up to depth 2",
    "linear": "the action with the highest linear score; a heuristic",
}
_BETWEEN_CLASSES = re.compile(r",(?!\s*\w+\s*=)")  # a comma that no option follows


def classes_of(game: Game, policies: Any = "tabular") -> tuple[PolicyClass, PolicyClass]:
    """Both players' classes, from one for both, a pair, or text such as "stumps,tabular"."""
    pair = _BETWEEN_CLASSES.split(policies) if isinstance(policies, str) else policies
    if not _is_pair(pair):
        pair = (policies, policies)
    return class_of(game.views[0], pair[0]), class_of(game.views[1], pair[1])


def _is_pair(policies: Any) -> bool:
    """A tuple of two is a pair. A list of two is one only if it cannot be two policies."""
    if not isinstance(policies, tuple | list) or len(policies) != 2:
        return False
    named = any(isinstance(item, str | PolicyClass) or is_own(item) for item in policies)
    return named or isinstance(policies, tuple)


def class_of(view: View, policies: Any) -> PolicyClass:
    """One player's class, from a name, "file.py:Name", a user's object or a list of policies."""
    if isinstance(policies, PolicyClass):
        return policies
    if isinstance(policies, str):
        if not is_reference(policies):
            return _named(view, policies.strip())
        policies = load_reference(policies)
    if is_own(policies):
        return from_own(policies, view)
    listed = list(policies) if isinstance(policies, Iterable) else None
    if listed is None or any(isinstance(item, str) for item in listed):
        raise InputError(
            f"{policies!r} is not a policy class. Give a name such as 'thresholds', a pair of "
            "names, a list of policies, a scikit-learn classifier, or an object with a method "
            "policies(x, actions) or best_response(x, costs)."
        )
    return from_list(listed, view)


def is_built_in(name: str) -> bool:
    return re.split("[:@]", name)[0] in {known.partition(":")[0] for known in CLASSES}


def _named(view: View, text: str) -> PolicyClass:
    """Parse NAME[:N[,OPTION=…]][@FEATURE[+FEATURE…]]. The features narrow what the player sees."""
    head, narrowed, features = text.partition("@")
    kind, _, size = head.partition(":")
    if narrowed:
        axes = tuple(sorted({view.grid.axis(feature) for feature in features.split("+")}))
        if not set(axes) <= set(view.seen):
            raise InputError(f"{text} uses a feature that this player does not see.")
        view = replace(view, seen=axes)
    if kind == "piecewise":
        if not size.isdecimal():
            raise InputError(f"{text} needs a whole number of switches, as in piecewise:2.")
        return _ordered(text, view, int(size))
    if kind == "trees":
        return _trees(text, view, size)
    match head:
        case "tabular":
            return Tabular(text, view)
        case "constant":
            return Tabular(text, replace(view, seen=()))
        case "thresholds":
            return _ordered(text, view, 1)
        case "one-sided":
            if view.actions != 2:
                raise InputError(
                    f"one-sided needs two actions, and this player has {view.actions}. "
                    "Use thresholds."
                )
            return _ordered(text, view, 1, one_sided=True)
        case "stumps":
            return Piecewise(text, view, view.seen, 1) if view.seen else Tabular(text, view)
        case "linear":
            return Linear(text, view) if view.seen else Tabular(text, view)
        case "halfspaces":
            return halfspaces_of(text, view)
    raise unknown("policy class", head, CLASSES)


def _trees(name: str, view: View, size: str) -> PolicyClass:
    depth, _, listed = size.partition(",")
    if not depth.isdecimal() or not 1 <= int(depth) <= MAX_DEPTH:
        raise InputError(f"{name} needs a depth from 1 to {MAX_DEPTH}, as in trees:2.")
    options = parse_options(listed, "trees")
    cuts = whole_number(options.pop("cuts", CUTS), "cuts", 1, MAX_CUTS)
    if options:
        raise unknown("option of trees:", next(iter(options)), ["cuts"])
    return Trees(name, view, int(depth), cuts) if view.seen else Tabular(name, view)


def _ordered(name: str, view: View, switches: int, one_sided: bool = False) -> PolicyClass:
    if len(view.seen) > 1:
        names = [view.grid.features[axis].name for axis in view.seen]
        raise InputError(
            f"{name} runs along one feature, and this player sees {', '.join(names)}. "
            f"Name one, as in {name}@{names[0]}, or use stumps."
        )
    if not view.seen or not switches:
        return Tabular(name, replace(view, seen=()))
    return Piecewise(name, view, view.seen, switches, one_sided)
