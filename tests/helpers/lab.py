"""Real JupyterLab in Chromium, with everything but loopback blocked."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import nbformat
from playwright.sync_api import Page, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PATIENCE = 120_000
SETTINGS = {
    "apputils-extension/notification": '{"fetchNews": "false", "checkForUpdates": false}',
    "apputils-extension/themes": '{"adaptive-theme": true}',
    "docmanager-extension/plugin": '{"autosave": false}',
    "notebook-extension/tracker": '{"windowingMode": "none"}',
}


@dataclass
class Lab:
    page: Page
    address: str
    token: str
    outside_requests: list = field(default_factory=list)
    errors: list = field(default_factory=list)

    def open(self, name):
        """Open a notebook, in place of any that is open."""
        if self.page.url.startswith(f"{self.address}/lab"):
            self.page.evaluate("() => window.jupyterapp.shell.currentWidget?.dispose()")
            self.command("docmanager:open", path=name)
        else:
            self.page.goto(f"{self.address}/lab/tree/{name}?token={self.token}&reset")
        self.page.wait_for_function(
            """name => {
                const shell = window.jupyterapp?.shell;
                const panel = [...shell?.widgets("main") ?? []].find(each => each.context?.path === name);
                // The launcher that opens in an empty window may have come later, and taken the focus.
                if (panel && panel !== shell.currentWidget) return void shell.activateById(panel.id);
                return panel?.context.isReady && panel.content.widgets.length
                    && panel.sessionContext.kernelDisplayStatus === "idle";
            }""",
            arg=name,
        )

    def is_open(self, name):
        return self.notebook("return panel?.context?.path === argument;", name)

    def notebook(self, script, argument=None):
        """Run the body of an async function of the open notebook's `panel`."""
        body = f"const panel = window.jupyterapp.shell.currentWidget; {script}"
        return self.page.evaluate(f"async argument => {{ {body} }}", argument)

    def run(self, code):
        """Run code in a new last cell, and give that cell."""
        place = self.notebook(
            """const place = panel.model.cells.length;
            panel.model.sharedModel.insertCell(place, { cell_type: "code", source: argument });
            panel.content.activeCellIndex = place;
            await window.jupyterapp.commands.execute("notebook:run-cell");
            return place;""",
            code,
        )
        return self.page.locator(".jp-Notebook .jp-Cell").nth(place)

    def save(self):
        self.notebook("await panel.context.save();")

    def shut_down(self):
        self.notebook("await panel.sessionContext.shutdown();")

    def set_theme(self, theme):
        self.page.emulate_media(color_scheme=theme)
        self.page.wait_for_selector(f"body[data-jp-theme-light={str(theme == 'light').lower()}]", state="attached")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    def command(self, name, **arguments):
        self.page.evaluate("async call => { await window.jupyterapp.commands.execute(...call); }", [name, arguments])

    def run_all(self):
        self.command("notebook:run-all-cells")
        self.page.wait_for_function(
            "document.querySelectorAll('.pmx-explorer').length >= document.querySelectorAll('.pmx-still').length"
        )

    def watch(self):
        def refuse(route):
            self.outside_requests.append(route.request.url)
            return route.abort()

        self.page.set_default_timeout(PATIENCE)
        self.page.route(lambda url: urlsplit(url).hostname != "127.0.0.1", refuse)
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))


def write_notebook(path, cells):
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    code = [nbformat.v4.new_code_cell(cell) for cell in cells]
    nbformat.write(nbformat.v4.new_notebook(cells=code, metadata={"kernelspec": kernel}), path)


@contextmanager
def running_lab(folder: Path, theme="light", height=900, width=1280):
    """Serve a folder, with settings and state of its own."""
    state = folder / ".jupyter"
    for name, settings in SETTINGS.items():
        path = state / "lab" / "user-settings" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(settings)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, token = f"http://127.0.0.1:{port}", secrets.token_hex()
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--expose-app-in-browser"]
    command += ["--ip=127.0.0.1", f"--port={port}", "--port-retries=0", "--LabApp.extension_manager=readonly"]
    homes = dict.fromkeys(("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"), str(state))
    with (state / "log").open("w") as log:
        server = subprocess.Popen(
            command, cwd=folder, env={**os.environ, **homes, "JUPYTER_TOKEN": token}, stdout=log, stderr=log
        )
    try:
        _wait_for(f"{address}/api", state / "log")
        with sync_playwright() as playwright:
            flags = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
            browser = playwright.chromium.launch(
                executable_path=CHROMIUM, args=flags, ignore_default_args=["--hide-scrollbars"]
            )
            lab = Lab(browser.new_page(viewport={"width": width, "height": height}, color_scheme=theme), address, token)
            lab.watch()
            yield lab
    finally:
        server.terminate()
        server.wait(PATIENCE / 1000)


def _wait_for(url, log):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(600):
        try:
            return direct.open(url).close()
        except OSError:
            time.sleep(0.2)
    raise TimeoutError(log.read_text())
