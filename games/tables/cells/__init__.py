"""A file's or a data frame's cells, and what a column of them holds."""
