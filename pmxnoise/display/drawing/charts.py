"""Altair charts that draw themselves offline, where Altair's own display would fetch scripts from the web."""

from typing import Any

import altair as alt

from pmxnoise.display.drawing.picture import Fit, Picture
from pmxnoise.display.drawing.tips import Spec
from pmxnoise.display.render import style_sheet
from pmxnoise.display.words import all_legible


class _Offline:
    """Restyling a chart copies it with its class, so the copy draws offline too."""

    def _repr_mimebundle_(self, *arguments: Any, **options: Any) -> dict[str, str]:
        with alt.data_transformers.enable("default", max_rows=None):
            spec: Spec = all_legible(self.to_dict())  # type: ignore[attr-defined]
        image = Picture.drawn(spec, Fit()).html("Chart")
        return {"text/html": f"<style>{style_sheet('card')}</style>{image}", "text/plain": "An Altair chart"}


_KINDS = (alt.Chart, alt.LayerChart, alt.FacetChart, alt.ConcatChart, alt.HConcatChart, alt.VConcatChart)
_OFFLINE = {kind: type(kind.__name__, (_Offline, kind), {}) for kind in _KINDS}


def offline(chart: Any) -> Any:
    object.__setattr__(chart, "__class__", _OFFLINE.get(type(chart), type(chart)))
    return chart
