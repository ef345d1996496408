// How narrow the history is, and three ways out.

import { call } from "./api.js";
import { h, loading, percent } from "./dom.js";
import { entryCard, mixTable, withPictures } from "./entries.js";
import { feedbackOn } from "./feedback.js";
import { leadingTo, steering } from "./place.js";

function gauge(label, [low, high], { narrower_than: share }) {
  if (share === null) return null;
  return h("div", { class: "gauge" },
    h("strong", {}, label),
    h("span", { class: "track", role: "img", "aria-label": `${high}: more so than ${percent(share)} of people` }, h("span", { class: "marker", style: { left: percent(share) } })),
    h("span", { class: "ends" }, h("small", {}, low), h("small", {}, "Most people"), h("small", {}, high)));
}

export function bubbleView(person, dataset) {
  const area = h("div", { tabindex: -1 });
  const { buttons } = feedbackOn(person, area, () => refresh());
  const wayOut = (way) => entryCard(way, [buttons(way), h("a", { class: "button", ...leadingTo({ more: way.group }) }, `More ${way.group}`)]);
  const refresh = () => loading(area, "Comparing your history with everyone's. The first time takes some seconds…", async () => {
    const bubble = await call("bubble", { body: { ...person.asking(), ...steering() } });
    const shares = (column) => bubble.mix.map((row) => [row.genre, row[column]]);
    const mix = mixTable({ History: shares("history"), Everyone: shares("everyone"), "Your list": shares("listed") }, dataset.genre_name, 14);
    return [
      h("div", { class: "columns even" },
        h("section", { class: "card summary" },
          bubble.summary.map((sentence) => h("p", {}, sentence)),
          gauge(`By ${dataset.genre_name}`, ["Broad", "Narrow"], bubble.entropy),
          gauge("By content", ["Varied", "Alike"], bubble.apd),
          gauge("By popularity", ["Little known", "Best known"], bubble.ppi),
          bubble.details.length > 0 && h("details", { class: "aside" }, h("summary", {}, "In technical terms"), h("ul", {}, bubble.details.map((line) => h("li", {}, line))))),
        mix && h("section", { class: "card" }, h("h2", {}, "The mix"), mix)),
      bubble.ways_out.length > 0 && [h("h2", {}, "Ways out"), h("ol", { class: "entries across" }, (await withPictures(bubble.ways_out)).map(wayOut))],
    ];
  });
  refresh();
  return [h("h1", {}, "Your bubble"), area];
}
