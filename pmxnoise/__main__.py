"""The ``pmxnoise`` command."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path

from pmxnoise import __version__


def course_files() -> list[Path]:
    """The notebooks and the teachers' page: inside an installed package, or beside it in a checkout."""
    package = Path(__file__).parent
    installed = package / "course"
    notebooks, docs = [installed] * 2 if installed.is_dir() else [package.parent / "notebooks", package.parent / "docs"]
    return [*sorted(notebooks.glob("*.ipynb")), docs / "teaching.md"]


def copy_tutorials(folder: Path) -> tuple[list[str], list[str]]:
    """Copy the course, and return the names that were copied and those that were there already."""
    folder.mkdir(parents=True, exist_ok=True)
    copied, kept = [], []
    for source in course_files():
        # The copies share one folder, so their links to each other lose theirs.
        content = re.sub(rb"\]\(\.\./(docs|notebooks)/", b"](", source.read_bytes())
        try:
            with (folder / source.name).open("xb") as target:
                target.write(content)
            copied.append(source.name)
        except FileExistsError:
            kept.append(source.name)
    return copied, kept


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="pmxnoise")
    parser.add_argument("--version", action="version", version=__version__)
    tutorials = parser.add_subparsers(required=True, dest="command").add_parser(
        "tutorials", help="copy the course into a folder, without overwriting anything"
    )
    tutorials.add_argument("folder", type=Path, metavar="DIR")
    folder = parser.parse_args(arguments).folder.expanduser()
    try:
        copied, kept = copy_tutorials(folder)
    except OSError as error:
        parser.exit(1, f"pmxnoise: cannot write to {folder}: {error.strerror}.\n")
    print(f"Copied {len(copied)} files to {folder}.")
    if kept:
        print(f"Left as they were: {', '.join(kept)}.")
    print(f'Start with: jupyter lab "{folder / "index.ipynb"}"')


if __name__ == "__main__":
    main()
