"""``%load_ext pmxnoise``: short notices in place of tracebacks, and the ``%pmxnoise`` magic."""

import textwrap
import warnings
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
from IPython.display import display

from pmxnoise.display import Card, Notice, Table, card_of, counted
from pmxnoise.errors import PmxnoiseError, PmxnoiseWarning
from pmxnoise.privacy.backend import backend_status
from pmxnoise.privacy.tally import TALLY


@dataclass
class _Hooks:
    """What was in place before the extension, and the two handlers that stand in front of it."""

    shell: Any
    showwarning: Any
    showtraceback: Any

    def warning(self, message: Any, category: type[Warning], *where: Any, **more: Any) -> None:
        if issubclass(category, PmxnoiseWarning):
            display(Card("", notices=[Notice(str(message))]))  # type: ignore[no-untyped-call]
        else:
            self.showwarning(message, category, *where, **more)

    def traceback(self, kind: type[BaseException], error: BaseException, lines: list[str]) -> None:
        # The cell still fails, so "Run All" stops; only the traceback's text is replaced.
        if issubclass(kind, PmxnoiseError):
            lines = [f"\x1b[1m{kind.__name__}\x1b[0m", *textwrap.wrap(str(error), 88, break_long_words=False)]
        self.showtraceback(kind, error, lines)


_active: list[_Hooks] = []


def load(shell: Any) -> None:
    hooks = _Hooks(shell, warnings.showwarning, shell._showtraceback)
    warnings.showwarning, shell._showtraceback = hooks.warning, hooks.traceback
    shell.register_magic_function(status, "line", "pmxnoise")
    _active.append(hooks)


def unload(shell: Any) -> None:
    for hooks in [hooks for hooks in reversed(_active) if hooks.shell is shell]:
        _active.remove(hooks)
        warnings.showwarning, shell._showtraceback = hooks.showwarning, hooks.showtraceback
    shell.magics_manager.magics["line"].pop("pmxnoise", None)


def status(line: str = "") -> Card:
    """Show the privacy backend, the acknowledgment and what this kernel has spent."""
    backend = backend_status()
    accounts = TALLY.accounts
    spent = sum(account.epsilon for account in accounts)
    rows = [(number, account.fits, float(account.epsilon)) for number, account in enumerate(accounts, start=1)]
    return replace(
        card_of(backend),
        title="pmxnoise in this kernel",
        lead=f"This kernel has spent ε = {float(spent):g} in {counted(sum(a.fits for a in accounts), 'fit')}.",
        facts={
            "Backend": "OpenDP, working" if backend.available else "not available",
            "Acknowledged": "yes" if backend.acknowledged else "no: call trials.enable_dp_engines()",
        },
        tables=[Table("By study", pd.DataFrame(rows, columns=["study", "fits", "epsilon"]))] if rows else [],
        footnote="A restart forgets this tally. A trials.Ledger does not.",
    )
