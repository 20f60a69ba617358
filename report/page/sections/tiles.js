// The headline numbers of one rank.

/** @param {RankRow} rank */
function wholeRunTiles(rank) {
  const operators = rowsOfRank(summary.ops, rank).filter((op) => op.kind === "operator");
  return [
    tile("Time recorded", formatTime(rank.recorded_us), `with ${counted(rank.spans, "span")}`),
    tile("In operators", formatPercent(ratio(rank.operator_us, rank.recorded_us)), "of the main thread's time"),
    tile("Operator calls", formatCount(sum(operators.map((op) => op.count))),
      `to ${counted(operators.length, "distinct operator")}`),
  ];
}

/** @param {Loop} loop */
function stepTiles(loop) {
  const [first, second] = loop.kinds;
  const kind = second ? `: ${nameText(first.name, 40).textContent}` : "";
  return [
    tile("Mean step", formatTime(loop.mean_us), `of ${counted(loop.headline_steps, "step")}${kind}`),
    tile("Median step", formatTime(loop.median_us), `p90: ${formatTime(loop.p90_us)}`),
    tile("Slowest step", formatTime(loop.max_us), `step ${formatCount(loop.slowest_step)}`),
    tile("In operators", formatPercent(ratio(loop.operator_us, sum([loop.operator_us, loop.outside_us]))),
      "of the host's time in a recorded step"),
    tile("Start-up", formatTime(loop.startup_us), "before step 0"),
  ];
}

/** @param {RankRow} rank */
function costTile({ profiler_cost: cost, loop, recorded_us: recorded, typical_gpu_steps: gpuSteps }) {
  if (!cost || cost.estimated_us === 0) return null;
  if (loop && loop.mean_us !== null && cost.step_us !== null) {
    const share = ratio(cost.step_us, loop.mean_us - (cost.in_mean_us || 0));
    return tile("Profiler's cost", share === null ? formatTime(cost.step_us) : formatPercent(share),
      `added to a recorded step (${cost.measured ? "measured" : "estimated"})`);
  }
  const share = ratio(cost.estimated_us, recorded);
  const basis = `the recorded time${gpuSteps === null ? "" : ", excluding GPU tracing"}`;
  // The cost is summed over threads, so it can exceed the elapsed time. A percentage would then mislead.
  return share !== null && share < 1
    ? tile("Profiler's cost", formatPercent(share), `of ${basis} (estimated)`)
    : tile("Profiler's cost", formatTime(cost.estimated_us), `of CPU time in ${basis} (estimated)`);
}

/** @param {RankRow} rank */
function tilesSection(rank) {
  return element("dl", { class: "tiles" },
    ...(rank.loop ? stepTiles(rank.loop) : wholeRunTiles(rank)),
    tile("Threads", formatCount(rank.thread_count), `in ${counted(rank.process_count, "process", "processes")}`),
    costTile(rank),
    summary.lost_events !== 0 && tile("Lost events", formatCount(summary.lost_events), "in the whole run", "warning"));
}
