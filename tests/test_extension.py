import pytest
from jupyter_client.manager import start_new_kernel
from support import ROOT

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


def failure(run, code):
    return "\n".join(run(code)[1]["error"]["traceback"])


def test_errors_are_short_and_still_stop_the_run(run):
    run("%load_ext pmxnoise")
    status, shown = run("tables.Params(tau_diff=7)")
    assert status == "error" and len(shown["error"]["traceback"]) == 4 and "tau_diff" in shown["error"]["traceback"][1]
    assert "Traceback" in failure(run, "1 / 0") and "Traceback" in failure(run, "len(1)")


def test_an_error_keeps_the_users_lines_and_its_cause_and_tb_has_the_rest(run):
    run("%load_ext pmxnoise")
    run("def policy(tau):\n    x = 1\n    return tables.Params(tau_diff=tau)")
    text = failure(run, "try:\n    {}['ceiling']\nexcept KeyError:\n    policy(7)")
    assert "line 4: policy(7)" in text and "line 3: return tables.Params(tau_diff=tau)" in text
    assert "KeyError: 'ceiling'" in text and "line 2: {}['ceiling']" in text and "checks.py" not in text
    whole = failure(run, "%tb")
    assert "checks.py" in whole and "KeyError" in whole


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("tables.Params(tau_dif=0.9)", "Params() has no argument tau_dif. Did you mean tau_diff?"),
        ("tables.calib_dominance(sigmanu=0.4)", "Did you mean sigma_nu?"),
        ("tables.calib_dominance().plot(treshold=1)", "Did you mean thresholds?"),
        ("tables.Params().commit_diff(zzz=1)", "It takes beta, tau, level."),
    ],
)
def test_a_misspelt_keyword_gets_the_nearest_name(run, code, advice):
    run("%load_ext pmxnoise")
    assert advice in " ".join(failure(run, code).split())


def test_the_users_own_function_of_the_same_name_gets_no_advice(run):
    run("%load_ext pmxnoise\ndef calib_diff(): pass")
    assert "Traceback" in failure(run, "calib_diff(bta=1)")


def test_an_earlier_handler_keeps_its_errors(run):
    run("%unload_ext pmxnoise\nget_ipython().set_custom_exc((KeyError,), lambda *a, **k: print('mine'))")
    for magic in ("%load_ext pmxnoise", "%unload_ext pmxnoise"):
        run(magic)
        assert "mine" in run("{}[1]")[1]["stream"]["text"]
    run("get_ipython().set_custom_exc((), None)")


def test_only_the_packages_warnings_become_notices(run):
    run("%load_ext pmxnoise")
    shown = run(OVERSHOOT)[1]
    assert "above its ceiling" in shown["display_data"]["data"]["text/html"] and "stream" not in shown
    assert "UserWarning: mine" in run("warnings.warn('mine')")[1]["stream"]["text"]


def test_a_releases_warning_is_said_once(run):
    run(f"%load_ext pmxnoise\nimport sys; sys.path.append({str(ROOT / 'tests' / 'helpers')!r})\nfrom support import *")
    run("from pmxnoise import datasets; trials.enable_dp_engines()")
    run("warnings.simplefilter('ignore', RepeatedFitWarning)")
    fit = "release = trials.calibrate(datasets.theophylline(), model(), design(), PRIORS, 50)\n"
    assert {"display_data", "execute_result"} & set(run(fit + "release")[1]) == {"execute_result"}
    for ending in ("", "release;", "release.model", "1 / 0"):
        assert "pmx-warning" in run(fit + ending)[1]["display_data"]["data"]["text/html"]
    run("from pmxnoise.privacy.tally import TALLY; TALLY.clear()")


def test_it_reloads_and_unloads_cleanly(run):
    run("%load_ext pmxnoise\n%reload_ext pmxnoise")
    assert "has spent ε = 0 in 0 fits" in run("%pmxnoise")[1]["execute_result"]["data"]["text/plain"]
    run("%unload_ext pmxnoise")
    assert run("%pmxnoise")[0] == "error"
    assert "PmxnoiseWarning" in run(OVERSHOOT)[1]["stream"]["text"]
    assert "Traceback" in "".join(run("tables.Params(tau_diff=7)")[1]["error"]["traceback"])
