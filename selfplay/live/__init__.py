"""A learner outside a match: it acts on one input at a time, and learns when it is told a loss."""
