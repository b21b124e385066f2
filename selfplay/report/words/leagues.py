"""A league's mix and its certificate, in words."""

from selfplay.analysis.ranking.league import LeagueRanking
from selfplay.common.text import counted, listed, percent
from selfplay.report.words.rankings import about_dropouts


def headline(league: LeagueRanking) -> str:
    members = [f"{name} ({percent(weight)})" for name, weight in league.mix.items()]
    mix = f"the mix of {listed(members)}" if members[1:] else str(*league.mix)
    among = f" among the {len(league.finishers):,} that finished" * bool(league.dropouts)
    if league.bound >= 0.5:
        return f"The best guess is {mix}, but {counted(league.battles, 'battle')} prove nothing."
    margin = f" by more than {league.bound:g}" * (league.bound > 0)
    return (
        f"With 95% confidence, no entrant{among} beats {mix}{margin}: none would score over "
        f"{50 + 100 * league.bound:g}% against it. That took {counted(league.battles, 'battle')}."
    )


def caveats(league: LeagueRanking) -> list[str]:
    missed = league.within is not None and not league.certified
    unproved = [f"The bound that was asked for, {league.within}, was not proved."] * missed
    return unproved + failure_notices(league)


def failure_notices(league: LeagueRanking) -> list[str]:
    reasons = {one.agent: one.reason for one in league.dropouts}
    others = [one for one in league.failures if not {one.a, one.b} & reasons.keys()]
    notices = list(about_dropouts(reasons))
    if others:
        notices.append(
            f"{counted(len(others), 'other battle' if reasons else 'battle')} failed, which the "
            f"bound counts against the mix. The first was {others[0].which}: {others[0].error}"
        )
    return notices
