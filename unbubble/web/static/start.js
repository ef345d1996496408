// Pick a user, or tick a few favourites.

import { call, ofUser } from "./api.js";
import { button, failure, fill, h, loading, notice } from "./dom.js";
import { Guest } from "./person.js";
import { linkTo } from "./place.js";
import { searchBox } from "./search.js";

function importer(guest, redraw) {
  const outcome = h("div", { role: "status" });
  const onchange = ({ target: { files: [file] } }) => file && loading(outcome, "Reading…", async () => {
    if (/\.zip$/i.test(file.name)) throw new Error("Unzip it first, and choose its ratings.csv.");
    const { liked, disliked, unmatched } = await call("favourites", { body: { text: await file.text() } });
    guest.keep([[liked, "like"], [disliked, "dislike"]].flatMap(([items, kind]) => items.map(({ item, title }) => ({ item, title, kind }))));
    redraw();
    return [
      notice(`Found ${liked.length} that you liked, and ${disliked.length} that you did not. The file is not stored.`),
      unmatched.length > 0 && h("details", { class: "aside" }, h("summary", {}, `${unmatched.length} not in this catalogue`), unmatched.join("; ")),
    ];
  });
  return [h("label", { class: "field" }, "Or start from your Letterboxd or IMDb ratings", h("input", { type: "file", accept: ".csv,.txt,.zip", onchange })), outcome];
}

function asGuest(dataset) {
  const guest = new Guest(dataset.name, "new", new URLSearchParams());
  const chosen = h("ul", { class: "chips", "aria-label": "Your favourites" });
  const go = button("Show my list", () => (location.hash = linkTo({ guest: Date.now().toString(36), ...guest.address() })), { class: "primary" });
  const card = h("section", { class: "card" });

  async function tick(item, on) {
    await (on ? guest.say(item, "like") : guest.undo(item));
    redraw();
  }
  function redraw() {
    const liked = guest.said.filter((given) => given.kind === "like");
    const chip = (item) => h("li", {}, button(`${item.title} ×`, () => tick(item, false), { "aria-label": `Remove ${item.title}` }));
    fill(chosen, liked.map(chip));
    for (const box of card.querySelectorAll("[type=checkbox]")) box.checked = guest.ids("like").includes(box.value);
    go.disabled = !liked.length;
  }
  const row = (item) =>
    h("label", { class: "match" },
      h("input", { type: "checkbox", value: item.item, checked: guest.ids("like").includes(item.item), onchange: (event) => tick(item, event.target.checked) }),
      h("span", {}, item.title), h("small", {}, item.genres.join(", ")));
  fill(card, h("h2", {}, "New here? Tick a few favourites"), searchBox(dataset, row), dataset.noun.match(/film|movie/) && importer(guest, redraw), chosen, go);
  redraw();
  return card;
}

function asUser(dataset) {
  const input = h("input", { required: true, maxlength: 500, autocomplete: "off", value: dataset.example_user });
  const trouble = h("div");
  async function onsubmit(event) {
    event.preventDefault();
    const user = input.value.trim();
    try {
      await call(ofUser(user, "profile"));
      location.hash = new URLSearchParams({ user });
    } catch (error) {
      fill(trouble, failure(error.status === 404 ? new Error(`There is no user “${user}” in ${dataset.name}.`) : error));
    }
  }
  return h("form", { class: "card", onsubmit },
    h("h2", {}, dataset.simulated ? "Or be one of the simulated users" : "Or be someone in the data"), h("label", { class: "field" }, "User id", input), h("button", {}, "Open their list"), trouble);
}

export const startView = (dataset) => [
  h("div", { class: "hero" },
    h("h1", {}, "Step outside your bubble"),
    h("p", {}, `A list that suits you and still surprises you, with a true reason for every ${dataset.noun}.`)),
  h("div", { class: "columns" }, asGuest(dataset), asUser(dataset)),
];
