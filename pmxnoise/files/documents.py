"""Versioned, readable JSON."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pmxnoise.errors import FileError
from pmxnoise.files.reading import read_bytes
from pmxnoise.saving import Location, save

T = TypeVar("T")

# No document comes near this, so a larger file is not read only to learn that it is something else.
_LARGEST_BYTES = 200_000_000


@dataclass(frozen=True)
class Format:
    """One kind of document, at the version that is written today."""

    name: str
    version: int

    def dumps(self, content: Mapping[str, Any]) -> str:
        document = {"format": self.name, "version": self.version, **content}
        return json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False) + "\n"

    def save(self, path: Location, content: Mapping[str, Any], overwrite: bool = False) -> None:
        save(path, self.dumps(content).encode(), f"a {self.name} file", self.describes, overwrite)

    def peek(self, path: Path) -> dict[str, Any] | None:
        """The document in a file, if it is of this kind and no newer than this version."""
        try:
            fits = path.is_file() and path.stat().st_size <= _LARGEST_BYTES
            return self.load(path, dict) if fits else None
        except (FileError, OSError):
            return None

    def describes(self, path: Path) -> bool:
        return self.peek(path) is not None

    def loads(self, text: str | bytes, build: Callable[[dict[str, Any]], T], origin: str) -> T:
        """Check the format and version, and report whatever `build` trips over as damage."""
        try:
            document = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise FileError(f"{origin} is damaged or is not JSON: {error}.") from None
        if not isinstance(document, dict) or document.get("format") != self.name:
            raise FileError(f"{origin} is not a {self.name} file.")
        version = document.get("version")
        if type(version) is not int or version < 1:
            raise FileError(f"{origin} is damaged: it has no valid format version.")
        if version > self.version:
            raise FileError(
                f"{origin} has format version {version}, which is newer than this pmxnoise reads "
                f"({self.version}). Upgrade pmxnoise."
            )
        try:
            return build(document)
        except KeyError as error:
            raise FileError(f"{origin} is damaged: the entry {error} is missing.") from None
        except (ValueError, TypeError, AttributeError, IndexError, ArithmeticError) as error:
            raise FileError(f"{origin} is damaged: {error}") from None

    def load(self, path: Location, build: Callable[[dict[str, Any]], T]) -> T:
        return self.loads(read_bytes(path), build, str(path))
