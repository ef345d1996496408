// Whose list this is. A user's feedback goes to the service; a guest's stays in this tab.

import { call, ofUser } from "./api.js";
import { here, note } from "./place.js";

class User {
  constructor(id) {
    this.id = id;
    this.name = `User ${id}`;
  }
  asking = () => ({ user: this.id });
  profile = () => call(ofUser(this.id, "profile"));
  say = ({ item }, kind) => call(ofUser(this.id, "feedback"), { body: { item, kind } });
  undo = ({ item }) => call(ofUser(this.id, "feedback"), { method: "DELETE", query: { item } });
}

const KINDS = ["like", "dislike", "hide"];

// A guest is known by a key. What they said is kept in this tab, and in the address for a bookmark.
export class Guest {
  id = null;
  name = "Guest";
  constructor(dataset, key, place) {
    this.slot = `guest:${dataset}:${key}`;
    const inTheAddress = KINDS.flatMap((kind) => place.getAll(kind).map((item) => ({ item, kind })));
    this.said = JSON.parse(sessionStorage.getItem(this.slot)) ?? inTheAddress;
    this.keep(this.said);
  }
  ids = (kind) => this.said.filter((given) => given.kind === kind).map((given) => given.item);
  asking = () => ({ liked: this.ids("like"), disliked: this.ids("dislike"), deny: this.ids("hide") });
  address = () => Object.fromEntries(KINDS.map((kind) => [kind, this.ids(kind)]));

  async profile() {
    const cards = await cardsOf(this.said);
    const feedback = this.said.filter(({ item }) => cards.has(item)).map((given) => ({ ...cards.get(given.item), ...given }));
    return { mix: mixOf(feedback.filter((given) => given.kind === "like")), feedback };
  }
  async say({ item, title }, kind) {
    this.keep([...this.said.filter((given) => given.item !== item), { item, title, kind }]);
  }
  async undo({ item }) {
    this.keep(this.said.filter((given) => given.item !== item));
  }
  keep(said) {
    sessionStorage.setItem(this.slot, JSON.stringify((this.said = said)));
    if (here().has("guest")) note(this.address(), { replace: true });
  }
}

export function personOf(place, dataset) {
  if (place.has("user")) return new User(place.get("user"));
  return place.has("guest") ? new Guest(dataset.name, place.get("guest"), place) : null;
}

// By id: each item's title, genres and any picture.
export async function cardsOf(entries) {
  const cards = await call("cards", { body: { items: entries.map((entry) => entry.item) } });
  return new Map(cards.map((card) => [card.item, card]));
}

// An item's weight is shared equally among its genres, as in the service.
export function mixOf(items) {
  const described = items.filter((entry) => entry.genres.length);
  const mix = new Map();
  for (const { genres } of described) {
    for (const genre of genres) mix.set(genre, (mix.get(genre) ?? 0) + 1 / genres.length / described.length);
  }
  return [...mix];
}
