// The whole run as one bar, from the program's start to its exit, and the named tasks within its parts.

/** @param {string} name */
function capitalised(name) {
  return name[0].toUpperCase() + name.slice(1);
}

/** @param {RankRow} rank */
function runPartsSection({ run }) {
  if (!run) return null;
  const parts = run.parts.filter((part) => part.total_us > 0).map(({ name, total_us: time }) =>
    ({ label: capitalised(name), time, className: `part-${name}` }));
  return card(`The run takes ${formatTime(run.total_us)}`, "", splitBar(parts));
}

/** @param {RankRow} rank */
function runDetailsSection({ run }) {
  if (!run || run.details.length === 0) return null;
  const longest = Math.max(...run.details.map((detail) => detail.total_us));
  return card("Start-up, checkpoints and other tasks", "Percentages are of the whole run.",
    element("ol", { class: "bars" }, ...run.details.map(({ part, name, total_us: time }) =>
      barRow(element("span", {}, ...visibleText(name), element("span", { class: "tag" }, part)),
        bar(ratio(time, longest)), time, ratio(time, run.total_us)))));
}
