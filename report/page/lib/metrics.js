// The four ways to measure a line, a module or a stack, and the card that lets the reader switch among them.

/** @typedef {{label: string, device: boolean, perStep: boolean}} Metric */

/** @type {Metric[]} The default is the first metric for which the rank has data. */
const METRICS = [
  { label: "GPU time, per step", device: true, perStep: true },
  { label: "GPU time, in total", device: true, perStep: false },
  { label: "Host time, per step", device: false, perStep: true },
  { label: "Host time, in total", device: false, perStep: false },
];

/**
 * @param {CodeTimes} row
 * @param {Metric} metric
 * @param {string} key The key of the total, without the "step_" prefix.
 * @returns {Stat}
 */
function statIn(row, metric, key) {
  return Reflect.get(row, metric.perStep ? `step_${key}` : key);
}

/**
 * @param {CodeTimes} row
 * @param {Metric} metric
 * @param {"total" | "forward" | "backward" | "self"} part
 */
function timeIn(row, metric, part = "total") {
  if (!metric.device) return statIn(row, metric, `${part}_us`);
  return statIn(row, metric, part === "total" ? "device_us" : `${part}_device_us`);
}

/** @type {Map<string, Metric>} By card title, so that the choice stays when another rank is selected. */
const selectedMetrics = new Map();

/**
 * A card with a menu of metrics. The card's body is drawn again whenever another metric is selected.
 * @param {string} title
 * @param {string} caption
 * @param {CodeTimes[]} rows
 * @param {(metric: Metric) => Node} buildBody
 */
function metricCard(title, caption, rows, buildBody) {
  const metrics = METRICS.filter((metric) => rows.some((row) => timeIn(row, metric)));
  if (metrics.length === 0) return null;
  const picker = element("select", { "aria-label": `Metric for ${title.toLowerCase()}` },
    ...metrics.map((metric) => element("option", {}, metric.label)));
  picker.selectedIndex = Math.max(0, metrics.findIndex((each) => each === selectedMetrics.get(title)));
  const body = element("div", {}, buildBody(metrics[picker.selectedIndex]));
  picker.addEventListener("change", () => {
    selectedMetrics.set(title, metrics[picker.selectedIndex]);
    body.replaceChildren(buildBody(metrics[picker.selectedIndex]));
  });
  const node = card(title, caption, body);
  node.classList.add("has-metrics");
  node.children[0].append(picker);
  return node;
}

/**
 * @param {Stat} forward
 * @param {Stat} backward
 * @param {Stat} whole
 */
function forwardBackwardBar(forward, backward, whole) {
  return element("span", { class: "track" }, bar(ratio(forward, whole)), bar(ratio(backward, whole), "backward"));
}
