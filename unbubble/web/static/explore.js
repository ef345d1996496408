// Relatives of one favourite, and the survey about them.

import { call } from "./api.js";
import { failure, fill, h, loading, notice, select } from "./dom.js";
import { entryCard } from "./entries.js";
import { linkTo } from "./place.js";
import { searchBox } from "./search.js";

const VECTORS = { joined: "Both", multifactor: "Who chooses it", skipgram: "Who chooses it, plain", text: "Its description" };
const OF_ITEMS = { unexpected: "It was unexpected", interested: "I am interested in it", new: "It is new to me" };
const OF_LISTS = { diverse: "The list is diverse", common: "It has something in common with my favourite" };

function question(text, name) {
  const choice = (value) => h("label", {}, h("input", { type: "radio", name, value }), h("span", {}, String(value)));
  return h("fieldset", { class: "question" }, h("legend", {}, text), h("div", {}, [1, 2, 3, 4, 5].map(choice)));
}

function surveyForm(person, found) {
  const id = crypto.getRandomValues(new Uint32Array(4)).join("-"), outcome = h("div", { role: "status" });
  async function onsubmit(event) {
    event.preventDefault();
    const given = new FormData(event.target);
    const answers = (names, suffix = "") => Object.fromEntries(Object.keys(names).map((name) => [name, Number(given.get(name + suffix)) || null]));
    const items = found.items.map(({ item }, n) => ({ item, ...answers(OF_ITEMS, n) }));
    const body = { id, user: person.id, favourite: found.item, vectors: found.vectors, across: found.across, items, ...answers(OF_LISTS) };
    await call("surveys", { body }).then(() => fill(outcome, notice("Thank you. Your answers are stored.")), (error) => fill(outcome, failure(error)));
  }
  const ask = (names, suffix = "") => Object.entries(names).map(([name, text]) => question(text, name + suffix));
  return h("details", { class: "card survey" },
    h("summary", {}, "How was this list? A short survey"),
    h("form", { onsubmit },
      h("p", { class: "aside" }, "1 is strongly disagree, and 5 strongly agree. Skip whatever you like."),
      found.items.map((entry, n) => h("fieldset", { class: "asked" }, h("legend", {}, entry.title), ask(OF_ITEMS, n))),
      h("fieldset", { class: "asked" }, h("legend", {}, "The list as a whole"), ask(OF_LISTS)),
      h("button", { class: "primary" }, "Send answers"), outcome));
}

export function exploreView(person, dataset, place) {
  if (!place.has("item")) {
    const row = ({ item, title, genres }) => h("a", { class: "match", href: linkTo({ view: "explore", item }) }, h("span", {}, title), h("small", {}, genres.join(", ")));
    return [h("h1", {}, "Explore from a favourite"), h("section", { class: "card narrow" }, searchBox(dataset, row))];
  }
  const heading = h("h1", {}, "Explore"), area = h("div");
  const asked = { across: dataset.attributes[0] ?? "", vectors: "joined" };
  function explore(changes) {
    const { across, vectors } = Object.assign(asked, changes);
    loading(area, "Finding relatives. The very first time, the vectors are learnt, which can take a minute…", async () => {
      const found = await call("explore", { query: { item: place.get("item"), vectors, unseen_by: person.id, ...(across ? { across } : { similar: true }) } });
      fill(heading, `From ${found.title}`);
      return [notice(found.note), h("ol", { class: "entries across" }, found.items.map((entry) => entryCard(entry))), found.items.length > 0 && surveyForm(person, found)];
    });
  }
  explore();
  const groups = [...dataset.attributes.map((name) => [name, `The nearest in each ${name}`]), ["", "Simply the nearest"]];
  return [
    heading,
    h("div", { class: "card controls" },
      select("Show", groups, asked.across, (across) => explore({ across })),
      select("Compare by", Object.entries(VECTORS), asked.vectors, (vectors) => explore({ vectors })),
      h("a", { class: "button", href: linkTo({ view: "explore" }) }, "Another favourite")),
    area,
  ];
}
