// Whose list this is. A user's feedback goes to the service; a guest's stays in this tab.

import { call, ofUser } from "./api.js";

class User {
  constructor(id) {
    this.id = id;
    this.name = `User ${id}`;
  }
  who = () => ({ user: this.id });
  asking = () => this.who();
  profile = () => call(ofUser(this.id, "profile"));
  say = ({ item }, kind) => call(ofUser(this.id, "feedback"), { body: { item, kind } });
  undo = ({ item }) => call(ofUser(this.id, "feedback"), { method: "DELETE", query: { item } });
}

export class Guest {
  id = null;
  name = "Guest";
  constructor(dataset) {
    this.key = `guest:${dataset}`;
    this.said = JSON.parse(sessionStorage.getItem(this.key) ?? "[]");
  }
  ids = (kind) => this.said.filter((given) => given.kind === kind).map((given) => given.item);
  who = () => ({ liked: this.ids("like") });
  asking = () => ({ ...this.who(), disliked: this.ids("dislike"), deny: this.ids("hide") });

  async profile() {
    const liked = this.said.filter((given) => given.kind === "like");
    return { mix: mixOf(liked), feedback: this.said };
  }
  async say({ item, title, genres }, kind) {
    this.keep([...this.said.filter((given) => given.item !== item), { item, title, genres, kind }]);
  }
  async undo({ item }) {
    this.keep(this.said.filter((given) => given.item !== item));
  }
  keep(said) {
    sessionStorage.setItem(this.key, JSON.stringify((this.said = said)));
  }
}

export function personOf(place, dataset) {
  if (place.has("user")) return new User(place.get("user"));
  return place.has("guest") ? new Guest(dataset.name) : null;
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
