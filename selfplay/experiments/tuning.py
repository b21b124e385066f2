"""The key `tune`: each sweep plays other games first, and only its best options go on."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace

from selfplay.analysis import Summary, records
from selfplay.analysis.comparisons import Comparison
from selfplay.common.errors import InputError
from selfplay.experiments.design import Design
from selfplay.experiments.plan import Plan, plan_of
from selfplay.experiments.roster import Candidate
from selfplay.report import naming
from selfplay.store.records import Group

# Far from the usual seeds, so that a study can get more of its own and keep its tuning matches.
FIRST_SEED = 10**9

Choice = tuple[Hashable, Hashable]  # a sweep with its opponent, and a combination of settings


class Tuning:
    def __init__(self, design: Design, study: Plan) -> None:
        """`study` has every candidate in it."""
        self._design, self._study, taken = design, study, set(design.seeds)
        others = (seed for seed in itertools.count(FIRST_SEED) if seed not in taken)
        trial = replace(
            design,
            kind="study",
            games=design.tune,
            seeds=tuple(itertools.islice(others, len(taken))),
            judge=study.experiment.judge,
            contest=False,
        )
        whole = plan_of(trial)
        self.plan = whole.only(lambda group: any(whole.candidates[group.a.name, group.b.name]))

    def tuned_study(self, summary: Summary, number: int) -> Plan:
        """`summary` is that of the tuning matches, which are the experiment `number`."""
        finished = {done.group: done for done in summary.groups if done.seeds == done.group.seeds}
        pooled = {member: pool for pool in summary.pooled for member in pool.members or (pool,)}
        tried = self._by_choice(self.plan, summary.experiment.groups)
        chosen, rows = {}, []
        for choice, candidates in tried.items():
            # One that failed in some match cannot be judged by the others.
            whole = {
                c: played for c, played in candidates.items() if all(g in finished for g in played)
            }
            groups = (pooled[finished[group]] for played in whole.values() for group in played)
            if comparison := Comparison.of(summary.experiment, dict.fromkeys(groups)):
                best = comparison.best
                names = best.group.a.name, best.group.b.name
                chosen[choice] = winner = next(c for c in self.plan.candidates[names] if c in whole)
                row = {**winner.record(), **records.conditions(best.group)}
                row |= {"score": best.score.mean, "tried": len(candidates)}
                row |= {"failed": len(candidates) - len(whole), **records.options(best.group)}
                rows.append(records.json_ready(row))
        skipped = dict(self._study.experiment.skipped) | self._untuned(chosen, summary)
        plan = self._keeping(chosen)
        if not plan.experiment.groups:
            what, why = list(skipped.items())[-1]
            raise InputError(f"Nothing is left to play. For example, {what}: {why}")
        games = (group.solved for group in summary.experiment.groups)
        tuning = {
            "experiment": number,
            "games": list(dict.fromkeys(game.family or game.name for game in games)),
            "judged": naming.figure(summary.groups[0]) if summary.groups else "",
            "shared_games": self._shared_games(),
            "tuned": rows,
        }
        experiment = replace(plan.experiment, tuning=tuning, skipped=tuple(skipped.items()))
        return replace(plan, experiment=experiment)

    def likely_study(self, to_play: Callable[[Group], int]) -> Plan:
        """For a dry run: a candidate whose matches are stored was most likely chosen before."""
        tried = self._by_choice(self._study, self._study.experiment.groups)
        return self._keeping(
            {
                choice: min(
                    candidates, key=lambda candidate: sum(map(to_play, candidates[candidate]))
                )
                for choice, candidates in tried.items()
            }
        )

    def _by_choice(
        self, plan: Plan, groups: Iterable[Group]
    ) -> dict[Choice, dict[Candidate, list[Group]]]:
        found: dict[Choice, dict[Candidate, list[Group]]] = defaultdict(lambda: defaultdict(list))
        for group in groups:
            for candidate in filter(None, plan.candidates.get((group.a.name, group.b.name), ())):
                found[candidate.sweep, self._condition(group)][candidate].append(group)
        return found

    def _condition(self, group: Group) -> Hashable:
        """Only the settings that were given, since the default rounds depend on the game."""
        given = (name for name in self._design.settings if name != "measures")
        return group.solved.policies, *(getattr(group.settings, name) for name in given)

    def _keeping(self, chosen: Mapping[Choice, Candidate]) -> Plan:
        def goes_on(group: Group) -> bool:
            a, b, condition = group.a.name, group.b.name, self._condition(group)
            return all(
                any(
                    candidate is None or chosen.get((candidate.sweep, condition)) == candidate
                    for candidate in self._study.candidates[names]
                )
                for names in ([(a, a), (b, b)] if self._design.contest else [(a, b)])
            )

        return self._study.only(goes_on)

    def _untuned(self, chosen: Mapping[Choice, Candidate], summary: Summary) -> dict[str, str]:
        """The sweeps that have no options to go on with, and why."""
        groups, reasons = self._study.experiment.groups, {}
        tried = self._by_choice(self.plan, summary.experiment.groups)
        differing = [trait for trait in naming.varying(groups) if trait != "game"]
        for choice, candidates in self._by_choice(self._study, groups).items():
            if choice not in chosen:
                candidate, (group, *_) = next(iter(candidates.items()))
                tried_groups = {
                    group for played in tried.get(choice, {}).values() for group in played
                }
                errors = (
                    failure.error
                    for failure in summary.experiment.failures
                    if failure.group in tried_groups
                )
                cause = next(errors, None) or next(
                    (why for _, why in self.plan.experiment.skipped), ""
                )
                reason = f"None of its options finished the tuning games. {cause}"
                reasons[naming.name(group, differing, candidate.title)] = reason.strip()
        return reasons

    def _shared_games(self) -> int:
        tuned_on, studied = (
            {loaded.prepared.game.digest for loaded in plan.games}
            for plan in (self.plan, self._study)
        )
        return len(tuned_on & studied)
