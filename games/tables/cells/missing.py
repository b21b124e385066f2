"""How people write that a value is missing, as patterns for a whole cell."""

# These are nobody's name.
NEVER_A_NAME = r"(?i:\?+|#?N/A|NaN|<NA>)"
# These may be an action's name, so the rest of the table has to tell.
SELDOM_A_NAME = r"(?i:NA|null|-+)"
# Where a number should be, so do a few more, and so does an empty cell.
NO_NUMBER = rf"|{NEVER_A_NAME}|{SELDOM_A_NAME}|(?i:[–—.]|#NA|none)"
# What stands on the diagonal of a chart.
NO_RESULT = rf"{NO_NUMBER}|[xX×*\\/]"
# In place of a result, for a game that was not played to its end.
UNFINISHED = (
    rf"{NO_NUMBER}|\*|(?i:unfinished|ongoing|pending|postponed|abandoned|cancell?ed|void|tbd|"
    r"no result|p ?- ?p|[-–?] ?[-–:] ?[-–?])"
)
