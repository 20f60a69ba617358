// Where one rank's time went. Time outside any operator has a scale of its own: it belongs to the main
// thread alone, and on a shared scale it would often flatten every operator's bar.

const TOP_OPERATORS = 10;

/** @param {{operator_us: Figure, outside_us: Figure}} times */
function mainThreadSplit(times) {
  const whole = sum([times.operator_us, times.outside_us]);
  const parts = [
    { label: "Inside operators", time: times.operator_us, look: "inside" },
    { label: "Outside any operator", time: times.outside_us, look: "outside" },
  ];
  return element("div", { class: "split" },
    element("div", { class: "track" },
      ...parts.map((part) => bar(ratio(part.time, whole), part.look))),
    element("ul", { class: "legend" }, ...parts.map((part) =>
      element("li", {}, element("span", { class: `swatch ${part.look}` }), `${part.label} `,
        element("strong", {}, formatTime(part.time)), " ",
        element("span", { class: "muted" }, formatPercent(ratio(part.time, whole)))))));
}

/** @param {{name: string, self_us: Figure}[]} operators Largest self time first. */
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
  const row = (label, time, drawn) => barRow(label, drawn, time, ratio(time, total));
  return element("ol", { class: "bars" },
    ...operators.slice(0, TOP_OPERATORS).map((op) =>
      row(nameText(op.name), op.self_us, bar(ratio(op.self_us, operators[0].self_us)))),
    rest.length > 0 &&
      row(element("span", { class: "muted" }, counted(rest.length, "other operator")), restTime, null));
}

rankSection("top-operators", (rank) => {
  // Per step where that is known, so that start-up stays out of it.
  const loop = rank.loop && rank.loop.typical_steps > 0 ? rank.loop : null;
  const operators = rowsOfRank(summary.ops, rank)
    .filter((op) => op.kind === "operator" && !(loop && !op.step_self_us))
    .map((op) => ({ name: op.name, self_us: loop ? op.step_self_us : op.self_us }))
    .sort((a, b) => compareFigures(a.self_us, b.self_us));
  const basis = loop ? ` The mean of ${counted(loop.typical_steps, "recorded step")}.` : "";
  return element("div", { class: "column" },
    card(loop ? "Main thread, per step" : "Main thread",
      "Time outside any operator goes to the program's own code, I/O and waiting.",
      mainThreadSplit(loop || rank)),
    card(loop ? "Top operators, per step" : "Top operators",
      `Self time, summed over all threads, and its share of all operators' self time.${basis}`,
      operatorBars(operators)));
});
