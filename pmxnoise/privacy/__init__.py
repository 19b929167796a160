"""Differential privacy without a domain: noise, budgets, estimators and the neighbours test."""
