// One listed item, and the bars that compare genre mixes.

import { h, percent } from "./dom.js";
import { cardsOf } from "./person.js";
import { leadingTo } from "./place.js";

export const exploreLink = ({ item, title }) =>
  h("a", { class: "button", ...leadingTo({ view: "explore", item }), "aria-label": `Explore from ${title}` }, "Explore");

export async function withPictures(entries) {
  const cards = await cardsOf(entries);
  return entries.map((entry) => ({ ...entry, picture: cards.get(entry.item)?.picture }));
}

export function entryCard(entry, actions, ...more) {
  const tags = entry.group ? [entry.group] : entry.genres;
  return h("li", { class: "entry", "data-item": entry.item, tabindex: -1 },
    entry.picture && h("img", { src: entry.picture, alt: "", loading: "lazy", onerror: (event) => event.target.remove() }),
    h("div", { class: "heading" }, h("h3", {}, entry.title), tags.map((tag) => h("span", { class: "tag" }, tag))),
    h("p", { class: "reason" }, entry.reason),
    h("div", { class: "actions" }, actions, exploreLink(entry)),
    more);
}

// `series` maps each column's name to its [genre, share] pairs.
export function mixTable(series, over, most = 10) {
  const columns = Object.values(series).map((pairs) => new Map(pairs));
  const peak = (genre) => Math.max(...columns.map((column) => column.get(genre) ?? 0));
  const genres = [...new Set(columns.flatMap((column) => [...column.keys()]))].filter(peak).sort((a, b) => peak(b) - peak(a));
  if (!genres.length) return null;
  const cell = (genre) => (column, n) => {
    const share = column.get(genre) ?? 0;
    const bar = h("span", { class: `bar series-${n}`, style: { width: percent((0.7 * share) / peak(genres[0])) } });
    return h("td", {}, bar, percent(share));
  };
  const shown = genres.slice(0, most).sort((a, b) => (columns[0].get(b) ?? 0) - (columns[0].get(a) ?? 0));
  return h("table", { class: "mix" },
    genres.length > most && h("caption", {}, `The ${most} largest of ${genres.length}.`),
    h("thead", {}, h("tr", {}, [over, ...Object.keys(series)].map((name) => h("th", { scope: "col" }, name)))),
    h("tbody", {}, shown.map((genre) => h("tr", {}, h("th", { scope: "row", title: genre }, genre), columns.map(cell(genre))))));
}
