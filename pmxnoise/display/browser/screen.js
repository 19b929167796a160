// Shows what Python sends, and sends back what the user does, one request at a time.

const REST = 250;
const WIDGET = "application/vnd.jupyter.widget-view+json";

// JupyterLab takes plain keys for its shortcuts. Those that save or run must still reach it.
function keepKeys(element) {
  const decide = event => {
    const isTheNotebooks = event.ctrlKey || event.metaKey || event.key === "Escape"
      || (event.key === "Enter" && (event.shiftKey || event.altKey));
    if (!isTheNotebooks) event.stopPropagation();
    else if (event.key === "s") event.target.onblur?.(); // What has been typed counts before a save.
  };
  element.addEventListener("keydown", decide);
}

// Calls back with whether a kernel is behind the widget, now and whenever that changes.
async function followKernel(model, report, signal) {
  const whole = await model.widget_manager?.get_model?.(model.get("_identity")).catch(() => undefined);
  if (!whole) return;
  const session = model.widget_manager.context?.sessionContext;
  const kernel = model.widget_manager.kernel;
  let isGone = false;
  const check = () => {
    isGone ||= Boolean(kernel) && (kernel.isDisposed || /dead|restarting|terminating/.test(kernel.status));
    report(whole.comm_live !== false && !isGone && (!kernel || kernel.connectionStatus === "connected"));
  };
  const signals = [kernel?.statusChanged, kernel?.connectionStatusChanged, kernel?.disposed, session?.kernelChanged];
  for (const each of signals) each?.connect(check);
  signal.addEventListener("abort", () => signals.forEach(each => each?.disconnect(check)));
  model.on("comm_live_update", check);
  check();
}

// Puts a still into the output that follows the widget's own, unless the kernel's update has got there.
function storeStill(model, data) {
  for (const { outputs } of model.widget_manager?.context?.model?.cells ?? []) {
    for (let place = 1; place < (outputs?.length ?? 0); place++) {
      const isOurs = outputs.get(place - 1).data[WIDGET]?.model_id === model.get("_identity");
      const html = `${outputs.get(place).data["text/html"]}`;
      if (isOurs && html.includes('class="pmx-still"') && html !== data["text/html"]) {
        outputs.set(place, { output_type: "display_data", data, metadata: {} });
      }
    }
  }
}

function render({ model, el }) {
  const heading = made("div");
  const panel = made("div", { className: "pmx-controls" });
  const hint = made("p", { className: "pmx-notice pmx-warning pmx-hint", hidden: true });
  const answer = made("div", { className: "pmx-answer", ariaLive: "polite" });
  const root = made("div", { className: "pmx pmx-explorer tex2jax_ignore mathjax_ignore" });
  root.append(heading, panel, hint, answer);
  const [controls, charts, waiting, closing] = [new Map(), [], [], new AbortController()];
  let shown, turn, resting, isAlive = true, isDrawing, isStale;

  function request(control, change) {
    // Of a slider's many moves only the last matters, but every press of a button counts.
    if (waiting.at(-1)?.control === control && Object.keys(change).length) waiting.pop();
    waiting.push({ control, ...change });
    clearTimeout(resting);
    root.ariaBusy = true;
    if (!turn) sendNext();
  }

  function sendNext() {
    turn = waiting.length ? `${Math.random()}` : undefined;
    if (turn) model.send({ ...waiting.shift(), turn });
    else resting = setTimeout(() => isAlive && model.send({}), REST);
  }

  function showControls() {
    for (const description of shown.controls) {
      const { name, kind, options, disabled } = description;
      if (!controls.has(name)) {
        controls.set(name, builtControl(description, change => request(name, change)));
        panel.append(controls.get(name).element);
      }
      controls.get(name).update({ ...description, disabled: disabled || !isAlive || (kind === "menu" && !options.length) });
    }
  }

  async function show() {
    shown = JSON.parse(model.get("_shown"));
    const now = shown;
    if (turn && now.turn === turn) sendNext();
    if (!turn) showControls();
    const card = made("div", { innerHTML: now.card });
    const slots = card.querySelectorAll(".pmx-figure");
    for (const chart of charts.splice(slots.length)) chart.close();
    for (const [place, slot] of slots.entries()) {
      try {
        await (charts[place] ??= new LiveChart()).draw(now.charts[place]);
      } catch (error) {
        charts[place] = new LiveChart();
        charts[place].element.append(`The chart could not be drawn: ${error.message}`);
      }
    }
    slots.forEach((slot, place) => slot.replaceWith(charts[place].element));
    answer.replaceChildren(...card.childNodes);
    heading.innerHTML = now.heading;
    hint.textContent = `No kernel is behind this view. ${now.hint}`;
    root.ariaBusy = Boolean(turn);
    if (!root.parentNode) el.append(root);
  }

  // Changes that arrive during a redraw collapse into one more redraw.
  async function refresh() {
    isStale = true;
    if (isDrawing) return;
    isDrawing = true;
    try {
      while (isStale) {
        isStale = false;
        await show();
      }
    } finally {
      isDrawing = false;
    }
  }

  function setAlive(now) {
    if (now === isAlive) return;
    [isAlive, turn, waiting.length] = [now, undefined, 0];
    hint.hidden = now;
    refresh();
  }

  keepKeys(panel);
  model.on("change:_shown", refresh);
  model.on("msg:custom", message => storeStill(model, message.still));
  refresh();
  followKernel(model, setAlive, closing.signal);
  return () => {
    closing.abort();
    clearTimeout(resting);
    for (const chart of charts) chart.close();
  };
}

export default { render };
