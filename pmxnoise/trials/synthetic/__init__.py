"""Simulated subjects, laid out as an event table."""
