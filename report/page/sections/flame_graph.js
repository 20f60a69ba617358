// Python, operators and kernels by call stack, with callers above callees. Widths are percentages and heights are
// fixed, so the layout is never measured. Only one box is in the tab order, and the arrow keys move among the boxes.

const FLAME_ROW_PIXELS = 22;
// These widths are fractions of the graph's width. Narrower boxes and labels appear after zooming in.
const MIN_FLAME_WIDTH = 0.002;
const MIN_FLAME_LABEL_WIDTH = 0.02;

/**
 * @typedef {object} FlameNode
 * @property {string} label
 * @property {string} kind
 * @property {number} time
 * @property {number} start The node's left edge, in the same unit as `time`.
 * @property {number} depth
 * @property {FlameNode | null} parent
 * @property {FlameNode[]} children
 */

/** @param {FlameRow} row */
function flameLabel(row) {
  if (row.kind !== "line") return row.name;
  return `${row.name} ${row.file}${row.line ? `:${row.line}` : ""}${row.package ? ` (${row.package})` : ""}`;
}

/**
 * @param {FlameRow[]} rows
 * @param {Metric} metric
 * @returns {FlameNode[]} The nodes in depth-first order, starting with an added root that holds every row.
 */
function flameNodes(rows, metric) {
  /** @type {FlameNode[]} */
  const nodes = [{ label: "All", kind: "rest", time: 0, start: 0, depth: 0, parent: null, children: [] }];
  const ancestors = [nodes[0]];
  /** @type {(parent: FlameNode, label: string, kind: string, time: number) => FlameNode} */
  const add = (parent, label, kind, time) => {
    const before = parent.children[parent.children.length - 1];
    const start = before ? before.start + before.time : parent.start;
    /** @type {FlameNode} */
    const node = { label, kind, time, start, depth: parent.depth + 1, parent, children: [] };
    parent.children.push(node);
    nodes.push(node);
    return node;
  };
  for (const row of rows) {
    const time = (timeIn(row, metric) || 0) + (metric.device ? 0 : statIn(row, metric, "python_us") || 0);
    if (!time) continue;
    const node = add(ancestors[row.depth], flameLabel(row), row.package ? "package" : row.kind, time);
    ancestors[row.depth + 1] = node;
    if (row.depth === 0) nodes[0].time += time;
    for (const kernel of (metric.device && row.kernels) || []) {
      const own = metric.perStep ? kernel.step_device_us : kernel.device_us;
      if (own) add(node, kernel.name, "kernel", own);
    }
  }
  return nodes;
}

/**
 * Adds up the time of the matching nodes. A match inside another match is not counted again.
 * @param {FlameNode[]} nodes
 * @param {(node: FlameNode) => boolean} matches
 */
function matchedTime(nodes, matches) {
  let time = 0;
  let matchedDepth = Infinity;
  for (const node of nodes) {
    if (node.depth > matchedDepth) continue;
    matchedDepth = matches(node) ? node.depth : Infinity;
    if (matchedDepth === node.depth) time += node.time;
  }
  return time;
}

/** @param {FlameNode[]} nodes */
function flameGraph(nodes) {
  const [root] = nodes;
  const graph = element("div", { class: "flames", role: "group", "aria-label": "Flame graph" });
  const search = element("input",
    { type: "search", placeholder: "Search", "aria-label": "Search the flame graph", spellcheck: "false" });
  const found = element("span", { class: "caption", role: "status" });
  const readout = element("p", { class: "caption readout" });
  const reset = button("Zoom out", () => zoomTo(root, true));
  /** @type {Map<FlameNode, HTMLElement>} */
  const boxes = new Map();

  /** @param {number} time */
  const share = (time) => `${formatTime(time)}, ${formatPercent(time / root.time)}`;

  /** @param {FlameNode} node */
  function describe(node) {
    readout.replaceChildren(nameText(node.label, 100), ` ${share(node.time)}`);
  }

  function highlight() {
    const text = search.value.trim().toLowerCase();
    /** @param {FlameNode} node */
    const matches = (node) => node !== root && node.label.toLowerCase().includes(text);
    for (const [node, box] of boxes) box.classList.toggle("unmatched", text !== "" && !matches(node));
    const time = matchedTime(nodes, matches);
    found.textContent = text === "" ? "" : time ? `Matches: ${share(time)}` : "Nothing matches.";
  }

  /**
   * @param {FlameNode} node
   * @param {string} key
   * @returns {FlameNode | null | undefined} null at the graph's edge, undefined if the key is not an arrow.
   */
  function neighbour(node, key) {
    const row = [...boxes.keys()].filter((each) => each.depth === node.depth);
    const widest = node.children.filter((child) => boxes.has(child)).sort((a, b) => b.time - a.time)[0];
    const position = row.indexOf(node);
    return new Map([["ArrowUp", node.parent], ["ArrowDown", widest || null],
      ["ArrowLeft", row[position - 1] || null], ["ArrowRight", row[position + 1] || null]]).get(key);
  }

  /**
   * @param {FlameNode} node
   * @param {number} left
   * @param {number} width
   */
  function addBox(node, left, width) {
    const label = nameText(node.label);
    const description = `${label.title}: ${share(node.time)}`;
    const box = element("button",
      { type: "button", class: `flame flame-${node.kind}`, tabindex: "-1", title: description,
        "aria-label": description },
      width >= MIN_FLAME_LABEL_WIDTH && element("bdi", {}, ...label.childNodes));
    Object.assign(box.style,
      { left: `${100 * left}%`, width: `${100 * width}%`, top: `${FLAME_ROW_PIXELS * node.depth}px` });
    box.addEventListener("click", () => zoomTo(node, true));
    box.addEventListener("pointerenter", () => describe(node));
    box.addEventListener("focus", () => {
      for (const each of boxes.values()) each.tabIndex = each === box ? 0 : -1;
      describe(node);
    });
    box.addEventListener("keydown", (event) => {
      if (event.key === "Escape") zoomTo(root, true);
      const next = neighbour(node, event.key);
      if (next !== undefined) event.preventDefault();
      const nextBox = next && boxes.get(next);
      if (nextBox) nextBox.focus();
    });
    boxes.set(node, box);
    return box;
  }

  /**
   * @param {FlameNode} zoomed
   * @param {boolean} focus
   */
  function zoomTo(zoomed, focus) {
    boxes.clear();
    for (let node = zoomed.parent; node; node = node.parent) addBox(node, 0, 1).classList.add("above");
    const first = addBox(zoomed, 0, 1);
    let deepest = zoomed.depth;
    for (const node of nodes.slice(nodes.indexOf(zoomed) + 1)) {
      if (node.depth <= zoomed.depth) break;
      if (node.time < MIN_FLAME_WIDTH * zoomed.time) continue;
      addBox(node, (node.start - zoomed.start) / zoomed.time, node.time / zoomed.time);
      deepest = Math.max(deepest, node.depth);
    }
    graph.style.height = `${FLAME_ROW_PIXELS * (deepest + 1)}px`;
    graph.replaceChildren(...boxes.values());
    first.tabIndex = 0;
    if (focus) first.focus();
    reset.hidden = zoomed === root;
    describe(zoomed);
    highlight();
  }

  search.addEventListener("input", highlight);
  zoomTo(root, false);
  const kinds = [["line", "Your line"], ["package", "Installed package"], ["module", "Module"],
    ["operator", "Operator"],
    ["backward", "Backward"], ["python", "Outside operators"], ["kernel", "Kernel"]];
  return element("div", {},
    element("div", { class: "controls" }, search, found, reset),
    element("div", { class: "flame-window" }, graph),
    readout,
    legend(kinds.filter(([kind]) => nodes.some((node) => node.kind === kind))
      .map(([kind, label]) => legendEntry(`flame-${kind}`, label))));
}

/** @param {RankRow} rank */
function flameGraphSection(rank) {
  const rows = rowsOfRank(summary.flame_graph, rank);
  return metricCard("Flame graph",
    "Time by call stack, without PyTorch's own frames. " +
      "Host time is operators and sampled Python; GPU time is kernels. " +
      "Click a box to zoom in, or use the arrow keys, Enter and Escape.",
    rows, (metric) => flameGraph(flameNodes(rows, metric)));
}
