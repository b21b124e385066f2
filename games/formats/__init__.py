"""Formats with a fixed grammar, to read and to write."""
