// Where one rank's time went. Time outside any operator has a scale of its own: it belongs to the main
// thread alone, and on a shared scale it would often flatten every operator's bar.

/** @param {{operator_us: Figure, outside_us: Figure}} times */
function mainThreadSplit(times) {
  return splitBar([
    { label: "Inside operators", time: times.operator_us, look: "inside" },
    { label: "Outside any operator", time: times.outside_us, look: "outside" },
  ]);
}

/** @param {RankRow} rank */
function topOperatorsSection(rank) {
  // Per step where that is known, so that start-up stays out of it.
  const loop = rank.loop && rank.loop.typical_steps > 0 ? rank.loop : null;
  const operators = rowsOfRank(summary.ops, rank)
    .filter((op) => op.kind === "operator" && !(loop && !op.step_self_us))
    .map((op) => ({ label: () => nameText(op.name), time: loop ? op.step_self_us : op.self_us }));
  const basis = loop ? ` The mean of ${counted(loop.typical_steps, "recorded step")}.` : "";
  return cardColumn(
    card(loop ? "Main thread, per step" : "Main thread",
      "Time outside any operator goes to the program's own code, I/O and waiting.",
      mainThreadSplit(loop || rank)),
    card(loop ? "Top operators, per step" : "Top operators",
      `Self time, summed over all threads, and its share of all operators' self time.${basis}`,
      operators.length > 0
        ? topBars(operators, "other operator")
        : element("p", { class: "empty" }, "No operator was recorded.")));
}
