// One rank's host time, by operator. Time outside any operator is drawn in a separate card, because it is
// measured on the main thread only, and on a shared scale it would often flatten every operator's bar.

/** @param {RankRow} rank */
function topOperatorsSection(rank) {
  // Times are per step if the rank has steps, so that start-up is left out.
  const loop = rank.loop && rank.loop.typical_steps > 0 ? rank.loop : null;
  const operators = rowsOfRank(summary.ops, rank)
    .filter((op) => op.kind === "operator" && !(loop && !op.step_self_us))
    .map((op) => ({ label: () => nameText(op.name), time: loop ? op.step_self_us : op.self_us }));
  const mainThread = loop || rank;
  const basis = loop ? ` Averaged over ${counted(loop.typical_steps, "recorded step")}.` : "";
  return cardColumn(
    card(loop ? "Main thread, per recorded step" : "Main thread",
      "Time outside any operator is spent in the program's own code, in I/O, or waiting. " +
        "The backward pass counts as inside operators, whichever thread runs it.",
      splitBar([
        { label: "Inside operators", time: mainThread.operator_us, className: "inside" },
        { label: "Outside any operator", time: mainThread.outside_us, className: "outside" },
      ])),
    card(loop ? "Top operators by host time, per step" : "Top operators by host time",
      "Each operator's self time, which excludes the operators that it calls, summed over all threads. " +
        `Percentages are of the self time of all operators.${basis}`,
      operators.length > 0
        ? topBars(operators, "other operator")
        : element("p", { class: "empty" }, "No operator was recorded.")));
}
