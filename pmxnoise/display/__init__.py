"""How things show themselves: cards, figures and explorers. Nothing here knows a domain type."""

from pmxnoise.display.card import Card, Shown, card_of
from pmxnoise.display.content import Cell, Notice, Table
from pmxnoise.display.drawing.loading import head_start
from pmxnoise.display.render import to_page
from pmxnoise.display.words import apart, at_most, counted, digits, noisy, off_by, percent

__all__ = [
    "Card",
    "Cell",
    "Notice",
    "Shown",
    "Table",
    "apart",
    "at_most",
    "card_of",
    "counted",
    "digits",
    "noisy",
    "off_by",
    "percent",
    "to_page",
]

head_start()
