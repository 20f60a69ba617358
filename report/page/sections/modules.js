// The tree of nn.Modules. Consecutively numbered siblings of one type share one row, and so do their
// descendants of the same name, until the reader asks to see the layers one by one.

// Rows with at least this share of all modules' time start open, until the table has this many rows.
const OPEN_MODULE_SHARE = 0.15;
const OPEN_MODULE_ROWS = 20;

/** @type {Units} */
const COUNT_UNITS = ["", "k", "M", "G", "T", "P", "E"].map((prefix, power) => [prefix, 1000 ** power]);

/** @typedef {{row: ModuleRow, name: string, children: ModuleNode[]}} ModuleNode */

/**
 * One row of the table, which adds up one or more modules.
 * @typedef {object} ModuleGroup
 * @property {string} label
 * @property {ModuleNode[]} members
 * @property {number} depth
 * @property {boolean} open
 * @property {ModuleGroup[] | null} children null until moduleChildren() is first called.
 * @property {ModuleGroup[]} layers If the row adds up numbered siblings, one group for each sibling.
 * @property {boolean} showLayers Whether the rows below are `layers` instead of `children`.
 */

/** @param {ModuleRow[]} rows */
function moduleRoots(rows) {
  /** @type {ModuleNode[]} */
  const roots = [];
  /** @type {ModuleNode[]} */
  const ancestors = [];
  for (const row of rows) {
    const parent = ancestors[row.depth - 1];
    const prefix = parent && `${parent.row.path}.`;
    const path = row.path || row.model;
    const name = prefix && path.startsWith(prefix) ? path.slice(prefix.length) : path;
    ancestors[row.depth] = { row, name, children: [] };
    (parent ? parent.children : roots).push(ancestors[row.depth]);
  }
  return roots;
}

/**
 * @param {string} label
 * @param {ModuleNode[]} members
 * @param {number} depth
 * @param {ModuleGroup[]} layers
 * @returns {ModuleGroup}
 */
function moduleGroup(label, members, depth, layers = []) {
  return { label, members, depth, open: false, children: null, layers, showLayers: false };
}

/**
 * Gives 3 for a module named "3" in a container, or named "Linear_3" by torch.profiler. Otherwise gives NaN.
 * @param {ModuleNode} node
 */
function layerNumber({ name, row }) {
  const digits = name.startsWith(`${row.type}_`) ? name.slice(row.type.length + 1) : name;
  return /^\d+$/.test(digits) ? Number(digits) : NaN;
}

/**
 * Renumbers a layer's children from 1, so that they match the children of other layers. torch.profiler
 * numbers modules across the whole model, so their own names never match.
 * @param {ModuleNode} node
 */
function comparableChildren(node) {
  const seen = new Map();
  return node.children.map((child) => {
    const { type } = child.row;
    if (child.name !== `${type}_${layerNumber(child)}`) return child;
    seen.set(type, (seen.get(type) || 0) + 1);
    return { ...child, name: `${type} #${seen.get(type)}` };
  });
}

/** @param {ModuleGroup} parent */
function moduleChildren(parent) {
  if (parent.children) return parent.children;
  /** @type {Map<string, ModuleNode[]>} */
  const byName = new Map();
  const { members: all } = parent;
  for (const child of all.length > 1 ? all.flatMap(comparableChildren) : all[0].children) {
    const key = JSON.stringify([child.name, child.row.type]);
    byName.set(key, [...(byName.get(key) || []), child]);
  }
  /** @type {ModuleGroup[][]} */
  const runs = [];
  /** @type {ModuleNode | null} */
  let previous = null;
  for (const members of byName.values()) {
    const [node] = members;
    const follows = previous && previous.row.type === node.row.type && layerNumber(previous) + 1 === layerNumber(node);
    if (!follows) runs.push([]);
    const indexed = /^\d+$/.test(node.name) && parent.depth > 0;
    const label = indexed ? `${parent.label}.${node.name}` : node.name;
    runs[runs.length - 1].push(moduleGroup(label, members, parent.depth + 1));
    previous = node;
  }
  parent.children = runs.map((run) => (run.length === 1 ? run[0] : moduleGroup(
    `${run[0].label}-${layerNumber(run[run.length - 1].members[0])}`,
    run.flatMap((layer) => layer.members), parent.depth + 1, run)));
  return parent.children;
}

/**
 * @param {ModuleGroup} group
 * @returns {ModuleGroup[]} The group, followed by its visible descendants.
 */
function shownModules(group) {
  const below = !group.open ? [] : group.showLayers ? group.layers : moduleChildren(group);
  return [group, ...below.flatMap(shownModules)];
}

/**
 * @param {ModuleGroup} group
 * @param {Metric} metric
 * @param {"total" | "forward" | "backward" | "self"} part
 */
function moduleTime(group, metric, part = "total") {
  return sum(group.members.map((member) => timeIn(member.row, metric, part)));
}

/**
 * @param {ModuleGroup[]} roots
 * @param {Metric} metric
 */
function openLargestModules(roots, metric) {
  const minTime = OPEN_MODULE_SHARE * (sum(roots.map((root) => moduleTime(root, metric))) || 0);
  const shown = [...roots];
  while (shown.length < OPEN_MODULE_ROWS) {
    const [largest] = shown.filter((group) => !group.open)
      .sort((a, b) => compareStats(moduleTime(a, metric), moduleTime(b, metric)));
    if (!largest || (moduleTime(largest, metric) || 0) < minTime) return;
    largest.open = true;
    shown.push(...moduleChildren(largest));
  }
}

/**
 * @param {ModuleGroup} group
 * @param {() => void} onChange
 */
function moduleLabel(group, onChange) {
  const { row } = group.members[0];
  const name = nameText(group.label, 60);
  if (group.members.length === 1) name.title = nameText(row.path || row.model).title;
  const opens = group.members.some((member) => member.children.length > 0);
  const expandButton = opens ? element("button", { type: "button", class: "expander" }, name) : null;
  const times = `×${group.members.length}`;
  const layersButton = group.layers.length > 0
    ? element("button", { type: "button", class: "tag info", title: "List the layers one by one" }, times)
    : null;
  /** @type {(open: boolean, showLayers: boolean) => void} */
  const set = (open, showLayers) => {
    Object.assign(group, { open, showLayers });
    if (expandButton) expandButton.setAttribute("aria-expanded", String(open));
    if (layersButton) layersButton.setAttribute("aria-pressed", String(showLayers));
  };
  set(group.open, group.showLayers);
  for (const control of [expandButton, layersButton]) {
    if (!control) continue;
    control.addEventListener("click", () => {
      if (control === expandButton) set(!group.open, false);
      else set(true, !group.showLayers);
      onChange();
    });
  }
  const unlisted = sum(group.members.map((member) => member.row.unlisted_children));
  const node = element("td", {}, expandButton || element("span", { class: "leaf" }, name),
    layersButton || (group.members.length > 1 && element("span", { class: "tag" }, times)),
    !group.label.startsWith(row.type) && element("span", { class: "muted type" }, nameText(row.type, 40)),
    !!unlisted && element("span", { class: "tag" }, `${counted(unlisted, "small submodule")} not listed`));
  node.style.paddingLeft = `${14 * Math.min(group.depth, 12)}px`;
  return node;
}

/**
 * @param {RankRow} rank
 * @param {Metric} metric
 * @returns {((group: ModuleGroup) => string) | null} null if no module's FLOPs were counted.
 */
function moduleFlopsCell(rank, metric) {
  /** @param {{model: string, path: string, type: string}} row */
  const key = (row) => JSON.stringify([row.model, row.path, row.type]);
  const known = new Map(rowsOfRank(summary.module_flops, rank).map((row) => [key(row), row]));
  if (known.size === 0) return null;
  return (group) => {
    const rows = group.members.map((member) => known.get(key(member.row)));
    const stats = rows.map((row) => row && (metric.perStep ? row.step_flops : row.flops));
    const flops = sum(stats.map((stat) => stat || 0));
    if (!flops) return UNKNOWN;
    const partial = stats.some((stat) => !stat) ||
      rows.some((row) => row && (metric.perStep ? row.left_out_calls_in_steps : row.left_out_calls) > 0);
    return (partial ? "≥ " : "") + formatInUnits(flops, COUNT_UNITS);
  };
}

/**
 * @param {ModuleGroup[]} roots
 * @param {RankRow} rank
 * @param {Metric} metric
 */
function moduleTable(roots, rank, metric) {
  const whole = sum(roots.map((root) => moduleTime(root, metric)));
  /** @type {[string, (group: ModuleGroup) => string][]} */
  const columns = [["Total", (group) => formatTime(moduleTime(group, metric))]];
  if (roots.some((root) => moduleTime(root, metric, "backward") !== 0)) {
    columns.push(["Forward", (group) => formatTime(moduleTime(group, metric, "forward"))],
      ["Backward", (group) => formatTime(moduleTime(group, metric, "backward"))]);
  }
  columns.push(["Self", (group) => formatTime(moduleTime(group, metric, "self"))]);
  const flopsCell = moduleFlopsCell(rank, metric);
  if (flopsCell) columns.push(["FLOPs", flopsCell]);
  const body = element("tbody");
  /** @type {Map<ModuleGroup, Element>} */
  const drawn = new Map();

  // Rows that stay visible are not rebuilt, so that the button that was just pressed keeps the focus.
  function draw() {
    const shown = new Set(roots.flatMap(shownModules));
    for (const [group, row] of drawn) {
      if (shown.has(group)) continue;
      row.remove();
      drawn.delete(group);
    }
    /** @type {Element | null} */
    let next = body.firstElementChild;
    for (const group of shown) {
      if (next && drawn.has(group)) {
        next = next.nextElementSibling;
        continue;
      }
      drawn.set(group, body.insertBefore(element("tr", {}, moduleLabel(group, draw),
        element("td", { class: "share" },
          forwardBackwardBar(moduleTime(group, metric, "forward"), moduleTime(group, metric, "backward"), whole)),
        ...columns.map(([, cell]) => element("td", {}, cell(group)))), next));
    }
  }

  draw();
  const share = element("th", { scope: "col", class: "share" }, "Share");
  return scrollingTable("Modules", ["Module", share, ...columns.map(([label]) => label)], [body]);
}

/** @param {RankRow} rank */
function modulesSection(rank) {
  const rows = rowsOfRank(summary.modules, rank);
  const roots = moduleRoots(rows).map((root) => moduleGroup(root.name, [root], 0));
  return metricCard("Modules",
    "The time of each module's operators, including its submodules. A row marked ×N adds up N modules.",
    rows, (metric) => {
      if (!roots.some((root) => root.open)) openLargestModules(roots, metric);
      return moduleTable(roots, rank, metric);
    });
}
