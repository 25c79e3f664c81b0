// The model, and what both the tree and the panel need. Users' text enters the page only as text nodes.

const $ = (id) => document.getElementById(id);
const model = JSON.parse($("data").textContent);

// Nodes are in breadth-first order, so a plain loop walks down the tree and a reversed one walks up.
const nodes = model.nodes.map(([branches, feature, words, colour, bar, train, test], id) => {
  const [title, branch, clause, prediction, figures] = words;
  return {
    id, branches, feature, weight: train[0], colour, bar, train, test, title, prediction, figures,
    branch: branch || title, clause: clause || title,
    parent: null, children: [], depth: 0, leaves: 0, open: false, x: 0, y: 0, outlet: 0,
  };
});
const root = nodes[0];
let placed = 1;
for (const node of nodes) {
  node.children = nodes.slice(placed, (placed += node.branches));
  for (const child of node.children) Object.assign(child, { parent: node, depth: node.depth + 1 });
}
for (const node of [...nodes].reverse()) {
  node.leaves ||= 1;
  if (node.parent) node.parent.leaves += node.leaves;
}

const wholeNumbers = new Intl.NumberFormat("en");
const digits = (number, count = 4) => (number === null ? "-" : String(Number(number.toPrecision(count))));
const amount = (weight) => (weight >= 1000 && weight < 1e15 ? wholeNumbers.format(Math.round(weight)) : digits(weight));
const counted = (number, one, many) => `${amount(number)} ${number === 1 ? one : many}`;
const percent = (share) => (share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`);

function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  return filled(made, attributes, children);
}

function filled(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  for (const child of children) made.append(child);
  return made;
}

const swatch = (colour) => element("span", { class: "swatch", style: `background:${colour}` });

function bar(parts) {
  const part = ([colour, share]) => element("span", { style: `background:${colour};width:${100 * share}%` });
  return element("div", { class: "bar" }, ...parts.map(part));
}

/** The nodes from the root down to this one. */
function pathTo(node) {
  const path = [];
  for (; node; node = node.parent) path.push(node);
  return path.reverse();
}

