// How the busiest GPU of one rank spent a step, for the first screen.

/**
 * With TORCHPROF_CUDA=light, there is no captured work. CUDA events and NVML describe the GPU.
 * @param {RankRow} rank
 */
function watchedGpuCard(rank) {
  if (!rank.loop || rank.loop.gpu_lead_us === null) return null;
  const [state] = rowsOfRank(summary.device_states, rank).filter((each) => each.in_loop && each.busy_share !== null);
  return card(`The host is ${formatTime(rank.loop.gpu_lead_us)} ahead of the GPU`,
    "That is how long after the host the GPU finishes the median step. " +
      (state ? `NVML finds GPU ${state.device} busy for ${formatPercent(state.busy_share)} of the time. ` : "") +
      "Kernels were not captured.");
}

/** @param {RankRow} rank */
function gpuFiguresSection(rank) {
  const [device] = rowsOfRank(summary.devices, rank).sort((a, b) => compareStats(a.busy_us, b.busy_us));
  if (!device) return watchedGpuCard(rank);
  const times = device.per_step || device;
  const [reason] = times.idle_reasons;
  return card(`GPU ${device.device} is busy for ${formatPercent(ratio(times.busy_us, times.span_us))}`,
    reason ? `The top reason for idling is "${reason.label}".` : "",
    splitBar(DEVICE_PARTS.map((part) => ({ ...part, time: part.time(times) })).filter((part) => part.time)));
}
