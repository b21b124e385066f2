"""Who is best: the methods, and one Ranking for a tournament and for a file of results."""
