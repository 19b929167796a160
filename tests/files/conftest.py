import shutil
import subprocess

import pytest


@pytest.fixture
def saved(tmp_path):
    def save(text, name="file.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


@pytest.fixture
def libreoffice(tmp_path):
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")

    def convert(target, *names):
        command = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless", "--convert-to"]
        subprocess.run([*command, target, *names], cwd=tmp_path, check=True, timeout=180)

    return convert
