// All the ranks at a glance: a heat map of ranks by steps, the hosts that stand out, and a pipeline's stages.

const HEAT_ROWS = 256; // With more ranks, a row shows the slowest of several.
const HOSTS_SHOWN = 8;
const FULL_HEAT = 0.25; // A time that is this much over its step's median has the strongest colour.

/** @param {Stat[]} times */
function medianTime(times) {
  const known = times.flatMap((time) => (time === null ? [] : [time])).sort((a, b) => a - b);
  return known.length > 0 ? known[(known.length - 1) >> 1] : null;
}

/**
 * For each rank, how much longer it took than the median rank of its stage, as a share.
 * @param {Stat[]} times
 */
function excessShares(times) {
  const stages = summary.rank_comparison.map((row) => row.stage);
  const usual = new Map([...new Set(stages)].map((stage) =>
    [stage, medianTime(times.filter((_, position) => stages[position] === stage))]));
  return times.map((time, position) => {
    const share = ratio(time, usual.get(stages[position]) || null);
    return share === null ? null : share - 1;
  });
}

/** @returns {{position: number, share: Stat}[][]} By step and then by row: the row's slowest rank. */
function heatCells() {
  const perRow = Math.ceil(summary.ranks.length / HEAT_ROWS);
  return summary.compared_steps.map((step) => {
    /** @type {{position: number, share: Stat}[]} */
    const cells = [];
    excessShares(step.times_us).forEach((share, position) => {
      const row = Math.floor(position / perRow);
      const slowest = cells[row] ? cells[row].share : null;
      if (slowest === null || (share !== null && share > slowest)) cells[row] = { position, share };
    });
    return cells;
  });
}

function heatMapCard() {
  const steps = summary.compared_steps;
  const cells = heatCells();
  const rows = cells[0].length;
  const canvas = element("canvas", { width: String(steps.length), height: String(rows), role: "img",
    "aria-label": "Heat map of ranks by steps", style: `height: ${Math.min(Math.max(rows * 2, 96), rows * 24)}px` });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const describe = (/** @type {number} */ column, /** @type {number} */ row) => {
    const { position, share } = cells[column][row];
    const rank = summary.ranks[position];
    return [`Rank ${rank.rank}`, ...(rank.host === null ? [] : [" on ", nameText(rank.host, 40)]),
      `, step ${steps[column].step}: ${formatTime(steps[column].times_us[position])}`,
      share === null ? "" : `, ${formatPercent(Math.abs(share))} ${share < 0 ? "under" : "over"} the median`];
  };
  let hottest = { column: 0, row: 0, share: -Infinity };
  cells.forEach((column, x) => column.forEach(({ share }, y) => {
    if (share === null) return;
    if (share > hottest.share) hottest = { column: x, row: y, share };
    context.fillStyle = `rgb(${share > 0 ? "221 72 32" : "85 120 230"} / ${Math.min(Math.abs(share) / FULL_HEAT, 1)})`;
    context.fillRect(x, y, 1, 1);
  }));
  const readout = element("p", { class: "caption heat-readout" },
    "Slowest: ", ...describe(hottest.column, hottest.row));
  canvas.addEventListener("pointermove", (event) => {
    const box = canvas.getBoundingClientRect();
    const cell = (/** @type {number} */ share, /** @type {number} */ count) =>
      Math.min(Math.max(Math.floor(share * count), 0), count - 1);
    readout.replaceChildren(...describe(cell((event.clientX - box.left) / box.width, steps.length),
      cell((event.clientY - box.top) / box.height, rows)));
  });
  const axis = (/** @type {string} */ className, /** @type {string[]} */ ...labels) =>
    element("div", { class: `caption ${className}` }, ...labels.map((label) => element("span", {}, label)));
  const measure = steps[0].measure === "step" ? "step time"
    : "own work, without the time that it communicates or waits";
  const peers = summary.stages.length > 0 ? " of its stage" : "";
  return card("Ranks by steps",
    `Each cell is a rank's ${measure}. Red is slower than the median rank${peers}, ` +
    `and blue is faster, at full strength from ${formatPercent(FULL_HEAT)}.` +
    (rows < summary.ranks.length ? " Each row shows the slowest of several ranks." : ""),
    element("div", { class: "heat-map" },
      axis("ranks", ...[0, summary.ranks.length - 1].map((position) => `Rank ${summary.ranks[position].rank}`)),
      canvas,
      axis("steps", ...[...new Set([0, steps.length - 1])].map((column) => `Step ${steps[column].step}`))),
    readout);
}

/** @param {number[]} ranks */
function rankRange(ranks) {
  const [first, last] = [ranks[0], ranks[ranks.length - 1]];
  if (first === last) return String(first);
  return last - first + 1 === ranks.length ? `${first}–${last}` : `${ranks.length} from ${first} to ${last}`;
}

function hostsCard() {
  const outliers = summary.hosts.filter((host) => host.outlier).length;
  const shown = summary.hosts.slice(0, Math.max(HOSTS_SHOWN, outliers));
  return collapsibleCard("Hosts",
    `${outliers === 0 ? "None" : formatCount(outliers)} of ${counted(summary.hosts.length, "host")} ` +
    `${outliers > 1 ? "stand" : "stands"} out. Times are means over a host's ranks, per step, slowest host first.`,
    () => plainTable("Hosts", ["Host", "Ranks", summary.compared_steps[0].measure === "step" ? "Step" : "Own work",
      "Over the median"], shown.map((host) => [
      element("span", {}, nameText(host.host), host.outlier && element("span", { class: "tag warning" }, "outlier")),
      rankRange(host.ranks), formatTime(host.time_us), formatTime(Math.max(host.excess_us, 0))])),
    outliers > 0);
}

function stagesCard() {
  return card("Pipeline stages",
    "Medians over each stage's ranks, per step. The bubble is the time in sends and receives that no compute overlaps.",
    plainTable("Pipeline stages", ["Stage", "Ranks", "Own work", "Bubble", "Share of a step"],
      summary.stages.map((stage) => [
        element("div", { class: "rank-row" }, `Stage ${stage.stage}`, element("span", { class: "track" },
          bar(ratio(stage.own_work_us, stage.step_us), "compute"),
          bar(ratio(stage.bubble_us, stage.step_us), "outside"))),
        rankRange(stage.ranks), formatTime(stage.own_work_us), formatTime(stage.bubble_us),
        formatPercent(ratio(stage.bubble_us, stage.step_us))])));
}
