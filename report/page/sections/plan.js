// The order in which to make one rank's fixes, with the step's time after each.

/** @param {PlanRow} row */
function planEntry(row) {
  const [low, high] = [formatTime(row.low_step_us), formatTime(row.high_step_us)];
  return element("li", {},
    element("p", {},
      element("span", {}, element("strong", {}, row.id),
        row.file !== null && muted(" at ", fileAndLine(row.file, row.line))),
      element("strong", {}, formatTime(row.predicted_step_us))),
    element("p", { class: "caption" }, `The largest part is then ${row.limit}.`,
      low !== high && ` Between ${low} and ${high}.`),
    !row.reported && element("details", { class: "caption" },
      element("summary", {}, "This pays only after the fixes above ›"), ...textWithCode(row.fix)));
}

/** @param {RankRow} rank */
function planSection(rank) {
  const rows = rowsOfRank(summary.plan, rank);
  const [replay] = rowsOfRank(summary.replays, rank);
  if (rows.length < 2) return null;
  const last = rows[rows.length - 1];
  return card(`The plan: from ${formatTime(replay.step_us)} to about ${formatTime(last.predicted_step_us)} a step`,
    "Make the fixes in this order. Each time is with that fix and those above it.",
    element("ol", { class: "plan" }, ...rows.map(planEntry)));
}
