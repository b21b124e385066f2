"""What a league or a comparison found, in words."""

import math

from selfplay.analysis.leagues import (
    BETTER,
    NO_BOUND,
    NOT_BETTER,
    Certificate,
    Decision,
    Mix,
    Played,
)
from selfplay.common.text import counted, listed, number, percent, span


def headline(league: Certificate) -> str:
    ours, theirs = _mix(league.mix), _mix(league.opponent_mix)
    if league.mixes:
        ours, theirs = "the mixes below", "the opponents' mixes"
    if league.bound >= NO_BOUND:
        guess = "are " if league.mixes else "is "
        guess += ours + f", against {theirs}" * (league.has_two_sides and not league.mixes)
        return (
            f"The best guess{'es' * bool(league.mixes)} {guess}. There is no certificate: "
            f"{counted(league.battles, 'battle')} are too few to prove a useful bound"
            f"{f', given that {len(league.failures):,} more failed' * bool(league.failures)}."
        )
    rivals = " that finished" * bool(league.retired)
    routed = ", even if chosen by context" * bool(league.mixes)
    if league.has_two_sides:
        low, high = _value_ends(league)
        return (
            f"With 95% confidence, the value of the game is from {low} to {high}. By playing "
            f"{ours}, the entrants get at least {low} against every opponent{rivals}{routed}. "
            f"No entrant{rivals} gets more than {high} against {theirs}."
        )
    among = f" among the {len(league.sides['a']):,} that finished" * bool(league.retired)
    margin = f" by more than {league.bound:g}" * (league.bound > 0)
    return (
        f"With 95% confidence, no entrant{among} beats {ours}{margin}{routed}: none would score "
        f"over {50 + 100 * league.bound:g}% {'on average' if league.mixes else 'against it'}."
    )


def _mix(mix: Mix) -> str:
    return f"the mix of {members(mix)}" if len(mix) > 1 else members(mix)


def members(mix: Mix) -> str:
    shares = [f"{name} ({percent(weight)})" for name, weight in mix.items()]
    return listed(shares) if shares[1:] else str(*mix)


def value_span(league: Certificate) -> str:
    return " to ".join(_value_ends(league))


def _value_ends(league: Certificate) -> tuple[str, str]:
    """Rounded outwards, so that what is printed is proved too."""
    unit = 10.0 ** math.floor(math.log10((league.results[1] - league.results[0]) / 1000))
    low, high = round(league.value_low / unit, 6), round(league.value_high / unit, 6)
    return number(unit * math.floor(low), 12), number(unit * math.ceil(high), 12)


def league_caveats(league: Certificate) -> list[str]:
    missed = league.within is not None and not league.certified
    said = [f"The bound that was asked for, {league.within}, was not proved."] * missed
    if league.context_gain:
        side, gain = league.context_gain
        who = "an opponent" if side == "b" else "an entrant" if league.has_two_sides else "a rival"
        said.append(
            f"Choosing by context would clearly do better. The bound does not cover {who} that is "
            f"picked for each context, which would gain about {gain:.2g} of the range. For a mix "
            "in each context, give by_context=True or --by-context."
        )
    return said


def verdict_sentence(decision: Decision) -> str:
    low, high = (number(end) for end in decision.hypotheses)
    lead = f"Its lead is {elo_text(decision)} after {counted(decision.battles, 'battle')}."
    if decision.verdict == BETTER:
        return f"The new entrant is better: a lead of {low} Elo or less was rejected. {lead}"
    if decision.verdict == NOT_BETTER:
        return f"The new entrant is not better: a lead of {high} Elo or more was rejected. {lead}"
    why = "failed battles hide" if max(decision.steps[-1][1:]) < 0 and decision.failures else ""
    return (
        f"Undecided: {why or 'the battles are too few to show'} whether the new entrant leads by "
        f"{low} Elo or by {high}. {lead}"
    )


def elo_text(decision: Decision) -> str:
    interval = span(decision.elo_low, decision.elo_high, elo)
    return f"{elo(decision.elo)} Elo (95% interval {interval})"


def elo(points: float) -> str:
    size = "∞" if math.isinf(points) else f"{abs(points):.{int(abs(points) < 10)}f}"
    return f"{'−' if points < 0 else '+'}{size}"


def decision_details(decision: Decision) -> list[str]:
    low, high = decision.hypotheses
    rejected = {BETTER: low, NOT_BETTER: high}.get(decision.verdict, math.nan)
    return [
        f"The interval still includes {number(rejected)}, because each of its ends allows an error "
        "of 2.5%, and the verdict one of 5%."
    ] * (decision.elo_low < rejected < decision.elo_high)


def caveats(played: Played) -> list[str]:
    said = ["It was stopped early. Run it again to go on."] * (not played.ended)
    return said + [unchecked_sentence(played)] * bool(played.unchecked)


def unchecked_sentence(played: Played) -> str:
    return (
        f"No replay could confirm the stored results, so {unchecked_phrase(played)}. If whatever "
        "plays the battles has changed since then, choose another folder for the results."
    )


def unchecked_phrase(played: Played) -> str:
    since = played.unchecked_since
    when = f"{since[:10]} {since[11:16]} UTC and later" if since else "selfplay 0.3 and later"
    verb = "was" if played.unchecked == 1 else "were"
    return f"{counted(played.unchecked, 'battle')} from {when} {verb} reused unchecked"
