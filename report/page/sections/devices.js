// For each GPU of one rank: its headline numbers, where its time went in each step, and why it was idle.

const DEVICE_STEPS_SHOWN = 120;
const HOST_NAMES_SHOWN = 3;

/** @type {{className: string, label: string, time: (times: Breakdown) => Stat}[]} These add up to span_us. */
const DEVICE_PARTS = [
  { className: "compute", label: "Compute", time: (times) => times.compute_us },
  { className: "communication", label: "Exposed communication", time: (times) => times.exposed_comm_us },
  { className: "copying", label: "Exposed copies", time: (times) => times.exposed_copy_us },
  { className: "outside", label: "Idle", time: (times) => times.idle_us },
];

/** @param {DeviceRow} device */
function deviceTiles(device) {
  const times = device.per_step || device;
  const launches = device.launches;
  const basis = device.per_step ? "per step" : "in total";
  return element("dl", { class: "tiles" },
    tile(`GPU ${device.device} busy`, formatPercent(ratio(times.busy_us, times.span_us)),
      `${formatTime(times.busy_us)} ${basis}`),
    !!times.comm_us && tile("Exposed communication",
      formatPercent(ratio(times.exposed_comm_us, times.span_us)),
      `${formatTime(times.exposed_comm_us)} ${basis}, of ${formatTime(times.comm_us)} of communication`),
    tile("Launch delay", formatTime(launches && launches.median_delay_us),
      `median, from launch to start (p90: ${formatTime(launches && launches.p90_delay_us)})`),
    tile("Queue depth", formatCount(launches && launches.median_queue_depth),
      `launches waiting, median (maximum: ${formatCount(launches && launches.max_queue_depth)})`),
    tile("Occupancy", formatPercent(device.occupancy), "mean, estimated from the launch sizes"));
}

/** @param {DeviceStep[]} all */
function deviceStepChart(all) {
  const every = Math.ceil(all.length / DEVICE_STEPS_SHOWN);
  const steps = all.filter((_, position) => position % every === 0);
  const spans = steps.map((step) => step.span_us || 0).sort((a, b) => a - b);
  // The scale stops at three times the median, so that a slow warm-up step does not flatten the other bars.
  const top = roundUp(Math.min(spans[spans.length - 1], 3 * spans[(spans.length - 1) >> 1]) || 1);
  const columns = steps.map((step) => {
    const lines = DEVICE_PARTS.map((part) => `${part.label}: ${formatTime(part.time(step))}`);
    const title = [`Step ${step.index}: ${formatTime(step.span_us)}`, ...lines].join("\n");
    const column = element("span", { class: (step.span_us || 0) > top ? "stacked-bar clipped" : "stacked-bar", title });
    column.style.height = `${100 * Math.min(1, (step.span_us || 0) / top)}%`;
    for (const part of DEVICE_PARTS) {
      const piece = column.appendChild(element("span", { class: part.className }));
      piece.style.height = `${100 * (ratio(part.time(step), step.span_us) || 0)}%`;
    }
    return column;
  });
  return element("div", {},
    element("div",
      { class: "chart stacked-bars", role: "img", "aria-label": "The GPU's time in each recorded step" },
      gridLine(1, formatTime(top)), gridLine(0.5, formatTime(top / 2)), ...columns),
    element("div", { class: "axis caption" },
      element("span", {}, `step ${formatCount(steps[0].index)}`),
      every > 1 && element("span", {}, "a sample of the recorded steps"),
      element("span", {}, `step ${formatCount(steps[steps.length - 1].index)}`)));
}

/** @param {Breakdown & {idle_reasons: IdleReason[]}} times */
function idleReasons(times) {
  return element("ol", { class: "bars" }, ...times.idle_reasons.map((reason) => {
    const share = ratio(reason.total_us, times.idle_us);
    const host = reason.host.slice(0, HOST_NAMES_SHOWN).map((part) =>
      element("div", { class: "caption" }, nameText(part.name, 52), ` · ${formatTime(part.total_us)}`));
    return barRow(element("div", {}, reason.label, ...host), bar(share), reason.total_us, share);
  }));
}

/**
 * @param {DeviceRow} device
 * @param {RankRow} rank
 */
function deviceCards(device, rank) {
  const times = device.per_step || device;
  const basis = device.per_step
    ? `The work is averaged over ${counted(rank.typical_gpu_steps, "recorded step")}, ` +
      "and the idle time is the rest of the mean step."
    : "Measured from the first GPU work to the last in each recorded window.";
  const parts = DEVICE_PARTS.map((part) => ({ ...part, time: part.time(times) })).filter((part) => part.time);
  return [
    deviceTiles(device),
    card(gpuTitle(`GPU ${device.device}`, rank),
      `${device.name ? device.name + ". " : ""}${basis} "Exposed" means not overlapped by compute.`,
      splitBar(parts), device.steps.length > 1 && deviceStepChart(device.steps)),
    times.idle_reasons.length > 0 && card(gpuTitle(`Why GPU ${device.device} was idle`, rank),
      "Each idle gap is explained by the launch that ended it. " +
        "Below each reason are the calls that the host was running meanwhile.",
      idleReasons(times)),
  ];
}

/** @param {RankRow} rank */
function devicesSection(rank) {
  const devices = rowsOfRank(summary.devices, rank);
  if (devices.length === 0) return null;
  return cardColumn(...devices.flatMap((device) => deviceCards(device, rank)));
}
