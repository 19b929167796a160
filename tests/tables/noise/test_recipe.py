"""The recipe in the manual, rewritten in plain Python down to AES itself."""

import hashlib
import math
import random
import struct
import subprocess
import sys
from functools import cache, reduce
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from cryptography.hazmat.primitives import cmac as library_cmac
from cryptography.hazmat.primitives.ciphers.algorithms import AES
from support import DATA, PARAMS, ROOT, SECRET
from tables_attacks import STRICT, lenient, simulated

from pmxnoise import datasets, tables
from pmxnoise.tables.noise.cmac import Cmac


@cache
def times(a, b):
    product = 0
    for bit in range(8):
        product ^= a * (b >> bit & 1)
        a = a << 1 ^ 0x11B * (a >> 7)
    return product


@cache
def substitute(byte):
    inverse = next((other for other in range(256) if times(byte, other) == 1), 0)
    return reduce(lambda total, turn: total ^ (inverse * 257 << turn >> 8 & 255), range(5), 0x63)


def xor(first, second):
    return bytes(a ^ b for a, b in zip(first, second, strict=True))


def aes256(key, block):
    words = [key[start : start + 4] for start in range(0, 32, 4)]
    for index in range(8, 60):
        word = bytes(map(substitute, words[-1])) if index % 4 == 0 else words[-1]
        if index % 8 == 0:
            word = xor(word[1:] + word[:1], [1 << index // 8 - 1, 0, 0, 0])
        words.append(xor(words[-8], word))
    state = xor(block, b"".join(words[:4]))
    for turn in range(1, 15):
        state = [substitute(state[(place + 4 * (place % 4)) % 16]) for place in range(16)]
        if turn < 14:
            columns = [state[start : start + 4] * 2 for start in range(0, 16, 4)]
            state = [times(c[r], 2) ^ times(c[r + 1], 3) ^ c[r + 2] ^ c[r + 3] for c in columns for r in range(4)]
        state = xor(state, b"".join(words[4 * turn : 4 * turn + 4]))
    return state


def cmac(key, message):
    subkey, whole = int.from_bytes(aes256(key, bytes(16))), message and len(message) % 16 == 0
    for _ in range(1 if whole else 2):
        subkey = subkey * 2 % 2**128 ^ 0x87 * (subkey >> 127)
    message += b"" if whole else b"\x80" + bytes(15 - len(message) % 16)
    message, state = message[:-16] + xor(message[-16:], subkey.to_bytes(16)), bytes(16)
    for start in range(0, len(message), 16):
        state = aes256(key, xor(state, message[start : start + 16]))
    return state


def key(purpose, text=""):
    return hashlib.blake2b(text.encode(), key=bytes.fromhex(SECRET), person=purpose.encode(), digest_size=32).digest()


def normal(tag):
    return NormalDist().inv_cdf(((int.from_bytes(tag) >> 76) + 0.5) / 2**52)


def leading(value, dropped):
    return (int.from_bytes(struct.pack(">d", value)) + 2 ** (dropped - 1) + 2**12) >> dropped


def recipe(unit, labels, value, indicator="turnover"):
    """Every step for a unit that is alone in its cell, under the default policy."""
    tag = cmac(key("pmxnoise-tag"), unit.encode())
    cell = reduce(xor, (cmac(key("pmxnoise-label", name), label.encode())[:8] for name, label in labels.items()))
    scale = 2 ** (math.ceil(64 * math.log2(math.hypot(0.4, 0.0255107))) / 64)
    bits = (leading(scale, 36) * 2**35 + leading(value, 29)).to_bytes(8)
    settings = "4.00000e-01|2.55107e-02|4.00000e+00|2.00000e-01|9.00000e-01|1.00000e-01|9.00000e-01|" + indicator
    lasting, own = normal(tag), normal(cmac(key("pmxnoise-own", settings), tag + cell + bits))
    noise = scale * (math.sqrt(0.6) * lasting + math.sqrt(0.4) * own)
    return tag, cell, bits, lasting, own, value * (1 + max(-0.9, min(0.9, noise)))


def test_the_rewrite_gives_the_aes_vector_of_fips_197():
    plain = bytes.fromhex("00112233445566778899aabbccddeeff")
    assert aes256(bytes(range(32)), plain).hex() == "8ea2b7ca516745bfeafc49904b496089"


def test_cmac_of_many_texts_is_the_librarys_cmac_of_each(monkeypatch):
    monkeypatch.setattr("pmxnoise.tables.noise.cmac._BATCH", 70)
    rng = random.Random(1)
    texts = ["", "a" * 16, "a" * 32, *("".join(rng.choices("a0é€\0", k=rng.randrange(40))) for _ in range(300))]
    for secret in (rng.randbytes(32) for _ in range(6)):
        for text, tag in zip(texts, Cmac(secret).of_texts(pd.Series(texts)), strict=True):
            expected = library_cmac.CMAC(AES(secret))
            expected.update(text.encode())
            assert tag.tobytes() == expected.finalize()


def test_published_values_follow_the_recipe():
    firms = ["123", "0123", "1E5", "é" * 8, "a long name, of more than two blocks of AES", *map(str, range(20))]
    values = [random.Random(firm).uniform(-1000, 5000) for firm in firms]
    records = pd.DataFrame({"firm": firms, "région": firms, "size": [None, *["S"] * 24], "y": values})
    table = tables.tabulate(records, ["size", "région"], "y", "firm", SECRET, indicator="50% é").perturb(PARAMS)
    found = table.publish(digits=None).query("size == 'Total'").set_index("région").y_pert
    for row in records.fillna("").itertuples():
        expected = recipe(row.firm, {"région": row.région, "size": row.size}, row.y, "50% é")[-1]
        assert found[row.firm] == pytest.approx(expected, abs=1e-9)


def test_the_vectors_in_the_manual():
    tag, cell, bits, lasting, own, noisy = recipe("123", {"region": "N"}, 1000.5)
    records = pd.DataFrame({"firm": [123], "region": "N", "turnover": 1000.5})
    published = tables.tabulate(records, "region", "turnover", "firm", SECRET).perturb(PARAMS).publish(digits=10)
    assert published.turnover_pert.tolist() == [float(f"{noisy:.10g}")] * 2
    manual = (ROOT / "docs" / "noise-per-unit.md").read_text(encoding="utf-8")
    for vector in (tag.hex(), cell.hex(), bits.hex(), f"{lasting:.10f}", f"{own:.10f}", f"{noisy:.10g}"):
        assert f"`{vector}`" in manual


def kept_tables():
    flights = datasets.airline_miles().eval("balance = miles - 7 * minutes")
    by = {"routes": ["time_zone", "origin"], "seasons": ["time_zone", "quarter"]}
    return tables.tabulate(flights, by, ["miles", "balance"], "carrier", SECRET).perturb(STRICT).publish()


def test_the_same_input_gives_the_same_tables_for_good():
    """The scales and the rounding are part of the recipe too."""
    kept = pd.read_csv(DATA / "formats" / "noise_per_unit.csv")
    pd.testing.assert_frame_equal(kept_tables(), kept, check_exact=True)


def kept_hard_tables():
    """Ties, cancellation, rivals, tiny whole numbers, and ceilings low enough for the clip to count."""
    row = np.arange(90)
    records = pd.DataFrame({"firm": row * row % 23, "place": row % 7 * (row % 3), "kind": row % 4})
    records = records.assign(ties=row % 5 - 2, signed=(row * 37 % 41 - 17.5) ** 3, close=100 + row * 7 % 30)
    cells = tables.tabulate(records, ["place", "kind"], ["ties", "signed", "close"], "firm", SECRET)
    policies = {"default": PARAMS, "strict": STRICT, "low": lenient(tau_dominance=0.3, tau_prule=0.4)}
    return pd.concat(
        [cells.perturb(params).publish().assign(policy=name) for name, params in policies.items()], ignore_index=True
    )


def test_the_same_hard_input_gives_the_same_tables_for_good():
    kept = pd.read_csv(DATA / "formats" / "noise_per_unit_hard.csv")
    pd.testing.assert_frame_equal(kept_hard_tables(), kept, check_exact=True, check_dtype=False)


def test_the_upgrade_step_gives_what_version_0_1_published():
    kept = pd.read_csv(DATA / "formats" / "table_1.csv")
    cells = tables.tabulate(datasets.airline_miles(), ["time_zone", "origin"], "miles", "carrier", SECRET)
    again = tables.perturb(cells.confidential, "miles", "x1", "ck", PARAMS, secret=SECRET)
    pd.testing.assert_frame_equal(again.publish(["time_zone", "origin"]), kept, check_exact=True)


def test_another_process_publishes_the_same(tmp_path):
    simulated(1).astype({"firm": str}).to_parquet(tmp_path / "firms.parquet")
    code = (
        "import pandas as pd; from pmxnoise import tables\n"
        "params = tables.Params(tau_dominance=0.5).commit_diff().commit_dominance(0.4, 4)\n"
        f"records, secret = pd.read_parquet(r'{tmp_path}/firms.parquet'), tables.keep_secret(r'{tmp_path}/secret')\n"
        "cells = tables.tabulate(records, ['place', 'kind'], 'profit', 'firm', secret)\n"
        "text = cells.perturb(params).publish().to_csv()"
    )
    printed = subprocess.run([sys.executable, "-c", f"{code}\nprint(text, end='')"], capture_output=True, check=True)
    exec(code, here := {})
    assert printed.stdout.decode().split() == here["text"].split()


def test_the_width_of_a_float_and_its_last_bit_do_not_count():
    records = simulated(1).query("month == 1").drop_duplicates("firm").round(2)

    def published(sales):
        cells = tables.tabulate(records.assign(sales=sales), ["place", "kind"], "sales", "firm", SECRET)
        return cells.perturb(PARAMS).publish(digits=None).sales_pert.tolist()

    for sales in (records.sales.astype("float32"), records.sales * (1 + 2**-52)):
        assert published(sales) == pytest.approx(published(records.sales), rel=1e-6)
