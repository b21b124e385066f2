"""sp.classify and sp.regress."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from selfplay.classification.adversaries import ADVERSARIES, Adversary, adversary_of
from selfplay.classification.outcome import Outcome
from selfplay.classification.own import is_adversary
from selfplay.classification.runs import Run
from selfplay.classification.script import Script
from selfplay.classification.targets import DEFAULT_LEVELS
from selfplay.common.arrays import MAX_ENTRIES
from selfplay.common.errors import InputError, unknown
from selfplay.common.options import whole_number
from selfplay.common.progress import Watcher
from selfplay.common.quick_copies import fresh_copy
from selfplay.common.user_code import is_reference, load_reference
from selfplay.games.tables.cells.options import Reading
from selfplay.live.hypotheses import axes_of, split_features
from selfplay.live.options import Options, Seeds

DEFAULT_ROUNDS = 4096
_READING = ("header", "decimal", "separator")
_ON_TABLES = ("ignore", "shuffle", *_READING)


def classify(data: Any, label: Any = None, **keywords: Any) -> Outcome:
    """Run a learner over rows or against an adversary, and compare it with the best of its class.

    data: a file, a data frame, an array [row, feature], or an adversary.
    label: the column to predict, or the labels themselves. A file's columns count from 1.

    The keywords:

    learner: a name with options, or a learner of your own. By default the kind of EStochAd that
        can play the class.
    policies: the class to compete with: a name such as "trees:2", a scikit-learn classifier, or
        a class of your own. It is "stumps" by default.
    feedback: "full" shows the true label; "bandit" only whether the prediction was right.
    features, ignore: the columns to use, or to leave out. By default all but the label are used.
    shuffle: play the rows in an order drawn from the seed.
    rounds: how many to play. By default all the rows, or 4,096 against an adversary.
    seed: decides the shuffle and all draws.
    header, decimal, separator: as in `load_game`, for a file that leaves them in doubt.

    >>> x = np.random.default_rng(0).random((1000, 3))
    >>> outcome = sp.classify(x, x[:, 1] > 0.7)
    >>> outcome.learner, outcome.best_in_class, outcome.mistakes < 200
    ('estochad', 0, True)
    """
    run, adversary = _run(keywords), _adversary(data, label)
    if adversary is None:
        from selfplay.classification.data import for_classifying  # pandas is slow to import

        return _over_rows(run, data, label, keywords, for_classifying)
    options = run.options
    on_tables = [options.features, *map(keywords.get, _ON_TABLES)]
    if label is not None or any(on_tables) or keywords.get("header") is False:
        raise InputError(
            "An adversary makes its own inputs and labels. Leave out the label, the features to "
            "use or ignore, shuffling, and the options on reading a file."
        )
    rounds = DEFAULT_ROUNDS if options.rounds is None else options.rounds
    rounds = whole_number(rounds, "rounds", 1, MAX_ENTRIES)
    if not isinstance(adversary, Adversary):
        return run.on_own(adversary, rounds)
    kind, wanted = split_features(options.policies, None, options.agent)
    rng = np.random.default_rng(Seeds.of(options.seed).environment)
    script = fresh_copy(adversary).script(rounds, rng)
    return run.on_script(script.narrowed(axes_of(script.features, wanted)), kind)


def regress(
    data: Any,
    target: Any,
    *,
    loss: str = "absolute",
    levels: int = DEFAULT_LEVELS,
    span: tuple[float, float] | None = None,
    **keywords: Any,
) -> Outcome:
    """Predict a quantity, with piecewise-constant predictors whose values lie on a grid.

    loss: "absolute" or "squared".
    levels: how many evenly spaced values the grid has.
    span: its lowest and highest value. By default those of the target.
    The other keywords are `classify`'s.

    >>> x = np.random.default_rng(0).random(1000)
    >>> outcome = sp.regress(x, np.where(x < 0.5, 10, 30), levels=3, policies="thresholds")
    >>> outcome.best_in_class, sorted(set(outcome.predictions.tolist()))
    (0, [10.0, 20.0, 30.0])
    """
    from selfplay.classification.data import for_regression

    run = _run(keywords)
    if _adversary(data, target) is not None:
        raise InputError("Regression needs a table of data. An adversary has losses of its own.")
    script_of = partial(for_regression, loss=loss, count=levels, span=span)
    return _over_rows(run, data, target, keywords, script_of)


def _run(keywords: Mapping[str, Any]) -> Run:
    return Run(Options.of(keywords, (*_ON_TABLES, "watcher")), keywords.get("watcher") or Watcher())


def _adversary(data: Any, label: Any) -> Any:
    """The adversary that `data` is or names, or None if it is a table."""
    if not isinstance(data, str):
        return data if isinstance(data, Adversary) or is_adversary(data) else None
    if is_reference(data):
        return load_reference(data)
    family = data.strip().partition(":")[0]
    if os.path.isfile(data) and (label is not None or family not in ADVERSARIES):
        return None
    if family in ADVERSARIES:
        return adversary_of(data)
    if label is None and family.isalpha() and len(family) > 1:
        raise unknown("file or adversary", data, ADVERSARIES)
    return None


def _over_rows(
    run: Run, data: Any, label: Any, keywords: Mapping[str, Any], script_of: Callable[..., Script]
) -> Outcome:
    from selfplay.classification.data import Source

    options, ignored = run.options, keywords.get("ignore", ())
    kind, wanted = split_features(options.policies, options.features, options.agent)
    ignored = [ignored] if isinstance(ignored, str | int) else ignored
    reading = Reading.of({name: keywords.get(name) for name in _READING})
    script = script_of(Source(data, label, wanted, list(map(str, ignored)), reading))
    count = len(script.x)
    rng = np.random.default_rng(Seeds.of(options.seed).environment)
    order = rng.permutation(count) if keywords.get("shuffle") else np.arange(count)
    if options.rounds is not None:
        order = order[: whole_number(options.rounds, "For this table, rounds", 1, count)]
    return run.on_script(script.reordered(order), kind)
