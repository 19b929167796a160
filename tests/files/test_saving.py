import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from support import PARAMS, design, model, noise_free

from pmxnoise import FileError, InputError, datasets, tables, trials
from pmxnoise.files.documents import Format
from pmxnoise.files.exporting import export, records_beside

RECORD = Format("test record", 1)
FRAME = pd.DataFrame({"run": [1, 1]})


def perturbed():
    firms = pd.DataFrame({"firm": range(40), "region": ["N", "S"] * 20, "y": range(100, 140)})
    return tables.tabulate(firms, "region", "y", "firm", secret=tables.new_secret()).perturb(PARAMS)


WRITERS = {
    "params.json": lambda: PARAMS.save,
    "release.json": lambda: noise_free(datasets.theophylline()).save,
    "study.csv": lambda: trials.generate(model(), design(), seed=1).export,
    "study.xlsx": lambda: trials.generate(model(), design(), seed=1).export,
    "table.parquet": lambda: perturbed().export,
    "report.html": lambda: perturbed().report().save,
    "figure.svg": lambda: PARAMS.plot().save,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_writer_replaces_its_own_file_and_no_other(tmp_path, name):
    write, path = WRITERS[name](), tmp_path / name
    write(path)
    write(path)
    path.chmod(0o444)
    with pytest.raises(FileError, match="read-only"):
        write(path)
    path.chmod(0o640)
    path.write_text("ID,DV\n1,precious\n")
    with pytest.raises(FileError, match="overwrite=True"):
        write(path)
    assert path.read_text() == "ID,DV\n1,precious\n"
    write(path, overwrite=True)
    assert b"precious" not in path.read_bytes() and path.stat().st_mode & 0o777 == 0o640
    assert {file.name for file in tmp_path.iterdir()} <= {name, f"{name}.json"}


def test_a_release_replaces_neither_a_ledger_nor_params(tmp_path):
    trials.Ledger(tmp_path / "study.ledger", 2)
    PARAMS.save(tmp_path / "params.json")
    (tmp_path / "link.json").symlink_to(tmp_path / "study.ledger")
    for name in ("study.ledger", "params.json", "link.json"):
        with pytest.raises(FileError, match="is not a pmxnoise release"):
            noise_free(datasets.theophylline()).save(tmp_path / name)
    assert trials.Ledger(tmp_path / "study.ledger").budget == 2
    assert tables.Params.load(tmp_path / "params.json") == PARAMS


def test_an_export_spares_a_file_in_its_records_place(tmp_path):
    (tmp_path / "t.csv.json").write_text('{"mine": 1}')
    with pytest.raises(FileError, match=r"t\.csv\.json exists"):
        export(FRAME, tmp_path / "t.csv", RECORD, {})
    assert [file.name for file in tmp_path.iterdir()] == ["t.csv.json"]
    assert records_beside(tmp_path / "t.csv", RECORD) == {}


def assert_agree(path):
    record = json.loads(Path(f"{path}.json").read_text())
    assert record["file_sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
    assert pd.read_csv(path).run[0] == record["run"]


EXPORTER = """
import os, sys
import pandas as pd
from pmxnoise.files.documents import Format
from pmxnoise.files.exporting import export

def write(path, run):
    export(pd.DataFrame({"run": [run] * 50}), path, Format("test record", 1), {"run": run})
"""
# Each child dies at its own one of the steps that touch the folder.
CRASHES = """
for step in range(1, 40):
    path = f"{sys.argv[1]}/{step}/t.csv"
    os.mkdir(os.path.dirname(path))
    write(path, 1)
    if not os.fork():
        left = [step]
        def die(event, arguments):
            if event in ("open", "os.rename", "os.remove", "os.chmod") and path in str(arguments):
                left[0] -= 1
                if not left[0]:
                    os._exit(9)
        sys.addaudithook(die)
        write(path, 2)
        os._exit(0)
    if not os.wait()[1]:
        print(step)
        break
"""
RACE = """
print(flush=True)
input()
for run in range(15):
    write(sys.argv[1], os.getpid() * 100 + run)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_crash_at_any_step_leaves_no_mismatch_and_the_next_export_tidies_up(tmp_path):
    steps = int(subprocess.check_output([sys.executable, "-c", EXPORTER + CRASHES, tmp_path]))
    assert steps > 8
    for folder in tmp_path.iterdir():
        assert not list(folder.glob(".*"))
        if (folder / "t.csv").exists():
            assert_agree(folder / "t.csv")
        export(FRAME, folder / "t.csv", RECORD, {"run": 1})
        assert sorted(file.name for file in folder.iterdir()) == ["t.csv", "t.csv.json"]


def test_the_empty_lock_of_a_killed_writer_stops_nobody(tmp_path):
    (tmp_path / "t.csv.pmxnoise-lock").touch()
    export(FRAME, tmp_path / "t.csv", RECORD, {"run": 1})
    assert sorted(file.name for file in tmp_path.iterdir()) == ["t.csv", "t.csv.json"]


def test_racing_exports_leave_a_matching_pair(tmp_path):
    command = [sys.executable, "-c", EXPORTER + RACE, tmp_path / "t.csv"]
    racers = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        print(file=racer.stdin, flush=True)
    for racer in racers:
        racer.communicate()
    assert [racer.returncode for racer in racers] == [0, 0, 0]
    assert_agree(tmp_path / "t.csv")


def test_a_record_that_cannot_be_replaced_keeps_its_table(tmp_path, monkeypatch):
    export(FRAME, tmp_path / "t.csv", RECORD, {"run": 1})
    replace = Path.replace

    def held_open(source, target):
        if target.suffix == ".json":
            raise PermissionError(13, "Permission denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", held_open)
    with pytest.raises(FileError, match="Permission denied"):
        export(FRAME + 1, tmp_path / "t.csv", RECORD, {"run": 2})
    assert_agree(tmp_path / "t.csv")


# A limit on the size of files fails a write as a full disk does, and giving up root closes the folder.
REFUSALS = """
import os, resource, signal, sys
import filelock, numpy as np, pandas as pd, pyarrow.parquet, xlsxwriter
from pmxnoise import FileError, trials
from pmxnoise.files.documents import Format
from pmxnoise.files.exporting import export

frame, kind, folder = pd.DataFrame({"y": np.random.default_rng(0).random(2000)}), Format("test record", 1), sys.argv[1]
writers = [lambda end=end: export(frame, f"{folder}/t.{end}", kind, {}) for end in ("csv", "xlsx", "parquet")]
writers.append(lambda: kind.save(f"{folder}/t.json", {"y": frame.y.tolist()}))

def attempt(writers):
    for write in writers:
        try:
            write()
        except FileError:
            print("refused")

attempt(writers)
before = {name: open(f"{folder}/{name}", "rb").read() for name in os.listdir(folder)}
writers.append(lambda: trials.Ledger(f"{folder}/t.ledger", 1))
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
attempt(writers)
assert before == {name: open(f"{folder}/{name}", "rb").read() for name in os.listdir(folder)}
os.chmod(folder, 0)
if os.geteuid() == 0:
    os.seteuid(65534)
attempt(writers)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs resource limits")
def test_a_full_disk_or_a_closed_folder_is_a_file_error_and_loses_nothing(tmp_path):
    said = subprocess.run([sys.executable, "-c", REFUSALS, tmp_path], capture_output=True, text=True, check=False)
    tmp_path.chmod(0o700)
    assert said.stdout.split() == ["refused"] * 10, said.stderr


def test_sheets_get_names_that_excel_allows_and_long_identifiers_keep_their_digits(tmp_path):
    frame = pd.DataFrame({"id": [12345678901234567, 1], "y": [1.5, 2]})
    export({"a/b": frame, "A?B": frame, "x" * 40: frame}, tmp_path / "t.xlsx", RECORD, {})
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    assert book.sheetnames == ["1 a_b", "2 A_B", "3 " + "x" * 29]
    assert list(book.active.values)[1] == ("12345678901234567", 1.5)
    with pytest.raises(InputError, match="holds one table"):
        export({"a": frame, "b": frame}, tmp_path / "t.csv", RECORD, {})
