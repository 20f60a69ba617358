// Tensor memory of one rank, device by device: its peak, who held it, and any out-of-memory errors.

const MEMORY_HOLDERS_SHOWN = 8;
const AUTOGRAD_ENGINE_PREFIX = /^autograd::engine::evaluate_function: /;

/**
 * What is known of a source, the most telling first.
 * @param {MemorySource} source
 */
function memorySourceParts(source) {
  const parts = [];
  if (source.file !== null) {
    const place = nameText(source.file.replace(/.*\//, "") + (source.line ? `:${source.line}` : ""));
    place.title = `${source.file}, ${source.at_definition ? "the start of" : "in"} ${source.function}`;
    parts.push(place);
  }
  if (source.module !== null) {
    // The end of a long path says the most.
    const characters = Array.from(source.module);
    const path = nameText(characters.length > 48 ? "…" + characters.slice(-48).join("") : source.module);
    path.title = source.module;
    parts.push(path);
  }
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
    value.length > 0 && fact(label, ...value)));
}

/**
 * @param {MemoryHolder[]} holders
 * @param {number} inOthers Bytes.
 * @param {MemoryInstant} instant
 * @param {boolean} wholeRun
 */
function memoryHolderRows(holders, inOthers, instant, wholeRun) {
  /**
   * @param {Node} label
   * @param {number} bytes
   * @param {string} look
   */
  const row = (label, bytes, look = "") => element("li", {}, label,
    element("span", { class: "track" }, bar(ratio(bytes, instant.allocated_bytes), look)),
    element("span", { class: "figure" }, formatBytes(bytes)),
    element("span", { class: "figure muted" }, formatPercent(ratio(bytes, instant.allocated_bytes))));
  /**
   * @param {string} label
   * @param {number} bytes
   */
  const remainder = (label, bytes) =>
    (bytes > 0 ? [row(muted(label), bytes, "outside")] : []);
  return [
    ...holders.map((holder) => {
      const text = holder.text ? [nameText(holder.text, 60)] : [];
      const [first, ...rest] = [...text, ...memorySourceParts(holder)];
      const blocks = element("span", {}, counted(holder.blocks, "block"));
      return row(element("div", {}, first, holder.backward && element("span", { class: "tag" }, "backward"),
        element("div", { class: "caption" }, ...separated([...rest, blocks], " · "))), holder.bytes);
    }),
    ...remainder("Smaller holders", inOthers),
    ...remainder(wholeRun ? "Of unknown origin" : "Older than the trace, or of unknown origin",
      instant.unattributed_bytes),
  ];
}

/**
 * @param {MemoryInstant} instant
 * @param {boolean} wholeRun
 */
function memoryHolders(instant, wholeRun) {
  const list = element("ol", { class: "bars memory-holders" });
  const view = { split: false, all: false };
  const draw = () => {
    const holders = view.split ? instant.holders : instant.lines;
    const count = view.all ? holders.length : MEMORY_HOLDERS_SHOWN;
    const inOthers = holders.slice(count).reduce((total, holder) => total + holder.bytes,
      view.split ? instant.other_holders_bytes : instant.other_lines_bytes);
    list.replaceChildren(...memoryHolderRows(holders.slice(0, count), inOthers, instant, wholeRun));
    split.textContent = view.split ? "Add up by line" : "Split by module and operator";
    more.textContent = view.all ? "Show fewer" : "Show more";
    more.hidden = holders.length <= MEMORY_HOLDERS_SHOWN;
  };
  /** @param {keyof view} choice */
  const toggle = (choice) => button("", () => {
    view[choice] = !view[choice];
    draw();
  });
  const [split, more] = [toggle("split"), toggle("all")];
  split.hidden = instant.holders.length === instant.lines.length && instant.other_holders_bytes === 0;
  draw();
  return element("div", {}, memoryWhereabouts(instant), list,
    !(split.hidden && more.hidden) && element("footer", { class: "controls" }, split, more));
}

/**
 * The latest comes first, and open: it is the one that may have ended the job.
 * @param {MemoryPeakRow} row
 * @param {string} owner
 */
function outOfMemoryCards(row, owner) {
  const count = row.out_of_memory_count;
  return row.out_of_memory.map((error, position, kept) => {
    const last = position === kept.length - 1;
    const number = `, error ${formatCount(last ? count : position + 1)} of ${formatCount(count)}`;
    const title = `Out of memory on ${row.device}${owner}${count > 1 ? number : ""}`;
    const request = formatBytes(error.requested_bytes);
    const cache = error.reserved_bytes === null ? "" : `, of ${formatBytes(error.reserved_bytes)} reserved`;
    const caption =
      `A request for ${request} failed while tensors held ${formatBytes(error.allocated_bytes)}${cache}.`;
    if (!last) return foldingCard(title, caption, () => memoryHolders(error, row.whole_run));
    const made = card(title, caption, memoryHolders(error, row.whole_run));
    made.classList.add("memory-error");
    return made;
  }).reverse();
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
  const series = row.series;
  if (!series) return null;
  // A step that is nearly all of the time would be the same chart again.
  const step = row.step_series && row.step_series.dur_us < 0.8 * series.dur_us ? row.step_series : null;
  const whole = row.whole_run ? "The whole run" : "The trace";
  return card(`Memory on ${row.device}`, "Bytes in live tensors, on all threads.",
    element("div", { class: "memory-charts" },
      element("div", {}, !!step && element("h3", {}, whole), memoryChart(series, 0, row.peak.time_us)),
      step && element("div", {},
        element("h3", {}, `Step ${formatCount(row.highest_step)}, the highest recorded`),
        memoryChart(step, step.start_us, row.peak.time_us))));
}

/** @param {MemoryRow} row */
function memoryByOperator(row) {
  /** @param {MemoryTraffic} traffic */
  const figures = (traffic) =>
    [formatCount(traffic.allocations), ...[traffic.allocated_bytes, traffic.freed_bytes].map(formatBytes)];
  const rows = row.ops.map((op) =>
    [op.name === null ? muted("Outside any operator") : nameText(op.name), ...figures(op)]);
  if (row.other_ops.allocated_bytes + row.other_ops.freed_bytes > 0) {
    rows.push([muted("Other operators"), ...figures(row.other_ops)]);
  }
  return plainTable("Memory by operator", ["Outermost operator", "Allocations", "Allocated", "Freed"], rows);
}

/** @param {MemoryRow} row */
function memoryCards(row) {
  const steps = () => plainTable("Memory by step", ["Step", "Peak", "Alive at its end"], row.steps.map(
    (step) => [formatCount(step.index), formatBytes(step.peak_bytes), formatBytes(step.end_bytes)]));
  return [
    memoryTiles(row),
    ...outOfMemoryCards(row, ""),
    memoryOverTime(row),
    row.peak_bytes > 0 && card(`Alive at the peak on ${row.device}`,
      "By where it was allocated. The backward pass has its forward operator's line, where that is known.",
      memoryHolders(row.peak, row.whole_run)),
    row.ops.length > 0 &&
      foldingCard(`Memory by operator on ${row.device}`, "In the windows", () => memoryByOperator(row)),
    row.steps.length > 1 && foldingCard(`Memory by step on ${row.device}`, "Recorded steps", steps),
  ];
}

/** @param {MemoryPeakRow[]} helpers */
function helpersMemory(helpers) {
  return plainTable("Memory of helper processes", ["Process", "Device", "Peak"],
    helpers.map((row) => [`pid ${row.pid}`, row.device, formatBytes(row.peak_bytes)]));
}

/** @param {RankRow} rank */
function memorySection(rank) {
  const devices = rowsOfRank(summary.memory, rank);
  const helpers = rowsOfRank(summary.helper_memory, rank);
  if (devices.length + helpers.length === 0) return null;
  // Beside an accelerator's, the CPU's memory is seldom the question.
  const cards = devices.flatMap((row, position) =>
    (position > 0 && row.device === "cpu" && row.out_of_memory_count === 0
      ? [foldingCard("CPU memory", `Peak ${formatBytes(row.peak_bytes)}`,
        () => cardColumn(...memoryCards(row)))]
      : memoryCards(row)));
  return cardColumn(...cards,
    ...helpers.flatMap((row) => outOfMemoryCards(row, ` in process ${row.pid}`)),
    helpers.length > 0 && foldingCard("Memory of helper processes",
      "The largest. Their peaks need not have come together.", () => helpersMemory(helpers)));
}
