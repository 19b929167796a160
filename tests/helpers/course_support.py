"""Run the course's notebooks as JupyterLab does."""

import base64
import json
import re
from contextlib import contextmanager
from dataclasses import dataclass, field

import nbformat
from jupyter_client.manager import start_new_kernel
from support import ROOT

NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
LESSONS = sorted(ROOT.glob("notebooks/0*.ipynb"))


def cells_of(name, kind="code"):
    return [cell for cell in nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", 4).cells if cell.cell_type == kind]


def tags(cell):
    return cell.metadata.get("tags", [])


@dataclass
class Run:
    """What one Run All showed, in its ordinary and its confidential cells, and its first error."""

    shown: str = ""
    confidential: str = ""
    error: str | None = None


@dataclass
class Kernel:
    client: object
    outputs: list = field(default_factory=list)

    def run_all(self, name, settings="", past_errors=False):
        """`settings` are typed at the end of the settings cell. Whoever runs cell by cell can go `past_errors`."""
        run = Run()
        for cell in cells_of(name):
            error = self.execute(cell.source + f"\n{settings}" * ("settings" in tags(cell)))
            run.error = run.error or error
            if "confidential" in tags(cell):
                run.confidential += self._shown()
            else:
                run.shown += self._shown()
            if error and not past_errors:
                break
        return run

    def execute(self, code):
        """The error's text, if there is one."""
        self.outputs.clear()
        reply = self.client.execute_interactive(code, output_hook=self.outputs.append, timeout=300)["content"]
        return f"{reply['ename']}: {reply['evalue']}" if reply["status"] == "error" else None

    def value(self, expression):
        assert self.execute(f"import json; print(json.dumps({expression}))") is None
        return json.loads("".join(each["content"]["text"] for each in self.outputs if each["msg_type"] == "stream"))

    def _shown(self):
        """All that reaches the browser, widgets' state and the text in images included."""
        sent = str([each["content"] for each in self.outputs if each["msg_type"] != "execute_input"])
        return re.sub(r"base64,([A-Za-z0-9+/=]+)", lambda found: str(base64.b64decode(found[1])), sent)


@contextmanager
def new_kernel(folder):
    manager, client = start_new_kernel(cwd=str(folder), startup_timeout=120)
    try:
        yield Kernel(client)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
