// Where one rank's time went. Time outside any operator has a scale of its own: it belongs to the main
// thread alone, and on a shared scale it would often flatten every operator's bar.

const TOP_OPERATORS = 10;

/** @param {RankRow} rank */
function mainThreadSplit(rank) {
  const parts = [
    { label: "Inside operators", time: rank.operator_us, look: "inside" },
    { label: "Outside any operator", time: rank.outside_us, look: "outside" },
  ];
  return element("div", { class: "split" },
    element("div", { class: "track" },
      ...parts.map((part) => bar(ratio(part.time, rank.recorded_us), part.look))),
    element("ul", { class: "legend" }, ...parts.map((part) =>
      element("li", {}, element("span", { class: `swatch ${part.look}` }), `${part.label} `,
        element("strong", {}, formatTime(part.time)), " ",
        element("span", { class: "muted" }, formatPercent(ratio(part.time, rank.recorded_us)))))));
}

/** @param {OpRow[]} operators Largest self time first. */
function operatorBars(operators) {
  if (operators.length === 0) return element("p", { class: "empty" }, "No operator was recorded.");
  const total = sum(operators.map((op) => op.self_us));
  const rest = operators.slice(TOP_OPERATORS);
  const restTime = sum(rest.map((op) => op.self_us));
  /**
   * @param {Node} label
   * @param {Figure} time
   * @param {Child} drawn
   */
  const row = (label, time, drawn) => element("li", {}, label,
    element("span", { class: "track" }, drawn),
    element("span", { class: "figure" }, formatTime(time)),
    element("span", { class: "figure muted" }, formatPercent(ratio(time, total))));
  return element("ol", { class: "bars" },
    ...operators.slice(0, TOP_OPERATORS).map((op) =>
      row(nameText(op.name), op.self_us, bar(ratio(op.self_us, operators[0].self_us)))),
    rest.length > 0 &&
      row(element("span", { class: "muted" }, counted(rest.length, "other operator")), restTime, null));
}

rankSection("top-operators", (rank) => {
  const operators = rowsOfRank(summary.ops, rank)
    .filter((op) => op.kind === "operator")
    .sort((a, b) => compareFigures(a.self_us, b.self_us));
  return element("div", { class: "column" },
    card("Main thread", "Time outside any operator goes to the program's own code, I/O and waiting.",
      mainThreadSplit(rank)),
    card("Top operators", "Self time, summed over all threads, and its share of all operators' self time.",
      operatorBars(operators)));
});
