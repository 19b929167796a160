"""Both sides of a trade-off in one picture: for a study, for a table, and between the two kinds of promise."""
