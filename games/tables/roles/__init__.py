"""What each column means: who played, in which context, and with what outcome."""
