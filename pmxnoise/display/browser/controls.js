// The controls' elements. Each kind is built once, with a function that brings it in line with Python's description.

function made(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function numberBox(label, send) {
  const box = made("input", { type: "text", ariaLabel: label, spellcheck: false, autocomplete: "off" });
  let isEdited = false;
  const commit = () => {
    if (isEdited) send({ typed: box.value });
    isEdited = false;
  };
  box.oninput = () => (isEdited = true);
  box.onblur = commit;
  box.addEventListener("keydown", event => event.key === "Enter" && commit());
  box.onfocus = () => box.select();
  return [box, (text, isForced) => (isForced || !isEdited) && (box.value = box.title = text)];
}

const CONTROLS = {
  slider({ label }, send) {
    const [box, write] = numberBox(label, send);
    const range = made("input", { type: "range", ariaLabel: label });
    let labels;
    range.oninput = () => {
      write((range.ariaValueText = labels[range.value]), true);
      send({ pick: labels[range.value] });
    };
    const update = ({ options, place, text, disabled }) => {
      labels = options;
      Object.assign(range, { max: options.length - 1, value: place ?? range.value, ariaValueText: text });
      write(text, disabled);
    };
    return [made("div", {}, made("span", {}, label), box, range), update];
  },

  entry({ label }, send) {
    const [box, write] = numberBox(label, send);
    return [made("label", {}, made("span", {}, label), box), ({ text, disabled }) => write(text, disabled)];
  },

  menu({ label }, send) {
    const select = made("select", { ariaLabel: label, onchange: () => send({ pick: select.value }) });
    let offered;
    const update = ({ options, text }) => {
      if (offered !== JSON.stringify(options)) select.replaceChildren(...options.map(each => new Option(each, each)));
      offered = JSON.stringify(options);
      select.value = select.title = text;
    };
    return [made("label", {}, made("span", {}, label), select), update];
  },

  choice({ label }, send) {
    // A form of its own keeps these radio buttons apart from every other explorer's.
    const form = made("form", { ariaLabel: label, onchange: event => send({ pick: event.target.value }) });
    const radio = value => made("label", {}, made("input", { type: "radio", name: "choice", value }), value);
    let offered;
    const update = ({ options, text }) => {
      if (offered !== JSON.stringify(options)) form.replaceChildren(made("span", {}, label), ...options.map(radio));
      offered = JSON.stringify(options);
      form.classList.toggle("pmx-long", options.some(each => each.length > 25));
      for (const input of form.elements) input.checked = input.value === text;
    };
    return [form, update];
  },

  button({ label }, send) {
    return [made("div", {}, made("button", { type: "button", onclick: () => send({}) }, label)), () => {}];
  },
};

function builtControl(description, send) {
  const [element, update] = CONTROLS[description.kind](description, send);
  element.className = `pmx-control pmx-${description.kind}`;
  element.dataset.name = description.name;
  return {
    element,
    update(now) {
      update(now);
      for (const input of element.querySelectorAll("input, select, button")) input.disabled = now.disabled;
    },
  };
}
