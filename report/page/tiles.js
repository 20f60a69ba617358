// The headline figures of one rank.

/**
 * @param {string} label
 * @param {string} value
 * @param {string} detail
 * @param {string} look
 */
function tile(label, value, detail, look = "") {
  return element("div", { class: `tile ${look}` },
    element("dt", {}, label),
    element("dd", { class: "value" }, value),
    element("dd", { class: "caption" }, detail));
}

rankSection("tiles", (rank) => {
  const operators = rowsOfRank(summary.ops, rank).filter((op) => op.kind === "operator");
  const processes = rowsOfRank(summary.processes, rank);
  const threads = sum(processes.map((process) => process.threads.length));
  return element("dl", { class: "tiles" },
    tile("Recorded", formatTime(rank.recorded_us), counted(rank.spans, "span")),
    tile("In operators", formatPercent(ratio(rank.operator_us, rank.recorded_us)), "of the main thread"),
    tile("Operator calls", formatCount(sum(operators.map((op) => op.count))),
      `to ${counted(operators.length, "operator")}`),
    tile("Threads", formatCount(threads), `in ${counted(processes.length, "process", "processes")}`),
    summary.lost_events !== 0 &&
      tile("Lost events", formatCount(summary.lost_events), "in the whole run", "warning"));
});
