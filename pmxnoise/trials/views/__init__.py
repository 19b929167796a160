"""Figures and explorers of the trials engine."""
