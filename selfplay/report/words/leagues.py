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
    said = ["The league was stopped early. Run it again to go on."] * (not league.ended)
    said += [f"The bound that was asked for, {league.within}, was not proved."] * missed
    return said + [unchecked_sentence(league)] * bool(league.unchecked)


def unchecked_sentence(league: LeagueRanking) -> str:
    return (
        f"The simulator did not repeat its stored battles, so {unchecked_phrase(league)}. If it "
        "has changed since then, choose another folder for the results."
    )


def unchecked_phrase(league: LeagueRanking) -> str:
    since = league.unchecked_since
    when = f"{since[:10]} {since[11:16]} UTC and later" if since else "selfplay 0.3 and later"
    verb = "was" if league.unchecked == 1 else "were"
    return f"{counted(league.unchecked, 'battle')} from {when} {verb} reused unchecked"
