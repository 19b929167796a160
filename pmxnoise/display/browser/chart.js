// One Vega view that stays alive while its rows change, and tells the values of the mark nearest the mouse.

const REACH = 14;

// Each described mark with its box. A line or an area is one mark to Vega, so its points are placed one by one.
function* spots(mark, left, top) {
  for (const item of mark.items ?? []) {
    if (mark.marktype === "group") {
      for (const inner of item.items) yield* spots(inner, left + (item.x ?? 0), top + (item.y ?? 0));
    } else if (mark.role === "mark" && item.description && item.defined !== false) {
      const [x, y] = [left + (item.x ?? 0), top + (item.y ?? 0)];
      const x2 = item.x2 === undefined ? x + (item.width ?? 0) : left + item.x2;
      const y2 = item.y2 === undefined ? y + (item.height ?? 0) : top + item.y2;
      yield { xs: [x, x2], ys: [y, y2], tip: item.description };
    }
  }
}

function nearestTip(view, x, y) {
  const gap = (at, ends) => Math.max(Math.min(...ends) - at, at - Math.max(...ends), 0);
  let best = { distance: REACH };
  for (const { xs, ys, tip } of spots(view.scenegraph().root, 0, 0)) {
    // A bar or a band yields to a point that lies on it.
    const extent = Math.abs(xs[1] - xs[0]) + Math.abs(ys[1] - ys[0]);
    const distance = Math.hypot(gap(x, xs), gap(y, ys)) + Math.min(extent / 20, REACH / 2);
    if (distance <= best.distance) best = { distance, tip };
  }
  return best.tip;
}

class LiveChart {
  constructor() {
    this.element = Object.assign(document.createElement("div"), { className: "pmx-figure" });
    this.tip = Object.assign(document.createElement("div"), { className: "pmx-tip", hidden: true });
    this.element.addEventListener("pointermove", event => this.hover(event));
    this.element.addEventListener("pointerleave", () => (this.tip.hidden = true));
  }

  async draw({ spec, rows }) {
    const frames = JSON.parse(rows);
    this.tip.hidden = true;
    if (spec === this.spec) {
      for (const [name, values] of Object.entries(frames)) this.embedded.view.data(name, values);
      await this.embedded.view.resize().runAsync();
      return;
    }
    // Drawn aside and swapped in, so that the chart is never blank.
    const holder = document.createElement("div");
    const layout = JSON.parse(spec);
    const filled = { ...layout, datasets: { ...layout.datasets, ...frames } };
    const next = await globalThis.pmxnoiseEmbed(holder, filled, { actions: false, renderer: "svg", tooltip: false });
    this.close();
    this.element.replaceChildren(holder, this.tip);
    [this.embedded, this.spec] = [next, spec];
  }

  hover(event) {
    const plot = this.element.querySelector("svg > g");
    if (!plot) return;
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(plot.getScreenCTM().inverse());
    const text = nearestTip(this.embedded.view, at.x, at.y);
    const frame = this.element.getBoundingClientRect();
    const [x, y] = [event.clientX - frame.left, event.clientY - frame.top];
    Object.assign(this.tip, { hidden: !text, textContent: text });
    this.tip.style.cssText = `bottom:${frame.height - y + 8}px;`
      + (x < frame.width / 2 ? `left:${x + 8}px` : `right:${frame.width - x + 8}px`);
  }

  close() {
    this.embedded?.finalize();
  }
}
