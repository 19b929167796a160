"""Write a table with its record, unless that would undo its protection."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, product
from typing import Any, NamedTuple

import pandas as pd

from pmxnoise import checks
from pmxnoise.errors import InputError
from pmxnoise.files.documents import Format
from pmxnoise.files.exporting import export, records_beside
from pmxnoise.saving import Location
from pmxnoise.tables.noise.units import hashed_text
from pmxnoise.tables.policy.params import Params

_RECORD = Format("pmxnoise table record", 2)
# The fingerprints of the secrets that the manual and the course print, each with those of the example data under it.
PRINTED_SECRETS = {
    "12519b9f4669": ("c1a9d39a74cd69a49f8e92e5d13698f6", "9b927f1a66d78e1d78582bae76fd42e4"),
    "d8e50826d08a": ("4bc2aa07b3671d5b793edacf846a5b90", "c98c021e7ce63e4020462be5c658265d"),
}


class Exported(NamedTuple):
    """A variable, with keyed fingerprints of its `data` and of the `cells` that it is cut into. They need a secret."""

    value: str
    indicator: str
    data: str | None = None
    cells: str | None = None


@dataclass(frozen=True)
class Publication:
    """What a record says of a table's noise, which is added ``per unit`` or ``per cell``."""

    method: str
    params: Params
    settings: Mapping[str, Any]
    variables: Sequence[Exported]
    faults: Sequence[str] = ()
    secret: str | None = field(init=False)
    noise: str = field(init=False)

    def __post_init__(self) -> None:
        if self.method == "per unit":
            noise = hashed_text(self.params)
        else:
            parts = [f"{value:.5e}" for value in self.params.noise]
            noise = "|".join([*parts, self.settings["operation"], str(self.settings["key_digits"])])
        checks.settle(self, secret=self.settings["secret_fingerprint"], noise=noise)

    @classmethod
    def recorded(cls, record: Mapping[str, Any]) -> "Publication":
        """From a record of any version."""
        settings = record["settings"]
        if record["version"] == 1:
            method, variables = "per cell", [Exported(str(settings["total"]), settings["indicator"])]
        else:
            method, variables = record["method"], [Exported(**each) for each in record["variables"]]
        return cls(method, Params(**record["params"]), settings, variables)

    def export(
        self,
        tables: pd.DataFrame | Mapping[str, pd.DataFrame],
        path: Location,
        details: Mapping[str, Any],
        overwrite: bool,
        force: bool,
    ) -> None:
        objections = [notice.text for notice in self.params.overshoot_notices()] + list(self.faults)
        objections += printed_secret_faults(self.secret, self.variables)
        objections += islice(self._clashes_beside(path), 1)
        if objections and not checks.instance("force", force, bool):
            raise InputError(f"Nothing was exported. {' '.join(objections)} To export all the same, pass force=True.")
        record = {**self.params.document(), "method": self.method, "settings": self.settings, **details}
        record |= {"variables": [variable._asdict() for variable in self.variables], "forced": bool(objections)}
        export(tables, path, _RECORD, record, overwrite=overwrite)

    def _clashes_beside(self, path: Location) -> Iterator[str]:
        for file, record in records_beside(path, _RECORD).items():
            try:
                other = Publication.recorded(record)
            except (KeyError, TypeError, ValueError):
                yield f"{file.name} is damaged, so this export cannot be checked against it. Restore or move it."
            else:
                for mine, theirs in product(self.variables, other.variables):
                    if clash := self._clash(mine, other, theirs):
                        yield f"{file.name} shows {clash}"

    def _clash(self, mine: Exported, other: "Publication", theirs: Exported) -> str | None:
        """How an earlier variable would put a second noise on one of these, if it would or might."""
        averaged = "Two noises on the same figures can be averaged away"
        same_name = mine.value == theirs.value or mine.indicator == theirs.indicator
        same_noise = self.noise == other.noise and mine.indicator == theirs.indicator
        if self.secret != other.secret:
            advice = "use the same secret every time, with tables.keep_secret(path)"
            return f"{mine.value!r} under another secret. {averaged}: {advice}." if same_name else None
        # Without a secret, in a version 1 record or across methods, there are no fingerprints to compare.
        if mine.data is None or theirs.data is None or self.method != other.method:
            doubt = "and no fingerprint tells whether its data is the same"
            advice = "If it is of another period, move that export to another folder"
            clashes = same_name and not same_noise
            return f"{mine.value!r} with other noise, {doubt}. {averaged}. {advice}." if clashes else None
        if mine.data != theirs.data:
            clashes = same_name and self.method == "per unit" and mine.cells == theirs.cells
            return (
                f"the same figures as {mine.value!r} under other units or identifiers. {averaged}." if clashes else None
            )
        if not same_noise:
            return f"the same data as {mine.value!r} under other parameters. {averaged}."
        if mine.cells != theirs.cells:
            return (
                f"the same data as {mine.value!r} under other dimensions. One table would be a margin of the other "
                "with too little noise: declare them together, with tabulate(by={name: dimensions})."
            )
        return None


def printed_secret_faults(secret: str | None, variables: Sequence[Exported]) -> list[str]:
    """An objection if the secret is one that anybody can read, and the data is not the example's."""
    if secret not in PRINTED_SECRETS or all(variable.data in PRINTED_SECRETS[secret] for variable in variables):
        return []
    return [
        "This secret is printed in pmxnoise's own pages, so anyone can undo the noise. Use tables.keep_secret(path)."
    ]
