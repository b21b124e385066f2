"""Which entrant keeps failing, so that it should be retired."""

import math

import numpy as np
from scipy.special import betaln

from selfplay.leagues.table import Table

# An entrant is retired once so many of its battles have failed, and this share of them.
LEAST_FAILURES, FAILING_SHARE = 6, 0.2
RETIRING_ODDS = 50  # for each entrant: the Bayes factor that its rate of failure is its own


def failing_entrant(table: Table) -> int | None:
    """Who fails in every battle, or clearly more often than battles without it do.

    Its worst opponent is left aside, since that may be to blame, unless it has no other.
    """
    if not table.failed.any():
        return None
    meets = table.meets
    failed, battles = table.failed * meets, table.seats * table.finished.sum(0) * meets
    worst, has_others = (np.arange(len(meets)), failed.argmax(1)), meets.sum(1) > 1
    failures, tries = (counts.sum(1) - counts[worst] * has_others for counts in (failed, battles))
    suspect = int((failures / (tries + 1)).argmax())
    if failures[suspect] < max(LEAST_FAILURES, FAILING_SHARE * (tries[suspect] + 1)):
        return None
    its = np.array([failures[suspect], tries[suspect]])
    others = np.array([counts.sum() / 2 - counts[suspect].sum() for counts in (failed, battles)])
    always = failed[suspect].sum() == battles[suspect].sum() >= 2 * LEAST_FAILURES
    evidence = [_log_evidence(*counts / table.seats) for counts in (its, others, its + others)]
    odds = math.log(RETIRING_ODDS * table.active.sum())
    clearly = always or evidence[0] + evidence[1] - evidence[2] >= odds
    more_often = its[0] * others[1] > others[0] * its[1]
    return suspect if clearly and more_often else None


def _log_evidence(failures: float, pairings: float) -> float:
    """For one unknown rate of failure. A pairing counts once: a seed may fail in both seats."""
    return float(betaln(1 + failures, 1 + pairings - failures))
