"""Dosing schedules, and the concentrations and effects that follow from them."""
