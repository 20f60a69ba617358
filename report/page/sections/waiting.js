// Time on the CPU against time asleep or blocked, for a step and for the ranges that wait longest.

const WAITING_RANGES_SHOWN = 6;
/** Less than this share of a range is only the operating system's interruptions. */
const LEAST_WAITING = 0.05;

/** @param {OpRow} range */
function waitingShare(range) {
  return ratio(range.waiting_us, sum([range.cpu_us, range.waiting_us]));
}

/** @param {RankRow} rank */
function waitingSection(rank) {
  const loop = rank.loop && rank.loop.cpu_us !== null ? rank.loop : null;
  const ranges = rowsOfRank(summary.ops, rank)
    .filter((op) => (waitingShare(op) || 0) >= LEAST_WAITING)
    .sort((a, b) => compareFigures(a.waiting_us, b.waiting_us))
    .slice(0, WAITING_RANGES_SHOWN);
  if (!loop && ranges.length === 0) return null;
  const spinning = rank.typical_gpu_steps === null ? "" : " CUDA waits by spinning, which counts as working.";
  return card("Working or waiting",
    `A thread waits while it sleeps, is blocked on I/O, a lock or another thread, or has no core.${spinning}`,
    loop && splitBar([
      { label: "On the CPU, per step", time: loop.cpu_us, look: "inside" },
      { label: "Waiting", time: loop.waiting_us, look: "outside" },
    ]),
    ranges.length > 0 && element("p", { class: "caption" }, "Waiting in all, and its share of each range:"),
    ranges.length > 0 && element("ol", { class: "bars" }, ...ranges.map((range) =>
      barRow(nameText(range.name), bar(waitingShare(range), "outside"), range.waiting_us,
        waitingShare(range)))));
}
