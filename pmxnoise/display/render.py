"""Turn a card's content into HTML or text. All of its strings are plain text, and are escaped here."""

import html
import re
import textwrap
from collections.abc import Callable
from functools import cache
from importlib.resources import files

from pmxnoise.display.cells import shortened, written
from pmxnoise.display.content import Cell, Content, Drawing, Notice, Table
from pmxnoise.display.words import NOISY_END, NOISY_START, legible
from pmxnoise.errors import DrawingError

_MOST_CHARACTERS = 1200
_CONFIDENTIAL = "Confidential: this view shows real values. Clear it before you share the notebook."
# Inline, because an untrusted notebook drops the style sheet and a notice must still stand out.
_NOTICE_COLOURS = {"info": "#2a78c2", "good": "#2e9460", "warning": "#dd8a00", "danger": "#d23f3f"}
# The two "ignore" classes stop MathJax from reading users' dollar signs as formulas.
_CLASSES = "pmx tex2jax_ignore mathjax_ignore"
# A noisy stretch whose end was cut off runs to the end of the text.
_NOISY = re.compile(f"{NOISY_START}([^{NOISY_END}]*){NOISY_END}?")


def to_html(card: Content) -> str:
    """Self-contained HTML with no script, no outside request and no random id."""
    return f'<style>{style_sheet("card")}</style><div class="{_CLASSES}">{html_body(card)}</div>'


def to_page(card: Content) -> str:
    """A whole HTML document that needs no other file, and follows the reader's light or dark setting."""
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{html.escape(_plain(card.title))}</title><style>{style_sheet('page')}</style></head>"
        f'<body class="pmx-page">{to_html(card)}</body></html>\n'
    )


def to_text(card: Content) -> str:
    """The same card for a terminal. Noisy values stand between ‹ and ›."""
    lines = [_plain(card.title)]
    if card.confidential:
        lines.append(f"! {_CONFIDENTIAL}")
    lines.append(_plain(card.prompt))
    lines.append(" · ".join(f"{_plain(name)}: {_plain(value)}" for name, value in card.setting.items()))
    lines += [_plain(card.lead), legible(card.code)]
    lines += [f"! ‹{_plain(n.text)}›" if n.noisy else f"! {_plain(n.text)}" for n in card.notices]
    lines += [f"  {_plain(name)}: {_plain(value)}" for name, value in card.facts.items()]
    lines += map(_text_table, card.tables)
    lines += [textwrap.indent(to_text(inner), "  ") for inner in [*card.sections, *card.folded]]
    return "\n".join(filter(None, [*lines, _plain(card.footnote)]))


@cache
def style_sheet(name: str) -> str:
    """One of the package's style sheets, on one line and without its comments."""
    css = files(__package__).joinpath("browser", f"{name}.css").read_text(encoding="utf-8")
    return " ".join(re.sub(r"/\*.*?\*/", "", css, flags=re.DOTALL).split())


def _image(drawing: Drawing) -> str:
    try:
        return drawing.image()
    except DrawingError as error:
        return _html_notice(Notice(str(error)))


def html_body(card: Content, picture: Callable[[Drawing], str] = _image, titled: bool = True) -> str:
    """What stands inside a card's frame. `picture` gives the HTML that takes the place of a figure's image."""
    parts = [f'<div class="pmx-title"><b>{_escaped(card.title)}</b></div>'] if titled and card.title else []
    if card.confidential:
        parts.append(_html_notice(Notice(_CONFIDENTIAL, "danger")))
    if card.prompt:
        parts.append(f'<p class="pmx-prompt">{_escaped(card.prompt)}</p>')
    if card.setting:
        named = " · ".join(f"{_escaped(name)}: <b>{_escaped(value)}</b>" for name, value in card.setting.items())
        parts.append(f'<p class="pmx-setting">{named}</p>')
    if card.lead:
        parts.append(f'<p class="pmx-lead">{_escaped(card.lead)}</p>')
    if card.code:
        parts.append(f'<pre class="pmx-code">{html.escape(legible(card.code))}</pre>')
    parts += map(_html_notice, card.notices)
    parts += [picture(draw()) for draw in card.figures]
    if card.facts:
        rows = "".join(
            f'<tr><th style="text-align:left">{_escaped(name)}</th>'
            f'<td style="text-align:left">{_escaped(value)}</td></tr>'
            for name, value in card.facts.items()
        )
        parts.append(f'<table class="pmx-facts">{rows}</table>')
    parts += map(_html_table, card.tables)
    parts += [f'<div class="pmx-section">{html_body(inner, picture)}</div>' for inner in card.sections]
    parts += [
        f"<details><summary>{_escaped(inner.title)}</summary>{html_body(inner, picture, titled=False)}</details>"
        for inner in card.folded
    ]
    if card.footnote:
        parts.append(f'<p class="pmx-footnote">{_escaped(card.footnote)}</p>')
    return "".join(parts)


def _html_notice(notice: Notice) -> str:
    style = f"border-left:4px solid {_NOTICE_COLOURS[notice.level]};padding:6px 10px"
    classes = f"pmx-notice{' pmx-noisy' * notice.noisy} pmx-{notice.level}"
    return f'<p class="{classes}" style="{style}">{_escaped(notice.text)}</p>'


def _html_table(table: Table) -> str:
    shown = written(table)

    def row(tag: str, cells: list[Cell]) -> str:
        return f"<tr>{''.join(_html_cell(tag, *each) for each in zip(cells, shown.numeric, strict=True))}</tr>"

    caption = f'<div class="pmx-caption"><b>{_escaped(shown.caption)}</b></div>' if shown.caption else ""
    body = '<tbody class="pmx-noisy">' if table.noisy else "<tbody>"
    return (
        f'{caption}<div class="pmx-scroll{" pmx-verbatim" * table.verbatim}"><table class="pmx-table">'
        f"<thead>{row('th', [Cell(heading) for heading in shown.headings])}</thead>"
        f"{body}{''.join(row('td', cells) for cells in shown.rows)}</tbody></table></div>"
    )


def _html_cell(tag: str, cell: Cell, numeric: bool) -> str:
    text = _escaped(cell.value) + (f' <span class="pmx-mark">{_escaped(cell.mark)}</span>' if cell.mark else "")
    styles = [] if numeric else ["text-align:left"]
    if cell.indent:
        styles.append(f"padding-left:{6 + 14 * cell.indent}px")
    attributes = {"class": cell.level and f"pmx-{cell.level}", "style": ";".join(styles), "title": _plain(cell.hint)}
    opening = "".join(f' {name}="{html.escape(value)}"' for name, value in attributes.items() if value)
    return f"<{tag}{opening}>{f'<b>{text}</b>' if cell.strong else text}</{tag}>"


def _text_table(table: Table) -> str:
    shown = written(table)
    grid = [
        [_plain(heading) for heading in shown.headings],
        *([_plain(f"{'  ' * cell.indent}{cell.value} {cell.mark}".rstrip()) for cell in row] for row in shown.rows),
    ]
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    body = "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in grid)
    return (f"{_plain(shown.caption)}:\n" if shown.caption else "") + (f"‹{body}›" if table.noisy else body)


def _marked(text: str, write: Callable[[str], str], start: str, end: str) -> str:
    pieces = [write(legible(piece)) for piece in _NOISY.split(shortened(text, _MOST_CHARACTERS))]
    return "".join(f"{start}{piece}{end}" if place % 2 else piece for place, piece in enumerate(pieces))


def _escaped(text: str) -> str:
    return _marked(text, html.escape, '<span class="pmx-noisy">', "</span>")


def _plain(text: str) -> str:
    return _marked(text, str, "‹", "›")
