// Tensor memory of one rank, device by device: its peak, who held it, and any out-of-memory errors.

const MEMORY_HOLDERS_SHOWN = 8;
const AUTOGRAD_ENGINE_PREFIX = /^autograd::engine::evaluate_function: /;

/** @type {Map<string, {open: boolean}>} */
const memoryFolds = new Map();

/**
 * @param {string} title
 * @param {string} caption
 * @param {() => Node} buildBody
 */
function memoryFold(title, caption, buildBody) {
  const state = memoryFolds.get(title) || { open: false };
  memoryFolds.set(title, state);
  return foldingCard(title, caption, state, buildBody);
}

/**
 * What is known of a source, the most telling first.
 * @param {MemorySource} source
 */
function memorySourceParts(source) {
  const parts = [];
  if (source.file !== null) {
    const place = nameText(source.file.replace(/.*\//, "") + (source.line ? `:${source.line}` : ""));
    place.title = `${source.file}, in ${source.function}`;
    parts.push(place);
  }
  if (source.module !== null) parts.push(nameText(source.module, 60));
  if (source.operator !== null) parts.push(nameText(source.operator.replace(AUTOGRAD_ENGINE_PREFIX, ""), 60));
  return parts;
}

/**
 * @param {Node[]} parts
 * @param {string} separator
 */
function separated(parts, separator) {
  return parts.flatMap((part, position) => (position > 0 ? [separator, part] : [part]));
}

/** @param {MemoryInstant} instant */
function memoryWhereabouts(instant) {
  const source = memorySourceParts(instant);
  const ranges = (instant.ranges || []).map((name) => nameText(name, 60));
  const step = instant.step === null ? "" : `, in step ${formatCount(instant.step)}`;
  /** @type {[label: string, value: Child[]][]} */
  const facts = [
    ["When", [`${formatTime(instant.time_us)}${step}${instant.recorded ? "" : ", outside the windows"}`]],
    ["Inside", separated(ranges, " › ")],
    ["Asked for by", separated(source, " · ")],
  ];
  return element("dl", { class: "facts" }, ...facts.map(([label, value]) =>
    value.length > 0 && element("div", {}, element("dt", {}, label), element("dd", {}, ...value))));
}

/** @param {MemoryInstant} instant */
function memoryHolders(instant) {
  const { holders, allocated_bytes: whole } = instant;
  const list = element("ol", { class: "bars memory-holders" });
  /**
   * @param {Node} label
   * @param {number} bytes
   * @param {string} look
   */
  const row = (label, bytes, look = "") => element("li", {}, label,
    element("span", { class: "track" }, bar(ratio(bytes, whole), look)),
    element("span", { class: "figure" }, formatBytes(bytes)),
    element("span", { class: "figure muted" }, formatPercent(ratio(bytes, whole))));
  /**
   * @param {string} label
   * @param {number} bytes
   */
  const remainder = (label, bytes) =>
    (bytes > 0 ? [row(element("span", { class: "muted" }, label), bytes, "outside")] : []);
  /** @param {number} count */
  const show = (count) => list.replaceChildren(
    ...holders.slice(0, count).map((holder) => {
      const [first, ...rest] = memorySourceParts(holder);
      const blocks = element("span", {}, counted(holder.blocks, "block"));
      return row(element("div", {}, first, holder.backward && element("span", { class: "tag" }, "backward"),
        element("div", { class: "caption" }, ...separated([...rest, blocks], " · "))), holder.bytes);
    }),
    ...remainder("Smaller holders",
      holders.slice(count).reduce((total, holder) => total + holder.bytes, instant.other_bytes)),
    ...remainder("Allocated where no line or operator is known", instant.unattributed_bytes));

  let all = false;
  const toggle = button("Show more", () => {
    all = !all;
    toggle.textContent = all ? "Show fewer" : "Show more";
    show(all ? holders.length : MEMORY_HOLDERS_SHOWN);
  });
  show(MEMORY_HOLDERS_SHOWN);
  return element("div", {}, memoryWhereabouts(instant), list,
    holders.length > MEMORY_HOLDERS_SHOWN && element("footer", { class: "controls" }, toggle));
}

/**
 * @param {MemoryPeakRow} row
 * @param {string} owner
 */
function outOfMemoryCards(row, owner) {
  return row.out_of_memory.map((error, position, kept) => {
    const last = position === kept.length - 1;
    const count = row.out_of_memory_count;
    const number = count > 1 ? `, error ${formatCount(last ? count : position + 1)} of ${formatCount(count)}` : "";
    const reserved = error.reserved_bytes === null ? "" : `, of ${formatBytes(error.reserved_bytes)} reserved`;
    const title = `Out of memory on ${row.device}${owner}${number}`;
    const caption = `A request for ${formatBytes(error.requested_bytes)} failed while tensors held ` +
      `${formatBytes(error.allocated_bytes)}${reserved}.`;
    if (!last) return memoryFold(title, caption, () => memoryHolders(error));
    const made = card(title, caption, memoryHolders(error));
    made.classList.add("memory-error");
    return made;
  });
}

/** @param {MemoryRow} row */
function memoryTiles(row) {
  const [first, last] = [row.steps[0], row.steps[row.steps.length - 1]];
  return element("dl", { class: "tiles" },
    tile(`Peak on ${row.device}`, formatBytes(row.peak_bytes),
      row.whole_run ? "in tensors, over the whole run" : "in tensors, while tracing"),
    row.peak_reserved_bytes !== null &&
      tile("Peak reserved", formatBytes(row.peak_reserved_bytes), "by the caching allocator"),
    !!last && tile(`Alive after step ${formatCount(last.index)}`, formatBytes(last.end_bytes),
      first === last ? "" : `${formatBytes(first.end_bytes)} after step ${formatCount(first.index)}`),
    row.out_of_memory_count > 0 &&
      tile("Out of memory", formatCount(row.out_of_memory_count), "failed requests", "alarm"));
}

/** @param {MemoryRow} row */
function memoryOverTime(row) {
  const { series, step_series: step } = row;
  if (!series) return null;
  const whole = row.whole_run ? "The whole run" : "The trace";
  return card(`Memory on ${row.device}`, "Bytes in live tensors, on all threads.",
    element("div", { class: "memory-charts" },
      element("div", {}, !!step && element("h3", {}, whole), memoryChart(series, 0)),
      step && element("div", {},
        element("h3", {}, `Step ${formatCount(row.highest_step)}, the highest recorded`),
        memoryChart(step, step.start_us))));
}

/**
 * @param {string} label
 * @param {string[]} headings
 * @param {Child[][]} rows
 */
function memoryTable(label, headings, rows) {
  return scroller(label, element("table", {},
    element("thead", {}, element("tr", {}, ...headings.map((text) => element("th", { scope: "col" }, text)))),
    element("tbody", {}, ...rows.map((cells) =>
      element("tr", {}, ...cells.map((cell) => element("td", {}, cell)))))));
}

/** @param {MemoryRow} row */
function memoryByOperator(row) {
  /** @param {MemoryTraffic} traffic */
  const figures = (traffic) =>
    [formatCount(traffic.allocations), formatBytes(traffic.allocated_bytes), formatBytes(traffic.freed_bytes)];
  /** @param {string} text */
  const muted = (text) => element("span", { class: "muted" }, text);
  const rows = row.ops.map((op) =>
    [op.name === null ? muted("Outside any operator") : nameText(op.name), ...figures(op)]);
  if (row.other_ops.allocated_bytes + row.other_ops.freed_bytes > 0) {
    rows.push([muted("Other operators"), ...figures(row.other_ops)]);
  }
  return memoryTable("Memory by operator", ["Outermost operator", "Allocations", "Allocated", "Freed"], rows);
}

/** @param {MemoryRow} row */
function memoryCards(row) {
  const steps = () => memoryTable("Memory by step", ["Step", "Peak", "Alive at its end"], row.steps.map(
    (step) => [formatCount(step.index), formatBytes(step.peak_bytes), formatBytes(step.end_bytes)]));
  return [
    memoryTiles(row),
    ...outOfMemoryCards(row, ""),
    memoryOverTime(row),
    row.peak_bytes > 0 && card(`Alive at the peak on ${row.device}`,
      "By where it was allocated. The backward pass has the line of its forward operator, where that is known.",
      memoryHolders(row.peak)),
    row.ops.length > 0 &&
      memoryFold(`Memory by operator on ${row.device}`, "In the windows", () => memoryByOperator(row)),
    row.steps.length > 1 && memoryFold(`Memory by step on ${row.device}`, "Recorded steps", steps),
  ];
}

/** @param {MemoryPeakRow[]} helpers */
function helpersMemory(helpers) {
  return memoryTable("Memory of helper processes", ["Process", "Device", "Peak"],
    helpers.map((row) => [`pid ${row.pid}`, row.device, formatBytes(row.peak_bytes)]));
}

rankSection("memory", (rank) => {
  const devices = rowsOfRank(summary.memory, rank);
  const helpers = rowsOfRank(summary.helper_memory, rank);
  if (devices.length + helpers.length === 0) return null;
  return element("div", { class: "column" }, ...devices.flatMap(memoryCards),
    ...helpers.flatMap((row) => outOfMemoryCards(row, ` in process ${row.pid}`)),
    helpers.length > 0 && memoryFold("Memory of helper processes",
      "The largest. Their peaks need not have come together.", () => helpersMemory(helpers)));
});
