// Relatives of one favourite, and the survey about them.

import { call, forThePage } from "./api.js";
import { failure, fill, h, loading, notice, select } from "./dom.js";
import { entryCard, withPictures } from "./entries.js";
import { linkTo, note } from "./place.js";
import { searchBox } from "./search.js";

const NEAREST = "*";
const VECTORS = { joined: "Both", multifactor: "Who chooses it", skipgram: "Who chooses it, plain", text: "Its description" };
const OF_ITEMS = { unexpected: "It was unexpected", interested: "I am interested in it", new: "It is new to me" };
const OF_LISTS = { diverse: "The list is diverse", common: "It has something in common with my favourite" };

// The answers are kept in this tab by person and favourite, so that neither a reload nor another menu loses them.
// Each list has one survey id, so sending it again replaces it.
function surveyForm(person, found, dataset) {
  const slot = JSON.stringify(["survey", dataset.name, person.id, found.item]), list = `${found.vectors} ${found.across}`;
  const draft = JSON.parse(sessionStorage.getItem(slot)) ?? { ids: {}, answers: {}, open: false }, outcome = h("div", { role: "status" });
  const save = () => sessionStorage.setItem(slot, JSON.stringify(draft));
  const id = (draft.ids[list] ??= crypto.getRandomValues(new Uint32Array(4)).join("-"));
  const answers = (names, about) => Object.fromEntries(Object.keys(names).map((name) => [name, draft.answers[`${name} ${about}`] ?? null]));

  function question(text, name, key) {
    const onchange = (event) => {
      draft.answers[key] = Number(event.target.value);
      save();
      fill(outcome);
    };
    const choice = (value) => h("label", {}, h("input", { type: "radio", name, value, checked: draft.answers[key] === value, onchange }), h("span", {}, String(value)));
    return h("fieldset", { class: "question" }, h("legend", {}, text), h("div", {}, [1, 2, 3, 4, 5].map(choice)));
  }
  async function onsubmit(event) {
    event.preventDefault();
    const items = found.items.map(({ item }) => ({ item, ...answers(OF_ITEMS, item) }));
    const body = { id, user: person.id, favourite: found.item, vectors: found.vectors, across: found.across, items, ...answers(OF_LISTS, list) };
    await call("surveys", { body }).then(() => fill(outcome, notice("Thank you. Your answers are stored.")), (error) => fill(outcome, failure(error)));
  }
  const ask = (names, about, suffix = "") => Object.entries(names).map(([name, text]) => question(text, name + suffix, `${name} ${about}`));
  const ontoggle = (event) => {
    draft.open = event.target.open;
    save();
  };
  return h("details", { class: "card survey", open: draft.open, ontoggle },
    h("summary", {}, "How was this list? A short survey"),
    h("form", { onsubmit },
      h("p", { class: "aside" }, "1 is strongly disagree, and 5 strongly agree. Skip whatever you like."),
      found.items.map((entry, n) => h("fieldset", { class: "asked" }, h("legend", {}, entry.title), ask(OF_ITEMS, entry.item, n))),
      h("fieldset", { class: "asked" }, h("legend", {}, "The list as a whole"), ask(OF_LISTS, list)),
      h("button", { class: "primary" }, "Send answers"), outcome));
}

export function exploreView(person, dataset, place) {
  if (!place.has("item")) {
    const row = ({ item, title, genres }) => h("a", { class: "match", href: linkTo({ view: "explore", item }) }, h("span", {}, title), h("small", {}, genres.join(", ")));
    return [h("h1", {}, "Explore from a favourite"), h("section", { class: "card narrow" }, searchBox(dataset, row))];
  }
  const heading = h("h1", {}, "Explore"), area = h("div");
  const asked = { across: place.get("across") ?? dataset.attributes[0] ?? NEAREST, vectors: place.get("vectors") ?? "joined" };
  function explore(changes) {
    if (changes) note(changes);
    const { across, vectors } = Object.assign(asked, changes);
    loading(area, "Finding relatives. The very first time, the vectors are learnt, which can take a minute…", async () => {
      const found = await call("explore", { query: { item: place.get("item"), vectors, unseen_by: person.id, ...(across !== NEAREST ? { across } : { similar: true }) } });
      fill(heading, `From ${found.title}`);
      return [notice(forThePage(found.note)), h("ol", { class: "entries across" }, (await withPictures(found.items)).map((entry) => entryCard(entry))), found.items.length > 0 && surveyForm(person, found, dataset)];
    });
  }
  explore();
  const groups = [...dataset.attributes.map((name, n) => [name, `The nearest in each ${n ? name : dataset.genre_name}`]), [NEAREST, "Simply the nearest"]];
  return [
    heading,
    h("div", { class: "card controls" },
      select("Show", groups, asked.across, (across) => explore({ across })),
      select("Compare by", Object.entries(VECTORS), asked.vectors, (vectors) => explore({ vectors })),
      h("a", { class: "button", href: linkTo({ view: "explore" }) }, "Another favourite")),
    area,
  ];
}
