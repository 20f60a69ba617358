// The two ways in which sections draw shares of a time.

const TOP_BARS = 10;

/**
 * A bar sized by the style sheet alone.
 * @param {Figure} fraction
 * @param {string} look
 */
function bar(fraction, look = "") {
  const made = element("span", { class: `bar ${look}` });
  made.style.width = `${100 * Math.min(1, fraction || 0)}%`;
  made.hidden = !fraction;
  return made;
}

/**
 * One line of a list of bars.
 * @param {Node} label
 * @param {Child} drawn
 * @param {Figure} time
 * @param {Figure} share
 */
function barRow(label, drawn, time, share) {
  return element("li", {}, label,
    element("span", { class: "track" }, drawn),
    element("span", { class: "figure" }, formatTime(time)),
    element("span", { class: "figure muted" }, formatPercent(share)));
}

/** @param {[look: string, label: string][]} entries */
function swatchLegend(entries) {
  return element("ul", { class: "legend" }, ...entries.map(([look, label]) =>
    element("li", {}, element("span", { class: `swatch ${look}` }), label)));
}

/**
 * One bar in parts, with a legend.
 * @param {{label: string, time: Figure, look: string}[]} parts
 */
function splitBar(parts) {
  const whole = sum(parts.map((part) => part.time));
  return element("div", { class: "split" },
    element("div", { class: "track" },
      ...parts.map((part) => bar(ratio(part.time, whole), part.look))),
    element("ul", { class: "legend" }, ...parts.map((part) =>
      element("li", {}, element("span", { class: `swatch ${part.look}` }), `${part.label} `,
        element("strong", {}, formatTime(part.time)), " ",
        muted(formatPercent(ratio(part.time, whole)))))));
}

/**
 * A bar for each of the longest few, and one line for the rest.
 * @param {{label: () => Node, time: Figure}[]} rows Sorted in place.
 * @param {string} other What one of the rest is called.
 */
function topBars(rows, other) {
  rows.sort((a, b) => compareFigures(a.time, b.time));
  const total = sum(rows.map((row) => row.time));
  const rest = rows.slice(TOP_BARS);
  const restTime = sum(rest.map((row) => row.time));
  return element("ol", { class: "bars" },
    ...rows.slice(0, TOP_BARS).map((row) =>
      barRow(row.label(), bar(ratio(row.time, rows[0].time)), row.time, ratio(row.time, total))),
    rest.length > 0 && barRow(muted(counted(rest.length, other)), null,
      restTime, ratio(restTime, total)));
}

/**
 * The top of the scale: a round figure at or above `time`.
 * @param {number} time
 */
function roundUp(time) {
  const power = 10 ** Math.floor(Math.log10(time));
  return power * ([1, 1.2, 1.6, 2, 3, 4, 5, 6, 8].find((each) => each * power >= time) || 10);
}

/**
 * @param {number} fraction Of the chart's height.
 * @param {string} label
 * @param {string} look
 */
function chartRule(fraction, label, look = "") {
  const made = element("div", { class: `rule ${look}` }, element("span", { class: "caption" }, label));
  made.style.bottom = `${100 * fraction}%`;
  return made;
}
