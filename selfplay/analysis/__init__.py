"""What an experiment shows: estimates across seeds, verdicts, rates and rankings."""

from selfplay.analysis.summary import Summary, summarise

__all__ = ["Summary", "summarise"]
