// The controls that steer a list. Their values live in the address.

import { button, h, select } from "./dom.js";
import { here, note } from "./place.js";

function slider(dataset, steer) {
  const value = Number(here().get("diversity") ?? dataset.diversity), shown = h("output", {}, value.toFixed(2));
  let moving = false; // one drag is one step of Back
  const oninput = (event) => {
    shown.value = event.target.valueAsNumber.toFixed(2);
    steer({ diversity: event.target.valueAsNumber }, { replace: moving });
    moving = true;
  };
  return h("div", { class: "field slider" },
    h("span", {}, h("label", { for: "diversity" }, "Diversity"), " ", shown),
    h("input", { id: "diversity", type: "range", min: 0, max: 1, step: 0.05, value, oninput, onchange: () => (moving = false) }),
    h("span", { class: "ends" }, h("small", {}, "More of the same"), h("small", {}, "Widest")));
}

function rules(dataset, steer) {
  const place = here(), [linked = "genre"] = dataset.attributes.slice(-1);
  const field = (label, name, placeholder) =>
    h("label", { class: "field" }, label, h("input", { name, placeholder, value: place.getAll(name).join("; "), autocomplete: "off" }));
  function onsubmit(event) {
    event.preventDefault();
    const given = new FormData(event.target), parts = (name) => given.get(name).split(";").map((part) => part.trim());
    steer({ where: parts("where"), at_most: parts("at_most"), pin: parts("pin"), with: parts("with"), repeats: given.get("repeats") });
  }
  const open = ["where", "at_most", "pin", "with", "repeats"].some((name) => place.has(name));
  return h("details", { class: "rules", open }, h("summary", {}, "Rules"),
    h("form", { onsubmit },
      field("Only where", "where", dataset.values.includes("price") ? "price<20" : `${linked}=…`),
      field("At most", "at_most", `${linked}=2`),
      field("Goes with", "with", "a title or id"),
      field("Promote", "pin", "a title or id"),
      h("p", { class: "aside" }, `Separate several with “;”. You can name: ${[...dataset.attributes, ...dataset.values].join(", ")}.`),
      h("label", {}, h("input", { type: "checkbox", name: "repeats", checked: place.has("repeats") }), " Include what I have had before"),
      button("Apply", null, { type: "submit" })));
}

export function controls(dataset, refresh) {
  function steer(changes, how) {
    note({ ...changes, page: null }, how);
    refresh();
  }
  const genres = [["", "Nothing special"], ...dataset.genres.map((genre) => [genre, genre])];
  return h("section", { class: "card controls" },
    slider(dataset, steer), select("More of", genres, here().get("more") ?? "", (more) => steer({ more })), rules(dataset, steer));
}
