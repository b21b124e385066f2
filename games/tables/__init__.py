"""Tables as people save them: first their cells, then their layout, then each column's role."""
