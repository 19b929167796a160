"""The one seam through which an object reaches its figures and explorers, without importing them."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

from pmxnoise.display.drawing.loading import load_altair

if TYPE_CHECKING:
    from pmxnoise.display.explorer import Explorer
    from pmxnoise.display.figure import Figure

View = TypeVar("View", bound=Callable[..., Any])


class Views:
    """An engine's views by name. Its modules ``*figures``, ``*explorers`` and ``*reports`` register them."""

    def __init__(self, package: str) -> None:
        self._package = package
        self._by_name: dict[str, Callable[..., Any]] = {}

    def register(self, view: View) -> View:
        self._by_name[view.__name__] = view
        return view

    def figure(self, name: str, *arguments: Any) -> Figure:
        figure: Figure = self._view(name, "figures")(*arguments)
        return figure

    def explorer(self, name: str, *arguments: Any) -> Explorer:
        explorer: Explorer = self._view(name, "explorers")(*arguments)
        return explorer

    def report(self, name: str, *arguments: Any) -> Any:
        return self._view(name, "reports")(*arguments)

    def _view(self, name: str, kind: str) -> Callable[..., Any]:
        if name not in self._by_name:
            if kind != "reports":
                load_altair()
            for module in pkgutil.iter_modules(import_module(self._package).__path__):
                if module.name.endswith(kind):
                    import_module(f"{self._package}.{module.name}")
        return self._by_name[name]
