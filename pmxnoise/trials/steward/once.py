"""A calibration that can be run again and again, as a notebook is, and spends only once."""

import hashlib
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

from pmxnoise import checks
from pmxnoise.errors import BudgetError, warn
from pmxnoise.files.documents import Format
from pmxnoise.privacy.budget import exact
from pmxnoise.saving import Location, sole_writer
from pmxnoise.trials.declare.design import TrialDesign
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.declare.priors import Priors
from pmxnoise.trials.private.calibration import calibrate, make_plan
from pmxnoise.trials.private.ledger import Ledger
from pmxnoise.trials.release.file import read_document
from pmxnoise.trials.release.plan import Plan
from pmxnoise.trials.release.release import Release

# A hash of the study would confirm a guess at its rows, so it stays out of the ledger and the release.
_NOTE = Format("pmxnoise confidential note", 1)


def calibrate_once(
    data: Any,
    model: StructuralModel,
    design: TrialDesign,
    priors: Priors,
    epsilon: float,
    *,
    ledger: Ledger,
    number: int = 1,
    others: Iterable[Location] = (),
    **options: Any,
) -> Release:
    """Make a ledger's release of this `number` on the first call, and return that same release ever after.

    If the data or a setting has changed since, it refuses, names the change and spends nothing. To recognise the data,
    it keeps a hash of it beside the ledger, in a file whose name ends in ``confidential.json``.

    Parameters
    ----------
    data, model, design, priors, epsilon, ledger
        As for `calibrate`.
    number : int
        The entry in the ledger. Raising it by one is what spends again.
    others : iterable of str or Path
        The files of your other ledgers. If one of them has spent on this very data, this ledger refuses to.
    **options
        The ``roles``, ``covariates``, ``method``, ``split``, ``layout`` and ``min_observations`` of `calibrate`. The
        layout costs nothing and may change: pass the new one to `Release.generate`.

    Examples
    --------
    >>> from pmxnoise import datasets, trials
    >>> model = trials.StructuralModel("1cmt_oral", {"cl": 3, "v": 35, "ka": 1.5}, source="allometric scaling")
    >>> design = trials.TrialDesign(dose_levels=[320], cohort_sizes=[12], sampling=[1, 4, 24], source="protocol")
    >>> priors = trials.Priors(pk=trials.Prior((1 / 4, 4), source="scaling literature"))
    >>> ledger, _ = trials.Ledger(getfixture("tmp_path") / "study.ledger", budget=10), trials.enable_dp_engines()
    >>> runs = [calibrate_once(datasets.theophylline(), model, design, priors, 5, ledger=ledger) for _ in range(3)]
    >>> ledger.spent, runs[0].model == runs[2].model
    (5.0, True)
    """
    data = checks.frame("data", data)
    plan = make_plan(data, model, design, priors, exact("epsilon", epsilon), **options)
    number = checks.whole("number", number, at_least=1)
    path = checks.instance("ledger", ledger, Ledger).path
    note = _note_of(path, number)
    elsewhere = [Path(each) for each in ([others] if isinstance(others, str | Path) else others)]
    study = hashlib.sha256(data.to_csv(index=False, lineterminator="\n").encode(errors="replace")).hexdigest()

    # Two kernels that start together must not both find the entry missing.
    with sole_writer(path.with_name(f"{path.name}.turn")):
        made = list(ledger.entries["status"] == "released")
        if number > len(made) + 1:
            raise BudgetError(f"The next release of {path.name} is number {len(made) + 1}, not {number}.")
        if number > len(made):
            for other in elsewhere:
                if other.resolve() != path.resolve() and _has_spent_on(other, study):
                    raise BudgetError(
                        f"{other} has spent on this data already, and a second ledger would not count that. "
                        "Go on with that one. Nothing was spent now."
                    )
            _NOTE.save(note, {"data_sha256": study})
            return calibrate(data, model, design, priors, epsilon, ledger=ledger, **options)

    again = (
        f"Nothing was spent now. To spend again on the same people, ask for number {len(made) + 1}: "
        f"{ledger.remaining:.15g} of the budget remains."
    )
    if not made[number - 1]:
        raise BudgetError(f"Release {number} of {path.name} was interrupted, and its epsilon stays spent. {again}")
    release = ledger.releases[sum(made[: number - 1])]
    changed = _changes(read_document(release.document()).plan, plan)
    if (noted := _NOTE.peek(note)) is None:
        warn(f"{note.name} is missing or damaged, so nothing shows that release {number} was made from this data.")
    elif noted.get("data_sha256") != study:
        changed.append("data")
        again += " A study of other people needs a ledger of its own."
    if changed:
        raise BudgetError(
            f"These have changed since release {number} of {path.name} was made: {', '.join(changed)}. "
            f"Put them back to go on with that release. {again}"
        )
    return release


def _note_of(ledger: Path, number: int) -> Path:
    return ledger.with_name(f"{ledger.name}.{number}.confidential.json")


def _has_spent_on(ledger: Path, study: str) -> bool:
    """A refused spend leaves a note too, so only the notes of entries count."""
    notes = (_NOTE.peek(_note_of(ledger, number)) for number in Ledger(ledger).entries["entry"])
    return any(note and note.get("data_sha256") == study for note in notes)


def _changes(before: Plan, now: Plan) -> list[str]:
    """The settings that differ, by the names of their arguments."""
    names = [each.name for each in fields(Plan) if getattr(before, each.name) != getattr(now, each.name)]
    settings = [name for name in names if name not in ("layout", "shares")]
    # Most settings move the shares too, so those point to the split only when nothing else has changed.
    return settings or ["split"] * ("shares" in names)
