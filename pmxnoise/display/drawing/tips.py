"""Give each mark of a specification the text to show on hover: the fields that it encodes, and no others.

The text goes in the mark's ``description``, which both the browser and vl-convert's scene graph report.
"""

import json
from collections.abc import Iterator
from typing import Any, TypeAlias

Spec: TypeAlias = dict[str, Any]

_CHANNELS = ("color", "fill", "stroke", "strokeDash", "shape", "x", "x2", "y", "y2", "size", "opacity", "text")
_PANELS = ("hconcat", "vconcat", "concat")


def with_tips(spec: Spec) -> Spec:
    """A copy of the specification in which every mark describes itself."""
    return _described(spec, {}, _percent_axes(spec))


def _described(spec: Spec, inherited: Spec, percent: set[str]) -> Spec:
    encoding = inherited | spec.get("encoding", {})
    if "layer" in spec:
        return spec | {"layer": [_described(layer, encoding, percent) for layer in spec["layer"]]}
    if "spec" in spec:
        return spec | {"spec": with_tips(spec["spec"])}
    if "mark" not in spec:
        return spec | {key: [with_tips(panel) for panel in spec[key]] for key in _PANELS if key in spec}
    lines = [f"{json.dumps(f'{title}: ')} + {value}" for title, value in _lines(encoding, percent)]
    if not lines:
        return spec
    mark = spec["mark"] if isinstance(spec["mark"], dict) else {"type": spec["mark"]}
    return spec | {"mark": mark | {"description": {"expr": r' + "\n" + '.join(lines)}}}


def _percent_axes(spec: Spec) -> set[str]:
    """The axes that show percentages. Layers share them, though only one layer need say so."""
    axes = {name: (channel.get("axis") or {}) for name, channel in spec.get("encoding", {}).items() if name in "xy"}
    own = {name for name, axis in axes.items() if str(axis.get("format")).endswith("%")}
    return own.union(*map(_percent_axes, spec.get("layer", [])))


def _lines(encoding: Spec, percent: set[str]) -> Iterator[tuple[str, str]]:
    if "tooltip" in encoding:
        chosen = encoding["tooltip"] if isinstance(encoding["tooltip"], list) else [encoding["tooltip"]]
        yield from ((_title(each), _value(each, each.get("format"))) for each in chosen if "field" in each)
        return
    told = set()
    for name in _CHANNELS:
        channel = encoding.get(name, {})
        field = channel.get("field", "_")
        if field.startswith("_") or field in told or channel.get("bin"):
            continue
        told.add(field)
        axis = name.rstrip("2")
        title = _title(channel)
        end = encoding.get(f"{axis}2", {})
        if "field" in end and not end.get("title") and encoding.get(axis, {}).get("title"):
            title = f"{_title(encoding[axis])}, {'from' if name == axis else 'to'}"
        kind = {"type": encoding.get(axis, {}).get("type")}
        yield title, _value(kind | channel, ",.4~%" if axis in percent else None)


def _title(channel: Spec) -> str:
    words = channel["field"].replace("_", " ")
    title = channel.get("title") or words[:1].upper() + words[1:]
    # What follows in brackets explains the axis, as "(log scale)" does, unless it is short enough to be a unit.
    name, bracket, aside = (title if isinstance(title, str) else " ".join(title)).partition(" (")
    return name if " " in aside else name + bracket + aside


def _value(channel: Spec, form: str | None) -> str:
    field = f"{channel['aggregate']}_{channel['field']}" if "aggregate" in channel else channel["field"]
    value = f"datum[{json.dumps(field)}]"
    if form:
        written = f"format({value}, {json.dumps(form)})"
    elif channel.get("type") == "quantitative":
        written = f"format({value}, abs({value}) >= 1e5 ? ',.0f' : ',.6~g')"
    else:
        written = value
    return f"(isValid({value}) ? {written} : '–')"
