"""A strategy for people to read."""
