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
SETTINGS = {
    "apputils-extension/notification": '{"fetchNews": "false", "checkForUpdates": false}',
    "apputils-extension/themes": '{"adaptive-theme": true}',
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
        self.page.goto(f"{self.address}/lab/tree/{name}?token={self.token}&reset")
        self.page.wait_for_selector(".jp-Notebook .jp-Cell")
        self.page.wait_for_function(
            "window.jupyterapp.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'", timeout=60_000
        )

    def command(self, name):
        self.page.evaluate("async name => { await window.jupyterapp.commands.execute(name); }", name)

    def run_all(self):
        self.command("notebook:run-all-cells")
        self.page.wait_for_function(
            "[...document.querySelectorAll('.pmx-explorer')].every(explorer => explorer.querySelector('svg.marks'))"
        )

    def watch(self):
        def route(route):
            if urlsplit(route.request.url).hostname == "127.0.0.1":
                return route.continue_()
            self.outside_requests.append(route.request.url)
            return route.abort()

        self.page.route("**/*", route)
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))


def write_notebook(path, cells):
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    code = [nbformat.v4.new_code_cell(cell) for cell in cells]
    nbformat.write(nbformat.v4.new_notebook(cells=code, metadata={"kernelspec": kernel}), path)


@contextmanager
def running_lab(folder: Path, theme="light", height=900):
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
            browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
            lab = Lab(browser.new_page(viewport={"width": 1280, "height": height}, color_scheme=theme), address, token)
            lab.watch()
            yield lab
    finally:
        server.terminate()
        server.wait(30)


def _wait_for(url, log):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(300):
        try:
            return direct.open(url).close()
        except OSError:
            time.sleep(0.2)
    raise TimeoutError(log.read_text())
