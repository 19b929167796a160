"""A live view of a model. It reads no data and spends nothing."""

from dataclasses import replace

from pmxnoise.display import digits, percent
from pmxnoise.display.explorer import Explorer, Scene, slider
from pmxnoise.trials.declare.design import TrialDesign, check_pair
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.kinetics import curves
from pmxnoise.trials.seam import VIEWS
from pmxnoise.trials.views import study_figures

_FACTORS = (1 / 4, 1 / 3, 0.4, 1 / 2, 2 / 3, 0.8, 1, 1.25, 1.5, 2, 2.5, 3, 4)
# What shapes a curve and is never released, with its name in a sentence and on a slider.
_ASSERTED = {"ka": "absorption rate", "q": "distribution rate"}


@VIEWS.register
def explore_model(model: StructuralModel, design: TrialDesign) -> Explorer:
    check_pair(model, design)
    asserted = next((name for name in _ASSERTED if name in model.typical), None)

    def scene(factor: float, volume: float, shape: float = 1) -> Scene:
        corrected = model.corrected(pk=factor, volume=volume)
        half_lives = [model.measured(curves.half_life(each.typical), "time") for each in (model, corrected)]
        sentence = (
            f"Clearance alone sets total exposure: {percent(1 / factor)} of the public model's. "
            f"With the volume, it sets the half-life: {half_lives[1]}, from {half_lives[0]}."
        )
        models = {"public model": model, "corrected": corrected}
        if asserted:
            truth = replace(corrected, typical={**corrected.typical, asserted: model.typical[asserted] * shape})
            models["the truth"] = truth
            missed = f"No release corrects the {_ASSERTED[asserted]}"
            sentence += f" {missed}." if shape == 1 else f" {missed}, so it misses the dashed curve (×{digits(shape)})."
        title = "Typical curves under the design's highest dose"
        return Scene(corrected, sentence, study_figures.typical_curves(title, models, "corrected", design))

    labels = {"factor": "Clearance factor", "volume": "Volume factor"}
    labels |= {"shape": f"True {_ASSERTED[asserted]} factor"} if asserted else {}
    controls = {
        name: slider(label, _FACTORS, 0.5 if name == "factor" else 1, at_least=1e-3, at_most=1e3)
        for name, label in labels.items()
    }
    return Explorer("What can a correction change?", scene, controls)
