"""Argument checks, each with a message that names the argument and what it should be."""

import math
from collections.abc import Collection, Iterable, Mapping, Sized
from decimal import Decimal
from itertools import islice
from numbers import Real
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from pmxnoise.errors import InputError

T = TypeVar("T")

MAX_ITEMS = 10_000_000

_BOUNDS = {"above": np.greater, "at_least": np.greater_equal, "below": np.less, "at_most": np.less_equal}


def bounded(name: str, values: Any, **bounds: float) -> NDArray[np.float64]:
    """Numbers of any shape, within `above`, `at_least`, `below` and `at_most`. NaN passes, as in NumPy."""
    _refuse_endless(name, values)
    try:
        array = np.asarray(values)
        if values is None or array.dtype.kind in "USbc":
            raise TypeError
        array = array.astype(float, copy=False)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be numeric, not {_described(values)}.") from None
    for word, limit in bounds.items():
        fits = _BOUNDS[word](array, limit)
        if not fits.all() and (wrong := ~fits & ~np.isnan(array)).any():
            wanted = " and ".join(f"{word.replace('_', ' ')} {limit:,.12g}" for word, limit in bounds.items())
            raise InputError(f"{name} must be {wanted}, not {array[wrong].flat[0]:,.12g}.")
    return array


def number(name: str, value: Any, **bounds: float) -> float:
    """One finite number within the bounds."""
    if isinstance(value, bool) or not isinstance(value, Real | Decimal):
        raise InputError(f"{name} must be a single number, not {_described(value)}.")
    result = float(bounded(name, value, **bounds))
    if not math.isfinite(result):
        raise InputError(f"{name} must be a finite number, not {result}.")
    return result


def whole(name: str, value: Any, **bounds: float) -> int:
    """One whole number within the bounds."""
    if not number(name, value, **bounds).is_integer():
        raise InputError(f"{name} must be a whole number, not {value}.")
    return int(value)


def numbers(name: str, values: Any, **bounds: float) -> NDArray[np.float64]:
    """One number or a flat list of them, as a non-empty array of finite values within the bounds."""
    array = np.atleast_1d(bounded(name, values, **bounds))
    if array.ndim > 1 or not array.size or not np.isfinite(array).all():
        raise InputError(f"{name} must be a finite number or a flat, non-empty list of them.")
    return array


def interval(name: str, values: Any, **bounds: float) -> tuple[float, float]:
    """A (low, high) pair."""
    pair = numbers(name, values, **bounds)
    if pair.size != 2 or pair[0] >= pair[1]:
        raise InputError(f"{name} must be two numbers, (low, high), with low below high.")
    return float(pair[0]), float(pair[1])


def text(name: str, value: Any, hint: str = "") -> str:
    """Text that is not blank."""
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"{name} must be text that is not blank. {hint}".strip())
    return value


def choice(name: str, value: Any, options: Collection[str]) -> str:
    """One of a few words."""
    if not isinstance(value, str) or value not in options:
        raise InputError(f"{name} must be one of {listing(options)}, not {_described(value)}.")
    return value


def instance(name: str, value: Any, kind: type[T]) -> T:
    """An object of the given class. The message never shows the value, which may be data."""
    if not isinstance(value, kind):
        raise InputError(f"{name} must be a {kind.__name__}, not a {type(value).__name__}.")
    return value


def mapping(name: str, value: Any) -> Mapping[Any, Any]:
    """A dict or the like."""
    return value if isinstance(value, Mapping) else instance(name, value, dict)


def as_list(value: Any, name: str = "one argument") -> list[Any]:
    """Nothing, one item or several, as a list."""
    if value is None:
        return []
    if not isinstance(value, Iterable) or isinstance(value, str) or getattr(value, "ndim", 1) == 0:
        return [value]
    _refuse_endless(name, value)
    most = MAX_ITEMS if isinstance(value, Sized) else MAX_ITEMS // 10
    items = list(islice(value, most + 1))
    if len(items) > most:
        raise InputError(f"There are more than {most:,} items in {name}, which is past the limit.")
    return items


def frame(name: str, value: Any) -> pd.DataFrame:
    """A pandas, Polars or Arrow table, as a pandas one. A pandas frame comes back as it is."""
    if isinstance(value, pd.DataFrame):
        return value
    if not hasattr(value, "__arrow_c_stream__") or not (hasattr(value, "schema") or hasattr(value, "columns")):
        advice = " Call .collect() on it first." if hasattr(value, "collect") else ""
        raise InputError(f"{name} must be a pandas, Polars or Arrow table, not a {type(value).__name__}.{advice}")
    if hasattr(value, "with_columns"):
        # One long number makes Polars choose 128-bit integers, which Arrow lacks.
        value = value.cast({column: str for column, kind in value.schema.items() if str(kind).endswith("Int128")})
    table = pa.table(value)
    result = pd.DataFrame(dict(enumerate(map(_from_arrow, table.columns))), index=range(len(table)), copy=False)
    return result.set_axis(table.column_names, axis="columns")


def column(data: pd.DataFrame, name: Any, purpose: str) -> pd.Series:
    """The one column of that name."""
    if not isinstance(name, str | int):
        raise InputError(f"{purpose} must be a column name, not a {type(name).__name__}.")
    count = list(data.columns).count(name)
    if count == 0:
        raise InputError(f"There is no column {name!r} for {purpose}. The columns are {listing(data.columns)}.")
    if count > 1:
        raise InputError(f"{count} columns are named {name!r}. Rename or drop all but one.")
    return data[name]


def within_limit(what: str, size: float, limit: int, advice: str) -> None:
    """Refuse work that is too large, before any of it is done."""
    if size > limit:
        raise InputError(f"That asks for {size:,.0f} {what}, and the limit is {limit:,}. {advice}")


def listing(items: Iterable[Any], most: int = 30) -> str:
    """Quoted names for a message."""
    names = [repr(item) for item in items]
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def settle(declaration: object, **fields: Any) -> None:
    """Store checked values on a frozen dataclass."""
    for name, value in fields.items():
        object.__setattr__(declaration, name, FrozenDict(value) if isinstance(value, Mapping) else value)


class FrozenDict(dict[Any, Any]):
    """A dict that cannot change after its checks, and still pickles, hashes and goes to JSON."""

    def _refuse(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("A declaration cannot be changed. Make a new one, for example with dataclasses.replace().")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


def _refuse_endless(name: str, values: Any) -> None:
    """A range takes no memory until it is listed, so its length is checked first, also inside a list of lists."""
    items = values if isinstance(values, list | tuple) else [values]
    ranges = [item for item in items if type(item) is range]
    if sum(len(item[: MAX_ITEMS + 1]) for item in ranges) > MAX_ITEMS:
        raise InputError(f"There are more than {MAX_ITEMS:,} items in {name}, which is past the limit.")


def _from_arrow(cells: pa.ChunkedArray) -> pd.Series:
    """The usual pandas dtype where it holds every value exactly, and the Arrow type otherwise."""
    kind, types = cells.type, pa.types
    texts = pa.string(), pa.large_string(), pa.string_view()
    if types.is_dictionary(kind) and kind.value_type in texts:
        return cells.cast(pa.dictionary(pa.int64(), pa.large_string(), kind.ordered)).to_pandas()
    if types.is_dictionary(kind):
        return _from_arrow(cells.cast(kind.value_type))
    if kind in texts:
        return cells.cast(pa.large_string()).to_pandas()
    if types.is_integer(kind) or types.is_boolean(kind):
        nullable = pd.array(np.zeros(0, kind.to_pandas_dtype())).dtype
        return cells.to_pandas(types_mapper={kind: nullable}.get if cells.null_count else None)
    if types.is_floating(kind) or types.is_timestamp(kind) or types.is_duration(kind):
        return cells.to_pandas()
    if types.is_nested(kind) or types.is_binary_view(kind):
        # pandas cannot pick rows from some of these.
        return pd.Series(cells.to_pylist(), dtype=object)
    return cells.to_pandas(types_mapper=pd.ArrowDtype)


def _described(value: Any) -> str:
    return repr(value) if value is None or isinstance(value, str | bool) else f"a {type(value).__name__}"
