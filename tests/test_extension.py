import pytest
from jupyter_client.manager import start_new_kernel

OVERSHOOT = "_ = tables.Params().commit_diff().commit_dominance(0.01, 12)"


@pytest.fixture(scope="module")
def run():
    manager, client = start_new_kernel()

    def run(code):
        messages = []
        reply = client.execute_interactive(code, output_hook=messages.append, timeout=120)
        return reply["content"]["status"], {message["msg_type"]: message["content"] for message in messages}

    run("import warnings; from pmxnoise import tables; warnings.simplefilter('always')")
    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_errors_are_short_and_still_stop_the_run(run):
    run("%load_ext pmxnoise")
    status, shown = run("tables.Params(tau_diff=7)")
    assert status == "error" and len(shown["error"]["traceback"]) == 2 and "tau_diff" in shown["error"]["traceback"][1]
    assert "Traceback" in "".join(run("1 / 0")[1]["error"]["traceback"])


def test_only_the_packages_warnings_become_notices(run):
    run("%load_ext pmxnoise")
    shown = run(OVERSHOOT)[1]
    assert "above its ceiling" in shown["display_data"]["data"]["text/html"] and "stream" not in shown
    assert "UserWarning: mine" in run("warnings.warn('mine')")[1]["stream"]["text"]


def test_it_reloads_and_unloads_cleanly(run):
    run("%load_ext pmxnoise\n%reload_ext pmxnoise")
    assert "has spent ε = 0 in 0 fits" in run("%pmxnoise")[1]["execute_result"]["data"]["text/plain"]
    run("%unload_ext pmxnoise")
    assert run("%pmxnoise")[0] == "error"
    assert "PmxnoiseWarning" in run(OVERSHOOT)[1]["stream"]["text"]
    assert "Traceback" in "".join(run("tables.Params(tau_diff=7)")[1]["error"]["traceback"])
