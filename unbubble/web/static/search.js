// A search box over the catalogue. `row` draws one match.

import { call } from "./api.js";
import { h, loading, notice } from "./dom.js";

export function searchBox(dataset, row) {
  const results = h("div", { class: "results" });
  const input = h("input", { type: "search", maxlength: 200, autocomplete: "off", placeholder: "Type a title" });
  const search = () =>
    loading(results, "Searching…", async () => {
      const found = await call("items", { query: { q: input.value, limit: 8 } });
      if (!found.length) return notice(`No ${dataset.noun} matches “${input.value}”.`);
      return h("ul", {}, found.map((item) => h("li", {}, row(item))));
    });
  let pause;
  input.addEventListener("input", () => {
    clearTimeout(pause);
    pause = setTimeout(search, 120);
  });
  search();
  return [h("label", { class: "field" }, `Search for a ${dataset.noun}`, input), results];
}
