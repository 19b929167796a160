"""The small description from which an object's HTML and its text both come."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

import pandas as pd

from pmxnoise.display.render import to_html, to_text


class Drawing(Protocol):
    """A figure, as far as a card needs to know."""

    def image(self) -> str: ...


@dataclass(frozen=True)
class Notice:
    """A sentence that must stand out. It is `noisy` when privacy noise decides whether it appears."""

    text: str
    level: Literal["info", "good", "warning", "danger"] = "warning"
    noisy: bool = False


@dataclass(frozen=True)
class Table:
    """A frame, of which only the first rows are shown."""

    caption: str
    frame: pd.DataFrame
    rows: int = 12
    noisy: bool = False


@dataclass(frozen=True)
class Card:
    """A title, the one fact that matters, and the rest. Figures are callables, so the text form draws nothing."""

    title: str
    lead: str = ""
    facts: Mapping[str, str] = field(default_factory=dict)
    notices: Sequence[Notice] = ()
    figures: Sequence[Callable[[], Drawing]] = ()
    tables: Sequence[Table] = ()
    folded: Sequence["Card"] = ()
    footnote: str = ""
    confidential: bool = False

    def _repr_html_(self) -> str:
        return to_html(self)

    def __repr__(self) -> str:
        return to_text(self)


class Shown:
    """Gives HTML and text to any class that can describe itself as a card."""

    def _card(self) -> Card:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        return to_html(self._card())

    def __repr__(self) -> str:
        return to_text(self._card())
