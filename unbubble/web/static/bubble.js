// How narrow the history is, and three ways out.

import { call } from "./api.js";
import { h, loading, percent } from "./dom.js";
import { entryCard, mixTable } from "./entries.js";

function gauge(label, { narrower_than: share }) {
  if (share === null) return h("div", { class: "gauge" }, h("strong", {}, label), h("small", {}, "Too little to compare."));
  return h("div", { class: "gauge" },
    h("strong", {}, label),
    h("span", { class: "track" }, h("span", { class: "marker", style: { left: percent(share) } })),
    h("small", {}, `Narrower than ${percent(share)} of people with as long a history`));
}

export function bubbleView(person, dataset) {
  const area = h("div");
  loading(area, "Comparing your history with everyone's. The first time takes some seconds…", async () => {
    const bubble = await call("bubble", { body: person.who() });
    const shares = (column) => bubble.mix.map((row) => [row.genre, row[column]]);
    const mix = mixTable({ History: shares("history"), Everyone: shares("everyone"), "Our list": shares("listed") }, dataset.genre_name, 14);
    return [
      h("div", { class: "columns even" },
        h("section", { class: "card summary" },
          bubble.summary.map((sentence) => h("p", {}, sentence)),
          gauge(`By ${dataset.genre_name}`, bubble.entropy), gauge("By content", bubble.apd), gauge("By popularity", bubble.ppi)),
        mix && h("section", { class: "card" }, h("h2", {}, "The mix"), mix)),
      bubble.ways_out.length > 0 && [h("h2", {}, "Ways out"), h("ol", { class: "entries across" }, bubble.ways_out.map((way) => entryCard(way)))],
    ];
  });
  return [h("h1", {}, "Your bubble"), area];
}
