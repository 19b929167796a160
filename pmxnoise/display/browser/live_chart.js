// Keeps one Vega view alive and swaps its rows. Changes that arrive during a redraw collapse into one more redraw.
export default {
  render({ model, el }) {
    el.classList.add("pmx-figure");
    let embedded, shownSpec, drawing, stale;

    async function draw() {
      const spec = model.get("spec");
      const rows = JSON.parse(model.get("rows"));
      if (spec === shownSpec) {
        for (const [name, values] of Object.entries(rows)) embedded.view.data(name, values);
        await embedded.view.resize().runAsync();
        return;
      }
      // Drawn aside and swapped in, so that the old chart stays until the new one is ready.
      const holder = document.createElement("div");
      const filled = { ...spec, datasets: { ...spec.datasets, ...rows } };
      const next = await globalThis.pmxnoiseEmbed(holder, filled, { actions: false, renderer: "svg" });
      embedded?.finalize();
      el.replaceChildren(holder);
      [embedded, shownSpec] = [next, spec];
    }

    async function refresh() {
      stale = true;
      if (drawing) return;
      drawing = true;
      try {
        while (stale) {
          stale = false;
          await draw();
        }
      } finally {
        drawing = false;
      }
    }

    model.on("change:spec", refresh);
    model.on("change:rows", refresh);
    refresh();
    return () => embedded?.finalize();
  },
};
