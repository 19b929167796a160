"""How things show themselves: cards, figures and explorers. Nothing here knows a domain type."""

from pmxnoise.display.card import Card, Notice, Shown, Table
from pmxnoise.display.words import counted, digits, noisy, percent

__all__ = ["Card", "Notice", "Shown", "Table", "counted", "digits", "noisy", "percent"]
