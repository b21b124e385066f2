"""Learners that read the opponent's current mixed strategy, and play a best response to it."""
