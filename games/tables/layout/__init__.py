"""Where things stand in a table: its header, a grid's names and numbers, and summary lines."""
