"use strict";
// Names come from the model, so they only ever reach the document as text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const { canvas, world, panel, search, colour } = Object.fromEntries(
  ["canvas", "world", "panel", "search", "colour"].map((id) => [id, document.getElementById(id)]),
);
const ENTRY = -1;
const TITLE_HEIGHT = 26;
const PADDING = 16;
const MOST_LISTED = 200;

const FAMILIES = [
  [/Conv|MatMul|Einsum|LSTM|Attention|Bottleneck/, "#2563eb"],
  [/Pool|Mean|Sum$|Reduce|^Arg|^Max$|^Min$/, "#0d9488"],
  [/Norm/, "#9333ea"],
  [/Relu|Sigmoid|Tanh|Soft|[EG]e?lu|Swish/, "#ea580c"],
  [/Shape|Reshape|Slice|Concat|Pack|Split|Pad|Transpose|Squeeze|Dims|Tile|Gather|Space|Identity|Const/, "#94a3b8"],
  [/While|If$|Case|Scan|Call|List|TensorArray/, "#db2777"],
  [/./, "#ca8a04"],
];
const MEASURES = {
  work: { title: "Multiply-adds", text: (amount, box) => box.workText ?? "" },
  parameters: { title: "Parameters", text: (amount) => amount.toLocaleString("en") },
  time: { title: "Time", text: (s) => (s < 1e-3 ? `${(s * 1e6).toFixed(1)} µs` : `${(s * 1e3).toFixed(2)} ms`) },
  error: { title: "Error", text: (error) => `${Number((100 * error).toPrecision(2))}% of the RMS` },
};

// ---- The tree of boxes

const root = data.boxes[0];
const boxes = [];
const view = { x: 0, y: 0, scale: 1 };
let chosen = null;
let matches = [];

function link(box, parent) {
  boxes.push(box);
  Object.assign(box, { parent, depth: parent ? parent.depth + 1 : 0, readers: [], totals: {} });
  box.children = (box.children ?? []).map((id) => link(data.boxes[id], box));
  // A node's cost covers its bodies, but its time does not.
  for (const key in MEASURES) {
    const inner = box.children.reduce((sum, child) => sum + child.totals[key], 0);
    box.totals[key] = key === "time" ? (box.time ?? 0) + inner : (box[key] ?? inner);
  }
  // Errors do not add up: a scope has that of its worst node.
  box.totals.error = box.children.reduce((most, child) => Math.max(most, child.totals.error), box.error ?? 0);
  box.hasFault = Boolean(box.fault) || box.children.some((child) => child.hasFault);
  return box;
}

function* lineage(box) {
  for (; box; box = box.parent) yield box;
}

const isScope = (box) => box.children.length > 0;
const visible = (box = root) => [box, ...(box.open ? box.children.flatMap((child) => visible(child)) : [])];

// ---- Layout

// A map of one axis that keeps the order of all points, and makes room for each span's new length.
function stretch(spans, extent) {
  const cuts = [...new Set([0, extent, ...spans.flatMap((s) => [s.centre - s.length / 2, s.centre, s.centre + s.length / 2])])];
  cuts.sort((a, b) => a - b);
  const index = new Map(cuts.map((cut, i) => [cut, i]));
  const gaps = cuts.slice(1).map((cut, i) => [i, i + 1, cut - cuts[i]]);
  for (const { centre, length, needed } of spans) {
    gaps.push([index.get(centre - length / 2), index.get(centre), needed / 2]);
    gaps.push([index.get(centre), index.get(centre + length / 2), needed / 2]);
  }
  // Packed to the start and packed to the end both have room; their mean is even.
  const early = cuts.map(() => 0);
  const late = cuts.map(() => 0);
  for (const [a, b, gap] of gaps.sort((p, q) => p[1] - q[1])) early[b] = Math.max(early[b], early[a] + gap);
  for (const [a, b, gap] of gaps.sort((p, q) => q[0] - p[0])) late[a] = Math.max(late[a], late[b] + gap);
  const size = late[0];
  const moved = cuts.map((_, i) => (early[i] + size - late[i]) / 2);
  const map = (at) => {
    const i = Math.max(1, at > cuts.at(-1) ? cuts.length - 1 : cuts.findIndex((cut) => cut >= at));
    return moved[i - 1] + ((at - cuts[i - 1]) / (cuts[i] - cuts[i - 1])) * (moved[i] - moved[i - 1]);
  };
  return { size, map };
}

function measure(box) {
  [, , box.width, box.height] = box.place;
  if (!box.open || !isScope(box)) return;
  box.children.forEach(measure);
  const [across, down] = ["width", "height"].map((size, axis) =>
    stretch(box.children.map((c) => ({ centre: c.place[axis], length: c.place[2 + axis], needed: c[size] })), box.inner[axis]),
  );
  box.width = Math.max(box.width, across.size + 2 * PADDING);
  const left = (box.width - across.size) / 2;
  const top = TITLE_HEIGHT + (box.edges?.some(([from]) => from === ENTRY) ? 0 : PADDING);
  box.height = top + down.size + (box.edges?.some(([, to]) => to < 0) ? 0 : PADDING);
  box.project = (x, y) => [left + across.map(x), top + down.map(y)];
  for (const child of box.children) {
    const [x, y] = box.project(child.place[0], child.place[1]);
    [child.left, child.top] = [x - child.width / 2, y - child.height / 2];
  }
}

function origin(box) {
  return [...lineage(box)].reduce(([x, y], b) => [x + (b.left ?? 0), y + (b.top ?? 0)], [0, 0]);
}

// Where an edge meets a box: in the middle if that is unfolded, and otherwise as near as it can to where it came.
function anchor(scope, id, isStart, near) {
  if (id < 0) return [scope.width / 2, id === ENTRY ? TITLE_HEIGHT : scope.height];
  const box = data.boxes[id];
  const middle = box.left + box.width / 2;
  const reach = box.open ? 0 : box.width / 2 - 14;
  return [Math.max(middle - reach, Math.min(middle + reach, near ?? middle)), box.top + (isStart ? box.height : 0)];
}

// Through the joints of Graphviz's spline, which keep an edge clear of the boxes that it passes.
function edgePath(scope, [from, to, spline]) {
  const joints = [];
  for (let i = 0; i < spline.length; i += 6) joints.push(scope.project(spline[i], spline[i + 1]));
  const start = anchor(scope, from, true, joints[0]?.[0]);
  const end = anchor(scope, to, false, joints.at(-1)?.[0]);
  const inner = joints.slice(1, -1);
  const points = [start, ...(end[1] < start[1] ? inner : inner.filter(([, y]) => y > start[1] + 8 && y < end[1] - 8)), end];
  const curves = points.slice(1).map(([x, y], i) => {
    const [fromX, fromY] = points[i];
    const bend = Math.min(Math.abs(y - fromY) / 2, 40);
    const leaves = i === 0 || y > fromY ? bend : -bend;
    const arrives = i === points.length - 2 || y > fromY ? bend : -bend;
    return `C${fromX} ${fromY + leaves} ${x} ${y - arrives} ${x} ${y}`;
  });
  return `M${start}${curves.join("")}`;
}

// ---- Drawing

function svg(parent, tag, attributes, text) {
  const element = parent.appendChild(document.createElementNS(canvas.namespaceURI, tag));
  for (const name in attributes) element.setAttribute(name, attributes[name]);
  if (text) element.textContent = text;
  return element;
}

function drawBox(parent, box) {
  const { width, height } = box;
  const group = svg(parent, "g", { class: box.open ? "box open" : "box", transform: `translate(${box.left} ${box.top})` });
  box.element = group;
  if (isScope(box) && !box.open) svg(group, "rect", { x: 3, y: 3, width, height });
  svg(group, "rect", { class: "frame", width, height });
  const face = svg(group, "rect", { class: "tint", width, height: box.open ? TITLE_HEIGHT : height });
  face.box = box;
  svg(face, "title", {}, box.name ?? box.label);
  svg(group, "text", { class: "label", x: 12, y: 17 }, (isScope(box) ? (box.open ? "▾ " : "▸ ") : "") + box.label);
  if (box.open) drawInside(group, box);
  else svg(group, "text", { class: "detail", x: 12, y: 33 }, box.detail);
}

function drawInside(group, scope) {
  scope.paths = (scope.edges ?? []).map((edge) => {
    const endsAtNode = edge[1] >= 0 && !data.boxes[edge[1]].open;
    return svg(group, "path", { class: "edge", d: edgePath(scope, edge), "marker-end": endsAtNode ? "url(#arrow)" : "" });
  });
  for (const child of scope.children) drawBox(group, child);
}

// Green for what was compared and agrees, and no colour for what was not compared.
function errorTint(box) {
  const ROUNDING = 3e-5;
  const { error } = box.totals;
  if (error > ROUNDING) return ["#f43f1e", 0.06 + 0.5 * Math.sqrt(error / root.totals.error)];
  return error > 0 || box.error === 0 ? ["#16a34a", 0.14] : ["none", 0];
}

function tintOf(box, most) {
  if (colour.value in MEASURES) {
    const amount = box.totals[colour.value];
    if (colour.value === "error") return errorTint(box);
    return amount > 0 ? ["#f43f1e", 0.06 + 0.42 * (amount / most)] : ["none", 0];
  }
  if (box.end) return ["#16a34a", 0.25];
  return box.op ? [FAMILIES.find(([pattern]) => pattern.test(box.op))?.[1] ?? "none", 0.16] : ["none", 0];
}

function paint() {
  const shown = visible().slice(1);
  const most = shown.reduce((most, box) => Math.max(most, box.open ? 0 : (box.totals[colour.value] ?? 0)), 0);
  const found = new Set(matches.flatMap((box) => [...lineage(box)]));
  for (const box of shown) {
    const [tint, strength] = tintOf(box, most);
    box.element.style.setProperty("--tint", tint);
    box.element.style.setProperty("--strength", strength);
    box.element.classList.toggle("fault", Boolean(box.open ? box.fault : box.hasFault));
    box.element.classList.toggle("match", !box.open && found.has(box));
    box.element.classList.toggle("chosen", box === chosen);
  }
  for (const path of world.querySelectorAll(".near")) path.classList.remove("near");
  chosen?.parent.edges?.forEach(([from, to], i) => {
    if (data.boxes[from] === chosen || data.boxes[to] === chosen) chosen.parent.paths[i].classList.add("near");
  });
}

function draw() {
  measure(root);
  world.replaceChildren();
  drawInside(world, root);
  paint();
}

// ---- The view

function moveTo(x, y, scale = view.scale) {
  Object.assign(view, { x, y, scale });
  world.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
}

function zoom(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
  const scale = Math.max(0.002, Math.min(4, view.scale * factor));
  moveTo(x - ((x - view.x) * scale) / view.scale, y - ((y - view.y) * scale) / view.scale, scale);
}

// With a least scale, a graph that is too large for it shows its start.
function fit(least = 0) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight - 20];
  const scale = Math.max(least, Math.min(1.2, width / (root.width || 1), height / (root.height || 1)));
  const first = visible().find((box) => !box.open && !box.end);
  const middle = root.width * scale > width && first ? origin(first)[0] + first.width / 2 : root.width / 2;
  moveTo(width / 2 - middle * scale, Math.max(0, (height - root.height * scale) / 2) - 12 * scale, scale);
}

// The box stays under the pointer.
function toggle(box) {
  const topMiddle = () => [origin(box)[0] + box.width / 2, origin(box)[1]];
  const [x, y] = topMiddle();
  box.open = !box.open;
  draw();
  moveTo(view.x + (x - topMiddle()[0]) * view.scale, view.y + (y - topMiddle()[1]) * view.scale);
}

function reveal(box) {
  for (const scope of lineage(box.parent)) scope.open = true;
  draw();
  choose(box);
  const [x, y] = origin(box);
  const scale = Math.max(view.scale, 0.9);
  moveTo(canvas.clientWidth / 2 - (x + box.width / 2) * scale, canvas.clientHeight / 2 - y * scale, scale);
}

// Unfolds one more level, unless more than `most` boxes would then show.
function unfold(most = Infinity) {
  const shown = visible();
  const folded = shown.filter((box) => isScope(box) && !box.open);
  if (folded.reduce((count, box) => count + box.children.length, shown.length) > most) return false;
  for (const box of folded) box.open = true;
  return folded.length > 0;
}

function fold() {
  const open = visible().filter((box) => box.open && box !== root);
  const deepest = open.reduce((depth, box) => Math.max(depth, box.depth), 0);
  for (const box of open) box.open = box.depth < deepest;
  choose(null, false);
}

// ---- The panel

function html(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

// Each row is a name, a value, and the box that the name leads to, if any.
function table(heading, rows) {
  if (rows.length === 0) return;
  html(panel, "h2", heading);
  for (const [name, value, target] of rows.slice(0, MOST_LISTED)) {
    const line = html(panel, "p", "", "pair");
    const label = html(line, target ? "a" : "span", name);
    if (target) Object.assign(label, { href: "#", onclick: (event) => (event.preventDefault(), reveal(target)) });
    html(line, "span", value);
  }
  if (rows.length > MOST_LISTED) html(panel, "p", `and ${rows.length - MOST_LISTED} more`);
}

// The histograms of a comparison share an axis, so that a shift or a clipped end shows.
function showSpreads(box) {
  const [WIDTH, HEIGHT] = [320, 56];
  for (const spread of box.spreads ?? []) {
    const peers = box.error === undefined ? [spread] : box.spreads;
    const [low, high] = [Math.min(...peers.map((s) => s.min)), Math.max(...peers.map((s) => s.max))];
    const across = (value) => (high > low ? ((value - low) / (high - low)) * (WIDTH - 2) : WIDTH / 2);
    const step = (across(spread.max) - across(spread.min)) / spread.counts.length;
    const most = Math.max(1, ...spread.counts);
    html(panel, "h2", spread.heading, "plain");
    const chart = svg(panel, "svg", { class: "histogram", viewBox: `0 0 ${WIDTH} ${HEIGHT + 14}`, role: "img", "aria-label": spread.text });
    spread.counts.forEach((count, i) => {
      const height = HEIGHT * Math.sqrt(count / most);
      svg(chart, "rect", { x: across(spread.min) + i * step, y: HEIGHT - height, width: Math.max(step - 1, 2), height });
    });
    svg(chart, "text", { x: 0, y: HEIGHT + 12 }, `${Number(low.toPrecision(3))}`);
    svg(chart, "text", { x: WIDTH, y: HEIGHT + 12, "text-anchor": "end" }, `${Number(high.toPrecision(3))}`);
    html(panel, "p", spread.text);
  }
}

const share = (box, key) => (key === "error" ? "" : `${((100 * box.totals[key]) / root.totals[key]).toFixed(1)}%`);
const figure = (box, key) => [MEASURES[key].text(box.totals[key], box), share(box, key)].filter(Boolean).join(" · ");
const nodeRow = (box) => [box.name, box.op, box];

function showSummary() {
  for (const [heading, lines, runsOn] of data.summary) {
    html(panel, "h2", heading);
    for (const line of runsOn ? [lines.map((item) => item.replaceAll(" ", "\u00a0")).join(", ")] : lines) html(panel, "p", line.replace(/(\S) {2,}/g, "$1  "));
  }
  table("Faults", boxes.filter((box) => box.fault).map(nodeRow));
  const key = colour.value in MEASURES ? colour.value : "work";
  const costly = boxes.filter((box) => box[key] > 0).sort((a, b) => b[key] - a[key]);
  table(`Most ${MEASURES[key].title}`, costly.slice(0, 8).map((box) => [box.name, figure(box, key), box]));
}

function showBox(box) {
  const tensorRow = ([name, fact, value, from]) => [name, value ? `${fact} = ${value}` : fact, data.boxes[from]];
  html(panel, "h1", box.name ?? box.label);
  html(panel, "p", box.op ? [box.op, box.end].filter(Boolean).join(", ") : box.detail);
  if (box.fault) html(panel, "p", box.fault, "problem");
  table("Comparison", [...(box.totals.error > 0 ? [[box.op ? "Own error" : "Largest error", figure(box, "error")]] : []), ...(box.figures ?? [])]);
  showSpreads(box);
  table("Inputs", (box.inputs ?? []).map(tensorRow));
  table("Outputs", (box.outputs ?? []).map(tensorRow));
  table("Read by", box.readers.map(nodeRow));
  table("Attributes", box.attributes ?? []);
  const measured = Object.keys(MEASURES).filter((key) => key !== "error" && box.totals[key] > 0);
  table("Cost", measured.map((key) => [MEASURES[key].title, figure(box, key)]));
  table("Holds", box.children.map((child) => [child.label, child.op ?? "scope", child]));
}

function choose(box, repaints = true) {
  chosen = box;
  panel.replaceChildren();
  if (box) showBox(box);
  else if (!search.value.trim()) showSummary();
  else if (matches.length === 0) html(panel, "h2", "No node matches");
  else table(`${matches.length} found · Enter goes to the next`, matches.map(nodeRow));
  if (repaints) paint();
}

// ---- Events

function listen() {
  let press = null;
  canvas.onpointerdown = (event) => (press = { x: event.clientX, y: event.clientY, from: { ...view }, box: event.target.box });
  window.onpointermove = (event) => {
    if (!press) return;
    const [dx, dy] = [event.clientX - press.x, event.clientY - press.y];
    press.drags ||= Math.hypot(dx, dy) > 4;
    if (press.drags) moveTo(press.from.x + dx, press.from.y + dy);
  };
  window.onpointerup = () => {
    if (press && !press.drags) {
      choose(press.box ?? null);
      if (press.box && isScope(press.box)) toggle(press.box);
    }
    press = null;
  };
  const onWheel = (event) => {
    event.preventDefault();
    const { left, top } = canvas.getBoundingClientRect();
    const step = Math.max(-30, Math.min(30, event.deltaY));
    if (event.ctrlKey || event.metaKey) zoom(Math.exp(-step / 120), event.clientX - left, event.clientY - top);
    else moveTo(view.x - event.deltaX, view.y - event.deltaY);
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });

  search.oninput = () => {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const textOf = (box) => `${box.name} ${box.op} ${box.detail}`.toLowerCase();
    matches = boxes.filter((box) => box.op !== undefined && words.length > 0 && words.every((word) => textOf(box).includes(word)));
    choose(null);
  };
  search.onkeydown = (event) => {
    if (event.key === "Enter" && matches.length > 0) reveal(matches[(matches.indexOf(chosen) + 1) % matches.length]);
  };
  const keys = { "/": () => search.focus(), "+": () => zoom(1.25), "=": () => zoom(1.25), "-": () => zoom(0.8), Escape: () => choose(null) };
  window.onkeydown = (event) => {
    if (event.target === search || event.ctrlKey || event.metaKey || !keys[event.key]) return;
    event.preventDefault();
    keys[event.key]();
  };

  const redrawAfter = (change) => () => {
    change();
    draw();
    fit(0.85);
  };
  colour.onchange = () => choose(chosen);
  document.getElementById("title").onclick = () => search.oninput((search.value = ""));
  document.getElementById("unfold").onclick = redrawAfter(unfold);
  document.getElementById("fold").onclick = redrawAfter(fold);
  document.getElementById("fit").onclick = () => fit();
}

link(root, null);
for (const box of boxes) {
  for (const from of new Set(box.inputs?.map((input) => input[3]))) data.boxes[from]?.readers.push(box);
}
document.title = `${data.title} · tract`;
document.getElementById("title").textContent = data.title.split("/").slice(-2).join("/");
colour.add(new Option("Kind of op", "op"));
for (const key in MEASURES) {
  if (root.totals[key] > 0 || key === data.colour) colour.add(new Option(MEASURES[key].title, key, false, key === data.colour));
}
root.open = true;
while (unfold(visible().length < 12 ? 260 : 60));
listen();
draw();
choose(null);
fit(0.85);
const first = boxes.find((box) => box.isFirst);
if (first) reveal(first);
