"""The small description from which an object's HTML and its text both come. All its strings are plain text."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeAlias

import pandas as pd

Level: TypeAlias = Literal["info", "good", "warning", "danger"]


class Drawing(Protocol):
    """A figure, as far as a card needs to know."""

    def image(self) -> str: ...

    def layout(self) -> dict[str, Any]: ...

    def rows(self) -> str: ...


@dataclass(frozen=True)
class Notice:
    """A sentence that must stand out. It is `noisy` when privacy noise decides whether it appears."""

    text: str
    level: Level = "warning"
    noisy: bool = False


@dataclass(frozen=True)
class Cell:
    """A table's value with emphasis: a tint, bold type, an indent, a sign after it, or a hint on hover."""

    value: Any
    level: Level | None = None
    strong: bool = False
    indent: int = 0
    mark: str = ""
    hint: str = ""


@dataclass(frozen=True)
class Table:
    """A frame, of which only the first rows and columns are shown.

    `headings` and `formats` give a column its words and the function that writes its numbers. A `verbatim` table
    previews the user's own frame, whose names and whole numbers stay as they are.
    """

    caption: str
    frame: pd.DataFrame
    rows: int = 12
    noisy: bool = False
    headings: Mapping[Any, str] = field(default_factory=dict)
    formats: Mapping[Any, Callable[[Any], str]] = field(default_factory=dict)
    verbatim: bool = False
    columns: int = 20


@dataclass(frozen=True, repr=False)
class Content:
    """A title, the one fact that matters, and the rest. Figures are callables, so the text form draws nothing.

    `sections` are open cards inside this one, `setting` names the choices to which all of it belongs, and `code`
    is shown whole, to be copied. A `prompt` comes before the setting.
    """

    title: str
    lead: str = ""
    facts: Mapping[str, str] = field(default_factory=dict)
    notices: Sequence[Notice] = ()
    figures: Sequence[Callable[[], Drawing]] = ()
    tables: Sequence[Table] = ()
    folded: Sequence["Content"] = ()
    footnote: str = ""
    confidential: bool = False
    sections: Sequence["Content"] = ()
    setting: Mapping[str, str] = field(default_factory=dict)
    code: str = ""
    prompt: str = ""
