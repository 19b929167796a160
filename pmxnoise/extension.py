"""``%load_ext pmxnoise``: short notices in place of tracebacks, and the ``%pmxnoise`` magic."""

import difflib
import inspect
import re
import sys
import sysconfig
import textwrap
import traceback
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from types import TracebackType
from typing import Any

import pandas as pd
from IPython.display import display

from pmxnoise.display import Card, Notice, Shown, Table, card_of, counted, digits
from pmxnoise.display.words import unmarked
from pmxnoise.errors import PmxnoiseError, PmxnoiseWarning, ReleaseWarning
from pmxnoise.privacy.backend import backend_status
from pmxnoise.privacy.tally import TALLY

_UNKNOWN_KEYWORD = re.compile(r"([\w.]+)\(\) got an unexpected keyword argument '(\w+)'")
_LIBRARIES = [Path(__file__).parent, *(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib"))]
_MOST_LINES = 3


@dataclass
class _Hooks:
    """What was in place before the extension, and the handlers that stand in front of it."""

    shell: Any
    showwarning: Any
    exceptions: tuple[type[BaseException], ...]
    handler: Any
    # A release's warnings wait here while a cell runs, since the cell may end by showing the release.
    held: list[str] | None = None

    def before_cell(self, info: Any) -> None:
        self.held = self.held or []

    def after_cell(self, outcome: Any) -> None:
        held, self.held = self.held or [], None
        result = getattr(outcome, "result", None)
        notices = card_of(result).notices if held and isinstance(result, Shown) else []
        for text in held:
            if text not in [unmarked(notice.text) for notice in notices]:
                _show_warning(text)

    def warning(self, message: Any, category: type[Warning], *where: Any, **more: Any) -> None:
        if issubclass(category, ReleaseWarning) and self.held is not None:
            self.held.append(str(message))
        elif issubclass(category, PmxnoiseWarning):
            _show_warning(str(message))
        else:
            self.showwarning(message, category, *where, **more)

    def error(self, shell: Any, kind: type, error: BaseException, trace: TracebackType, tb_offset: Any = None) -> None:
        message = str(error) if isinstance(error, PmxnoiseError) else _misspelling(error, shell.user_ns)
        if message is None and isinstance(error, self.exceptions):
            self.handler(kind, error, trace, tb_offset=tb_offset)
        elif message is None:
            shell.showtraceback((kind, error, trace), running_compiled_code=True)
        else:
            # IPython asks an error for this method. It is there for one showing only, so that %tb shows everything.
            vars(error)["_render_traceback_"] = lambda: _short_form(shell, error, message)
            try:
                shell.showtraceback((kind, error, trace))
            finally:
                del vars(error)["_render_traceback_"]


_active: list[_Hooks] = []


def load(shell: Any) -> None:
    hooks = _Hooks(shell, warnings.showwarning, shell.custom_exceptions, shell.CustomTB)
    warnings.showwarning = hooks.warning
    shell.set_custom_exc((PmxnoiseError, TypeError, *hooks.exceptions), hooks.error)
    shell.events.register("pre_run_cell", hooks.before_cell)
    shell.events.register("post_run_cell", hooks.after_cell)
    shell.register_magic_function(status, "line", "pmxnoise")
    _active.append(hooks)


def unload(shell: Any) -> None:
    for hooks in [hooks for hooks in reversed(_active) if hooks.shell is shell]:
        _active.remove(hooks)
        hooks.after_cell(None)
        shell.events.unregister("pre_run_cell", hooks.before_cell)
        shell.events.unregister("post_run_cell", hooks.after_cell)
        warnings.showwarning = hooks.showwarning
        shell.custom_exceptions, shell.CustomTB = hooks.exceptions, hooks.handler
    shell.magics_manager.magics["line"].pop("pmxnoise", None)


def status(line: str = "") -> Card:
    """Show the privacy backend, the acknowledgment and what this kernel has spent."""
    backend = backend_status()
    spent = float(sum(fit.epsilon for fit in TALLY.fits))
    rows = [(number, account.fits, float(account.epsilon)) for number, account in enumerate(TALLY.accounts, start=1)]
    return replace(
        card_of(backend),
        title="pmxnoise in this kernel",
        lead=f"This kernel has spent ε = {digits(spent, 6)} in {counted(len(TALLY.fits), 'fit')}.",
        facts={
            "Backend": "OpenDP, working" if backend.available else "not available",
            "Acknowledged": "yes" if backend.acknowledged else "no: call trials.enable_dp_engines()",
        },
        tables=[Table("By study", pd.DataFrame(rows, columns=["Study", "Fits", "ε spent"]))] if rows else [],
        footnote="A restart forgets this tally. A trials.Ledger does not.",
    )


def _show_warning(text: str) -> None:
    display(Card("", notices=[Notice(text)]))  # type: ignore[no-untyped-call]


def _short_form(shell: Any, error: BaseException, message: str) -> list[str]:
    """The error, the user's own lines that led to it, and the error behind it."""
    lines = [f"\x1b[1m{type(error).__name__}\x1b[0m", _wrapped(message), *_own_lines(shell, error)]
    cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    if cause is not None:
        lines += [_wrapped(f"It followed from {type(cause).__name__}: {cause}"), *_own_lines(shell, cause)]
    return [*lines, "%tb shows the whole traceback."]


def _own_lines(shell: Any, error: BaseException) -> list[str]:
    frames = traceback.extract_tb(error.__traceback__)
    own = [each for each in frames if each.line and not any(map(Path(each.filename).is_relative_to, _LIBRARIES))]
    return [
        f"  {' '.join(shell.compile.format_code_name(frame.filename) or [frame.filename])}, line {frame.lineno}: "
        f"{frame.line}"
        for frame in own[-_MOST_LINES:]
    ]


def _wrapped(text: str) -> str:
    return "\n".join(textwrap.fill(line, 72, break_long_words=False) for line in text.splitlines())


def _misspelling(error: BaseException, user_names: dict[str, Any]) -> str | None:
    """What to say if the error is an unknown keyword in a call to this package."""
    found = _UNKNOWN_KEYWORD.match(str(error)) if isinstance(error, TypeError) else None
    function = found and _own_function(found[1], user_names)
    if not (found and function):
        return None
    names = [name for name in inspect.signature(function).parameters if name not in ("self", "cls")]
    nearest = difflib.get_close_matches(found[2].lower(), names, n=1, cutoff=0.5)
    advice = f"Did you mean {nearest[0]}?" if nearest else f"It takes {', '.join(names) or 'no arguments'}."
    return f"{found[1].removesuffix('.__init__')}() has no argument {found[2]}. {advice}"


def _own_function(qualified: str, user_names: dict[str, Any]) -> Any:
    """The package's function of this name, unless the user has another of that name. Public modules come first."""
    first, _, rest = qualified.partition(".")
    modules = sorted((name for name in sys.modules if name.startswith("pmxnoise.")), key=lambda name: name.count("."))
    for names in [user_names, *(vars(sys.modules[name]) for name in modules)]:
        if callable(holder := names.get(first)):
            if not getattr(holder, "__module__", "").startswith("pmxnoise."):
                return None
            return getattr(holder, rest, None) if rest else holder
    return None
