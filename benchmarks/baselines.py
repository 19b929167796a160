"""Baselines for the table engine, to be timed in the same run as pmxnoise."""

import hashlib

import duckdb
import numpy as np
import pandas as pd


def plain_hash_loop(keys: np.ndarray) -> list[bytes]:
    """Format each key and take its two SHA-512 digests. dominoise takes 11 times as long or more on a million."""
    prefixes = [b"%.9f|turnover|sum|" % key for key in keys.tolist()]
    return [b"".join([hashlib.sha512(p + draw).digest() for p in prefixes]) for draw in (b"nu", b"epsilon")]


def register(rows: int, seed: int) -> pd.DataFrame:
    """Firms with two records each on average, over a three-level activity and a two-level place."""
    rng = np.random.default_rng(seed)
    group, district = rng.integers(0, 600, rows), rng.integers(0, 100, rows)
    return pd.DataFrame(
        {
            "firm": rng.integers(0, rows // 2, rows),
            "turnover": rng.lognormal(5, 2, rows),
            "section": group // 35,
            "division": group // 7,
            "group": group,
            "region": district // 8,
            "district": district,
        }
    )


def duckdb_rollup(records: pd.DataFrame) -> pd.DataFrame:
    """Every cell and margin with its total, two largest units and key, as a user would write it in SQL."""
    return duckdb.sql("""
        with units as (
            select section, division, "group", region, district, firm, sum(turnover) as turnover
            from records group by firm, rollup(section, division, "group"), rollup(region, district))
        select section, division, "group", region, district, sum(turnover) as turnover, max(turnover, 2) as top,
               count(*) as n_units, sum(hash(firm) % 1000000000) % 1000000000 as ck
        from units group by all
    """).df()
