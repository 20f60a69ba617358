// The four ways to measure a line, a module or a stack, and the card that lets the reader switch among them.

/** @typedef {{label: string, device: boolean, perStep: boolean}} Measure */

/** @type {Measure[]} The default is the first metric for which the rank has data. */
const MEASURES = [
  { label: "GPU time, per step", device: true, perStep: true },
  { label: "GPU time, in total", device: true, perStep: false },
  { label: "Host time, per step", device: false, perStep: true },
  { label: "Host time, in total", device: false, perStep: false },
];

/**
 * @param {CodeTimes} row
 * @param {Measure} measure
 * @param {string} key The key of the total, without the "step_" prefix.
 * @returns {Figure}
 */
function figureIn(row, measure, key) {
  return Reflect.get(row, measure.perStep ? `step_${key}` : key);
}

/**
 * @param {CodeTimes} row
 * @param {Measure} measure
 * @param {"total" | "forward" | "backward" | "self"} part
 */
function timeIn(row, measure, part = "total") {
  if (!measure.device) return figureIn(row, measure, `${part}_us`);
  return figureIn(row, measure, part === "total" ? "device_us" : `${part}_device_us`);
}

/** @type {Map<string, Measure>} By card title, so that the choice stays when another rank is selected. */
const selectedMeasures = new Map();

/**
 * A card with a menu of metrics. The card's body is drawn again whenever another metric is selected.
 * @param {string} title
 * @param {string} caption
 * @param {CodeTimes[]} rows
 * @param {(measure: Measure) => Node} buildBody
 */
function measuredCard(title, caption, rows, buildBody) {
  const measures = MEASURES.filter((measure) => rows.some((row) => timeIn(row, measure)));
  if (measures.length === 0) return null;
  const picker = element("select", { "aria-label": `Metric for ${title.toLowerCase()}` },
    ...measures.map((measure) => element("option", {}, measure.label)));
  picker.selectedIndex = Math.max(0, measures.findIndex((each) => each === selectedMeasures.get(title)));
  const body = element("div", {}, buildBody(measures[picker.selectedIndex]));
  picker.addEventListener("change", () => {
    selectedMeasures.set(title, measures[picker.selectedIndex]);
    body.replaceChildren(buildBody(measures[picker.selectedIndex]));
  });
  const made = card(title, caption, body);
  made.classList.add("measured");
  made.children[0].append(picker);
  return made;
}

/**
 * @param {Figure} forward
 * @param {Figure} backward
 * @param {Figure} whole
 */
function passesBar(forward, backward, whole) {
  return element("span", { class: "track" },
    bar(ratio(forward, whole)), bar(ratio(backward, whole), "backward"));
}
