// Charts the duration of every step, and lists the ranges of the selected step. Warm-up steps do not set the
// chart's scale, because they can be a thousand times slower than the other steps.

const STEP_RANGES_SHOWN = 6;

/**
 * Kinds after the fourth share a colour.
 * @param {number} kind
 */
function kindClass(kind) {
  return `kind-${Math.min(kind, 4)}`;
}

/**
 * @param {StepRow} step
 * @param {Loop} loop
 */
function stepDetail(step, loop) {
  const ranges = (step.ranges || []).slice(0, STEP_RANGES_SHOWN);
  return [
    element("p", {}, element("strong", {}, `Step ${formatCount(step.index)}: ${formatTime(step.dur_us)}`),
      loop.kinds.length > 1 && element("span", { class: "tag" }, ...visibleText(loop.kinds[step.kind].name)),
      element("span", { class: "tag" }, step.recorded ? "recorded in full" : "only timed"),
      step.estimated && element("span", { class: "tag" }, `estimated; the host took ${formatTime(step.host_us)}`),
      step.warmup && element("span", { class: "tag warning" }, "warm-up"),
      !!step.gap_us &&
        element("span", { class: "tag" }, `began ${formatTime(step.gap_us)} after the previous step ended`)),
    element("ol", { class: "bars" }, ...ranges.map((range) => {
      const share = ratio(range.total_us, step.host_us);
      return barRow(nameText(range.name), bar(share), range.total_us, share);
    })),
  ];
}

/**
 * @param {StepRow[]} steps
 * @param {Loop} loop
 */
function stepChart(steps, loop) {
  const first = steps[0].index;
  const slots = Math.max(steps[steps.length - 1].index - first + 1, 1);
  const top = roundUp(Math.max(loop.max_us || 1, ...steps.map((step) => (!step.warmup && step.dur_us) || 0)));
  const bars = steps.map((step) => {
    const classNames = [step.recorded && "recorded", step.warmup && "warmup",
      (step.dur_us || 0) > top && "clipped", loop.kinds.length > 1 && !step.warmup && kindClass(step.kind)];
    const node = element("span", { class: ["step", ...classNames.filter(Boolean)].join(" ") });
    node.style.left = `${(100 * (step.index - first + 0.5)) / slots}%`;
    node.style.width = `${80 / slots}%`;
    node.style.height = `${100 * Math.min(1, (step.dur_us || 0) / top)}%`;
    return node;
  });
  const chart = element("div",
    { class: "chart", tabindex: "0", role: "group", "aria-label": "Step times. Use the arrow keys to select a step." },
    gridLine(1, formatTime(top)), gridLine(0.5, formatTime(top / 2)),
    gridLine((loop.mean_us || 0) / top, "", "mean"), ...bars);
  const detail = element("div", { class: "step-detail", role: "status" });

  let selected = 0;
  /** @param {number} position */
  const select = (position) => {
    bars[selected].classList.remove("selected");
    selected = Math.max(0, Math.min(steps.length - 1, position));
    bars[selected].classList.add("selected");
    detail.replaceChildren(...stepDetail(steps[selected], loop));
  };
  chart.addEventListener("pointerdown", (event) => {
    const box = chart.getBoundingClientRect();
    const index = first + (slots * (event.clientX - box.left)) / box.width - 0.5;
    // If the bars are too thin to hit, select the tallest bar within four pixels of the pointer.
    const maxDistance = Math.max(0.5, (4 * slots) / box.width);
    const near = steps.filter((step) => Math.abs(step.index - index) <= maxDistance);
    if (near.length > 0) select(steps.indexOf(near.sort((a, b) => compareStats(a.dur_us, b.dur_us))[0]));
  });
  chart.addEventListener("keydown", (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1, Home: -steps.length, End: steps.length }[event.key];
    if (move === undefined) return;
    event.preventDefault();
    select(selected + move);
  });
  select(steps.findIndex((step) => step.index === loop.slowest_step));
  return { chart, detail };
}

/**
 * @param {Loop} loop
 * @param {Stat} extra How much longer a recorded step is than it would be without the profiler.
 */
function stepLegend(loop, extra) {
  const oneKind = loop.kinds.length < 2;
  const timedSteps = loop.steps - loop.recorded_steps;
  return legend([
    legendEntry(oneKind ? "recorded" : "", "Recorded in full", formatCount(loop.recorded_steps)),
    timedSteps > 0 &&
      legendEntry(oneKind ? "timed" : "", oneKind ? "Only timed" : "Only timed (pale bars)", formatCount(timedSteps)),
    loop.warmup_steps > 0 && legendEntry("warmup", "Warm-up", formatCount(loop.warmup_steps)),
    oneKind && legendEntry("", "Mean", formatTime(loop.mean_us)),
    oneKind && legendEntry("", "Median", formatTime(loop.median_us)),
    oneKind && legendEntry("", "p90", formatTime(loop.p90_us)),
    oneKind && loop.steps >= 100 && legendEntry("", "p99", formatTime(loop.p99_us)),
    !!extra && legendEntry("", "Recording slows a step by", formatTime(extra)),
    !!loop.between_steps_us && legendEntry("", "Total time between steps", formatTime(loop.between_steps_us)),
  ]);
}

/** @param {StepKind[]} kinds */
function stepKinds(kinds) {
  return element("div", { class: "kinds" },
    plainTable("Kinds of step", ["Kind of step", "Steps", "Mean", "Median", "p90"], kinds.map((kind, index) => [
      element("span", {}, element("span", { class: `swatch ${kindClass(index)}` }), nameText(kind.name)),
      formatCount(kind.steps), formatTime(kind.mean_us), formatTime(kind.median_us), formatTime(kind.p90_us)])),
    element("p", { class: "caption" },
      "The per-step numbers on this page describe the first kind, which takes the most time in total."));
}

/** @param {RankRow} rank */
function stepsSection(rank) {
  const steps = rowsOfRank(summary.steps, rank);
  if (!rank.loop || steps.length === 0) return null;
  const { chart, detail } = stepChart(steps, rank.loop);
  const schedule = summary.schedule ? ` The recording schedule is ${summary.schedule}.` : "";
  const thinned = steps.length < rank.loop.steps
    ? " To fit the chart, each group of consecutive steps is shown by its slowest step and its median step."
    : "";
  const ends = [steps[0], steps[steps.length - 1]];
  return card("Steps", rank.loop.explanation + schedule + thinned, chart,
    element("div", { class: "axis caption" },
      ...ends.map((step) => element("span", {}, `step ${formatCount(step.index)}`))),
    stepLegend(rank.loop, rank.profiler_cost && rank.profiler_cost.step_us),
    rank.loop.kinds.length > 1 && stepKinds(rank.loop.kinds), detail);
}
