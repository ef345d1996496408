// The list, its reasons and paths, and the controls that steer it.

import { call, forThePage, ofUser } from "./api.js";
import { controls } from "./controls.js";
import { button, fill, h, loading, notice } from "./dom.js";
import { entryCard, mixTable, withPictures } from "./entries.js";
import { feedbackOn, KINDS } from "./feedback.js";
import { pathGraph } from "./graph.js";
import { mixOf } from "./person.js";
import { here, note, steering } from "./place.js";

const K = 10;

function whyBox(person, entry) {
  const area = h("div");
  const explain = async () => {
    const why = await call(ofUser(person.id, "explain"), { query: { item: entry.item, diversity: steering().diversity } });
    return [
      h("ul", {}, why.paths.map((path) => h("li", {}, path.reason))),
      h("p", {}, why.rank && `It ranks ${why.rank} of ${why.out_of.toLocaleString("en")} by relevance. `, "What moved it most: ",
        why.influences.slice(0, 3).map((moved) => `${moved.title} (×${moved.factor.toFixed(2)})`).join(", ") || "nothing", "."),
    ];
  };
  return h("details", { ontoggle: (event) => event.target.open && loading(area, "Measuring…", explain) }, h("summary", {}, "More on why"), area);
}

export function listView(person, dataset) {
  const list = h("section", { class: "list", "aria-label": "Your list", tabindex: -1 });
  const [mix, paths, said] = [h("div"), h("div"), h("div")];
  const { buttons, undo } = feedbackOn(person, list, () => refresh());
  const turn = (page) => async () => {
    note({ page: page > 1 ? page : null });
    await refresh();
    list.focus({ preventScroll: true });
    list.scrollIntoView();
  };

  function drawSide(listed, profile, body) {
    const graph = pathGraph(listed.items, dataset.verb);
    const bits = `This list is as varied as ${(2 ** listed.entropy).toFixed(1)} equal kinds would be, and your history as ${(2 ** listed.history_entropy).toFixed(1)}.`;
    fill(mix, mixTable({ History: profile.mix, "This list": mixOf(listed.items) }, dataset.genre_name), h("p", { class: "aside bits" }, bits));
    const link = h("p", { class: "aside" });
    const findLink = () => loading(link, "Making the link…", async () => [
      h("a", { href: (await call("browse", { body })).link, target: "_blank", rel: "noreferrer" }, "Open these paths in Neo4j Browser"),
      ". Log in to Neo4j, and press Run.",
    ]).then(() => link.querySelector("a")?.focus());
    fill(link, button("See them in Neo4j Browser", findLink));
    fill(paths, graph ? [graph, link] : notice("There are no paths until you have liked something."));
    const row = (given) => h("li", {}, h("span", {}, `${KINDS[given.kind][1]} ${given.title}`), undo(given, `Undo ${given.title}`));
    fill(said, profile.feedback.length ? h("ul", { class: "said" }, [...profile.feedback].reverse().map(row)) : h("p", { class: "aside" }, "Nothing yet."));
    return graph;
  }

  const refresh = () => loading(list, "Finding your list…", async (current) => {
    const place = here(), page = Number(place.get("page") ?? 1);
    const body = { ...person.asking(), ...steering(place), pin: place.getAll("pin"), with: place.getAll("with"), page, k: K };
    const [listed, profile] = await Promise.all([call("recommendations", { body }), person.profile()]).catch((error) => {
      if (current()) [mix, paths, said].forEach((area) => fill(area));
      throw error;
    });
    const entries = await withPictures(listed.items);
    if (!current()) return null;
    const graph = drawSide(listed, profile, body);
    const cards = entries.map((entry) => {
      const card = entryCard(entry, buttons(entry), person.id !== null && !entry.promoted && whyBox(person, entry));
      for (const event of ["mouseenter", "focusin"]) card.addEventListener(event, () => graph?.highlight(entry.item));
      for (const event of ["mouseleave", "focusout"]) card.addEventListener(event, () => graph?.highlight(null));
      return card;
    });
    return [
      notice(forThePage(listed.note)),
      h("ol", { class: "entries", style: { counterReset: `entry ${K * (page - 1)}` } }, cards),
      h("div", { class: "actions" }, page > 1 && button("Previous ten", turn(page - 1)), cards.length === K && button("Next ten", turn(page + 1))),
    ];
  });

  refresh();
  return [
    h("h1", { class: "unseen" }, "Your list"),
    h("div", { class: "workspace" },
      controls(dataset, refresh),
      list,
      h("aside", {},
        h("section", { class: "card mixed" }, h("h2", {}, "The mix"), mix),
        h("section", { class: "card" }, h("h2", {}, "The paths"), paths),
        h("section", { class: "card" }, h("h2", {}, "Your feedback"), said))),
  ];
}
