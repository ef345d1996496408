// The list, its reasons and paths, and the controls that steer it.

import { call, ofUser } from "./api.js";
import { button, failure, fill, h, loading, notice, select, toast } from "./dom.js";
import { entryCard, mixTable } from "./entries.js";
import { pathGraph } from "./graph.js";
import { mixOf } from "./person.js";

const KINDS = { like: ["Like", "Liked"], dislike: ["Dislike", "Disliked"], hide: ["Hide", "Hid"] };
const K = 10;
const filters = { more: [] };

function whyBox(person, entry) {
  const area = h("div");
  const explain = async () => {
    const why = await call(ofUser(person.id, "explain"), { query: { item: entry.item, diversity: filters.diversity } });
    return [
      h("ul", {}, why.paths.map((path) => h("li", {}, path.reason))),
      h("p", {}, `It ranks ${why.rank} of ${why.out_of.toLocaleString("en")} by relevance. What moved it most: `,
        why.influences.slice(0, 3).map((moved) => `${moved.title} (×${moved.factor.toFixed(2)})`).join(", ") || "nothing", "."),
    ];
  };
  return h("details", { ontoggle: (event) => event.target.open && loading(area, "Measuring…", explain) }, h("summary", {}, "More on why"), area);
}

export function listView(person, dataset) {
  filters.diversity ??= dataset.diversity;
  const list = h("section", { class: "list", "aria-label": "Your list", tabindex: -1 });
  const [mix, paths, said] = [h("div"), h("div"), h("div")];
  let page = 1;

  async function change(work, done) {
    try {
      await work();
    } catch (error) {
      return toast(failure(new Error(`That was not confirmed. ${error.message}`)));
    }
    const at = [...list.querySelectorAll(".entry")].findIndex((card) => card.contains(document.activeElement));
    toast(...done);
    await refresh();
    if (at >= 0) (list.querySelectorAll(".entry")[at]?.querySelector("button") ?? list).focus({ preventScroll: true });
  }
  const undo = (entry, label = "Undo") =>
    button("Undo", () => change(() => person.undo(entry), [`Took back your feedback on ${entry.title}.`]), { "aria-label": label });
  const react = (entry) => Object.entries(KINDS).map(([kind, [label, done]]) =>
    button(label, () => change(() => person.say(entry, kind), [`${done} ${entry.title}. `, undo(entry)]), { "aria-label": `${label} ${entry.title}` }));
  const turn = (by) => () => {
    page += by;
    refresh().then(() => list.focus());
  };

  function drawSide(listed, profile, body) {
    const graph = pathGraph(listed.items, dataset.verb);
    const bits = `${listed.entropy.toFixed(1)} bits of variety in this list, ${listed.history_entropy.toFixed(1)} in your history.`;
    fill(mix, mixTable({ History: profile.mix, "This list": mixOf(listed.items) }, dataset.genre_name), h("p", { class: "aside bits" }, bits));
    const link = h("p", { class: "aside" });
    const findLink = () => loading(link, "Making the link…", async () => [
      h("a", { href: (await call("browse", { body })).link, target: "_blank", rel: "noreferrer" }, "Open these paths in Neo4j Browser"),
      ". Log in with the password from `unbubble db password`, or your own server's, and press Run.",
    ]).then(() => link.querySelector("a")?.focus());
    fill(link, button("See them in Neo4j Browser", findLink));
    fill(paths, graph ? [graph, link] : notice("There are no paths until you have liked something."));
    const row = (given) => h("li", {}, h("span", {}, `${KINDS[given.kind][1]} ${given.title}`), undo(given, `Undo ${given.title}`));
    fill(said, profile.feedback.length ? h("ul", { class: "said" }, [...profile.feedback].reverse().map(row)) : h("p", { class: "aside" }, "Nothing yet."));
    return graph;
  }

  const refresh = () => loading(list, "Finding your list…", async (current) => {
    const body = { ...person.asking(), ...filters, page, k: K };
    const [listed, profile] = await Promise.all([call("recommendations", { body }), person.profile()]).catch((error) => {
      if (current()) [mix, paths, said].forEach((area) => fill(area));
      throw error;
    });
    if (!current()) return null;
    const graph = drawSide(listed, profile, body);
    const cards = listed.items.map((entry) => {
      const card = entryCard(entry, react(entry), person.id !== null && whyBox(person, entry));
      for (const event of ["mouseenter", "focusin"]) card.addEventListener(event, () => graph?.highlight(entry.item));
      for (const event of ["mouseleave", "focusout"]) card.addEventListener(event, () => graph?.highlight(null));
      return card;
    });
    return [
      notice(listed.note),
      h("ol", { class: "entries", style: { counterReset: `entry ${K * (page - 1)}` } }, cards),
      h("div", { class: "actions" }, page > 1 && button("Previous ten", turn(-1)), cards.length === K && button("Next ten", turn(1))),
    ];
  });

  function steer(changes) {
    Object.assign(filters, changes);
    page = 1;
    refresh();
  }
  const shown = h("output", {}, filters.diversity.toFixed(2));
  const oninput = (event) => {
    shown.value = event.target.valueAsNumber.toFixed(2);
    steer({ diversity: event.target.valueAsNumber });
  };
  const genres = [["", "Nothing special"], ...dataset.genres.map((genre) => [genre, genre])];
  refresh();
  return [
    h("h1", { class: "unseen" }, "Your list"),
    h("div", { class: "workspace" },
      h("section", { class: "card controls" },
        h("div", { class: "field slider" },
          h("span", {}, h("label", { for: "diversity" }, "Diversity"), " ", shown),
          h("input", { id: "diversity", type: "range", min: 0, max: 1, step: 0.05, value: filters.diversity, oninput }),
          h("span", { class: "ends" }, h("small", {}, "More of the same"), h("small", {}, "Widest"))),
        select("More of", genres, filters.more[0] ?? "", (genre) => steer({ more: genre ? [genre] : [] }))),
      list,
      h("aside", {},
        h("section", { class: "card" }, h("h2", {}, "The mix"), mix),
        h("section", { class: "card" }, h("h2", {}, "The paths"), paths),
        h("section", { class: "card" }, h("h2", {}, "Your feedback"), said))),
  ];
}
