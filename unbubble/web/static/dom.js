// Builds elements. Text only ever becomes text nodes, so no title can become markup.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on") && value) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  fill(element, children);
  return element;
}

export const h = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const fill = (element, ...children) => element.replaceChildren(...children.flat(Infinity).filter(Boolean));

export const button = (label, onclick, attributes = {}) => h("button", { type: "button", onclick, ...attributes }, label);

export const percent = (share) => `${Math.round(100 * share)}%`;

export const notice = (text) => text && h("p", { class: "notice" }, text);

export const failure = (error, retry) =>
  h("div", { class: "failure", role: "alert" }, h("p", {}, error.message), retry && button("Try again", retry));

export function select(label, choices, value, onchange) {
  const options = choices.map(([key, text]) => h("option", { value: key, selected: key === value }, text));
  return h("label", { class: "field" }, label, h("select", { onchange: (event) => onchange(event.target.value) }, options));
}

// Fills `area` with what `work` makes. What is there stays, dimmed, meanwhile; an overtaken answer is dropped.
export async function loading(area, waiting, work) {
  const turn = (area.turn = Symbol());
  if (!area.querySelector(":scope > :not(.failure, .waiting)")) fill(area, h("p", { class: "waiting", role: "status" }, waiting));
  area.setAttribute("aria-busy", "true");
  const current = () => area.turn === turn;
  const made = await work(current).catch((error) => failure(error, () => loading(area, waiting, work)));
  if (!current()) return;
  fill(area, made);
  area.removeAttribute("aria-busy");
}

export function toast(...content) {
  const area = document.getElementById("toast");
  fill(area, content.length && h("div", {}, content, button("×", () => toast(), { "aria-label": "Dismiss" })));
}
