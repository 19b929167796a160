"""Turn a card into HTML or text. All of a card's strings are plain text, and are escaped here."""

from __future__ import annotations

import html
import textwrap
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import pandas as pd

from pmxnoise.display.words import NOISY_END, NOISY_START, digits

if TYPE_CHECKING:
    from pmxnoise.display.card import Card, Notice, Table

_MOST_COLUMNS = 20
_MOST_CHARACTERS = 1200
_MOST_CELL_CHARACTERS = 200
_CONFIDENTIAL = "Confidential: this view shows real values. Clear it before you share the notebook."
# Inline, because an untrusted notebook drops the style sheet and a notice must still stand out.
_NOTICE_COLOURS = {"info": "#2a78c2", "good": "#2e9460", "warning": "#dd8a00", "danger": "#d23f3f"}


def to_html(card: Card) -> str:
    """Self-contained HTML with no script, no outside request and no random id."""
    # The two "ignore" classes stop MathJax from reading users' dollar signs as formulas.
    return f'<style>{style_sheet()}</style><div class="pmx tex2jax_ignore mathjax_ignore">{_html_body(card)}</div>'


def to_text(card: Card) -> str:
    """The same card for a terminal. Noisy values stand between ‹ and ›."""
    lines = [card.title]
    if card.confidential:
        lines.append(f"! {_CONFIDENTIAL}")
    if card.lead:
        lines.append(_plain(card.lead))
    lines += [f"! ‹{_plain(n.text)}›" if n.noisy else f"! {_plain(n.text)}" for n in card.notices]
    lines += [f"  {_plain(name)}: {_plain(value)}" for name, value in card.facts.items()]
    for table in card.tables:
        caption, header, rows = _cells(table)
        grid = [[_plain(cell) for cell in row] for row in [header, *rows]]
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        body = "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in grid)
        lines += [f"{caption}:", f"‹{body}›" if table.noisy else body]
    lines += [textwrap.indent(to_text(inner), "  ") for inner in card.folded]
    return "\n".join(filter(None, [*lines, _plain(card.footnote)]))


@cache
def style_sheet() -> str:
    """The package's CSS, on one line."""
    return " ".join(files(__package__).joinpath("card.css").read_text(encoding="utf-8").split())


def _html_body(card: Card, titled: bool = True) -> str:
    parts = [f'<div class="pmx-title"><b>{_escaped(card.title)}</b></div>'] if titled and card.title else []
    if card.confidential:
        parts.append(_html_line(_CONFIDENTIAL, "danger"))
    if card.lead:
        parts.append(f'<p class="pmx-lead">{_escaped(card.lead)}</p>')
    parts += map(_html_notice, card.notices)
    parts += [f'<div class="pmx-figure">{draw().image()}</div>' for draw in card.figures]
    if card.facts:
        rows = "".join(
            f'<tr><th style="text-align:left">{_escaped(name)}</th>'
            f'<td style="text-align:left">{_escaped(value)}</td></tr>'
            for name, value in card.facts.items()
        )
        parts.append(f'<table class="pmx-facts">{rows}</table>')
    parts += map(_html_table, card.tables)
    parts += [
        f"<details><summary>{_escaped(inner.title)}</summary>{_html_body(inner, titled=False)}</details>"
        for inner in card.folded
    ]
    if card.footnote:
        parts.append(f'<p class="pmx-footnote">{_escaped(card.footnote)}</p>')
    return "".join(parts)


def _html_notice(notice: Notice) -> str:
    return _html_line(notice.text, notice.level, " pmx-noisy" if notice.noisy else "")


def _html_line(text: str, level: str, extra_class: str = "") -> str:
    style = f"border-left:4px solid {_NOTICE_COLOURS[level]};padding:6px 10px"
    return f'<p class="pmx-notice{extra_class} pmx-{level}" style="{style}">{_escaped(text)}</p>'


def _html_table(table: Table) -> str:
    caption, header, rows = _cells(table)
    sides = ["" if dtype.kind in "iuf" else ' style="text-align:left"' for dtype in table.frame.dtypes]

    def row(tag: str, cells: list[str]) -> str:
        inner = "".join(f"<{tag}{side}>{_escaped(cell)}</{tag}>" for side, cell in zip(sides, cells, strict=False))
        return f"<tr>{inner}</tr>"

    body = '<tbody class="pmx-noisy">' if table.noisy else "<tbody>"
    return (
        f'<div class="pmx-caption"><b>{_escaped(caption)}</b></div><div class="pmx-scroll"><table class="pmx-table">'
        f"<thead>{row('th', header)}</thead>{body}{''.join(row('td', cells) for cells in rows)}</tbody></table></div>"
    )


def _cells(table: Table) -> tuple[str, list[str], list[list[str]]]:
    height, width = table.frame.shape
    head = table.frame.iloc[: table.rows, :_MOST_COLUMNS]
    caption = table.caption
    if height > table.rows:
        caption += f" (first {table.rows} of {height:,} rows)"
    if width > _MOST_COLUMNS:
        caption += f" (first {_MOST_COLUMNS} of {width:,} columns)"
    return caption, list(map(_cell, head.columns)), [list(map(_cell, row)) for row in head.to_numpy(object)]


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return digits(value, 4)
    return "–" if pd.isna(value) is True else _shortened(str(value), _MOST_CELL_CHARACTERS)


def _shortened(text: str, most: int = _MOST_CHARACTERS) -> str:
    return text if len(text) <= most else text[:most] + "…"


def _escaped(text: str) -> str:
    escaped = html.escape(_shortened(text))
    return escaped.replace(NOISY_START, '<span class="pmx-noisy">').replace(NOISY_END, "</span>")


def _plain(text: str) -> str:
    return _shortened(text).replace(NOISY_START, "‹").replace(NOISY_END, "›")
