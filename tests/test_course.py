import re
import subprocess
import sys

import nbformat
import pytest
from nbconvert import HTMLExporter
from support import ROOT

NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def tutorials(folder):
    return subprocess.run([sys.executable, "-m", "pmxnoise", "tutorials", folder], capture_output=True, text=True)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebooks_are_stored_executed_and_small(path):
    code = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert not [output for cell in code for output in cell.outputs if output.get("name") == "stderr"]
    assert path.stat().st_size < 600_000 and "NBVAL" not in path.read_text(encoding="utf-8").upper()


def test_nbconvert_keeps_the_charts():
    page, _ = HTMLExporter().from_filename(ROOT / "notebooks" / "02_what_epsilon_buys.ipynb")
    assert page.count('src="data:image/svg+xml;base64,') == 2 and "Verdict: worthless" in page


def test_tutorials_copy_out_without_overwriting(tmp_path):
    folder = tmp_path / "new" / "course"
    assert tutorials(folder).returncode == 0
    assert sorted(path.name for path in folder.iterdir()) == [path.name for path in NOTEBOOKS]
    (folder / "index.ipynb").write_text("my notes")
    (folder / NOTEBOOKS[0].name).unlink()
    assert "index.ipynb" in tutorials(folder).stdout
    assert (folder / "index.ipynb").read_text() == "my notes"
    assert (folder / NOTEBOOKS[0].name).read_bytes() == NOTEBOOKS[0].read_bytes()
    assert "cannot write" in tutorials(folder / "index.ipynb").stderr


@pytest.mark.filterwarnings("ignore::pmxnoise.ReleaseWarning")
@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)
def test_the_manuals_code_runs(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", path.read_text(encoding="utf-8"), re.DOTALL)), {})


@pytest.mark.parametrize("path", PAGES + NOTEBOOKS, ids=lambda path: path.stem)
def test_links_lead_somewhere(path):
    targets = re.findall(r"\]\((?!http)([\w./-]+)(?:#[\w-]+)?\)", path.read_text(encoding="utf-8"))
    assert not [target for target in targets if not (path.parent / target).exists()]
