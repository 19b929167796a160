import pytest

from pmxnoise import trials
from pmxnoise.privacy.tally import TALLY

# These write files beside themselves, so tests/course runs them in a folder of their own.
collect_ignore_glob = ["notebooks/your_own_*"]


@pytest.fixture(autouse=True)
def fresh_process_state():
    yield
    TALLY.clear()
    trials.disable_dp_engines()
