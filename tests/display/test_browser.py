"""One JupyterLab on a small screen serves all of these tests, and one kernel most of them."""

import re
import shutil
import subprocess
import sys

import nbformat
import pytest
from display_support import EXPLORERS, VIEWS
from lab import CHROMIUM, PATIENCE, running_lab, write_notebook
from playwright.sync_api import expect
from support import ROOT

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")
expect.set_options(timeout=PATIENCE / 2)

SET_UP = f"""
import sys
sys.path.insert(0, {str(ROOT / "tests" / "helpers")!r})
from display_support import *
from pmxnoise.display.explorer import *
%load_ext pmxnoise
"""
HINT = "Run this cell to use the controls."
AT_RISK = "the worst-case risk is 95.5%"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="module")
def served(folder):
    with running_lab(folder, width=1024, height=768) as lab:
        yield lab


@pytest.fixture
def lab(served):
    served.errors.clear()
    yield served
    # JupyterLab itself logs each saved widget that it cannot restore, and each request that a restart cuts short.
    theirs = "model not found|Canceled future|debugger|Failed to load resource|WebSocket"
    ours = [error for error in served.errors if not re.search(theirs, error)]
    assert not served.outside_requests and not ours


@pytest.fixture
def run(lab, folder):
    """Runs code in the notebook whose kernel the tests share, and gives the only output on the page."""
    if not (folder / "shared.ipynb").exists():
        write_notebook(folder / "shared.ipynb", [SET_UP])
        lab.open("shared.ipynb")
        lab.run_all()
    elif not lab.is_open("shared.ipynb"):
        lab.open("shared.ipynb")

    def run(code):
        lab.command("notebook:clear-all-cell-outputs")
        return lab.run(code).locator(".jp-OutputArea")

    return run


def start(lab, folder, name, *cells):
    write_notebook(folder / name, cells)
    lab.open(name)
    lab.run_all()
    return lab.page.locator(".jp-Notebook")


def type_in(output, label, text, key="Tab"):
    output.get_by_role("textbox", name=label, exact=True).click()
    output.page.keyboard.press("Control+a")
    output.page.keyboard.type(text)
    output.page.keyboard.press(key)


def expect_picture(output):
    image = output.locator(".pmx-figure img").first
    expect(image).to_be_visible()
    assert image.evaluate("image => image.decode().then(() => image.naturalWidth)") > 300


def tip_of(spot):
    spot.hover()
    return spot.evaluate("spot => getComputedStyle(spot, '::after').content")


def colours_in(element):
    """The colours on the screen, with the number of pixels that have each."""
    counts = element.page.evaluate(
        """async bytes => {
            const image = await createImageBitmap(new Blob([new Uint8Array(bytes)]));
            const canvas = new OffscreenCanvas(image.width, image.height).getContext("2d");
            canvas.drawImage(image, 0, 0);
            const pixels = canvas.getImageData(0, 0, image.width, image.height).data, counts = {};
            for (let at = 0; at < pixels.length; at += 4) {
                const colour = "#" + [0, 1, 2].map(part => pixels[at + part].toString(16).padStart(2, "0")).join("");
                counts[colour] = (counts[colour] ?? 0) + 1;
            }
            return counts;
        }""",
        list(element.screenshot()),
    )
    return {colour for colour, count in counts.items() if count > 1000}


def test_a_typed_value_takes_effect_on_between_and_beyond_the_steps(lab, run):
    output = run("explorer = tables.Params().explore(); explorer")
    live = output.locator(".pmx-explorer")
    type_in(live, "sigma_nu", "0.1")
    expect(live.locator(".pmx-danger").first).to_contain_text(AT_RISK)
    type_in(live, "sigma_nu", "much", "Enter")
    expect(live.locator(".pmx-answer")).to_have_text(re.compile("^sigma_nu must be a number[^%]*$"))
    expect(live.locator("svg")).to_have_count(0)
    type_in(live, "sigma_nu", "0,4321")
    type_in(live, "n", "35")
    expect(output.locator(".pmx-still")).to_contain_text("sigma_nu: 0.4321 · n: 35")
    expect(output.locator(".pmx-still")).to_be_hidden()
    expect(run("print(explorer.value.sigma_nu, explorer.value.n)")).to_have_text("0.4321 35.0")


def test_an_old_answer_leaves_while_the_kernel_is_busy(lab, run, folder):
    live = run(
        "import pathlib, time\n"
        "def slow(x):\n"
        "    while x > 1 and not pathlib.Path('go').exists():\n"
        "        time.sleep(0.05)\n"
        "    return Scene(x, f'The answer is {x}.')\n"
        "Explorer('Slow?', slow, {'x': slider('X', range(1, 9), 1)})"
    ).locator(".pmx-explorer")
    for _ in range(3):
        live.get_by_role("slider").press("ArrowRight")
    expect(live.get_by_text("The answer is 1.")).to_be_hidden()
    (folder / "go").touch()
    expect(live.get_by_text("The answer is 4.")).to_be_visible()


def test_a_move_does_not_wait_for_the_still_of_the_one_before(lab, run, folder):
    output = run(
        "import pathlib, time\n"
        "class Slow(type(small_figure())):\n"
        "    def image(self):\n"
        "        while self.note == '2' and not pathlib.Path('drawn').exists():\n"
        "            pathlib.Path('drawing').touch()\n"
        "            time.sleep(0.05)\n"
        "        return super().image()\n"
        "def scene(x):\n"
        "    return Scene(x, f'The answer is {x}.', Slow('Sales', bars, small_figure().frames, note=str(x)))\n"
        "Explorer('Slow?', scene, {'x': slider('X', range(1, 9), 1)})"
    )
    live = output.locator(".pmx-explorer")
    live.get_by_role("slider").press("ArrowRight")
    for _ in range(PATIENCE // 50):
        if (folder / "drawing").exists():
            break
        lab.page.wait_for_timeout(50)
    live.get_by_role("slider").press("ArrowRight")
    try:
        expect(live.get_by_text("The answer is 3.")).to_be_visible()
    finally:
        (folder / "drawn").touch()
    expect(output.locator(".pmx-still")).to_contain_text("X: 3The answer is 3.")


def test_the_grid_explorer_offers_only_what_it_can_draw_and_keeps_its_keys(lab, run):
    live = run("grid().explore()").locator(".pmx-explorer")
    scenario, beta = live.get_by_label("Scenario", exact=True), live.get_by_label("beta", exact=True)
    expect(beta.locator("option")).to_have_text(["all", "0.2"])
    cells = lab.notebook("return panel.model.cells.length")
    scenario.focus()
    for key in ("ArrowDown", "b", "x", "m", "d", "d"):
        lab.page.keyboard.press(key)
    expect(beta.locator("option")).to_have_text(["all", "0.1"])
    expect(scenario).to_be_focused()
    assert lab.notebook("return panel.model.cells.length") == cells

    for label, option in {"Plot": "Worst case by sigma_nu", "sigma_nu": "0.3", "n": "6"}.items():
        live.get_by_role("combobox", name=label, exact=True).select_option(option)
    expect(live.locator(".role-axis-label", has_not_text="%")).to_have_text(["0.3"])

    for label, option in {"Scenario": "all", "sigma_nu": "all", "n": "all", "Plot": "Risk against loss"}.items():
        live.get_by_role("combobox", name=label, exact=True).select_option(option)
    expect(live.get_by_text("Scenario IIb")).to_be_visible()
    expect(live.get_by_text("Each curve follows")).to_be_visible()
    assert live.locator("..").evaluate(FAULTS) == []

    with lab.page.expect_response(lambda answer: answer.request.method == "PUT" and "shared.ipynb" in answer.url):
        lab.page.keyboard.press("Control+s")


def test_a_game_takes_a_typed_answer_a_choice_and_presses(lab, run):
    live = run(
        "said = []\n"
        "controls = {'guess': entry('Guess'), 'sure': choice('Sure?', {'yes': '!', 'no': '?'}),\n"
        "            'say': button('Say', lambda guess, sure: said.append(f'{guess}{sure}'))}\n"
        "def scene(guess, sure):\n"
        "    return Scene(said, ' '.join(said), [small_figure()] * 2, disabled=['say'] * (len(said) > 1))\n"
        "Explorer('How much?', scene, controls)"
    ).locator(".pmx-explorer")
    live.get_by_role("radio", name="yes").check()
    live.get_by_role("textbox").fill("42")
    live.get_by_role("button").dblclick()
    expect(live.locator(".pmx-lead")).to_have_text("42! 42!")
    expect(live.get_by_role("button")).to_be_disabled()
    expect(live.locator("svg.marks")).to_have_count(2)


def test_hover_gives_exact_values_in_cards_and_explorers(lab, run):
    spots = run("PARAMS").locator(".pmx-tips > *")
    assert "Worst-case risk: 48.225%" in tip_of(spots.and_(lab.page.locator('[data-tip*="I: dominance"]')).first)
    assert "Mean loss: 31.9802%" in tip_of(spots.and_(lab.page.locator('[data-tip^="Dominance ρ: 1"]')))

    live = run("PARAMS.explore()").locator(".pmx-explorer")
    live.locator(".mark-rect.role-mark path").first.hover()
    expect(live.locator(".pmx-tip")).to_contain_text("Worst-case risk: 48.225%")
    end = "path => path.getPointAtLength(1e4).matrixTransform(path.getScreenCTM())"
    lab.page.mouse.move(*live.locator(".mark-line path").evaluate(f"path => [({end})(path).x, ({end})(path).y]"))
    expect(live.locator(".pmx-tip")).to_contain_text("Mean loss: 31.9802%")


def test_the_dark_theme_has_its_own_colours(lab, run):
    output = run("risky = tables.Params(sigma_nu=0.1, sigma_eps=0.03, n=4); display(risky.plot(), risky.explore())")
    charts = output.locator(".pmx-figure img").first, output.locator("svg.marks")
    for theme, colours in (("dark", {"#111111", "#ff5c57", "#22bf91"}), ("light", {"#ffffff", "#d1352b", "#009e73"})):
        lab.set_theme(theme)
        for chart in charts:
            assert colours <= colours_in(chart)


def test_an_altair_chart_draws_offline_and_awkward_labels_do_no_harm(lab, run):
    expect_picture(run("small_figure(['a\\vb', '\\ue000']).chart.properties(title='Mine')"))


def test_a_closed_explorer_leaves_its_still(lab, run):
    output = run("explorer = PARAMS.explore(); display(explorer); move(explorer, sigma_nu=0.1); explorer.close()")
    expect(output.get_by_text(AT_RISK)).to_be_visible()
    expect(output.locator(".pmx-explorer")).to_have_count(0)


def test_the_extension_names_the_line_and_the_nearest_keyword(lab, run):
    output = run("x = 1\ntables.Params(tau_dif=0.9)")
    expect(output).to_contain_text("Did you mean tau_diff?")
    expect(output).to_contain_text("line 2: tables.Params(tau_dif=0.9)")


FAULTS = """output => {
    const card = output.querySelector(".pmx-explorer") ?? output.querySelector("div.pmx"), faults = [];
    const frame = card.getBoundingClientRect();
    for (const folded of card.querySelectorAll("details")) folded.open = true;
    for (const each of card.querySelectorAll(":not(svg *, .pmx-tips *, option), svg text")) {
        const box = each.getBoundingClientRect(), name = `${each.tagName} ${each.textContent.slice(0, 40)}`;
        if (!box.width || each.closest(".pmx-scroll table")) continue;
        if (box.right > frame.right || box.left < frame.left) faults.push(`outside: ${name}`);
        if (parseFloat(getComputedStyle(each).fontSize) < 12) faults.push(`small: ${name}`);
        if (box.width < (each.naturalWidth ?? each.width?.baseVal?.value) - 0.5) faults.push(`shrunk: ${name}`);
        // A preview of the user's own frame may have any number of columns.
        if (each.matches(".pmx-scroll:not(.pmx-verbatim)") && each.scrollWidth > each.clientWidth) {
            faults.push(`cut off: ${name}`);
        }
    }
    const room = document.querySelector(".jp-WindowedPanel-outer").getBoundingClientRect();
    if (frame.right > room.right) faults.push("wider than the notebook");
    if (card.matches(".pmx-explorer") && frame.height > room.height) faults.push(`${frame.height} px high`);
    return faults;
}"""


@pytest.mark.parametrize("name", VIEWS)
def test_every_view_fits_a_small_screen(lab, run, name):
    output = run(f"VIEWS[{name!r}]()")
    expect(output.locator(".pmx-explorer" if name in EXPLORERS else "div.pmx").first).to_be_visible()
    output.locator("img").evaluate_all("images => Promise.all(images.map(image => image.decode()))")
    assert lab.page.locator("#filebrowser").is_visible() and output.evaluate(FAULTS) == []


def test_tables_of_real_size_fit_or_scroll_beside_their_labels(lab, run):
    build = "tables.tabulate(datasets.airline_miles(), {}, 'miles', 'carrier', tables.new_secret()).perturb(PARAMS)"
    output = run(build.format("['time_zone', 'quarter']"))
    expect(output.locator(".pmx-table").first).to_be_visible()
    assert output.evaluate(FAULTS) == []

    live = run(build.format("['destination', 'month']") + ".explore()").locator(".pmx-explorer")
    live.locator(".pmx-scroll").evaluate("box => box.scrollTo(1e4, 1e4)")
    live.scroll_into_view_if_needed()
    for part in (live.get_by_label("Rows", exact=True), live.locator("th").last, live.locator("td:first-child").last):
        expect(part).to_be_in_viewport(ratio=0.9)


def test_a_moved_setting_survives_a_restart_a_reopening_and_a_lack_of_trust(lab, folder):
    notebook = start(lab, folder, "saved.ipynb", "from pmxnoise import tables\ntables.Params().explore()")
    live, still = notebook.locator(".pmx-explorer"), notebook.locator(".pmx-still")
    for _ in range(10):
        live.get_by_role("slider", name="sigma_nu").press("ArrowLeft")
    expect(still).to_contain_text("sigma_nu: 0.2 ·")
    lab.save()

    lab.open("saved.ipynb")  # The kernel goes on.
    for _ in range(5):
        live.get_by_role("slider", name="sigma_nu").press("ArrowLeft")
    expect(still).to_contain_text("sigma_nu: 0.1 ·")
    lab.save()

    lab.notebook("await panel.sessionContext.restartKernel();")
    expect(live.get_by_text(HINT)).to_be_visible()
    expect(live.locator("input:enabled")).to_have_count(0)

    lab.shut_down()
    lab.open("saved.ipynb")
    expect(notebook.get_by_text("model not found")).to_have_count(1)
    expect(notebook.get_by_text("model not found")).to_be_hidden()
    for text in (AT_RISK, HINT, "sigma_nu: 0.1"):
        expect(still.get_by_text(text)).to_be_visible()
    assert "95.5318%" in tip_of(still.locator('[data-tip*="I: dominance"]').first)
    lab.shut_down()

    # A change made elsewhere breaks the notebook's signature.
    changed = nbformat.read(folder / "saved.ipynb", as_version=4)
    changed.cells[0].source += " "
    nbformat.write(changed, folder / "untrusted.ipynb")
    lab.open("untrusted.ipynb")
    expect(notebook.get_by_text(AT_RISK)).to_be_visible()
    expect_picture(notebook)
    assert not notebook.locator(".jp-OutputArea style").count()
    assert "sigma_nu: 0.1" in notebook.inner_text() and not re.search("widget|Ceiling:", notebook.inner_text())
    lab.shut_down()


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces ulimit -v")
def test_under_a_memory_limit_charts_are_drawn_and_survive_a_reopening(lab, folder):
    limit = "import resource\nresource.setrlimit(resource.RLIMIT_AS, (16 * 2**30,) * 2)\nfrom pmxnoise import tables"
    notebook = start(lab, folder, "limited.ipynb", limit, "tables.calib_diff()", "tables.Params().explore()")
    type_in(notebook, "sigma_nu", "0.1")
    expect(notebook.locator(".pmx-still")).to_contain_text(AT_RISK)
    lab.save()
    lab.shut_down()
    expect(notebook.locator(".pmx-explorer").get_by_text(HINT)).to_be_visible()
    lab.open("limited.ipynb")
    for place in (1, 2):
        expect_picture(notebook.locator(".jp-Cell").nth(place))
    expect(notebook.get_by_text("model not found")).to_be_hidden()
    lab.shut_down()


def test_the_first_lesson_shows_its_charts_untrusted_and_after_a_run(lab, folder):
    first = shutil.copy(min((ROOT / "notebooks").glob("0*.ipynb")), folder / "first.ipynb")
    lab.open(first.name)
    notebook = lab.page.locator(".jp-Notebook")
    expect_picture(notebook)
    lab.run_all()
    expect(notebook.locator(".pmx-explorer svg.marks").first).to_be_visible()
    expect(notebook.locator('[data-mime-type="application/vnd.jupyter.stderr"]')).to_have_count(0)
    lab.shut_down()


def test_an_executed_export_shows_explorers_and_charts_offline(lab, folder):
    cells = "from pmxnoise import tables\nexplorer = tables.Params().explore()\nexplorer", "explorer.value.plot().chart"
    write_notebook(folder / "export.ipynb", [*cells, "explorer.controls['sigma_nu'].value = 0.1"])
    command = [sys.executable, "-m", "nbconvert", "--to", "html", "--execute", folder / "export.ipynb"]
    subprocess.run(command, check=True, capture_output=True)
    with lab.page.context.browser.new_context(offline=True) as offline:
        page = offline.new_page()
        page.goto((folder / "export.html").as_uri())
        expect(page.locator(".pmx-still").get_by_text(AT_RISK)).to_be_visible()
        expect_picture(page.locator(".pmx-still"))
        expect(page.locator(".pmx-figure img:visible")).to_have_count(2)
