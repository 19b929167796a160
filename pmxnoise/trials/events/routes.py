"""Where each dose goes, and whether the model describes it."""

import re
from dataclasses import dataclass

import numpy as np

from pmxnoise.numerics import Ints, Mask
from pmxnoise.trials.events.cells import Cells, Column, columns_named
from pmxnoise.trials.events.people import People
from pmxnoise.trials.events.roles import DRUG_NAMES, ROUTES

DEPOT, CENTRAL, OTHER_DRUG = (ROUTES.index(route) for route in ("depot", "central", "other"))
UNSAID, UNKNOWN = -1, -2

WRONG_ROUTE = "a dose by another route than the model's"
STRAY_DOSES = "doses into a compartment, or by a route, that is not declared"
SEVERAL_DRUGS = "doses of more than one drug"

_DEPOT_WORDS = re.compile(r"depot|oral|po\b|per os|gut|ev\b|extravasc|sc\b|subcut|im\b|intramusc|tablet|capsule")
_CENTRAL_WORDS = re.compile(r"cent|iv\b|intraven|infusion|bolus")


@dataclass(frozen=True)
class Routes:
    """Which rows dose the depot, which dose another drug, and which doses the model cannot describe."""

    depot: Mask
    other_drug: Mask
    faults: dict[str, Mask]


def read_routes(
    cells: Cells, people: People, model_route: str, is_dose: Mask, is_infusion: Mask, compartment: Ints, sampled: Mask
) -> Routes:
    """Each dose's route, from the first of these that gives one: declared labels, words, and numbers.

    `compartment` is each row's CMT, or 0 if it has none, and `sampled` marks the concentrations.
    """
    declared = _declared(cells)
    other_drug = declared == OTHER_DRUG
    is_dose = is_dose & ~other_drug
    if cells.roles.routes.keys() & {"depot", "central"}:
        route, several = declared, np.zeros(cells.size, bool)
    else:
        route = _first_said(
            _worded(cells["route"]),
            _worded(cells["cmt"]),
            _numbered(people, model_route, compartment, is_infusion, sampled),
            # With nothing else to go by, only 1 can be taken for the model's own route.
            np.where(np.isnan(cells["route"].numbers) | (cells["route"].numbers == 1), UNSAID, UNKNOWN),
        )
        several = _several_ways(cells, people, is_dose, route, compartment)

    if model_route == "oral":
        # An infusion is into the blood unless something says that it is into the depot.
        route = _first_said(route, np.where(is_infusion, CENTRAL, DEPOT))
    stray = several | (route == UNKNOWN) | ((route == UNSAID) & (model_route == "mixed"))
    wrong = route == {"oral": CENTRAL, "iv": DEPOT, "infusion": DEPOT}.get(model_route, OTHER_DRUG)
    if model_route == "any":
        stray = several | ((route == UNKNOWN) & people.varies(route, is_dose))
    faults = {WRONG_ROUTE: wrong, STRAY_DOSES: stray & ~wrong, SEVERAL_DRUGS: _several_drugs(cells, people, is_dose)}
    return Routes(route == DEPOT, other_drug, {fault: is_dose & rows for fault, rows in faults.items()})


def drug_columns(cells: Cells) -> list[Column]:
    """The columns that name each dose's drug, but for one whose labels are declared as routes."""
    declared = cells.roles.route if cells.roles.routes.keys() & {"depot", "central"} else None
    return [column for column in columns_named(cells.data, DRUG_NAMES) if column.cells.name != declared]


def _several_drugs(cells: Cells, people: People, is_dose: Mask) -> Mask:
    several = np.zeros(cells.size, bool)
    for column in drug_columns(cells):
        several |= people.varies(column.labels, is_dose & column.present)
    return several


def _declared(cells: Cells) -> Ints:
    pairs = [(label, ROUTES.index(route)) for route, labels in cells.roles.routes.items() for label in labels]
    if not pairs:
        return np.full(cells.size, UNSAID)
    place = cells["cmt" if cells.roles.route is None else "route"].matching(label for label, _ in pairs)
    # The last two stand for `matching`'s MISSING and OTHER.
    return np.array([*(route for _, route in pairs), UNSAID, UNKNOWN])[place]


def _worded(column: Column) -> Ints:
    def route(word: str) -> int:
        word = word.replace(".", "")
        return DEPOT if _DEPOT_WORDS.match(word) else CENTRAL if _CENTRAL_WORDS.match(word) else UNSAID

    return np.asarray(column.words(route, UNSAID))


def _numbered(people: People, model_route: str, compartment: Ints, is_infusion: Mask, sampled: Mask) -> Ints:
    """With a depot, CMT 1 is the depot and CMT 2 central. Without one, either is central."""
    first, second = np.full(len(compartment), DEPOT), np.full(len(compartment), CENTRAL)
    if model_route in ("iv", "infusion"):
        first = second
    elif model_route == "oral":
        # The samples show which compartment is central: some tables put it first, and some number the depot 2.
        first[is_infusion & people.any(sampled & (compartment == 1))] = CENTRAL
        second[people.any(sampled & (compartment != 0)) & ~people.any(sampled & (compartment == 2))] = DEPOT
    return np.select([compartment == 0, compartment == 1, compartment == 2], [UNSAID, first, second], UNKNOWN)


def _several_ways(cells: Cells, people: People, is_dose: Mask, route: Ints, compartment: Ints) -> Mask:
    """The rows of subjects whose doses go two ways that would be taken for one, such as oral and subcutaneous."""
    several = np.zeros(cells.size, bool)
    # A bolus and an infusion into a vein are the same way.
    labelled = cells["route"].present & (_worded(cells["route"]) != CENTRAL)
    named = cells["cmt"].present & (compartment == 0) & (cells["cmt"].numbers != 0)
    for way in (DEPOT, CENTRAL, UNSAID):
        doses = is_dose & (route == way)
        several |= people.varies(compartment, doses & (compartment != 0))
        for column, rows in ((cells["route"], doses & labelled), (cells["cmt"], doses & named)):
            if rows.any():
                several |= people.varies(column.labels, rows)
    return several


def _first_said(*readings: Ints) -> Ints:
    return np.select([reading != UNSAID for reading in readings], readings, UNSAID)
