import { call } from "./api.js";
import { bubbleView } from "./bubble.js";
import { fill, h, loading, toast } from "./dom.js";
import { exploreView } from "./explore.js";
import { listView } from "./list.js";
import { personOf } from "./person.js";
import { here, leadingTo } from "./place.js";
import { startView } from "./start.js";

const VIEWS = { list: ["Your list", listView], bubble: ["Your bubble", bubbleView], explore: ["Explore", exploreView] };
const [tabs, who, view, about] = ["tabs", "who", "view", "about"].map((id) => document.getElementById(id));

function tokenForm() {
  const input = h("input", { type: "password", required: true, pattern: "[ -~]+", autocomplete: "off" });
  const onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.setItem("token", input.value.trim());
    show();
  };
  const heading = sessionStorage.getItem("token") ? "That token was refused" : "This service needs its token";
  return h("form", { class: "card narrow", onsubmit }, h("h1", {}, heading), h("label", { class: "field" }, "Token", input), h("button", { class: "primary" }, "Open"));
}

async function show() {
  toast();
  fill(view);
  await loading(view, "Loading…", async () => {
    const dataset = await call("dataset").catch((error) => (error.status === 401 ? null : Promise.reject(error)));
    if (!dataset) return null;
    const place = here();
    const person = personOf(place, dataset);
    const name = person && Object.hasOwn(VIEWS, place.get("view")) ? place.get("view") : "list";
    const tab = ([key, [label]]) => h("a", { ...leadingTo({ view: key }), "aria-current": key === name && "page" }, label);
    fill(tabs, person && Object.entries(VIEWS).map(tab));
    fill(who, person && [h("span", {}, person.name), h("a", { href: "#" }, "Change")]);
    fill(about, `${dataset.name}: ${dataset.items.toLocaleString("en")} ${dataset.noun}s.${dataset.simulated ? " Its users are simulated." : ""}`);
    document.title = person ? `${VIEWS[name][0]} · unbubble` : "unbubble";
    return person ? VIEWS[name][1](person, dataset, place) : startView(dataset);
  });
}

addEventListener("refused", () => {
  view.turn = null; // what was loading is dropped
  view.removeAttribute("aria-busy");
  fill(view, tokenForm());
  view.querySelector("input").focus();
});
addEventListener("hashchange", () => show().then(() => view.focus({ preventScroll: true })));
show();
