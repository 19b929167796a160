"""Guessing games on simulated data. `frame` runs the rounds and keeps the score, and each game gives the rules."""
