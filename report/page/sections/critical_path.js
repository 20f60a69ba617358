// The work that decides how long one rank's step takes, and the kernels that do not.

const PATH_KINDS = [
  { kind: "host", label: "Host", className: "part-backward" },
  { kind: "kernel", label: "Kernels", className: "part-forward" },
  { kind: "copy", label: "Copies", className: "part-data" },
  { kind: "communication", label: "Communication", className: "part-communication" },
  { kind: "gap", label: "Gaps", className: "part-other" },
];
const SLACK_ROWS = 5;
// A kernel with less of its time than this on the critical path counts as being off it.
const MAX_CRITICAL_SHARE = 0.02;

/**
 * Adds up the path's rows by a label. A row whose label is null is left out.
 * @param {PathRow[]} rows
 * @param {(row: PathRow) => string | null} labelOf
 */
function pathTotals(rows, labelOf) {
  /** @type {Map<string, number>} */
  const totals = new Map();
  for (const row of rows) {
    const label = labelOf(row);
    if (label !== null) totals.set(label, (totals.get(label) || 0) + row.step_us);
  }
  return [...totals].map(([label, time]) => ({ label: () => nameText(label), time }));
}

/**
 * A model's layers mostly have the same types, so the modules are added up by type, without their submodules.
 * @param {RankRow} rank
 */
function pathTotalsByModule(rank) {
  /** @type {Map<string, number>} */
  const totals = new Map();
  /** @type {string[]} */
  const types = [];
  for (const { type, depth, critical_us: time } of rowsOfRank(summary.modules, rank)) {
    types[depth] = type;
    totals.set(type, (totals.get(type) || 0) + (time || 0));
    if (depth > 0) totals.set(types[depth - 1], (totals.get(types[depth - 1]) || 0) - (time || 0));
  }
  return [...totals].filter(([, time]) => time > 0.5).map(([type, time]) => ({ label: () => nameText(type), time }));
}

/** @param {RankRow} rank */
function slackCard(rank) {
  const rows = rowsOfRank(summary.kernels, rank)
    .filter((row) => row.critical_us !== null && row.critical_us < MAX_CRITICAL_SHARE * (row.step_total_us || 0))
    .sort((a, b) => compareStats(a.step_total_us, b.step_total_us));
  return rows.length > 0 && card("Making these kernels faster gains nothing",
    "They are off the critical path. A kernel's slack is how much later it could end without delaying a step.",
    plainTable("Kernels off the critical path", ["Kernel", "Time per step", "Slack"], rows.slice(0, SLACK_ROWS)
      .map((row) => [kernelName(row), formatTime(row.step_total_us), formatTime(row.slack_us)])));
}

/** @param {ReplayRow} replay */
function replayCaption(replay) {
  const accuracy = `The replay of ${counted(replay.steps, "recorded step")} gives ` +
    `${formatTime(replay.replayed_step_us)} a step, where they took ${formatTime(replay.recorded_step_us)}.`;
  return replay.trusted
    ? `A step gets shorter only if something on this path does. The path is fitted to the mean step. ${accuracy}`
    : `${accuracy} Some dependencies must be missing, so this path is rough.`;
}

/** @param {RankRow} rank */
function criticalPathSection(rank) {
  const rows = rowsOfRank(summary.critical_path, rank);
  const [replay] = rowsOfRank(summary.replays, rank);
  if (rows.length === 0) return null;
  const parts = PATH_KINDS
    .map((part) => ({ ...part, time: sum(rows.filter((row) => row.kind === part.kind).map((row) => row.step_us)) }));
  const lines = pathTotals(rows, ({ file, line }) => file && `${baseName(file)}${line === null ? "" : `:${line}`}`);
  const modules = pathTotalsByModule(rank);
  return cardColumn(
    card(`The largest part of the critical path is ${replay.limit}`, replayCaption(replay),
      splitBar(parts.filter((part) => part.time))),
    card("By operator", "Each row has the operator's time on the host and that of its kernels, per step.",
      topBars(pathTotals(rows, (row) => row.operator || row.name), "other")),
    lines.length > 0 && card("By line", "Time whose line is unknown is left out.", topBars(lines, "other line")),
    modules.length > 0 && collapsibleCard("By type of module", "Each row is without its submodules",
      () => topBars(modules, "other type")),
    slackCard(rank));
}
