"""Online classification, regression and bandits: a learner against a table or an adversary."""
