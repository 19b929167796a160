"""Replace a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from pmxnoise.errors import FileError

Location: TypeAlias = str | os.PathLike[str]


def as_path(location: Location) -> Path:
    """A path from what the user gave."""
    if not isinstance(location, str | os.PathLike):
        raise FileError(f"A file's path is needed, not a {type(location).__name__}.")
    return Path(location).expanduser()


@contextmanager
def replacing(location: Location) -> Iterator[Path]:
    """Give a draft to write, which takes the file's place only if the block ends well."""
    path = as_path(location).resolve()
    draft = path.with_name(f".{secrets.token_hex(8)}{path.suffix}")
    try:
        if path.is_dir():
            raise FileError(f"Cannot write {location}: it is a folder.")
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        cause = (error.strerror or error) if path.parent.is_dir() else "its folder does not exist"
        raise FileError(f"Cannot write {location}: {cause}.") from error
    finally:
        if draft.exists():
            draft.unlink()
