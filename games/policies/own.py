"""Classes whose best response is the user's: a method of their own, or a scikit-learn model."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from selfplay.common.arrays import Floats, Ints, finite_floats
from selfplay.common.errors import InputError
from selfplay.common.generators import GlobalGenerators
from selfplay.common.text import exact
from selfplay.common.user_code import working_folder_kept
from selfplay.games.contexts import Contexts, Feature, View
from selfplay.games.policies.base import Dimension, PolicyClass, Response
from selfplay.games.policies.encoding import Encoder
from selfplay.games.policies.listed import Listed, checked_actions, from_list
from selfplay.games.policies.trees.tree import Leaf
from selfplay.games.policies.wording import action_name, round_between, shares_text

_READABLE_DEPTH = 4


def is_own(given: Any) -> bool:
    return any(hasattr(given, method) for method in ("policies", "best_response", "fit"))


def from_own(given: Any, view: View) -> PolicyClass:
    """A user's class or object, which has one of these methods:

    policies(x, actions): every way in which the class acts on x[point, feature], [policy, point].
    best_response(x, costs): a cheap policy's action at each point, given costs[point, action].
    fit(x, y, sample_weight): that of a scikit-learn classifier.

    In place of a policy's actions, the first two may give the function of x that takes them.
    """
    name = getattr(given, "__name__", type(given).__name__)
    with _running(name):
        user_object = given() if isinstance(given, type) else given
        lists = hasattr(user_object, "policies")
        policies = (
            list(user_object.policies(view.contexts.values.copy(), view.actions)) if lists else []
        )
    if lists:
        return _listed(user_object, policies, view, name)
    if hasattr(user_object, "best_response"):
        return OwnOracle(name, view, user_object)
    return Estimators.of(user_object, view)


def _listed(user_object: Any, policies: list[Any], view: View, name: str) -> Listed:
    dimension = getattr(user_object, "dimension", None)
    if not policies or not all(map(callable, policies)):
        return from_list(policies, view, name, dimension)
    functions = [OwnPolicy(name, function, view.seen, view.actions) for function in policies]
    table = np.array([function.act(view.grid.values) for function in functions])
    return replace(
        from_list(table[:, view.first_cells], view, name, dimension),
        function_of=partial(_first_alike, functions, table),
        on_view=partial(from_own, user_object),
    )


def _first_alike(functions: list["OwnPolicy"], table: Ints, actions: Ints) -> "OwnPolicy":
    return functions[int((table == actions).all(1).argmax())]


class OwnPolicy(NamedTuple):
    """A user's function of the features that its player sees."""

    name: str
    function: Any
    seen: tuple[int, ...]
    actions: int

    def act(self, x: Floats) -> Ints:
        with _running(self.name):
            answer = self.function(x[:, self.seen])
        return _one_each(answer, len(x), self.actions, f"A policy of {self.name}")

    def describe(self, contexts: Contexts, actions: tuple[str, ...]) -> str:
        return shares_text(self.act(contexts.values), actions)


def _one_each(answer: Any, rows: int, actions: int, what: str) -> Ints:
    taken = finite_floats(answer, what)
    if taken.shape != (rows,):
        raise InputError(
            f"{what} has shape {taken.shape}. It must hold one action for each of the {rows:,} "
            "rows of x."
        )
    return checked_actions(taken, actions)


@cache
def _fixed_draws() -> GlobalGenerators:
    return GlobalGenerators(0)


@contextmanager
def _running(name: str) -> Iterator[None]:
    """Seed the global generators for the user's code, so that V and matches are reproducible."""
    try:
        with _fixed_draws().in_use(keep_draws=False), working_folder_kept():
            yield
    except Exception as error:
        raise InputError(
            f"The policy class {name} failed: {type(error).__name__}: {error}"
        ) from error


@dataclass(frozen=True, eq=False)
class OwnOracle(PolicyClass):
    """It is taken for a heuristic unless the object has `exact = True`."""

    own: Any

    @property
    def exact(self) -> bool:
        return getattr(self.own, "exact", False) is True

    @property
    def user_object(self) -> Any:
        return self.own

    @property
    def dimension(self) -> Dimension:
        bound = super().dimension
        return bound._replace(value=min(bound.value, getattr(self.own, "dimension", bound.value)))

    def best_response(self, costs: Floats) -> Ints:
        return self.responses(costs)[0].actions

    def responses(self, costs: Floats) -> list[Response]:
        view, what = self.view, f"The best response of {self.name}"
        with _running(self.name):
            answer = self.own.best_response(view.contexts.values.copy(), view.total(costs) / 1)
        if callable(answer):
            policy = OwnPolicy(self.name, answer, view.seen, view.actions)
            return [Response(policy.act(view.grid.values), policy)]
        return [Response(_one_each(answer, view.signal_count, view.actions, what)[view.signals])]


class Fitted(NamedTuple):
    """A fitted classifier as a policy."""

    model: Any
    encoder: Encoder

    def act(self, x: Floats) -> Ints:
        return np.asarray(self.model.predict(self.encoder(x)), dtype=np.int64)

    def describe(self, contexts: Contexts, actions: tuple[str, ...]) -> str:
        if hasattr(self.model, "tree_") and self.model.get_depth() <= _READABLE_DEPTH:
            text = self._subtree(0, contexts, actions)
            return text if self.model.get_depth() and text.startswith("if ") else f"always {text}"
        return f"a {type(self.model).__name__}: {shares_text(self.act(contexts.values), actions)}"

    def _subtree(self, node: int, contexts: Contexts, actions: tuple[str, ...]) -> str:
        tree = self.model.tree_
        sides = tree.children_left[node], tree.children_right[node]
        if sides[0] < 0:
            return action_name(actions[self.model.classes_[tree.value[node].argmax()]])
        low, high = (self._subtree(side, contexts, actions) for side in sides)
        if low == high:
            return low
        column, cut = self.encoder.columns[tree.feature[node]], tree.threshold[node]
        if column.match is None:
            test, yes, no = _at_most(contexts.features[column.axis], cut, column.fill), low, high
        else:
            test, yes, no = column.name(contexts)[1:-1], high, low
        return f"if {test} then {f'({yes})' if yes.startswith('if ') else yes}, else {no}"


def _at_most(feature: Feature, cut: float, fill: float) -> str:
    """The test of scikit-learn's trees, which see x in 32 bits, and `fill` if it is missing."""
    values = np.sort(feature.coordinates)[feature.has_missing :]
    rank = int((values.astype(np.float32).astype(float) <= cut).sum())
    if rank in (0, len(values)):
        return f"{feature.name} is {'not ' * bool(rank)}missing"
    with_missing = feature.has_missing and float(np.float32(fill)) <= cut
    between = round_between(*values[rank - 1 : rank + 1].tolist())
    return f"{feature.name} < {exact(between)}{' or missing' if with_missing else ''}"


@dataclass(frozen=True, eq=False)
class Estimators(PolicyClass):
    """Whatever a scikit-learn classifier can be fitted to, and the constant policies."""

    estimator: Any
    weights_keyword: str
    reads_text = True

    @classmethod
    def of(cls, given: Any, view: View) -> PolicyClass:
        from sklearn.base import clone, is_classifier
        from sklearn.utils.validation import has_fit_parameter

        name, last, keyword = " ".join(repr(given).split()), given, "sample_weight"
        if hasattr(given, "steps"):  # a pipeline passes the weights to its last step
            step, last = given.steps[-1]
            keyword = f"{step}__{keyword}"
        with _running(name):
            estimator, usable = clone(given), is_classifier(last)
        if not usable or not has_fit_parameter(last, "sample_weight"):
            raise InputError(
                f"{name} cannot be a policy class. That takes a classifier whose fit has "
                "sample_weight, such as DecisionTreeClassifier or LogisticRegression."
            )
        # Work in other threads or processes would escape the global generators' seed.
        parameters = estimator.get_params().items()
        estimator.set_params(
            **{k: 0 for k, v in parameters if k.endswith("random_state") and v is None}
        )
        return cls(name, view, estimator, keyword)

    @property
    def exact(self) -> bool:
        return False

    @property
    def user_object(self) -> Any:
        return self.estimator

    @cached_property
    def _encoded(self) -> tuple[Encoder, Floats]:
        encoder = Encoder.of(self.view)
        return encoder, encoder(self.view.grid.values[self.view.first_cells])

    def best_response(self, costs: Floats) -> Ints:
        return self.responses(costs)[0].actions

    def responses(self, costs: Floats) -> list[Response]:
        """Reduce to weighted classification: one example for each row and action.

        An example's weight is the cost that its action saves, compared with the row's worst action.
        """
        view, (encoder, x) = self.view, self._encoded
        costs = view.total(costs)
        savings = costs.max(1, keepdims=True) - costs
        rows, labels = savings.nonzero()
        constant = Leaf(int(costs.sum(0).argmin()))
        found = [Response(constant.act(x), constant)]
        if x.size and len(np.unique(labels)) > 1:
            with _running(self.name):
                try:
                    model = self._fitted(x[rows], labels, savings[rows, labels])
                    actions = model.predict(x).astype(np.int64)
                    found.append(Response(actions, Fitted(model, encoder)))
                except ValueError:
                    # AdaBoost refuses examples on which nothing beats chance, and cross-validation
                    # refuses a rare label. It is the model's own fault if it fails on easy ones.
                    ranks = x[:, np.ptp(x, axis=0).argmax()].argsort(kind="stable").argsort()
                    self._fitted(x, ranks * view.actions // len(x), np.ones(len(x))).predict(x)
        found.sort(key=lambda response: costs[np.arange(len(x)), response.actions].sum())
        return [Response(actions[view.signals], policy) for actions, policy in found]

    def _fitted(self, x: Floats, labels: Ints, weights: Floats) -> Any:
        from sklearn.base import clone
        from sklearn.exceptions import ConvergenceWarning

        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # it is a heuristic anyway
            keywords = {self.weights_keyword: weights / weights.mean()}
            return clone(self.estimator).fit(x, labels, **keywords)
