// The order in which to make one rank's fixes, with the step's time after each.

/**
 * @param {PlanRow} row
 * @param {ReplayRow} replay
 */
function planEntry(row, replay) {
  const range = formatTime(row.low_step_us) !== formatTime(row.high_step_us)
    ? `${formatTime(row.low_step_us)} to ${formatTime(row.high_step_us)}` : "";
  return element("li", {},
    element("div", {},
      element("strong", {}, row.id),
      row.file !== null && muted(" at ", fileAndLine(row.file, row.line)),
      !row.reported && element("p", {}, "This pays only after the fixes above. ", ...textWithCode(row.fix)),
      element("p", { class: "caption" }, `The largest part of a step is then ${row.limit}.`)),
    element("span", { class: "track" }, bar(ratio(row.predicted_step_us, replay.step_us))),
    element("span", { class: "stat" }, element("strong", {}, formatTime(row.predicted_step_us)),
      element("span", { class: "caption" }, range)));
}

/** @param {RankRow} rank */
function planSection(rank) {
  const rows = rowsOfRank(summary.plan, rank);
  const [replay] = rowsOfRank(summary.replays, rank);
  if (rows.length < 2) return null;
  const last = rows[rows.length - 1];
  return card(`Together, these fixes take a step from ${formatTime(replay.step_us)} to about ` +
      formatTime(last.predicted_step_us),
    "Make them in this order. Each time is predicted for that fix together with those above it.",
    element("ol", { class: "plan" }, ...rows.map((row) => planEntry(row, replay))));
}
