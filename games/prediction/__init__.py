"""Strategies as functions of new rows, and how they do on rows that were held out."""
