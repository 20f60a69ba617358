// The time of every step of the run, and what the chosen one spent it in. Warm-up steps do not set the
// scale: they can be a thousand times slower than the rest.

const STEP_RANGES_SHOWN = 6;

/**
 * Kinds after the fourth share a colour.
 * @param {number} kind
 */
function kindLook(kind) {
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
      element("span", { class: "tag" }, step.recorded ? "recorded" : "timed only"),
      step.warmup && element("span", { class: "tag warning" }, "warm-up"),
      !!step.gap_us && element("span", { class: "tag" }, `${formatTime(step.gap_us)} after the one before`)),
    element("ol", { class: "bars" }, ...ranges.map((range) => {
      const share = ratio(range.total_us, step.dur_us);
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
    const looks = [step.recorded && "recorded", step.warmup && "warmup",
      (step.dur_us || 0) > top && "clipped", loop.kinds.length > 1 && !step.warmup && kindLook(step.kind)];
    const made = element("span", { class: ["step", ...looks.filter(Boolean)].join(" ") });
    made.style.left = `${(100 * (step.index - first + 0.5)) / slots}%`;
    made.style.width = `${80 / slots}%`;
    made.style.height = `${100 * Math.min(1, (step.dur_us || 0) / top)}%`;
    return made;
  });
  const chart = element("div",
    { class: "chart", tabindex: "0", role: "group",
      "aria-label": "Step times. The arrow keys choose a step." },
    chartRule(1, formatTime(top)), chartRule(0.5, formatTime(top / 2)),
    chartRule((loop.median_us || 0) / top, "", "median"), ...bars);
  const detail = element("div", { class: "step-detail", role: "status" });

  let chosen = 0;
  /** @param {number} position */
  const choose = (position) => {
    bars[chosen].classList.remove("chosen");
    chosen = Math.max(0, Math.min(steps.length - 1, position));
    bars[chosen].classList.add("chosen");
    detail.replaceChildren(...stepDetail(steps[chosen], loop));
  };
  chart.addEventListener("pointerdown", (event) => {
    const box = chart.getBoundingClientRect();
    const index = first + (slots * (event.clientX - box.left)) / box.width - 0.5;
    // Where bars are thinner than a fingertip, the tallest nearby is the one that was meant.
    const reach = Math.max(0.5, (4 * slots) / box.width);
    const near = steps.filter((step) => Math.abs(step.index - index) <= reach);
    if (near.length > 0) choose(steps.indexOf(near.sort((a, b) => compareFigures(a.dur_us, b.dur_us))[0]));
  });
  chart.addEventListener("keydown", (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1, Home: -steps.length, End: steps.length }[event.key];
    if (move === undefined) return;
    event.preventDefault();
    choose(chosen + move);
  });
  choose(steps.findIndex((step) => step.index === loop.slowest_step));
  return { chart, detail };
}

/**
 * @param {Loop} loop
 * @param {Figure} extra How much longer a recorded step is than one that was only timed.
 */
function stepLegend(loop, extra) {
  const alike = loop.kinds.length < 2;
  /** @type {[look: string, label: string, value: string, shown: boolean][]} */
  const entries = [
    [alike ? "recorded" : "", "Recorded", formatCount(loop.recorded_steps), true],
    [alike ? "timed" : "", alike ? "Timed only" : "Timed only (pale)",
      formatCount(loop.steps - loop.recorded_steps), loop.steps > loop.recorded_steps],
    ["warmup", "Warm-up", formatCount(loop.warmup_steps), loop.warmup_steps > 0],
    ["", "Median", formatTime(loop.median_us), alike],
    ["", "p90", formatTime(loop.p90_us), alike],
    ["", "p99", formatTime(loop.p99_us), alike && loop.steps >= 100],
    ["", "Recorded ones are longer by", formatTime(extra), !!extra],
    ["", "Between steps, in all", formatTime(loop.between_steps_us), !!loop.between_steps_us],
  ];
  return element("ul", { class: "legend" }, ...entries.map(([look, label, value, shown]) =>
    shown && element("li", {}, !!look && element("span", { class: `swatch ${look}` }), `${label} `,
      element("strong", {}, value))));
}

/** @param {StepKind[]} kinds */
function stepKinds(kinds) {
  return element("div", { class: "kinds" },
    plainTable("Kinds of step", ["Kind of step", "Steps", "Median", "p90"], kinds.map((kind, index) => [
      element("span", {}, element("span", { class: `swatch ${kindLook(index)}` }), nameText(kind.name)),
      formatCount(kind.steps), formatTime(kind.median_us), formatTime(kind.p90_us)])),
    element("p", { class: "caption" },
      "The figures per step on this page are those of the first kind, which takes most time."));
}

/** @param {RankRow} rank */
function stepsSection(rank) {
  const steps = rowsOfRank(summary.steps, rank);
  if (!rank.loop || steps.length === 0) return null;
  const { chart, detail } = stepChart(steps, rank.loop);
  const schedule = summary.schedule ? ` Schedule: ${summary.schedule}.` : "";
  const thinned = steps.length < rank.loop.steps
    ? " The chart has the slowest and a middling step of each stretch."
    : "";
  const ends = [steps[0], steps[steps.length - 1]];
  return card("Steps", rank.loop.explanation + schedule + thinned, chart,
    element("div", { class: "axis caption" },
      ...ends.map((step) => element("span", {}, formatCount(step.index)))),
    stepLegend(rank.loop, rank.profiler_cost && rank.profiler_cost.step_measured_us),
    rank.loop.kinds.length > 1 && stepKinds(rank.loop.kinds), detail);
}
