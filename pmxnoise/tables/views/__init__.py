"""Figures and explorers of the tables engine."""
