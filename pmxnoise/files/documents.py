"""Versioned, readable JSON."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from pmxnoise.errors import FileError
from pmxnoise.files.reading import read_bytes
from pmxnoise.saving import Location, replacing

T = TypeVar("T")


@dataclass(frozen=True)
class Format:
    """One kind of document, at the version that is written today."""

    name: str
    version: int

    def dumps(self, content: Mapping[str, Any]) -> str:
        document = {"format": self.name, "version": self.version, **content}
        return json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False) + "\n"

    def save(self, path: Location, content: Mapping[str, Any]) -> None:
        with replacing(path) as draft:
            draft.write_text(self.dumps(content), encoding="utf-8")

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
