"""Write files whole or not at all, one writer at a time, and never over something that is not ours."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from pmxnoise.errors import FileError

Location: TypeAlias = str | os.PathLike[str]

_WAIT_SECONDS = 60


def as_path(location: Location) -> Path:
    """A path from what the user gave."""
    if not isinstance(location, str | os.PathLike):
        raise FileError(f"A file's path is needed, not a {type(location).__name__}.")
    if "\0" in str(location):
        raise FileError("A file's path cannot hold a NUL character.")
    return Path(os.path.expanduser(location))  # noqa: PTH111 (Path.expanduser raises on a name such as ~draft.csv)


def save(location: Location, content: bytes, kind: str, is_ours: Callable[[Path], bool], overwrite: bool) -> None:
    """Write one file. An existing one is replaced only if `is_ours` knows it as a `kind`, or on `overwrite`."""
    with sole_writer(location) as path:
        check_replaceable(path, kind, is_ours, overwrite)
        with drafting(path) as draft:
            draft.write_bytes(content)
            finish(draft, path)
            draft.replace(path)


@contextmanager
def sole_writer(location: Location) -> Iterator[Path]:
    """Hold the right to write a file, and report whatever the disk refuses meanwhile as a `FileError`."""
    import filelock

    path = Path(os.path.realpath(as_path(location)))
    try:
        if not path.parent.is_dir():
            raise FileError(f"Cannot write {location}: its folder does not exist.")
        _check_plain(path)
        # The system frees this lock when its holder dies. A waiting writer notices that the file is gone, and retries.
        with filelock.FileLock(lock := beside(path, "lock"), timeout=_WAIT_SECONDS):
            try:
                yield path
            finally:
                with suppress(OSError):
                    lock.unlink()
    except filelock.Timeout:
        raise FileError(f"Cannot write {location}: another process is still writing it.") from None
    except OSError as error:
        raise FileError(f"Cannot write {location}: {error.strerror or error}.") from error


def check_replaceable(path: Path, kind: str, is_ours: Callable[[Path], bool], overwrite: bool) -> None:
    """Refuse to replace a file that is read-only or of another kind."""
    if not isinstance(overwrite, bool):
        raise FileError(f"overwrite must be True or False, not a {type(overwrite).__name__}.")
    _check_plain(path)
    if overwrite or not path.exists():
        return
    advice = "so it was left as it is. Choose another name, or pass overwrite=True to replace it."
    # The mode is asked too, because an administrator has access to everything.
    if not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise FileError(f"{path} is read-only, {advice}")
    if not is_ours(path):
        raise FileError(f"{path} exists and is not {kind} as pmxnoise wrote it, {advice}")


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """The sole writer's draft. Its name is fixed and visible, so one that a crash leaves goes with the next save."""
    draft = beside(path, "unfinished")
    draft.unlink(missing_ok=True)
    try:
        draft.touch(0o600 if path.exists() else 0o666, exist_ok=False)
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()


def finish(draft: Path, path: Path) -> None:
    """Put a draft on the disk, with the permissions of the file that it will replace."""
    with draft.open("rb+") as written:
        os.fsync(written.fileno())
    if path.exists():
        shutil.copymode(path, draft)


def beside(path: Path, purpose: str) -> Path:
    """The name of a passing file that serves `path`."""
    return path.with_name(f"{path.name}.pmxnoise-{purpose}")


def _check_plain(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise FileError(f"Cannot write {path}: it is {'a folder' if path.is_dir() else 'not an ordinary file'}.")
