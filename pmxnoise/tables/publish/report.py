"""The page for a review board. It holds nothing that was computed from the draws, and nothing about one cell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

import pmxnoise
from pmxnoise import checks
from pmxnoise.display import Card, Cell, Notice, Shown, Table, card_of, counted, percent, to_page
from pmxnoise.saving import Location, as_path, save
from pmxnoise.tables.cells.declaration import Declaration
from pmxnoise.tables.cells.layout import Layout
from pmxnoise.tables.noise.certificate import rules
from pmxnoise.tables.noise.infusion import Infusion
from pmxnoise.tables.policy.params import SCENARIO_NAMES, Params

# A mean over fewer cells would tell how dominated they are.
_FEWEST_CELLS = 10
_MARKER = b"<!-- pmxnoise table report -->\n"
_METHOD = (
    "Each unit's contributions get noise once, and every cell and margin is their sum. The risk of each real cell is "
    "computed for an attacker who may also average any number of variables, periods and versions. The verdict covers "
    "the tables named here: another table of the same records has to be declared with them. A unit that is alone in a "
    "cell shows its sign. This is not differential privacy."
)
_ATTACKERS = {
    "dominance": "An outsider takes the cell for its largest unit",
    "prule": "The second largest unit subtracts its own value",
    "diff": "Someone subtracts two cells that differ by one unit",
}


@dataclass(frozen=True, repr=False, eq=False)
class Report(Shown):
    """The result of `AdditiveTable.report`.

    Attributes
    ----------
    passed : bool
        Whether the tables are fit to publish.
    verdicts : DataFrame
        For each scenario, how many figures (cells times variables) were checked and how many are over its ceiling.
    losses : DataFrame
        The expected mean loss of each variable at each level of detail, as a share to two decimals. Levels of fewer
        than ten cells are pooled, and the loss is NaN if they are still that few.
    """

    _declared: Declaration
    _infusions: Mapping[str, Infusion]
    _params: Params
    _fingerprint: str
    _objections: Sequence[Notice]

    @property
    def passed(self) -> bool:
        return not self._objections

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        published, infusions = self._layout.within(list(self._layout.tables)), self._infusions.values()
        n_cells = sum(int((each.variable.reported & published).sum()) for each in infusions)
        over = [sum(int(each.over[scenario].sum()) for each in infusions) for scenario in rules(self._params)]
        # Every contribution has a scale of at least sigma_eps, so differencing passes or fails for all cells at once.
        over.append(n_cells * ("diff" in self._params.overshoots))
        return self._params.risks[["scenario", "beta", "tau"]].assign(n_cells=n_cells, n_over=over)

    @cached_property
    def losses(self) -> pd.DataFrame:
        reported = np.any([each.variable.reported for each in self._infusions.values()], axis=0)
        groups: dict[str, list[np.ndarray]] = {}
        for level in self._layout.published:
            cells = level.start + np.flatnonzero(reported[level.cells])
            name = " × ".join(str(column) for column in self._declared.columns if column in level.columns)
            groups.setdefault(name if len(cells) >= _FEWEST_CELLS else "", []).append(cells)
        pooled = {
            name or "Levels with few cells": np.concatenate(groups[name])
            for name in sorted(groups, key=lambda n: not n)
        }
        frame = pd.DataFrame({"level": list(pooled), "n_cells": [len(cells) for cells in pooled.values()]})
        for value, infusion in self._infusions.items():
            loss = infusion.expected_loss()
            noisy = (loss[cells][loss[cells] > 0] for cells in pooled.values())
            frame[f"{value}_loss"] = [each.mean().round(2) if len(each) >= _FEWEST_CELLS else np.nan for each in noisy]
        return frame

    def save(self, path: Location, overwrite: bool = False) -> None:
        """Write the report as one ``.html`` file. Only an earlier report is replaced, unless you `overwrite`."""
        checks.choice("The file's ending", as_path(path).suffix.lower(), (".html", ".htm"))
        save(path, to_page(card_of(self)).encode() + _MARKER, "a report", _is_report, overwrite)

    @property
    def _layout(self) -> Layout:
        return next(iter(self._infusions.values())).variable.contributions.layout

    def _card(self) -> Card:
        names, checked = list(self._declared.tables), counted(self.losses["n_cells"].sum(), "cell")
        settings = self._declared.facts(names) | {
            "Noise": self._params.noise_text(),
            "Secret": f"fingerprint {self._fingerprint}",
            "Software": f"pmxnoise {pmxnoise.__version__}",
        }
        return Card(
            f"Disclosure review: {self._declared.title(names)}",
            f"Fit to publish: none of {checked} is over a ceiling, in any variable."
            if self.passed
            else "Not fit to publish.",
            notices=self._objections,
            tables=[self._verdict_table(), self._loss_table()],
            sections=[Card("Settings", facts=settings, footnote=_METHOD)],
        )

    def _verdict_table(self) -> Table:
        rows = [
            (
                SCENARIO_NAMES[row.scenario],
                _ATTACKERS[row.scenario],
                f"±{percent(row.beta)}",
                percent(row.tau),
                Cell(f"{counted(row.n_over, 'cell')} over", "danger", True)
                if row.n_over
                else Cell("Met", "good", True),
            )
            for row in self.verdicts.itertuples()
        ]
        columns = ["Scenario", "The attack", "A guess within", "Ceiling", "Verdict"]
        return Table("The policy, and the verdict on the actual cells", pd.DataFrame(rows, columns=columns))

    def _loss_table(self) -> Table:
        variables = {f"{value}_loss": str(value) for value in self._infusions}
        headings = {"level": "Level of detail", "n_cells": "Cells", **variables}
        shown = self.losses.astype(dict.fromkeys(variables, object)).fillna("too few cells")
        formats = dict.fromkeys(variables, _rough)
        return Table("Expected loss in an average cell", shown, 64, headings=headings, formats=formats)


def _rough(share: float) -> str:
    return percent(share) if share else "under 1%"


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - len(_MARKER), 0))
        return file.read() == _MARKER
