import pytest

from pmxnoise import trials
from pmxnoise.privacy.tally import TALLY


@pytest.fixture(autouse=True)
def fresh_process_state():
    yield
    TALLY.clear()
    trials.disable_dp_engines()
