"""A predictor as JSON, which docs/reference/prediction.md describes. Reading it runs no code."""

import json
import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from selfplay.common.arrays import Floats, finite_floats
from selfplay.common.errors import InputError
from selfplay.games.explain.rules import Rule
from selfplay.games.policies.encoding import Encoded, Encoder
from selfplay.games.policies.halfspaces.lines import Line
from selfplay.games.policies.linear import Scores
from selfplay.games.policies.piecewise import Switches
from selfplay.games.policies.trees.tree import Branch, Leaf, Split
from selfplay.games.prediction.inputs import Input
from selfplay.games.strategy import Policy
from selfplay.games.tables.cells.files import naming, read_bytes, text_of, write_whole

FORMAT = 1
MARK = "selfplay_predictor"


def write_fields(model: Any, path: str | os.PathLike[str], overwrite: bool) -> None:
    names = [feature.name for feature in model.inputs]
    fields: dict[str, Any] = {
        MARK: FORMAT,
        "actions": model.actions,
        "features": [
            {k: v for k, v in feature._asdict().items() if v is not None}
            for feature in model.inputs
        ],
        "seen": model.features,
        "distance": model.distance,
    }
    if model.table is not None:
        fields["table"] = model.table
    else:
        fields["policies"] = [
            {"weight": weight, "rule": text, **_written(policy, names)}
            for policy, (weight, text) in zip(model.policies, model.rules, strict=True)
        ]
    text = json.dumps(fields, indent=1, allow_nan=False, default=lambda numbers: numbers.tolist())
    with naming(target := Path(path).expanduser()):
        write_whole(target, [text, "\n"], overwrite)


def _written(policy: Policy, names: list[str]) -> dict[str, Any]:
    match policy:
        case Leaf(action):
            return {"action": action}
        case Branch(Split(axis, value, equal), yes, no):
            sides = {"then": _written(yes, names), "else": _written(no, names)}
            return {"feature": names[axis], "is" if equal else "below": value, **sides}
        case Switches(axis, cuts, actions):
            return {"feature": names[axis], "cuts": cuts, "actions": actions}
        case Line(axes, line):
            return {"features": [names[axis] for axis in axes], "line": line}
        case Scores(encoder, centre, spread, weights):
            columns = [
                {"feature": names[axis], "is": match, "fill": fill, "centre": middle}
                | {"spread": width if width < math.inf else None}
                for (axis, match, fill), middle, width in zip(
                    encoder.columns, centre, spread, strict=True
                )
            ]
            return {"columns": columns, "scores": weights}
    raise InputError(
        "This predictor holds your own models or functions, which cannot be saved as JSON. It "
        "must be pickled instead, as with cloudpickle.dump(predictor, file)."
    )


def read_fields(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The keywords of a Predictor."""
    with naming(source := Path(path).expanduser()), text_of(read_bytes(source)) as stream:
        text = stream.read()
        try:
            fields = json.loads(text)
            version = fields[MARK]
        except (ValueError, RecursionError, KeyError, TypeError):
            raise InputError(
                "This file is not a predictor. Write one with --export or `save`."
            ) from None
        if version != FORMAT:
            raise InputError(
                f"It has format {version}, and this selfplay reads {FORMAT}. Upgrade it."
            )
        try:
            return _Reader(fields).keywords()
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise InputError(f"The predictor is damaged: {cause}. Export it again.") from None


class _Reader:
    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields, self._actions = fields, tuple(map(str, fields["actions"]))
        self._inputs = tuple(map(_input, fields["features"]))
        places = {feature.name: axis for axis, feature in enumerate(self._inputs)}
        self._axes = {name: places[name] for name in fields["seen"]}

    def keywords(self) -> dict[str, Any]:
        fields, seen = self._fields, tuple(self._axes.values())
        known = {"actions": self._actions, "inputs": self._inputs, "seen": seen}
        if "table" in fields:
            shape = *(self._inputs[axis].size for axis in seen), len(self._actions)
            mix: dict[str, Any] = {"table": _probabilities(_numbers(fields["table"], shape))}
        else:
            written = fields["policies"]
            weights = _probabilities(
                _numbers([entry["weight"] for entry in written], (len(written),))
            )
            rules = map(Rule, weights.tolist(), (str(entry["rule"]) for entry in written))
            mix = {"rules": tuple(rules), "policies": tuple(map(self._policy, written))}
        return {**known, **mix, "distance": float(fields["distance"])}

    def _policy(self, entry: dict[str, Any]) -> Any:
        if "action" in entry:
            return Leaf(self._action(entry["action"]))
        if "line" in entry:
            first, second = (self._axes[name] for name in entry["features"])
            return Line((first, second), _numbers(entry["line"], (3,)))
        if "scores" in entry:
            return self._scores(entry["columns"], entry["scores"])
        axis = self._axes[entry["feature"]]
        if "cuts" in entry:
            actions = np.array([*map(self._action, entry["actions"])])
            return Switches(axis, _numbers(entry["cuts"], (len(actions) - 1,)), actions)
        split = Split(axis, float(entry["is" if "is" in entry else "below"]), "is" in entry)
        return Branch(split, self._policy(entry["then"]), self._policy(entry["else"]))

    def _scores(self, columns: list[dict[str, Any]], scores: Any) -> Scores:
        encoded = tuple(
            Encoded(
                self._axes[column["feature"]],
                None if column["is"] is None else float(column["is"]),
                float(column["fill"]),
            )
            for column in columns
        )
        centre = np.array([float(column["centre"]) for column in columns])
        spread = np.array([float(column["spread"] or math.inf) for column in columns])
        return Scores(
            Encoder(encoded),
            centre,
            spread,
            _numbers(scores, (len(self._actions), len(columns) + 1)),
        )

    def _action(self, action: Any) -> int:
        if action not in range(len(self._actions)):
            raise ValueError(f"there is no action {action!r}")
        return int(action)


def _input(entry: dict[str, Any]) -> Input:
    labels = tuple(map(str, entry["labels"])) if "labels" in entry else None
    numbers, edges = (
        tuple(map(float, entry[k])) if k in entry else None for k in ("numbers", "edges")
    )
    return Input(str(entry["name"]), labels, numbers, edges)


def _numbers(given: Any, shape: tuple[int, ...]) -> Floats:
    if (numbers := finite_floats(given, "A list")).shape != shape:
        raise ValueError(f"a list has the shape {numbers.shape}, and needs {shape}")
    return numbers


def _probabilities(numbers: Floats) -> Floats:
    if (numbers < 0).any() or not np.allclose(numbers.sum(-1), 1, rtol=0, atol=1e-6):
        raise ValueError("its probabilities do not sum to 1")
    return numbers
