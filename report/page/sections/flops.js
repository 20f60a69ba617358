// One rank's FLOPs and FLOP rates, by operator and input shape, by range and by module.

const FLOP_INITIAL_ROWS = 8;
const FLOP_PAGE_ROWS = 50;
const LEFT_OUT_NAMES_SHOWN = 5;

/** @type {Units} */
const FLOP_UNITS = ["", "k", "M", "G", "T", "P", "E"].map((prefix, i) => [`${prefix}FLOP`, 1000 ** i]);

/**
 * @param {Stat} flops
 * @param {number} leftOut How many calls could not be counted. With any, `flops` is shown as a lower bound.
 */
function formatFlops(flops, leftOut = 0) {
  return (flops !== null && leftOut > 0 ? "≥ " : "") + formatInUnits(flops, FLOP_UNITS);
}

/**
 * A table that shows its first few rows, and a "Show more" button.
 * @template Row
 * @param {string} label
 * @param {Row[]} rows
 * @param {[heading: string, hint: string, cell: (row: Row) => Child][]} columns
 */
function flopTable(label, rows, columns) {
  const body = element("tbody");
  const status = element("span", { class: "caption", role: "status" });
  const more = button("Show more", () => addRows(FLOP_PAGE_ROWS));
  /** @param {number} count */
  function addRows(count) {
    const first = body.childElementCount;
    body.append(...rows.slice(first, first + count).map((row) => tableRow(columns.map(([, , cell]) => cell(row)))));
    more.hidden = body.childElementCount === rows.length;
    status.textContent = `Showing ${formatCount(body.childElementCount)} of ${formatCount(rows.length)}`;
  }
  addRows(FLOP_INITIAL_ROWS);
  const headings = columns.map(([heading, title]) => element("th", { scope: "col", title }, heading));
  return element("div", { class: "flop-table" },
    scrollingTable(label, headings, [body]),
    rows.length > FLOP_INITIAL_ROWS && element("footer", { class: "controls" }, status, more));
}

/** @param {ShapeRow} row */
function shapeLabel(row) {
  const tensors = [row.shapes.replace(/(\d), /g, "$1×"), row.dtypes, row.device].filter(Boolean).join(" · ");
  return element("div", {}, nameText(row.name),
    row.reason !== null && element("span", { class: "tag warning" }, row.reason),
    element("div", { class: "muted" }, nameText(tensors, 140)));
}

/** @param {RankFlops} total */
function leftOutNote(total) {
  const named = total.left_out.slice(0, LEFT_OUT_NAMES_SHOWN).flatMap((row, i) =>
    [i > 0 && ", ", nameText(row.name, 60), ` (${formatCount(row.count)}, ${row.reason})`]);
  return element("p", { class: "left-out warning" },
    element("strong", {}, `The totals leave out ${counted(total.left_out_calls, "call")}: `), ...named,
    total.left_out.length > LEFT_OUT_NAMES_SHOWN ? " and others." : ".");
}

/**
 * @param {RankFlops} total
 * @param {RankRow} rank
 */
function flopTiles(total, rank) {
  const time = sum([total.counted_us, total.uncounted_us]);
  const backward = ratio(total.backward_flops, total.flops);
  return element("dl", { class: "tiles" },
    rank.loop && total.step_flops !== null &&
      tile("FLOPs per step", formatFlops(total.step_flops, total.left_out_calls_in_steps),
        `averaged over ${counted(rank.loop.typical_steps, "step")}`),
    tile("FLOPs recorded", formatFlops(total.flops, total.left_out_calls),
      backward === null ? "none in backward passes" : `${formatPercent(backward)} in backward passes`),
    tile("Achieved rate", formatPerSecond(total.flops_per_s, FLOP_UNITS),
      total.time === "device" ? "in kernels with a FLOP count" : "in operators with a FLOP count"),
    tile("Without a FLOP count", formatPercent(ratio(total.uncounted_us, time)),
      total.time === "device" ? "of the GPU time" : "of the operators' time"));
}

/**
 * @param {RankFlops} total
 * @param {ShapeRow[]} shapes
 */
function shapeCards(total, shapes) {
  const onDevice = total.time === "device";
  const withFlops = shapes.filter((row) => row.flops !== null);
  const others = shapes.filter((row) => row.flops === null);
  /** @param {ShapeRow} row */
  const timeOf = (row) => (onDevice ? row.device_us : row.host_us);
  /** @type {[string, string, (row: ShapeRow) => Child][]} */
  const columns = [
    ["Operator and inputs", "The sizes, types and device of the operator's input tensors", shapeLabel],
    ["Calls", "Number of calls", (row) => formatCount(row.count)],
    [onDevice ? "GPU time" : "Time", "The total time of all the calls", (row) => formatTime(timeOf(row))],
  ];
  const unlisted = total.counted_shapes > withFlops.length
    ? ` The table has the ${withFlops.length} costliest of ${formatCount(total.counted_shapes)} shapes.`
    : "";
  return [
    withFlops.length > 0 && card("FLOPs by operator and shape",
      `FLOPs are counted for matrix products, convolutions and attention, in the whole recording.${unlisted}`,
      splitBar([
        { label: "Time with a FLOP count", time: total.counted_us, className: "inside" },
        { label: "Time without a FLOP count", time: total.uncounted_us, className: "outside" },
      ]),
      total.left_out_calls > 0 && leftOutNote(total),
      flopTable("FLOPs by operator and shape", withFlops, [...columns,
        ["FLOPs", "A multiply-add counts as two FLOPs", (row) => formatFlops(row.flops)],
        ["Rate", "FLOPs divided by time. On a GPU, the time is that of the operator's kernels",
          (row) => formatPerSecond(row.flops_per_s, FLOP_UNITS)],
        ["Bytes", "The size of the inputs read and the outputs written", (row) => formatBytes(row.bytes)],
        ["Bandwidth", "Bytes divided by time", (row) => formatPerSecond(row.bytes_per_s, SIZE_UNITS)],
      ])),
    others.length > 0 && card("Costliest shapes with no FLOP count",
      `Sorted by ${onDevice ? "GPU" : "self"} time in the whole recording.`,
      withFlops.length === 0 && total.left_out_calls > 0 && leftOutNote(total),
      flopTable("Shapes with no FLOP count", others, [...columns,
        ["Share", "The share of all operators' time",
          (row) => formatPercent(ratio(timeOf(row), sum([total.counted_us, total.uncounted_us])))],
      ])),
  ];
}

/**
 * @param {RankFlops} total
 * @param {RankRow} rank
 */
function flopPartsCard(total, rank) {
  const modules = rowsOfRank(summary.module_flops, rank).map((row) => ({ ...row,
    label: () => element("span", {}, nameText(row.path ? `${row.model}.${row.path}` : row.model),
      row.path !== "" && element("span", { class: "tag" }, ...visibleText(row.type))) }));
  const ranges = rowsOfRank(summary.range_flops, rank).filter((row) => row.flops !== null || row.left_out_calls > 0)
    .map((row) => ({ ...row, label: () => nameText(row.name) }));
  /** @type {[string, (FlopTotal & {label: () => Node})[]][]} */
  const kinds = [["Module", modules], ["Range", ranges]];
  const shown = kinds.filter(([, rows]) => rows.length > 0);
  if (shown.length === 0) return null;
  return collapsibleCard(`FLOPs by ${shown.map(([kind]) => kind.toLowerCase()).join(" and ")}`,
    "Each row includes everything nested inside it",
    () => element("div", {}, ...shown.map(([kind, rows]) => flopTable(`FLOPs by ${kind}`, rows, [
      [kind, "The row with the most FLOPs is first", (row) => row.label()],
      ["Forward", "In the whole recording", (row) => formatFlops(row.forward_flops, row.left_out_calls)],
      ["Backward", "In the whole recording", (row) => formatFlops(row.backward_flops, row.left_out_calls)],
      ["Per step", "Forward and backward", (row) => formatFlops(row.step_flops, row.left_out_calls_in_steps)],
      ["Share", "The share of all counted FLOPs", (row) => formatPercent(ratio(row.flops, total.flops))],
    ]))));
}

/** @param {RankRow} rank */
function flopsSection(rank) {
  const [total] = rowsOfRank(summary.flops, rank);
  const shapes = rowsOfRank(summary.shapes, rank);
  if (shapes.length === 0) return null;
  return cardColumn(
    total.flops !== null && flopTiles(total, rank),
    ...shapeCards(total, shapes),
    total.flops !== null && flopPartsCard(total, rank));
}
