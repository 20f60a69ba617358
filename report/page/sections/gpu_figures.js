// How the busiest GPU of one rank spent a step, for the first screen.

/** @param {RankRow} rank */
function gpuFiguresSection(rank) {
  const [device] = rowsOfRank(summary.devices, rank).sort((a, b) => compareStats(a.busy_us, b.busy_us));
  if (!device) return null;
  const times = device.per_step || device;
  const [reason] = times.idle_reasons;
  return card(`GPU ${device.device} is busy for ${formatPercent(ratio(times.busy_us, times.span_us))}`,
    reason ? `The top reason for idling is "${reason.label}".` : "",
    splitBar(DEVICE_PARTS.map((part) => ({ ...part, time: part.time(times) })).filter((part) => part.time)));
}
