"""One run of a learner against a script or a user's adversary, judged against its whole class."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from selfplay.agents.base import Agent
from selfplay.agents.classifiers.base import NoFitError
from selfplay.agents.classifiers.voting import Voter
from selfplay.agents.rules.features import FeatureAgent
from selfplay.classification.outcome import Outcome, checkpoints, hindsight
from selfplay.classification.own import OwnAdversary
from selfplay.classification.runner import Runner
from selfplay.classification.script import Script
from selfplay.common.arrays import Floats, Ints
from selfplay.common.errors import InputError
from selfplay.common.generators import GlobalGenerators
from selfplay.common.progress import Watcher
from selfplay.common.user_code import working_folder_kept
from selfplay.games.policies.base import PolicyClass
from selfplay.live.hypotheses import Hypotheses
from selfplay.live.options import Options
from selfplay.live.vocabulary import from_codes


@dataclass(frozen=True)
class Run:
    options: Options
    watcher: Watcher

    def on_script(self, script: Script, policies: object) -> Outcome:
        rounds, actions = script.losses.shape
        hypotheses = Hypotheses(policies, script.features, actions, script.words)
        finite, cells = _finite(hypotheses, script)
        try:
            with self._isolated():
                labelled = script.loss == "zero-one"
                runner = Runner(self.options, hypotheses, finite, rounds, labelled)
                agent = runner.agent
                if runner.knows_points:
                    x, shown = finite.view.grid.points[cells], cells
                    notes = _foresight(agent, script, finite)
                else:
                    words = script.words if isinstance(agent, FeatureAgent) else ()
                    x, shown, notes = from_codes(script.x, words), np.zeros_like(cells), []
                played = runner.play(script, x, shown, partial(self.watcher.advance, total=rounds))
        except NoFitError as error:
            row = script.order[error.round - 1]
            place = "" if script.lines is None else f"line {script.lines[row]}"
            raise NoFitError(error.learner, error.round, place) from None
        best = hindsight(finite, cells, played.losses)
        curves = played.predictions, played.suffered, best
        return self._outcome(agent, script, finite, *curves, notes)

    def on_own(self, adversary: object, rounds: int) -> Outcome:
        with self._isolated():
            opponent = OwnAdversary(adversary, replace(self.options, rounds=rounds))
            script, predictions, suffered = opponent.play(
                partial(self.watcher.advance, total=rounds)
            )
        finite, cells = _finite(opponent.hypotheses, script)
        best, agent = hindsight(finite, cells, script.losses), opponent.agent
        return self._outcome(agent, script, finite, predictions, suffered, best, [])

    @contextmanager
    def _isolated(self) -> Iterator[None]:
        """The seed decides the global draws of users' code too, and the caller's are left alone."""
        with GlobalGenerators(self.options.seed).in_use(), working_folder_kept():
            yield

    def _outcome(
        self,
        agent: Agent,
        script: Script,
        finite: PolicyClass,
        predictions: Ints,
        suffered: Floats,
        best: Floats,
        notes: list[str],
    ) -> Outcome:
        stops = checkpoints(len(suffered))
        if not finite.exact:
            notes.append(
                f"The search of {finite.name} is a heuristic, and may miss its best hypothesis. "
                "So the best in class is an upper bound, and the regret is a lower bound."
            )
        return Outcome(
            learner=agent.name,
            policies=finite.name,
            features=script.features,
            feedback=self.options.feedback,
            loss=script.loss,
            seed=self.options.seed,
            predictions=predictions if script.answers is None else script.answers[predictions],
            order=script.order,
            checkpoints=stops,
            loss_curve=suffered.cumsum()[stops - 1] * script.unit,
            best_curve=best * script.unit,
            exact=finite.exact,
            within_class=not agent.reads_x,
            read=script.read,
            notes=(*script.notes, *notes),
        )


def _finite(hypotheses: Hypotheses, script: Script) -> tuple[PolicyClass, Ints]:
    """The class on every input that the script could hold, and the cell of each round."""
    x = script.x if script.points is None else np.vstack([script.x, script.points])
    finite, cells = hypotheses.on_points(x)
    return finite, cells[: len(script.x)]


def _foresight(agent: Agent, script: Script, finite: PolicyClass) -> list[str]:
    """A note, if being told the set of inputs in advance can help the learner."""
    blind = isinstance(agent, Voter) and not agent.by_majority
    if blind or script.points is not None or finite.per_signal:
        return []
    if script.secret:
        raise InputError(
            f"{agent.name} must be told the set of inputs in advance, which would reveal this "
            "adversary's hidden choices. Use estochad, estochad+, erm or consistent, on a class "
            "such as stumps."
        )
    return [
        f"{agent.name} needs a finite class, so it was told the set of inputs in advance, without "
        "their order or labels."
    ]
