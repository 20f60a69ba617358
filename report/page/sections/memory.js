// One rank's tensor memory on each device: the peak, the code that allocated it, and out-of-memory errors.

const MEMORY_HOLDERS_SHOWN = 8;
const AUTOGRAD_ENGINE_PREFIX = /^autograd::engine::evaluate_function: /;

/**
 * Gives the line, the module and the operator that made an allocation, as far as they are known.
 * @param {MemorySource} source
 */
function memorySourceParts(source) {
  const parts = [];
  if (source.file !== null) {
    const fileLabel = nameText(baseName(source.file) + (source.line ? `:${source.line}` : ""));
    fileLabel.title = `${source.file}, ${source.at_definition ? "the start of" : "in"} ${source.function}`;
    parts.push(fileLabel);
  }
  if (source.module !== null) {
    // A long module path is truncated at its start, because its end is the most specific part.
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
function allocationContext(instant) {
  const source = memorySourceParts(instant);
  const ranges = (instant.ranges || []).map((name) => nameText(name, 60));
  const step = instant.step === null ? "" : `, in step ${formatCount(instant.step)}`;
  const unrecorded = instant.recorded ? "" : ", outside the recorded windows";
  return element("dl", { class: "facts" },
    fact("When", `${formatTime(instant.time_us)}${step}${unrecorded}`),
    ranges.length > 0 && fact("Inside", ...separated(ranges, " › ")),
    source.length > 0 && fact("Requested by", ...separated(source, " · ")));
}

/**
 * @param {MemoryHolder[]} holders
 * @param {number} otherBytes The bytes held by the holders that are not listed.
 * @param {MemoryInstant} instant
 * @param {boolean} wholeRun
 */
function memoryHolderRows(holders, otherBytes, instant, wholeRun) {
  /** @type {(label: Node, bytes: number, className?: string) => Node} */
  const row = (label, bytes, className) => {
    const share = ratio(bytes, instant.allocated_bytes);
    return barRow(label, bar(share, className), bytes, share, formatBytes);
  };
  /** @type {(label: string, bytes: number) => Node[]} */
  const remainder = (label, bytes) => (bytes > 0 ? [row(muted(label), bytes, "outside")] : []);
  return [
    ...holders.map((holder) => {
      const text = holder.text ? [nameText(holder.text, 60)] : [];
      const [first, ...rest] = [...text, ...memorySourceParts(holder)];
      const blocks = element("span", {}, counted(holder.blocks, "block"));
      return row(element("div", {}, first, holder.backward && element("span", { class: "tag" }, "backward"),
        element("div", { class: "caption" }, ...separated([...rest, blocks], " · "))), holder.bytes);
    }),
    ...remainder("All smaller sources", otherBytes),
    ...remainder(wholeRun ? "Unknown origin" : "Allocated before the trace began, or of unknown origin",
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
    const otherBytes = holders.slice(count).reduce((total, holder) => total + holder.bytes,
      view.split ? instant.other_holders_bytes : instant.other_lines_bytes);
    list.replaceChildren(...memoryHolderRows(holders.slice(0, count), otherBytes, instant, wholeRun));
    split.textContent = view.split ? "Group by line" : "Split by module and operator";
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
  return element("div", {}, allocationContext(instant), list,
    !(split.hidden && more.hidden) && element("footer", { class: "controls" }, split, more));
}

/**
 * The latest error comes first and is not collapsed, because that error may have ended the job.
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
    const caption = `A request for ${request} failed while tensors held ${formatBytes(error.allocated_bytes)}${cache}.`;
    if (!last) return collapsibleCard(title, caption, () => memoryHolders(error, row.whole_run));
    const node = card(title, caption, memoryHolders(error, row.whole_run));
    node.classList.add("memory-error");
    return node;
  }).reverse();
}

/** @param {MemoryRow} row */
function memoryTiles(row) {
  const [first, last] = [row.steps[0], row.steps[row.steps.length - 1]];
  return element("dl", { class: "tiles" },
    tile(`Peak on ${row.device}`, formatBytes(row.peak_bytes),
      row.whole_run ? "in tensors, over the whole run" : "in tensors, during the trace"),
    row.peak_reserved_bytes !== null &&
      tile("Peak reserved", formatBytes(row.peak_reserved_bytes), "by the caching allocator"),
    !!last && tile(`In use after step ${formatCount(last.index)}`, formatBytes(last.end_bytes),
      first === last ? "" : `was ${formatBytes(first.end_bytes)} after step ${formatCount(first.index)}`),
    row.out_of_memory_count > 0 &&
      tile("Out of memory", formatCount(row.out_of_memory_count), "failed requests", "alarm"));
}

/** @param {MemoryRow} row */
function memoryOverTime(row) {
  const series = row.series;
  if (!series) return null;
  // The step's chart is left out if the step fills most of the run, because the two charts would look alike.
  const step = row.step_series && row.step_series.dur_us < 0.8 * series.dur_us ? row.step_series : null;
  const whole = row.whole_run ? "The whole run" : "The trace";
  return card(`Memory on ${row.device}`, "Bytes in live tensors, on all threads.",
    element("div", { class: "memory-charts" },
      element("div", {}, !!step && element("h3", {}, whole), memoryChart(series, 0, row.peak.time_us)),
      step && element("div", {},
        element("h3", {}, `Step ${formatCount(row.highest_step)}, the recorded step with the highest peak`),
        memoryChart(step, step.start_us, row.peak.time_us))));
}

/** @param {MemoryRow} row */
function memoryByOperator(row) {
  /** @param {MemoryTraffic} traffic */
  const stats = (traffic) =>
    [formatCount(traffic.allocations), ...[traffic.allocated_bytes, traffic.freed_bytes].map(formatBytes)];
  const rows = row.ops.map((op) =>
    [op.name === null ? muted("Outside any operator") : nameText(op.name), ...stats(op)]);
  if (row.other_ops.allocated_bytes + row.other_ops.freed_bytes > 0) {
    rows.push([muted("Other operators"), ...stats(row.other_ops)]);
  }
  return plainTable("Memory by operator", ["Outermost operator", "Allocations", "Allocated", "Freed"], rows);
}

/** @param {MemoryRow} row */
function memoryCards(row) {
  const steps = () => plainTable("Memory by step", ["Step", "Peak", "In use at its end"], row.steps.map(
    (step) => [formatCount(step.index), formatBytes(step.peak_bytes), formatBytes(step.end_bytes)]));
  return [
    memoryTiles(row),
    ...outOfMemoryCards(row, ""),
    memoryOverTime(row),
    row.peak_bytes > 0 && card(`Tensors in use at the peak on ${row.device}`,
      "Grouped by the code that allocated them. Memory that the backward pass allocated is listed under " +
        "the line of the forward operator, if that line is known.",
      memoryHolders(row.peak, row.whole_run)),
    row.ops.length > 0 &&
      collapsibleCard(`Memory by operator on ${row.device}`, "In recorded windows", () => memoryByOperator(row)),
    row.steps.length > 1 && collapsibleCard(`Memory by step on ${row.device}`, "For recorded steps", steps),
  ];
}

/** @param {RankRow} rank */
function memorySection(rank) {
  const devices = rowsOfRank(summary.memory, rank);
  const helpers = rowsOfRank(summary.helper_memory, rank);
  if (devices.length + helpers.length === 0) return null;
  // The CPU's memory starts collapsed if the rank also uses a GPU, whose memory usually matters more.
  const cards = devices.flatMap((row, position) =>
    (position > 0 && row.device === "cpu" && row.out_of_memory_count === 0
      ? [collapsibleCard("CPU memory", `Peak ${formatBytes(row.peak_bytes)}`, () => cardColumn(...memoryCards(row)))]
      : memoryCards(row)));
  return cardColumn(...cards,
    ...helpers.flatMap((row) => outOfMemoryCards(row, ` in process ${row.pid}`)),
    helpers.length > 0 && collapsibleCard("Memory of helper processes",
      "The highest peaks, which may have occurred at different times",
      () => plainTable("Memory of helper processes", ["Process", "Device", "Peak"],
        helpers.map((row) => [`pid ${row.pid}`, row.device, formatBytes(row.peak_bytes)]))));
}
