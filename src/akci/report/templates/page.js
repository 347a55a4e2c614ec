// Names reach the page through textContent alone, so no name can become markup.
"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const selects = [byId("first"), byId("second")];
const keyOf = (a, b) => `${Math.min(a, b)}-${Math.max(a, b)}`;
const pairs = new Map(data.pairs.map((pair) => [keyOf(pair[0], pair[1]), pair]));
const edges = new Map(data.edges.map((edge) => [keyOf(edge[0], edge[1]), edge]));
const clipped = (name) => ([...name].length > 34 ? `${[...name].slice(0, 33).join("")}…` : name);

function choose(a, b) {
  [selects[0].value, selects[1].value] = [a, b];
  const key = keyOf(a, b);
  document.querySelectorAll(".chosen").forEach((element) => element.classList.remove("chosen"));
  document.querySelectorAll(`[data-pair="${key}"], #node-${a}, #node-${b}`)
    .forEach((element) => element.classList.add("chosen"));
  byId("scatter").replaceChildren();
  for (const id of ["explanation", "caption"]) byId(id).textContent = "";
  if (a === b) {
    byId("explanation").textContent = "Now choose a second column.";
    return;
  }
  const [x, y] = edges.get(key) ?? [a, b];
  const [, , set = null, pvalue, explanation] = pairs.get(key) ?? [];
  const given = data.sets[set]?.map((column) => data.names[column]).join(", ");
  const reason = data.setAside[x] ?? data.setAside[y] ?? (pvalue === undefined
    ? "This page has no room for the evidence; in Python, result.explain gives it."
    : `Their largest p-value was ${pvalue}, given ${given || "nothing"}.`);
  byId("explanation").textContent = explanation ?? `${data.names[x]} and ${data.names[y]} are not adjacent. ${reason}`;
  if (key in data.frequencies) {
    byId("explanation").textContent += `\nLinked in ${data.frequencies[key]} of the resamples.`;
  }
  if (set !== null) plotResiduals(x, y, set, given);
}

function plotResiduals(x, y, set, given) {
  const [xs, ys] = [x, y].map((column) => data.residuals[`${column}|${set}`]);
  if (!xs || !ys) {
    byId("caption").textContent = data.noResiduals;
    return;
  }
  // A byte a row, where 0 means that the row is incomplete.
  const [us, vs] = [xs, ys].map((text) => Array.from(atob(text), (byte) => byte.charCodeAt(0)));
  const points = us.map((u, row) => [u, vs[row]]).filter(([u, v]) => u && v).sort((p, q) => p[0] - q[0]);
  const add = (tag, attributes, text = "") => {
    const element = document.createElementNS(byId("scatter").namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
    byId("scatter").append(element);
  };
  const place = ([u, v]) => [30 + u, 264 - v];
  add("rect", { x: 24, y: 2, width: 268, height: 268 });
  for (const [cx, cy] of points.map(place)) add("circle", { cx, cy, r: 2.2 });
  add("polyline", { points: slicedMeans(points).map(place).join(" ") });
  add("text", { x: 158, y: 287 }, clipped(data.names[x]));
  add("text", { transform: "translate(15 136) rotate(-90)" }, clipped(data.names[y]));
  byId("caption").textContent =
    (given ? `What is left of each column after regression on ${given}` : "The two columns, with nothing regressed out") +
    `, for ${points.length} rows, on the test's own scale. The line follows the mean, and a trend in it shows dependence. ` +
    "A column with few values gives bands of points either way, and a category is shown by one of its levels.";
}

// The mean point of each of about ten slices. A slice never ends inside a run of tied values.
function slicedMeans(points) {
  const least = Math.max(10, points.length / 10);
  const slices = [[]];
  points.forEach((point, i) => {
    const full = slices.at(-1).length >= least && points.length - i >= least / 2;
    if (full && point[0] !== points[i - 1][0]) slices.push([]);
    slices.at(-1).push(point);
  });
  const mean = (slice, axis) => slice.reduce((sum, point) => sum + point[axis], 0) / slice.length;
  return slices.filter((slice) => slice.length).map((slice) => [mean(slice, 0), mean(slice, 1)]);
}

data.edges.forEach(([a, b], number) => {
  const group = byId(`edge-${number}`);
  if (!group) return;
  const halo = group.querySelector("path").cloneNode();
  halo.removeAttribute("style");
  halo.classList.add("halo");
  group.prepend(halo);
  group.dataset.pair = keyOf(a, b);
});
data.names.forEach((name, column) => {
  selects.forEach((select) => select.add(new Option(name, column)));
  byId(`node-${column}`)?.addEventListener("click", () => {
    const [a, b] = selects.map((select) => Number(select.value));
    choose(a === b ? a : column, column);
  });
});
for (const element of document.querySelectorAll("[data-pair]")) {
  const act = () => choose(...element.dataset.pair.split("-").map(Number));
  element.addEventListener("click", act);
  element.addEventListener("keydown", (event) => event.key === "Enter" && act());
}
for (const select of selects) {
  select.addEventListener("change", () => choose(...selects.map((each) => Number(each.value))));
}
const [firstSource, firstTarget] = data.edges[0] ?? [0, Math.min(1, data.names.length - 1)];
choose(firstSource, firstTarget);
