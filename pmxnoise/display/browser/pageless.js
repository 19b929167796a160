// The little of a web page that Vega needs in order to draw inside a bare JavaScript interpreter.

// The widths of the printable ASCII characters in thousandths of the font size, alike in all of the theme's fonts.
const WIDTHS = [
  278, 278, 355, 556, 556, 889, 667, 191, 333, 333, 389, 584, 278, 333, 278, 278, 556, 556, 556, 556, 556, 556, 556,
  556, 556, 556, 278, 278, 584, 584, 584, 556, 1015, 667, 667, 722, 722, 667, 611, 778, 722, 278, 500, 667, 556, 833,
  722, 778, 667, 778, 722, 667, 611, 722, 667, 944, 667, 667, 611, 278, 278, 278, 469, 556, 333, 556, 556, 500, 556,
  556, 278, 556, 556, 222, 222, 500, 222, 833, 556, 556, 556, 556, 333, 500, 278, 556, 500, 722, 500, 500, 500, 334,
  260, 334, 584,
];
const OTHER_WIDTH = 600, FULL_WIDTH = 1000, FIRST_FULL = 0x2e80, BOLD = 1.07;

const ruler = {
  measureText(text) {
    const widthOf = code => WIDTHS[code - 32] ?? (code < FIRST_FULL ? OTHER_WIDTH : FULL_WIDTH);
    const thousandths = [...text].reduce((sum, character) => sum + widthOf(character.codePointAt(0)), 0);
    const size = this.font.match(/([\d.]+)px/)[1] * (this.font.includes("bold") ? BOLD : 1);
    return { width: (thousandths * size) / 1000 };
  },
};

const ignore = () => {};
Object.assign(globalThis, {
  window: globalThis,
  document: { createElement: () => ({ getContext: () => ruler }) },
  structuredClone: value => value && JSON.parse(JSON.stringify(value)),
  setTimeout: action => Promise.resolve().then(action),
  clearTimeout: ignore,
  setInterval: ignore,
  clearInterval: ignore,
});

// The form in which vl-convert gives a scene graph.
function sceneOf(view, svg) {
  const [, width, height] = svg.match(/width="([\d.]+)" height="([\d.]+)"/).map(Number);
  const [[left, top], padding] = [view.origin(), view.padding()];
  const scenegraph = JSON.parse(view.scenegraph().toJSON());
  return { width, height, origin: [left + padding.left, top + padding.top], scenegraph };
}

// Leaves its result in `outcome`, since the interpreter cannot hand a promise back.
async function draw(spec, form) {
  const classList = { add: ignore, remove: ignore };
  const element = { classList, style: {}, childNodes: [], setAttribute: ignore, removeAttribute: ignore };
  const bare = { renderer: "none", actions: false, defaultStyle: false, tooltip: false };
  // Vega only logs an error that arises in mid-drawing, and leaves half a chart.
  const errors = [];
  console.error = (...parts) => errors.push(parts.at(-1));
  try {
    const options = { ...bare, mode: "vega-lite", config: { events: { bind: "none" } } };
    const { view } = await pmxnoiseEmbed(element, spec, options);
    const svg = await view.toSVG();
    if (errors.length) throw errors[0];
    globalThis.outcome = { drawn: form === "scenegraph" ? sceneOf(view, svg) : svg };
  } catch (error) {
    globalThis.outcome = { error: `${error}` };
  }
}
