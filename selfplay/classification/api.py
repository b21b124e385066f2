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
    """Run an online classifier over rows of data or against an adversary, and measure its regret.

    In each round the learner sees an input, predicts its label, and gets feedback.
    docs/reference/classification.md lists the learners and the adversaries.

    Args:
        data: A file, a data frame, an array [row, feature], or an adversary. An adversary is a name
            such as "noisy:noise=0.2", an object of your own, or "file.py:Name".
        label: The column to predict, or the labels themselves. A file's columns may be given by
            their numbers, from 1. Leave it out for an adversary.
        **keywords: Any of the keyword arguments below.

    Keyword Args:
        learner: A built-in learner with any options, or one of your own. The default is the version
            of EStochAd that suits the feedback and the class.
        policies: The hypothesis class that the regret is measured against. It is a name such as
            "trees:2", a list of hypotheses, a scikit-learn classifier or a class of your own. The
            default is "stumps".
        feedback: "full", the default, shows the learner the true label. "bandit" shows only whether
            its prediction was right.
        features, ignore: The columns to use, or to leave out. By default all but the label are
            used.
        shuffle: Whether to play the rows in a random order. EStochAd's guarantee needs independent
            inputs, so shuffle a sorted file.
        rounds: The number of rounds. The default is all the rows, or 4,096 against an adversary.
        seed: The seed of the shuffle and of all other random draws, 0 by default.
        header, decimal, separator: How to read a file, as in `sp.load_game`.

    Returns:
        An `Outcome`, with the predictions, the mistakes and the regret.

    Example:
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
    """Run online regression over rows of data, and measure its regret.

    The learner chooses each prediction from a grid of evenly spaced values.

    Args:
        data: A file, a data frame, or an array [row, feature].
        target: The column to predict, or the values themselves.
        loss: "absolute" or "squared", for the error in the target's units.
        levels: The number of values in the grid.
        span: The least and the greatest value of the grid. By default they are the target's.
        **keywords: The keyword arguments of `sp.classify`.

    Returns:
        An `Outcome`. Its regret is against the best hypothesis that predicts values of the grid.

    Example:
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
