"""A league's mix and its certificate, in words."""

from selfplay.analysis.ranking.league import LeagueRanking
from selfplay.common.text import counted, listed, percent


def headline(league: LeagueRanking) -> str:
    members = [f"{name} ({percent(weight)})" for name, weight in league.mix.items()]
    mix = f"the mix of {listed(members)}" if members[1:] else str(*league.mix)
    among = f" among the {len(league.finishers):,} that finished" * bool(league.dropouts)
    if league.bound >= 0.5:
        return f"The best guess is {mix}, but {counted(league.battles, 'battle')} prove nothing."
    margin = f" by more than {league.bound:g}" * (league.bound > 0)
    return (
        f"With 95% confidence, no entrant{among} beats {mix}{margin}: none would score over "
        f"{50 + 100 * league.bound:g}% against it."
    )


def caveats(league: LeagueRanking) -> list[str]:
    missed = league.within is not None and not league.certified
    return [f"The bound that was asked for, {league.within}, was not proved."] * missed
