"""How an object comes to show itself."""

from __future__ import annotations

from pmxnoise.display.content import Content
from pmxnoise.display.render import to_html, to_text


class Shown:
    """Gives HTML and text to any class that describes itself in ``_card``. Others ask for that with `card_of`."""

    def _card(self) -> Card:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        return to_html(self._card())

    def __repr__(self) -> str:
        return to_text(self._card())


class Card(Shown, Content):
    """Content that shows itself."""

    def _card(self) -> Card:
        return self


def card_of(thing: Shown) -> Card:
    """The card by which an object shows itself."""
    return thing._card()
