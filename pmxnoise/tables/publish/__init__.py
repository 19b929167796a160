"""The perturbed table, and what may be said about it."""
