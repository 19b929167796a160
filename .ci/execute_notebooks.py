"""Run the course and store its outputs: python .ci/execute_notebooks.py [NOTEBOOK ...]"""

import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

for path in sys.argv[1:] or sorted(Path(__file__).parent.parent.glob("notebooks/*.ipynb")):
    notebook = nbformat.read(path, as_version=4)
    # Some notebooks write files, which must not land beside them.
    with tempfile.TemporaryDirectory() as folder:
        resources = {"metadata": {"path": folder}}
        NotebookClient(notebook, record_timing=False, store_widget_state=False, resources=resources).execute()
    notebook.metadata.language_info = {"name": "python"}
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            # A widget's id differs from run to run, and the still that follows it is all that a reader needs.
            output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
    nbformat.write(notebook, path)
