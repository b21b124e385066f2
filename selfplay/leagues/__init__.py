"""Leagues: any entrants, pairings that we choose, and a mix that provably nobody beats."""

DEFAULT_BATTLE_TIMEOUT = 600.0
DEFAULT_ELO = (0.0, 20.0)
