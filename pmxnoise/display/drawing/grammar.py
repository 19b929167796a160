"""Put off the loading of ``rfc3987_syntax`` until something uses it.

Altair imports jsonschema, which imports this grammar of web addresses wherever JupyterLab has installed it. Building
its parsers is most of the wait for a first chart, and no chart needs them. jsonschema has no switch for that, and
`importlib.util.LazyLoader` does not help against its ``from … import``.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any

_NAME = "rfc3987_syntax"


@contextmanager
def grammar_deferred() -> Iterator[None]:
    """Meanwhile the grammar's name leads to a go-between, which decides nothing: all use goes to the real module."""
    spec = None if _NAME in sys.modules else find_spec(_NAME)
    if spec is None:
        yield
        return
    go_between = module_from_spec(spec)

    def withdraw() -> None:
        if sys.modules.get(_NAME) is go_between:
            sys.modules.pop(_NAME, None)

    def real(name: str) -> Any:
        withdraw()
        module = import_module(_NAME)
        if name == "__all__" and not hasattr(module, name):  # For `import *`.
            return [each for each in vars(module) if not each.startswith("_")]
        return getattr(module, name)

    def is_valid_syntax(*arguments: Any, **options: Any) -> Any:
        return real("is_valid_syntax")(*arguments, **options)

    vars(go_between).update(__getattr__=real, is_valid_syntax=is_valid_syntax)
    sys.modules.setdefault(_NAME, go_between)
    try:
        yield
    finally:
        withdraw()
