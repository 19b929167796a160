"""A design's lists, which may be given once for all or once for each dose, endpoint or cohort."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from pmxnoise import checks
from pmxnoise.errors import InputError

ENDPOINTS = ("cp", "pd")
MAX_ENTRIES = 2_000_000
_ROUTES = ("oral", "iv", "infusion")


def check_size(name: str, values: Any) -> None:
    """Refuse lists of lists with too many entries in all, before any is copied: one list may stand in many places."""
    waiting, entries = [values], 0
    while waiting:
        each = waiting.pop()
        if isinstance(each, str) or not isinstance(each, Collection) or getattr(each, "ndim", 1) == 0:
            continue
        # A range can be longer than len() can say.
        entries += len(each[: MAX_ENTRIES + 1] if isinstance(each, range) else each)
        if entries > MAX_ENTRIES:
            raise InputError(
                f"{name} is past the limit of {MAX_ENTRIES:,} entries. Give a list that repeats only once."
            )
        items = each.values() if isinstance(each, Mapping) else each
        waiting += [item for item in items if not isinstance(item, float | int)]


def optional_numbers(name: str, values: Any, **bounds: float) -> tuple[float, ...] | None:
    return None if values is None else tuple(checks.numbers(name, values, **bounds).tolist())


def number_lists(name: str, values: Any, **bounds: float) -> tuple[Any, ...] | None:
    """One list of numbers or a list of such lists, as tuples."""
    items = checks.as_list(values, name)
    if not any(item is None or isinstance(item, Iterable) for item in items):
        return optional_numbers(name, items or None, **bounds)
    return tuple(optional_numbers(name, checks.as_list(item, name) or None, **bounds) for item in items)


def checked_sampling(sampling: Any) -> Any:
    def times(values: Any) -> tuple[Any, ...]:
        return number_lists("sampling", values, at_least=-1e9, at_most=1e9) or ()

    def by_endpoint(given: Any) -> Mapping[str, Any]:
        items = checks.mapping("A cohort's sampling", given).items()
        return checks.FrozenDict({checks.choice("A key of sampling", name, ENDPOINTS): times(t) for name, t in items})

    if isinstance(sampling, Mapping):
        return by_endpoint(sampling)
    items = checks.as_list(sampling, "sampling")
    return tuple(map(by_endpoint, items)) if is_per_cohort(items) else times(items)


def checked_routes(routes: Any) -> tuple[Any, ...]:
    def flat(items: Any) -> tuple[str, ...]:
        return tuple(checks.choice("A route", route, _ROUTES) for route in checks.as_list(items, "routes"))

    items = checks.as_list(routes, "routes")
    return flat(items) if all(isinstance(item, str) for item in items) else tuple(map(flat, items))


def is_per_cohort(sampling: Any) -> bool:
    return not isinstance(sampling, Mapping) and len(sampling) > 0 and isinstance(sampling[0], Mapping)


def per_item(values: Sequence[Any], count: int) -> Sequence[Any]:
    """A flat list stands for the same list `count` times."""
    return [values] * count if values and isinstance(values[0], float | str) else values
