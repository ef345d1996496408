// A list's paths, left to right: you, what you liked, what links them, and what is recommended.

import { h, svg } from "./dom.js";

const ROW = 30, HEIGHT = 22, TOP = 24, LETTER = 6.1;
const WIDE = [
  { kind: "user", x: 1, width: 36, heading: "" },
  { kind: "liked", x: 62, width: 142, heading: "You liked" },
  { kind: "entity", x: 228, width: 124, heading: "Linked by" },
  { kind: "listed", x: 376, width: 152, heading: "So we suggest" },
];
const NARROW = [
  { kind: "user", x: -8, width: 4, heading: "" },
  { ...WIDE[1], x: 8, width: 104 },
  { ...WIDE[2], x: 122, width: 84 },
  { ...WIDE[3], x: 216, width: 112 },
];

function layOut(entries, together, columns) {
  const firstAt = (entry) => entries.findIndex((other) => other.path.nodes[1].id === entry.path.nodes[1].id);
  const nodes = new Map(), edges = [];
  [...entries].sort((a, b) => firstAt(a) - firstAt(b)).forEach((entry, row) => {
    const [, liked, ...rest] = entry.path.nodes;
    const link = rest.length > 1 ? rest[0] : { id: null, name: rest.length ? together : "again" };
    const stops = [["", "You"], [liked.id, liked.name], [[liked.id, link.id ?? row], link.name], [entry.item, entry.title]];
    stops.map(([id, name], column) => {
      const key = JSON.stringify([column, id]);
      if (!nodes.has(key)) nodes.set(key, { ...columns[column], name, plain: column === 2 && !link.id, rows: [], items: [] });
      nodes.get(key).rows.push(row);
      nodes.get(key).items.push(entry.item);
      return nodes.get(key);
    }).reduce((from, to) => (edges.push({ from, to, items: [entry.item] }), to));
  });
  for (const node of nodes.values()) node.y = TOP + ROW * ((node.rows[0] + node.rows.at(-1)) / 2 + 0.5);
  return { nodes: [...nodes.values()], edges };
}

function drawNode({ kind, plain, x, y, width, name }) {
  const letters = [...name.replace(/ \(\d{4}\)$/, "")], room = Math.floor((width - 10) / LETTER);
  return svg("g", { class: `node ${plain ? "plain" : kind}` },
    svg("title", {}, name),
    svg("rect", { x, y: y - HEIGHT / 2, width, height: HEIGHT, rx: HEIGHT / 2 }),
    svg("text", { x: x + width / 2, y }, letters.length > room ? `${letters.slice(0, room - 1).join("")}…` : letters.join("")));
}

function drawEdge({ from, to }) {
  const start = from.x + from.width, middle = (start + to.x) / 2;
  return svg("path", { class: "edge", d: `M${start},${from.y} C${middle},${from.y} ${middle},${to.y} ${to.x},${to.y}` });
}

// The element has a method `highlight(item)`; with no item, it shows every path.
export function pathGraph(listed, verb) {
  const entries = listed.filter((entry) => entry.path);
  if (!entries.length) return null;
  const columns = innerWidth < 560 ? NARROW : WIDE, last = columns.at(-1);
  const { nodes, edges } = layOut(entries, `also ${verb}`, columns);
  const parts = [...edges.map((edge) => [edge, drawEdge(edge)]), ...nodes.map((node) => [node, drawNode(node)])];
  const label = `The paths behind ${entries.length} items. Each is also given in words, under its title.`;
  const picture = svg("svg", { viewBox: `0 0 ${last.x + last.width + 2} ${TOP + ROW * entries.length}`, role: "img", "aria-label": label },
    columns.map(({ x, width, heading }) => svg("text", { class: "column", x: x + width / 2, y: 10 }, heading)),
    parts.map(([, element]) => element));
  const highlight = (item) => parts.forEach(([part, element]) => element.classList.toggle("dim", item != null && !part.items.includes(item)));
  return Object.assign(h("div", { class: "graph" }, picture), { highlight });
}
