// The tree. Edges are painted on a canvas, and only the cards in sight exist as elements.

const CARD_HEIGHT = 56, LINE = 66, COLUMN_GAP = 52, GREATEST_THICKNESS = 36, MARGIN = 24, BADGE = 84;
const MIN_CARD = 130, MAX_CARD = 320;
// Below this scale text is illegible, and cards are painted as plain bars.
const LEGIBLE = 0.4;

const view = $("view"), pen = $("canvas").getContext("2d");
const camera = { x: 0, y: 0, scale: 1 };
const cards = new Map();
let shown = [], extent = { width: 0, height: 0 };
let chosen = root, chosenPath = new Set([root]), matches = new Set(), isStale = false;

/** The left edge and width of each depth's column, which its longest words decide. */
const columns = (() => {
  const longest = [];
  const length = (text) => text.length + (text.match(/[^\0-\u10ff]/g)?.length ?? 0);
  for (const node of nodes) {
    const words = (longest[node.depth] ??= ["", ""]);
    [node.title, `${node.prediction} ${node.figures}`].forEach((text, line) => {
      if (length(text) > length(words[line])) words[line] = text;
    });
  }
  pen.font = `13px ${getComputedStyle(view).fontFamily}`;
  let x = 0;
  return longest.map((words) => {
    const needed = 1.08 * Math.max(...words.map((text) => pen.measureText(text).width)) + 26;
    const column = { x, width: Math.ceil(Math.min(MAX_CARD, Math.max(MIN_CARD, needed))) };
    x += column.width + COLUMN_GAP;
    return column;
  });
})();
const widthOf = (node) => columns[node.depth].width;
const isOpen = (node) => node.open && node.branches > 0;
const flow = (node) => (GREATEST_THICKNESS * node.weight) / root.weight;

/** Gives each open end a line, and puts each parent midway between its first and last children. */
function layOut() {
  shown = [];
  extent = { width: 0, height: 0 };
  for (const waiting = [root]; waiting.length; ) {
    const node = waiting.pop();
    shown.push(node);
    node.x = columns[node.depth].x;
    node.y = extent.height + LINE / 2;
    extent.width = Math.max(extent.width, node.x + widthOf(node) + (node.branches ? BADGE : 0));
    if (isOpen(node)) for (let at = node.branches; at--; ) waiting.push(node.children[at]);
    else extent.height += LINE;
  }
  for (const node of shown.filter(isOpen).reverse()) {
    node.y = (node.children[0].y + node.children.at(-1).y) / 2;
    let edge = node.y - flow(node) / 2;
    for (const child of node.children) {
      child.outlet = edge + flow(child) / 2;
      edge += flow(child);
    }
  }
  restyle();
}

function restyle() {
  cards.clear();
  $("cards").replaceChildren();
  redraw();
}

function redraw() {
  if (!isStale) requestAnimationFrame(draw);
  isStale = true;
}

/** A large tree is far taller than wide, so from afar it is squeezed only as narrow as the window. */
const scaleAcross = () => Math.max(camera.scale, Math.min(LEGIBLE, (view.clientWidth - 2 * MARGIN) / extent.width));

function draw() {
  isStale = false;
  const [width, height, across, ratio] = [view.clientWidth, view.clientHeight, scaleAcross(), devicePixelRatio];
  const screenX = (x) => camera.x + x * across, screenY = (y) => camera.y + y * camera.scale;
  const cardHeight = Math.max(1, CARD_HEIGHT * camera.scale);
  Object.assign(pen.canvas, { width: width * ratio, height: height * ratio });
  pen.scale(ratio, ratio);

  // From afar many nodes share a pixel. The first in each column's row of pixels stands for them all.
  const inSight = [], lastRows = [];
  for (const node of shown) {
    const from = node.parent ?? node, y = screenY(node.y), fromY = screenY(from.y);
    if (screenX(from.x) > width || screenX(node.x + widthOf(node) + BADGE) < 0) continue;
    if (Math.min(fromY, y) > height + cardHeight || Math.max(fromY, y) < -cardHeight) continue;
    if (lastRows[node.depth] === Math.round(y) && !chosenPath.has(node) && !matches.has(node)) continue;
    lastRows[node.depth] = Math.round(y);
    if (node.parent) paintEdge(node, screenX(from.x + widthOf(from)), screenY(node.outlet), screenX(node.x), y);
    if (y > -cardHeight && y < height + cardHeight) inSight.push(node);
  }
  const isLegible = camera.scale >= LEGIBLE;
  placeCards(new Set(isLegible ? inSight : []));
  if (isLegible) return;
  for (const node of inSight) {
    paintCard(node, screenX(node.x), screenY(node.y) - cardHeight / 2, widthOf(node) * across, cardHeight);
  }
}

function paintEdge(node, fromX, fromY, toX, toY) {
  const bend = (fromX + toX) / 2, isChosen = chosenPath.has(node);
  pen.globalAlpha = isChosen ? 0.95 : 0.5;
  pen.strokeStyle = node.colour;
  pen.lineWidth = Math.max(flow(node) * scaleAcross(), isChosen ? 2.5 : 1);
  pen.beginPath();
  pen.moveTo(fromX, fromY);
  pen.bezierCurveTo(bend, fromY, bend, toY, toX, toY);
  pen.stroke();
}

function paintCard(node, x, y, width, height) {
  pen.globalAlpha = 1;
  if (node === chosen || matches.has(node)) {
    pen.fillStyle = "#1c2430";
    pen.fillRect(x - 2, y - 2, width + 4, height + 4);
  }
  pen.fillStyle = node.colour;
  pen.fillRect(x, y, width, height);
}

function placeCards(wanted) {
  for (const [node, card] of cards) {
    if (!wanted.has(node)) {
      card.remove();
      cards.delete(node);
    }
  }
  for (const node of wanted) if (!cards.has(node)) cards.set(node, $("cards").appendChild(makeCard(node)));
  $("cards").style.transform = `translate(${camera.x}px, ${camera.y}px) scale(${camera.scale})`;
}

function makeCard(node) {
  const style = `left:${node.x}px;top:${node.y - CARD_HEIGHT / 2}px;width:${widthOf(node)}px;height:${CARD_HEIGHT}px`;
  const card = element(
    "div", { class: "card", style, "data-id": node.id, title: node.branch },
    element("div", { class: "clip" }, node.title),
    element("div", { class: "outcome" },
      element("b", { class: "clip" }, node.prediction), element("span", { class: "soft" }, node.figures)),
    bar(node.bar),
  );
  const states = { leaf: !node.branches, chosen: node === chosen, path: chosenPath.has(node), match: matches.has(node) };
  for (const [name, applies] of Object.entries(states)) card.classList.toggle(name, applies);
  if (node.branches) {
    const words = node.open ? "−" : `+ ${counted(node.leaves, "leaf", "leaves")}`;
    card.append(element("button", { tabindex: -1, "aria-expanded": node.open }, words));
  }
  return card;
}

/** The scale at which every open node is in sight. */
const fittingScale = () =>
  Math.max(1e-6, Math.min((view.clientWidth - 2 * MARGIN) / extent.width, (view.clientHeight - 3 * MARGIN) / extent.height, 1.15));

function fit(leastScale = 0) {
  camera.scale = Math.max(fittingScale(), leastScale);
  const spare = view.clientHeight - MARGIN - extent.height * camera.scale;
  camera.x = Math.max(MARGIN, (view.clientWidth - extent.width * scaleAcross()) / 2);
  camera.y = spare > 0 ? spare / 2 : view.clientHeight / 2 - root.y * camera.scale;
  redraw();
}

function zoom(factor, x = view.clientWidth / 2, y = view.clientHeight / 2) {
  const [pointX, pointY] = inTree(x, y);
  camera.scale = Math.min(2.5, Math.max(camera.scale * factor, Math.min(fittingScale() / 2, camera.scale)));
  camera.x = x - pointX * scaleAcross();
  camera.y = y - pointY * camera.scale;
  redraw();
}

/** Where a point of the view is in the tree. */
const inTree = (x, y) => [(x - camera.x) / scaleAcross(), (y - camera.y) / camera.scale];

/** Opens or closes nodes, while one of them stays where it is on the screen. */
function rearrange(anchor, change) {
  const before = anchor.y;
  change();
  layOut();
  camera.y += (before - anchor.y) * camera.scale;
}

const toggle = (node) => rearrange(node, () => (node.open = !node.open));

function openTo(depth) {
  for (const node of nodes) node.open = node.depth < depth;
  layOut();
  fit(0.6);
}

function choose(node) {
  chosen = node;
  chosenPath = new Set(pathTo(node));
  describe(node);
  restyle();
}

/** Chooses a node, and brings it into sight. */
function goTo(node) {
  rearrange(root, () => pathTo(node.parent).forEach((above) => (above.open = true)));
  choose(node);
  if (camera.scale < LEGIBLE) camera.scale = 0.9;
  const [x, y] = [camera.x + node.x * camera.scale, camera.y + node.y * camera.scale];
  const right = view.clientWidth - (widthOf(node) + BADGE) * camera.scale - MARGIN;
  camera.x += Math.max(MARGIN, Math.min(x, right)) - x;
  if (y < LINE || y > view.clientHeight - LINE) camera.y += view.clientHeight / 2 - y;
}

function nodeAt(event) {
  const box = view.getBoundingClientRect(), reach = Math.max(CARD_HEIGHT / 2, 2 / camera.scale);
  const [x, y] = inTree(event.clientX - box.x, event.clientY - box.y);
  return shown.find((node) => x >= node.x && x <= node.x + widthOf(node) && Math.abs(y - node.y) <= reach);
}

// One pointer drags, and two pinch. A press that hardly moves is a click.
const pointers = new Map();
let travel = 0;
view.addEventListener("pointerdown", (event) => {
  if (event.button === 0) pointers.set(event.pointerId, event);
  travel = 0;
});
addEventListener("pointermove", (event) => {
  const before = pointers.get(event.pointerId);
  if (!before) return;
  pointers.set(event.pointerId, event);
  const [across, down] = [event.clientX - before.clientX, event.clientY - before.clientY];
  travel += Math.hypot(across, down);
  camera.x += across / pointers.size;
  camera.y += down / pointers.size;
  const other = [...pointers.values()].find((pointer) => pointer !== event);
  const gap = (pointer) => Math.hypot(pointer.clientX - other.clientX, pointer.clientY - other.clientY) || 1;
  if (other) zoom(gap(event) / gap(before));
  redraw();
});
for (const type of ["pointerup", "pointercancel"]) addEventListener(type, (event) => pointers.delete(event.pointerId));
view.addEventListener("click", (event) => {
  if (travel > 5) return;
  const badge = event.target.closest("button"), node = badge ? nodes[badge.parentNode.dataset.id] : nodeAt(event);
  view.focus();
  if (badge) toggle(node);
  else if (node) (camera.scale < LEGIBLE ? goTo : choose)(node);
});
view.addEventListener("wheel", (event) => {
  event.preventDefault();
  const box = view.getBoundingClientRect(), pixels = event.deltaY * (event.deltaMode ? 30 : 1);
  camera.x -= event.deltaX;
  zoom(Math.exp(-pixels / 400), event.clientX - box.x, event.clientY - box.y);
}, { passive: false });
view.addEventListener("keydown", (event) => {
  const sibling = (step) => {
    const column = shown.filter((node) => node.depth === chosen.depth);
    return column[column.indexOf(chosen) + step];
  };
  const moves = {
    ArrowLeft: () => chosen.parent, ArrowRight: () => chosen.children[0], ArrowUp: () => sibling(-1), ArrowDown: () => sibling(1),
    Enter: () => (toggle(chosen), chosen),
  };
  if (!Object.hasOwn(moves, event.key)) return;
  event.preventDefault();
  goTo(moves[event.key]() ?? chosen);
});

// Typing goes to the first match, and Enter to the next. Shallow nodes come first.
let found = [], foundAt = 0;
function showMatch(step) {
  foundAt = (foundAt + step + found.length) % found.length || 0;
  const place = found.length ? `${amount(foundAt + 1)} of ${amount(found.length)}` : "No match";
  $("matches").textContent = $("search").value.trim() ? place : "";
  if (found.length) goTo(found[foundAt]);
  else restyle();
}
$("search").addEventListener("input", () => {
  const query = $("search").value.trim().toLowerCase();
  const fits = /^#\d+$/.test(query)
    ? (node) => node.id === Number(query.slice(1))
    : (node) => [node.branch, node.title, node.prediction].some((text) => text.toLowerCase().includes(query));
  found = query ? nodes.filter(fits) : [];
  matches = new Set(found);
  foundAt = 0;
  showMatch(0);
});
$("search").addEventListener("keydown", (event) => event.key === "Enter" && showMatch(event.shiftKey ? -1 : 1));

const shownDepth = () => shown.reduce((deepest, node) => Math.max(deepest, node.depth), 0);
$("shallower").onclick = () => openTo(shownDepth() - 1);
$("deeper").onclick = () => openTo(shownDepth() + 1);
$("all").onclick = () => (openTo(Infinity), fit());
$("in").onclick = () => zoom(1.4);
$("out").onclick = () => zoom(1 / 1.4);
$("fit").onclick = () => fit();
addEventListener("resize", redraw);

