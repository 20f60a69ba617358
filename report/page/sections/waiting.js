// Compares time on the CPU with time asleep or blocked, for a step and for the ranges that wait longest.

const WAITING_RANGES_SHOWN = 6;
/** A range that waits for less than this share of its time was only interrupted by the operating system. */
const MIN_WAITING_SHARE = 0.05;

/** @param {OpRow} range */
function waitingShare(range) {
  return ratio(range.waiting_us, sum([range.cpu_us, range.waiting_us]));
}

/** @param {RankRow} rank */
function waitingSection(rank) {
  const loop = rank.loop && rank.loop.cpu_us !== null ? rank.loop : null;
  const ranges = rowsOfRank(summary.ops, rank)
    .filter((op) => (waitingShare(op) || 0) >= MIN_WAITING_SHARE)
    .sort((a, b) => compareStats(a.waiting_us, b.waiting_us))
    .slice(0, WAITING_RANGES_SHOWN);
  if (!loop && ranges.length === 0) return null;
  const spinning = rank.typical_gpu_steps === null ? ""
    : " A thread that waits for the GPU spins on the CPU, so it counts as working.";
  return card("Working or waiting",
    "A thread counts as waiting while it sleeps, waits for a free core, or is blocked on I/O, a lock or " +
      `another thread.${spinning}`,
    loop && splitBar([
      { label: "Working on the CPU, per step", time: loop.cpu_us, className: "inside" },
      { label: "Waiting", time: loop.waiting_us, className: "outside" },
    ]),
    ranges.length > 0 && element("p", { class: "caption" },
      "The ranges that waited longest in total, and the share of each range that was spent waiting:"),
    ranges.length > 0 && element("ol", { class: "bars" }, ...ranges.map((range) =>
      barRow(nameText(range.name), bar(waitingShare(range), "outside"), range.waiting_us, waitingShare(range)))));
}
