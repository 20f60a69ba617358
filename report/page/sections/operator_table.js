// Every operator and range of one rank. Sorting and filtering work on the data, and rows enter the
// document one page at a time, so the table stays fast however many names there are.

const TABLE_PAGE_ROWS = 100;

/**
 * @typedef {object} OpColumn
 * @property {string} label
 * @property {string} hint
 * @property {(op: OpRow) => Child} cell
 * @property {(a: OpRow, b: OpRow, descending: boolean) => number} compare
 */

/**
 * @param {string} label
 * @param {string} hint
 * @param {(op: OpRow) => Stat} stat
 * @param {(stat: Stat) => string} format
 * @returns {OpColumn}
 */
function statColumn(label, hint, stat, format) {
  return {
    label,
    hint,
    cell: (op) => format(stat(op)),
    compare: (a, b, descending) => compareStats(stat(a), stat(b), descending),
  };
}

const NAME_ORDER = new Intl.Collator("en", { numeric: true });

/** @type {OpColumn} */
const NAME_COLUMN = {
  label: "Name",
  hint: "An operator, or a range marked by record_function",
  cell: (op) =>
    element("span", {}, nameText(op.name), op.kind === "range" && element("span", { class: "tag" }, "range")),
  compare: (a, b, descending) => NAME_ORDER.compare(a.name, b.name) * (descending ? -1 : 1),
};
const SELF_COLUMN = statColumn("Self", "Time excluding nested operators and ranges", (op) => op.self_us, formatTime);
const OP_COLUMNS = [
  NAME_COLUMN,
  statColumn("Count", "Number of calls", (op) => op.count, formatCount),
  SELF_COLUMN,
  statColumn("Total", "Time from start to end, counting recursion once", (op) => op.total_us, formatTime),
  statColumn("Mean", "Total time per call", (op) => ratio(op.total_us, op.count), formatTime),
];

const DEVICE_COLUMNS = [
  statColumn("GPU self", "GPU time of the work launched directly", (op) => op.device_us, formatTime),
  statColumn("GPU total", "GPU time including nested operators and ranges", (op) => op.inclusive_device_us, formatTime),
];

// The filter and the sort order stay when another rank is selected, so that ranks can be compared row by row.
const opTableState = { filter: "", kind: "", sortBy: SELF_COLUMN, descending: true };

/** @param {() => void} onChange */
function opTableFilters(onChange) {
  const text = element("input",
    { type: "search", placeholder: "Filter by name", "aria-label": "Filter by name", spellcheck: "false" });
  const kind = element("select", { "aria-label": "Kind" },
    element("option", { value: "" }, "All kinds"),
    element("option", { value: "operator" }, "Operators"),
    element("option", { value: "range" }, "Ranges"));
  text.value = opTableState.filter;
  kind.value = opTableState.kind;
  const controls = element("div", { class: "controls" }, text, kind);
  controls.addEventListener("input", () => {
    opTableState.filter = text.value;
    opTableState.kind = kind.value;
    onChange();
  });
  return controls;
}

/**
 * @param {OpColumn} column
 * @param {() => void} onChange
 */
function opTableHeader(column, onChange) {
  const sortButton = element("button", { type: "button", title: column.hint }, column.label);
  sortButton.addEventListener("click", () => {
    const again = opTableState.sortBy === column;
    opTableState.descending = again ? !opTableState.descending : column !== NAME_COLUMN;
    opTableState.sortBy = column;
    onChange();
  });
  return element("th", { scope: "col" }, sortButton);
}

/** @param {OpRow[]} ops Sorted in place. */
function opTable(ops) {
  const columns = summary.devices.length > 0 ? [...OP_COLUMNS, ...DEVICE_COLUMNS] : OP_COLUMNS;
  const headers = columns.map((column) => opTableHeader(column, sort));
  const body = element("tbody");
  const status = element("span", { class: "caption", role: "status" });
  const more = button("Show more", addPage);
  let matches = ops;

  function addPage() {
    const first = body.childElementCount;
    body.append(...matches.slice(first, first + TABLE_PAGE_ROWS).map((op) =>
      tableRow(columns.map((column) => column.cell(op)))));
    more.hidden = body.childElementCount === matches.length;
    status.textContent = matches.length === 0
      ? "Nothing matches."
      : `Showing ${formatCount(body.childElementCount)} of ${formatCount(matches.length)}`;
  }

  function filter() {
    const text = opTableState.filter.trim().toLowerCase();
    const kind = opTableState.kind;
    matches = ops.filter((op) => (!kind || op.kind === kind) && op.name.toLowerCase().includes(text));
    body.replaceChildren();
    addPage();
  }

  function sort() {
    const { sortBy, descending } = opTableState;
    ops.sort((a, b) => sortBy.compare(a, b, descending));
    for (const header of headers) header.removeAttribute("aria-sort");
    headers[columns.indexOf(sortBy)].setAttribute("aria-sort", descending ? "descending" : "ascending");
    filter();
  }

  sort();
  return element("div", {},
    opTableFilters(filter),
    scrollingTable("Operators and ranges", headers, [body]),
    element("footer", { class: "controls" }, status, more));
}

/** @param {RankRow} rank */
function operatorTableSection(rank) {
  const ops = rowsOfRank(summary.ops, rank);
  if (ops.length === 0) return null;
  return collapsibleCard("All operators and ranges",
    `${counted(ops.length, "distinct name")} in ${formatTime(rank.recorded_us)} of recording`,
    () => opTable(ops));
}
