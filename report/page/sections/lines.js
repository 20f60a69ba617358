// The user's source lines, ranked by the time of the operators that each line called.

const LINE_PAGE_ROWS = 10;

/** @param {Figure} count May be fractional, since a count per step is a mean. */
function formatCalls(count) {
  return formatCount(count === null || count >= 100 ? count && Math.round(count) : +count.toPrecision(3));
}

/** @param {LineRow} row */
function lineLabel(row) {
  const text = row.source && row.line !== null && row.source.lines[row.line - row.source.first_line];
  return element("span", { class: "line-label" },
    element("span", {}, fileAndLine(row.file, row.line),
      row.function !== null && muted(
        row.at_definition ? " def " : " in ", nameText(row.function, 60))),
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
 * @param {Measure} measure
 */
function lineDetail(row, measure) {
  const operators = row.operators
    .filter((op) => figureIn(op, measure, "count") || timeIn(op, measure))
    .sort((a, b) => compareFigures(timeIn(a, measure), timeIn(b, measure)));
  const otherNames = row.operator_names - row.operators.length;
  const otherModules = row.module_count - row.modules.length;
  return element("div", { class: "line-detail" },
    sourceExcerpt(row),
    element("dl", { class: "facts" },
      fact("File", nameText(row.file, 200)),
      fact("Forward", formatTime(timeIn(row, measure, "forward"))),
      fact("Backward", formatTime(timeIn(row, measure, "backward"))),
      row.modules.length > 0 && fact(row.module_count > 1 ? "Modules" : "Module",
        ...row.modules.flatMap((path, index) => [index > 0 && ", ", nameText(path)]),
        otherModules > 0 && ` and ${formatCount(otherModules)} more`)),
    plainTable("Operators of the line", ["Operator", "Calls", "Time"], operators.map((op) => [
      element("span", {}, nameText(op.name), op.backward && element("span", { class: "tag" }, "backward")),
      formatCalls(figureIn(op, measure, "count")), formatTime(timeIn(op, measure))])),
    otherNames > 0 && element("p", { class: "caption" }, `And ${counted(otherNames, "smaller operator")}.`));
}

/**
 * @param {LineRow[]} all
 * @param {UnlistedLines[]} unlisted
 * @param {Measure} measure
 */
function lineList(all, unlisted, measure) {
  /** @param {CodeTimes} row */
  const time = (row) => timeIn(row, measure);
  const rows = all.filter(time).sort((a, b) => compareFigures(time(a), time(b)));
  const whole = sum([...rows, ...unlisted].map(time));
  const list = element("div");
  const rest = element("div");
  const more = button("Show more", addPage);

  /** @type {(label: Node, rowBar: Node | null, figure: Figure) => Node[]} */
  const cells = (label, rowBar, figure) => [label, rowBar || element("span", { class: "track" }),
    element("span", { class: "figure" }, formatTime(figure)),
    element("span", { class: "figure muted" }, formatPercent(ratio(figure, whole)))];

  /** @type {(label: string, figure: Figure) => Node[]} */
  const restRow = (label, figure) => (!figure ? [] : [element("div", { class: "line-row" },
    ...cells(muted(label), null, figure))]);

  /** @param {LineRow} row */
  function entry(row) {
    const rowBar = passesBar(timeIn(row, measure, "forward"), timeIn(row, measure, "backward"), time(rows[0]));
    const made = element("details", {},
      element("summary", { class: "line-row" }, ...cells(lineLabel(row), rowBar, time(row))));
    made.addEventListener("toggle", () => made.append(lineDetail(row, measure)), { once: true });
    return made;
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
      ...restRow("Not traced to a line of your code", sum(unlisted.filter((row) => row.reason === "no_line").map(time))));
  }

  addPage();
  const hasBackward = rows.some((row) => timeIn(row, measure, "backward"));
  return element("div", {}, list, rest, element("footer", { class: "controls" },
    hasBackward && swatchLegend([["", "Forward"], ["backward", "Backward"]]), more));
}

/** @param {RankRow} rank */
function linesSection(rank) {
  const rows = rowsOfRank(summary.lines, rank);
  const unlisted = rowsOfRank(summary.unlisted_lines, rank);
  const definitions = rows.some((row) => row.at_definition)
    ? ' A line marked "def" stands for its whole function, because the trace has no finer detail.' : "";
  return measuredCard("Top lines",
    "The time of the operators that each line of your code called, including their backward passes." +
      definitions,
    rows, (measure) => lineList(rows, unlisted, measure));
}
