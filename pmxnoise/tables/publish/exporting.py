"""Write a table with its record, unless that would undo its protection."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

import pandas as pd

from pmxnoise import checks
from pmxnoise.errors import InputError, warn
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

    def export(
        self,
        tables: pd.DataFrame | Mapping[str, pd.DataFrame],
        path: Location,
        details: Mapping[str, Any],
        overwrite: bool,
        force: bool,
    ) -> None:
        earlier = dict(_publications_beside(path))
        objections = [notice.text for notice in self.params.overshoot_notices()] + list(self.faults)
        objections += printed_secret_faults(self.secret, self.variables)
        objections += [clash for name, other in earlier.items() for clash in self._clashes(name, other)][:1]
        if objections and not checks.instance("force", force, bool):
            raise InputError(f"Nothing was exported. {' '.join(objections)} To export all the same, pass force=True.")
        if doubtful := [name for name, other in earlier.items() if self._may_clash(other)]:
            warn(
                f"{doubtful[0]} shows this variable with the same {'secret' if self.secret else 'keys'} and other "
                "settings. If the data is the same and both versions get out, they can be combined to remove noise."
            )
        record = {**self.params.document(), "method": self.method, "settings": self.settings, **details}
        record |= {"variables": [variable._asdict() for variable in self.variables], "forced": bool(objections)}
        export(tables, path, _RECORD, record, overwrite=overwrite)

    def _clashes(self, name: str, other: "Publication") -> Iterator[str]:
        averaged = "Two noises on the same figures can be averaged away"
        for mine, theirs in product(self.variables, other.variables):
            if self.secret != other.secret and _same_name(mine, theirs):
                yield (
                    f"{name} shows {mine.value!r} under another secret. {averaged}: use the same secret every time, "
                    "with tables.keep_secret(path)."
                )
            elif mine.data is None or mine.data != theirs.data:
                continue
            elif self.noise != other.noise or mine.indicator != theirs.indicator:
                yield f"{name} shows the same data as {mine.value!r} under other parameters. {averaged}."
            elif mine.cells != theirs.cells:
                yield (
                    f"{name} shows the same data as {mine.value!r} under other dimensions. One table would be a margin "
                    "of the other with too little noise: declare them together, with tabulate(by={name: dimensions})."
                )

    def _may_clash(self, other: "Publication") -> bool:
        """Without a secret, in a version 1 record or across methods, no fingerprint tells if the data is the same."""
        return self.secret == other.secret and any(
            _same_name(mine, theirs)
            and (theirs.data is None or self.method != other.method)
            and (self.noise != other.noise or mine.indicator != theirs.indicator)
            for mine, theirs in product(self.variables, other.variables)
        )


def printed_secret_faults(secret: str | None, variables: Sequence[Exported]) -> list[str]:
    """An objection if the secret is one that anybody can read, and the data is not the example's."""
    if secret not in PRINTED_SECRETS or all(variable.data in PRINTED_SECRETS[secret] for variable in variables):
        return []
    return [
        "This secret is printed in pmxnoise's own pages, so anyone can undo the noise. Use tables.keep_secret(path)."
    ]


def _same_name(mine: Exported, theirs: Exported) -> bool:
    return mine.value == theirs.value or mine.indicator == theirs.indicator


def _publications_beside(path: Location) -> Iterator[tuple[str, Publication]]:
    for file, record in records_beside(path, _RECORD).items():
        try:
            settings = record["settings"]
            if record["version"] == 1:
                method, variables = "per cell", [Exported(str(settings["total"]), settings["indicator"])]
            else:
                method, variables = record["method"], [Exported(**each) for each in record["variables"]]
            publication = Publication(method, Params(**record["params"]), settings, variables)
        except (KeyError, TypeError, ValueError):
            warn(f"{file} is damaged, so this export could not be checked against it.")
        else:
            yield file.name, publication
