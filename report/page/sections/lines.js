// The user's source lines, ranked by the time of the operators that each line called.

const LINE_PAGE_ROWS = 10;

/** @param {Stat} count May be fractional, since a count per step is a mean. */
function formatCalls(count) {
  return formatCount(count === null || count >= 100 ? count && Math.round(count) : +count.toPrecision(3));
}

/** @param {LineRow} row */
function lineLabel(row) {
  const text = row.source && row.line !== null && row.source.lines[row.line - row.source.first_line];
  return element("span", { class: "line-label" },
    element("span", {},
      row.own_line && element("span", {}, fileAndLine(row.own_line.file, row.own_line.line), muted(" › ")),
      frameLabel(row, row.at_definition ? " def " : " in ")),
    text ? element("code", {}, ...visibleText(text.trim())) : null);
}

/** @param {LineRow} row */
function sourceExcerpt(row) {
  const { source } = row;
  return source && element("div", { class: "source" }, ...source.lines.map((text, index) =>
    element("div", source.first_line + index === row.line ? { "aria-current": "true" } : {},
      muted(String(source.first_line + index)),
      element("code", {}, ...visibleText(text.replace(/\t/g, "    "))))));
}

/**
 * @param {LineRow} row
 * @param {Metric} metric
 */
function lineDetail(row, metric) {
  const operators = row.operators
    .filter((op) => statIn(op, metric, "count") || timeIn(op, metric))
    .sort((a, b) => compareStats(timeIn(a, metric), timeIn(b, metric)));
  const otherNames = row.operator_names - row.operators.length;
  const otherModules = row.module_count - row.modules.length;
  return element("div", { class: "line-detail" },
    sourceExcerpt(row),
    element("dl", { class: "facts" },
      fact("File", nameText(row.file, 200)),
      fact("Forward", formatTime(timeIn(row, metric, "forward"))),
      fact("Backward", formatTime(timeIn(row, metric, "backward"))),
      row.modules.length > 0 && fact(row.module_count > 1 ? "Modules" : "Module",
        ...row.modules.flatMap((path, index) => [index > 0 && ", ", nameText(path)]),
        otherModules > 0 && ` and ${formatCount(otherModules)} more`)),
    plainTable("Operators of the line", ["Operator", "Calls", "Time"], operators.map((op) => [
      element("span", {}, nameText(op.name), op.backward && element("span", { class: "tag" }, "backward")),
      formatCalls(statIn(op, metric, "count")), formatTime(timeIn(op, metric))])),
    otherNames > 0 && element("p", { class: "caption" }, `And ${counted(otherNames, "smaller operator")}.`));
}

/**
 * @param {LineRow[]} all
 * @param {UnlistedLines[]} unlisted
 * @param {Metric} metric
 */
function lineList(all, unlisted, metric) {
  /** @param {CodeTimes} row */
  const time = (row) => timeIn(row, metric);
  const rows = all.filter(time).sort((a, b) => compareStats(time(a), time(b)));
  const whole = sum([...rows, ...unlisted].map(time));
  const list = element("div");
  const rest = element("div");
  const more = button("Show more", addPage);

  /** @type {(label: Node, rowBar: Node | null, stat: Stat) => Node[]} */
  const cells = (label, rowBar, stat) => [label, rowBar || element("span", { class: "track" }),
    element("span", { class: "stat" }, formatTime(stat)),
    element("span", { class: "stat muted" }, formatPercent(ratio(stat, whole)))];

  /** @type {(label: string, stat: Stat) => Node[]} */
  const restRow = (label, stat) => (!stat ? [] : [element("div", { class: "line-row" },
    ...cells(muted(label), null, stat))]);

  /** @param {LineRow} row */
  function entry(row) {
    const rowBar = forwardBackwardBar(timeIn(row, metric, "forward"), timeIn(row, metric, "backward"), time(rows[0]));
    const node = element("details", {},
      element("summary", { class: "line-row" }, ...cells(lineLabel(row), rowBar, time(row))));
    node.addEventListener("toggle", () => node.append(lineDetail(row, metric)), { once: true });
    return node;
  }

  function addPage() {
    const first = list.childElementCount;
    list.append(...rows.slice(first, first + Math.max(first, LINE_PAGE_ROWS)).map(entry));
    const hidden = rows.slice(list.childElementCount);
    const smaller = unlisted.filter((row) => row.reason === "smaller");
    more.hidden = hidden.length === 0;
    rest.replaceChildren(
      ...restRow(counted(sum([hidden.length, ...smaller.map((row) => row.lines)]), "other line"),
        sum([...hidden, ...smaller].map(time))),
      ...restRow("Not traced to a line of your code",
        sum(unlisted.filter((row) => row.reason === "no_line").map(time))));
  }

  addPage();
  const hasBackward = rows.some((row) => timeIn(row, metric, "backward"));
  return element("div", {}, list, rest, element("footer", { class: "controls" },
    hasBackward && legend([legendEntry("forward", "Forward"), legendEntry("backward", "Backward")]), more));
}

/** @param {RankRow} rank */
function linesSection(rank) {
  const rows = rowsOfRank(summary.lines, rank);
  const unlisted = rowsOfRank(summary.unlisted_lines, rank);
  const definitions = rows.some((row) => row.at_definition)
    ? ' A line marked "def" stands for its whole function, because the trace has no finer detail.' : "";
  const packages = rows.some((row) => row.own_line)
    ? " A line of an installed package comes after your line that leads to it."
    : "";
  return metricCard("Top lines",
    "The time of the operators that each line of your code called, including their backward passes." +
      packages + definitions,
    rows, (metric) => lineList(rows, unlisted, metric));
}
