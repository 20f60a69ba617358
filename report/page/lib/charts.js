// Bars, legends and grid lines. They are sized in percentages, so the layout is never measured.

const TOP_BARS = 10;

/**
 * @param {Figure} fraction The bar's share of its container's width.
 * @param {string} look
 */
function bar(fraction, look = "") {
  const made = element("span", { class: `bar ${look}` });
  made.style.width = `${100 * Math.min(1, fraction || 0)}%`;
  made.hidden = !fraction;
  return made;
}

/**
 * One row of an <ol class="bars">.
 * @param {Node} label
 * @param {Child} rowBar
 * @param {Figure} time
 * @param {Figure} share
 */
function barRow(label, rowBar, time, share) {
  return element("li", {}, label,
    element("span", { class: "track" }, rowBar),
    element("span", { class: "figure" }, formatTime(time)),
    element("span", { class: "figure muted" }, formatPercent(share)));
}

/** @param {[look: string, label: string][]} entries */
function swatchLegend(entries) {
  return element("ul", { class: "legend" }, ...entries.map(([look, label]) =>
    element("li", {}, element("span", { class: `swatch ${look}` }), label)));
}

/**
 * Draws one stacked bar, with a legend.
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
 * Draws a bar for each of the rows with the most time, and one more row for the sum of the others.
 * @param {{label: () => Node, time: Figure}[]} rows Sorted in place.
 * @param {string} other The singular noun for the summed rows, such as "other kernel".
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
 * Gives a round number that is at least `value`, for the top of a chart's scale.
 * @param {number} value
 */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 1.2, 1.6, 2, 3, 4, 5, 6, 8].find((each) => each * power >= value) || 10);
}

/**
 * @param {number} fraction The line's height, as a fraction of the chart's height.
 * @param {string} label
 * @param {string} look
 */
function chartRule(fraction, label, look = "") {
  const made = element("div", { class: `rule ${look}` }, element("span", { class: "caption" }, label));
  made.style.bottom = `${100 * fraction}%`;
  return made;
}
