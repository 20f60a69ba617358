// The mean step as one bar: data, forward, backward, optimizer, communication and the rest.

/**
 * Says which steps the mean is taken over, and whether it includes the profiler's cost.
 * @param {Loop} loop
 * @param {ProfilerCost | null} cost
 */
function meanStepBasis(loop, cost) {
  const steps = counted(loop.headline_steps, "step");
  if (!cost) return `The mean of ${steps}, which includes the cost of the profiler that made the trace.`;
  if (loop.headline_overhead === "none") return `The mean of ${steps} that ran with nothing being recorded.`;
  return `The mean of ${steps}. It includes about ${formatTime(cost.in_mean_us)} of the profiler's own cost.`;
}

/** @param {RankRow} rank */
function stepPartsSection({ loop, profiler_cost: cost, typical_gpu_steps: gpuSteps }) {
  if (!loop || loop.parts.length === 0 || loop.typical_steps === 0) return null;
  const parts = loop.parts.filter((part) => part.step_us > 0).map(({ name, step_us: time }) =>
    ({ label: capitalised(name), time, className: `part-${name}` }));
  const device = gpuSteps ? " GPU work counts for the part that launched it." : "";
  const unseen = loop.gpu_lead_us === null ? "" : " Kernels were not captured, so the wait for them is in Other.";
  const advice = cost && cost.advice ? ` ${cost.advice}` : "";
  return card(`A step takes ${formatTime(loop.mean_us)}`, meanStepBasis(loop, cost) + device + unseen + advice,
    splitBar(parts));
}
