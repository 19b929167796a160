import re
import subprocess
import sys

import nbformat
import pytest
from course_support import NOTEBOOKS
from support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def tutorials(folder):
    return subprocess.run([sys.executable, "-m", "pmxnoise", "tutorials", folder], capture_output=True, text=True)


def broken_links(path):
    targets = re.findall(r"\]\((?!http)([\w./-]+)(?:#[\w-]+)?\)", path.read_text(encoding="utf-8"))
    return [target for target in targets if not (path.parent / target).exists()]


def test_tutorials_copy_out_without_overwriting(tmp_path):
    folder = tmp_path / "new" / "course"
    assert tutorials(folder).returncode == 0
    assert {path.name for path in folder.iterdir()} == {"teaching.md", *(path.name for path in NOTEBOOKS)}
    (folder / "index.ipynb").write_text("my notes")
    (folder / NOTEBOOKS[0].name).unlink()
    assert "index.ipynb" in tutorials(folder).stdout
    assert (folder / "index.ipynb").read_text() == "my notes"
    assert (folder / NOTEBOOKS[0].name).read_bytes() == NOTEBOOKS[0].read_bytes()
    assert "cannot write" in tutorials(folder / "index.ipynb").stderr


def test_a_copy_of_the_course_links_only_to_itself(tmp_path):
    tutorials(tmp_path / "course")
    assert not [link for path in (tmp_path / "course").iterdir() for link in broken_links(path)]
    assert "](teaching.md)" in "".join(cell.source for cell in nbformat.read(tmp_path / "course/index.ipynb", 4).cells)


@pytest.mark.filterwarnings("ignore::pmxnoise.ReleaseWarning")
@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)
def test_the_manuals_code_runs(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", path.read_text(encoding="utf-8"), re.DOTALL)), {})


@pytest.mark.parametrize("path", PAGES + NOTEBOOKS, ids=lambda path: path.stem)
def test_links_lead_somewhere(path):
    assert not broken_links(path)
