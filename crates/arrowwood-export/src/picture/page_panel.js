// The panel: the chosen node, and then the model as a whole.

const MAX_CLASS_ROWS = 12, MAX_IMPORTANCES = 15, MAX_MATRIX_CLASSES = 7;
const isClasses = model.classes.length > 0;

const section = (id, title, ...body) => element("section", { id }, element("h2", {}, title), ...body);
const unit = (isWeighted) => (isWeighted ? "weight" : "rows");
const remark = (text) => element("p", { class: "soft" }, text);

function table(header, rows) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  return element("table", {}, ...(header ? [row("th", header)] : []), ...rows.map((cells) => row("td", cells)));
}

function className(index) {
  const [label, colour] = model.classes[index] ?? ["(unseen)", "#fff"];
  return element("span", {}, swatch(colour), label);
}

function describe(node) {
  // A clause holds all that the path has asked of its column so far, so the last one replaces the others.
  const clauses = new Map(pathTo(node).slice(1).map((step) => [step.feature, step.clause]));
  const lines = [...clauses.values()].map((clause, at) => [at ? "and" : "if", clause]);
  lines.push([lines.length ? "then" : "overall", element("b", {}, `${model.target} = ${node.prediction}`)]);
  const rule = lines.flatMap(([word, text]) => [element("span", { class: "soft" }, word), element("span", {}, text)]);
  const title = node.branches ? `Node ${node.id}, above ${counted(node.leaves, "leaf", "leaves")}` : `Leaf ${node.id}`;
  $("node").replaceChildren(
    element("h2", {}, title),
    element("div", { id: "rule" }, ...rule),
    ...distribution("Training", model.hasRowWeights, node.train, root.train),
    ...(node.test ? distribution("Scored", model.scores.weighted, node.test, root.test) : []),
  );
}

function distribution(title, isWeighted, rows, all) {
  const heading = element("h3", {}, `${title} ${unit(isWeighted)}: ${amount(rows[0])} (${percent(rows[0] / all[0])} of all)`);
  if (rows[0] === 0) return [heading];
  return [heading, ...(isClasses ? classShares(rows, all, isWeighted) : spread(rows, all))];
}

function classShares([weight, counts], [allWeight, allCounts], isWeighted) {
  const base = new Map(allCounts);
  const largest = [...counts].sort((a, b) => b[1] - a[1]).slice(0, MAX_CLASS_ROWS).sort((a, b) => a[0] - b[0]);
  const rows = largest.map(([index, count]) => {
    const lift = count / weight / (base.get(index) / allWeight);
    return [className(index), amount(count), percent(count / weight), lift.toFixed(2)];
  });
  const others = counts.length - largest.length;
  return [
    bar(largest.map(([index, count]) => [model.classes[index]?.[1] ?? "#fff", count / weight])),
    table(["", unit(isWeighted), "share", "lift"], rows),
    ...(others ? [remark(`and ${counted(others, "smaller class", "smaller classes")}`)] : []),
  ];
}

/** The mean and a standard deviation on either side of it, above those of all rows. */
function spread(own, all) {
  const ends = [own, all].flatMap(([, mean, deviation]) => [mean - deviation, mean + deviation]);
  const [least, span] = [Math.min(...ends), Math.max(...ends) - Math.min(...ends) || 1];
  const row = (name, [, mean, deviation], colour) => {
    const half = ["#b8c0cc", (0.97 * deviation) / span];
    const parts = [["none", (0.97 * (mean - deviation - least)) / span], half, [colour, 0.03], half];
    return [name, digits(mean, 5), digits(deviation, 3), bar(parts)];
  };
  return [table(["", "mean", "deviation", ""], [row("here", own, "#0b57d0"), row("all", all, "#1c2430")])];
}

function importances() {
  const ranked = model.importances.filter(([, share]) => share > 0).sort((a, b) => b[1] - a[1]);
  if (!ranked.length) return "";
  const others = ranked.splice(MAX_IMPORTANCES), greatest = ranked[0][1];
  if (others.length) ranked.push([counted(others.length, "other", "others"), others.reduce((sum, entry) => sum + entry[1], 0)]);
  const rows = ranked.map(([name, share]) => [name, bar([["#566070", share / greatest]]), percent(share)]);
  const meaning = model.hasHeldOutImportances
    ? "Each column's share of the gain on rows that the tree was not grown on."
    : "Each column's share of the impurity removed on the training rows.";
  return section("importances", "Feature importance", table(null, rows), remark(meaning));
}

function curve({ curve: points, validation }) {
  if (points.length < 2) return "";
  const shape = (tag, attributes, ...children) =>
    filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
  const label = (x, y, anchor, text) => shape("text", { x, y, "text-anchor": anchor }, text);
  const [left, right, top, bottom] = [48, 320, 20, 130];
  const losses = points.map((point) => point.loss).sort((a, b) => a - b), [least, greatest] = [losses[0], losses.at(-1)];
  const most = Math.max(points.at(-1).leaves, root.leaves, 2);
  const x = (leaves) => left + ((right - left) * Math.log(leaves)) / Math.log(most);
  const y = (loss) => bottom - 6 - ((bottom - top - 6) * (loss - least)) / (greatest - least || 1);
  const ticks = Array.from({ length: Math.floor(Math.log10(most)) + 1 }, (_, power) => 10 ** power);
  const mark = x(root.leaves), loss = isClasses ? "Brier score" : "RMSE";
  const chart = shape(
    "svg", { viewBox: "0 0 328 162", role: "img", "aria-label": `${loss} by number of leaves` },
    shape("path", { d: `M${left} ${top}V${bottom}H${right}`, fill: "none", stroke: "#b8c0cc" }),
    shape("path", { d: `M${mark} ${top - 4}V${bottom}`, stroke: "#0b57d0", "stroke-dasharray": "3 3" }),
    shape("polyline", { points: points.map((point) => `${x(point.leaves)},${y(point.loss)}`).join(" "), fill: "none", stroke: "#1c2430", "stroke-width": 1.5 }),
    label(mark, top - 8, mark > 260 ? "end" : "middle", `${counted(root.leaves, "leaf", "leaves")} kept`),
    ...[least, greatest].map((value) => label(left - 5, y(value) + 4, "end", digits(value, 3))),
    ...ticks.map((leaves) => label(x(leaves), bottom + 14, "middle", amount(leaves))),
    label((left + right) / 2, bottom + 29, "middle", "leaves"),
  );
  const source = validation.folds ? "held-out folds of the training rows" : "the validation table";
  const weights = [model.hasRowWeights && "row", model.hasClassWeights && "class"].filter(Boolean);
  const weighting = weights.length ? `, weighted by ${weights.join(" and ")}` : "";
  return section("curve", "How the size was chosen", chart, remark(`${loss} on ${source}${weighting}. Lower is better.`));
}

function evaluation(scores) {
  const names = isClasses
    ? { accuracy: "accuracy", log_loss: "log loss", brier: "Brier score", auc: "AUC" }
    : { rmse: "RMSE", mae: "MAE", r2: "R²" };
  const figures = ([key, name]) => [name, digits(scores[key]), digits(scores[`baseline_${key}`] ?? null)];
  const parts = [
    table(["", "model", "baseline"], Object.entries(names).map(figures)),
    remark(`The baseline always predicts the training rows' ${isClasses ? "class shares" : "mean"}.`),
    ...(model.hasClassWeights ? [remark("Class weights play no part in these scores.")] : []),
  ];
  if (isClasses) {
    const rows = scores.per_class.map((entry, index) => [className(index), amount(entry.weight), digits(entry.precision, 3), digits(entry.recall, 3)]);
    const largest = rows.length > MAX_CLASS_ROWS ? `First ${MAX_CLASS_ROWS} classes` : "Classes";
    parts.push(element("h3", {}, largest), table(["", unit(scores.weighted), "precision", "recall"], rows.slice(0, MAX_CLASS_ROWS)));
    if (model.classes.length <= MAX_MATRIX_CLASSES) {
      parts.push(element("h3", {}, "True class (down) by prediction (across)"), confusion(scores.confusion));
    }
  }
  const title = `Scores on ${counted(scores.rows, "row", "rows")}${scores.weighted ? ", weighted" : ""}`;
  return section("evaluation", title, ...parts, ...scores.notes.map(remark));
}

function confusion(rows) {
  const labels = model.classes.map(([label]) => label);
  const matrix = table(["", ...labels], rows.map((weights, index) => [labels[index] ?? "(unseen)", ...weights.map(amount)]));
  matrix.className = "matrix";
  rows.forEach((weights, row) => {
    const total = weights.reduce((sum, weight) => sum + weight, 0) || 1;
    weights.forEach((weight, column) => (matrix.rows[row + 1].cells[column + 1].style.background = `rgb(86 96 112 / ${(0.35 * weight) / total})`));
  });
  return matrix;
}

const notes = [
  "Drag to move, scroll to zoom, and click a node to read its rule. An edge is as thick as its rows.",
  ...(model.isAdjusted ? ["Predictions come after any class weights and shrinkage, so they may differ from what the figures suggest."] : []),
  ...model.notes,
];
const [trained] = root.train;
const size = model.hasRowWeights ? `training weight ${amount(trained)}` : counted(trained, "training row", "training rows");
$("summary").textContent = [
  counted(root.leaves, "leaf", "leaves"), `depth ${columns.length - 1}`, size, model.algorithm,
].join(" · ");
$("key").append(...model.key.map(([colour, words]) => element("span", { class: "clip" }, swatch(colour), words)));
$("model").append(
  importances(), model.tuning ? curve(model.tuning) : "", model.scores ? evaluation(model.scores) : "",
  section("notes", "Reading the tree", ...notes.map(remark)),
);
describe(root);
openTo(model.openDepth);
