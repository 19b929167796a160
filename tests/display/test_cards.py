from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pmxnoise.display import Card, Cell, Notice, Table, apart, at_most, digits, noisy, off_by, percent, to_page

AWKWARD = st.text(st.sampled_from(list("<>&\"'a \v\0\x1b\ue000\ue001\ufdd0\ufdd1\ud800")), max_size=6)


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.open, self.seen = [], set()
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.seen.add(tag)
        self.open += [tag] * (tag != "meta")

    def handle_endtag(self, tag):
        assert self.open.pop() == tag


@settings(derandomize=True, max_examples=60, deadline=None)
@given(AWKWARD)
def test_any_label_stays_text_and_leaves_no_tag_open(label):
    frame = pd.DataFrame({"a": [Cell(label, hint=label, mark=label)], "b": pd.Series([label], dtype=object)})
    table = Table(label, frame, headings={"a": label})
    card = Card(
        label, noisy(label * 400), {label: label}, [Notice(label)], tables=[table], sections=[Card(label, code=label)]
    )
    page = to_page(card)
    assert not Tags(page).open and "a" not in Tags(page).seen
    assert not set((page + repr(card)).encode().decode()) & set("\v\0\x1b\ufdd0\ufdd1")


def test_a_private_use_character_is_kept():
    assert "a\ue000b" in Card("a\ue000b")._repr_html_()


def test_a_table_is_written_in_words():
    frame = pd.DataFrame(
        {"n_cells": [123456, 2024], "risk": [0.5, np.nan], "ok": [True, False], "y": [Cell(1.5, mark="B"), 2e-5]}
    )
    table = Table("Cells", frame, headings={"n_cells": "Cells"}, formats={"risk": percent})
    assert [line.split() for line in repr(Card("", tables=[table])).splitlines()[1:]] == [
        ["Cells", "risk", "ok", "y"],
        ["123,456", "50%", "yes", "1.5", "B"],
        ["2024", "–", "no", "0.00002"],
    ]
    assert "123456" in repr(Card("", tables=[Table("", frame, verbatim=True)]))


@settings(derandomize=True, deadline=None)
@given(st.floats(0, 1), st.floats(1e-12, 1e-2))
def test_different_shares_never_read_the_same(share, gap):
    first, second = apart(share + gap, share)
    assert first != second and not {"over", "under"} & set(at_most(share).split())


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (off_by(1.0004), "under 0.1%"),
        (off_by(0.5), "a factor of 2"),
        (digits(999.7), "1,000"),
        (digits(-0.0), "0"),
        (digits(-3e20), "-3×10²⁰"),
        (percent(-0.123), "-12.3%"),
    ],
)
def test_numbers_read_as_a_person_would_write_them(written, expected):
    assert written == expected
