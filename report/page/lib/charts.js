// Bars, legends and grid lines. They are sized in percentages, so the layout is never measured.

const TOP_BARS = 10;

/**
 * @param {Stat} fraction The bar's share of its container's width.
 * @param {string} className
 */
function bar(fraction, className = "") {
  const node = element("span", { class: `bar ${className}` });
  node.style.width = `${100 * Math.min(1, fraction || 0)}%`;
  node.hidden = !fraction;
  return node;
}

/**
 * One row of an <ol class="bars">.
 * @param {Node} label
 * @param {Child} rowBar
 * @param {Stat} value
 * @param {Stat} share
 */
function barRow(label, rowBar, value, share, format = formatTime) {
  return element("li", {}, label,
    element("span", { class: "track" }, rowBar),
    element("span", { class: "stat" }, format(value)),
    element("span", { class: "stat muted" }, formatPercent(share)));
}

/**
 * @param {string} className The colour of the entry's swatch, or "" for no swatch.
 * @param {string} label
 * @param {string} value
 */
function legendEntry(className, label, value = "", detail = "") {
  return element("li", {}, !!className && element("span", { class: `swatch ${className}` }), label,
    ...(value ? [" ", element("strong", {}, value)] : []), ...(detail ? [" ", muted(detail)] : []));
}

/** @param {Child[]} entries */
function legend(entries) {
  return element("ul", { class: "legend" }, ...entries);
}

/**
 * Draws one stacked bar, with a legend.
 * @param {{label: string, time: Stat, className: string}[]} parts
 */
function splitBar(parts) {
  const whole = sum(parts.map((part) => part.time));
  return element("div", { class: "split" },
    element("div", { class: "track" }, ...parts.map((part) => bar(ratio(part.time, whole), part.className))),
    legend(parts.map(({ className, label, time }) =>
      legendEntry(className, label, formatTime(time), formatPercent(ratio(time, whole))))));
}

/**
 * Draws a bar for each of the rows with the most time, and one more row for the sum of the others.
 * @param {{label: () => Node, time: Stat}[]} rows Sorted in place.
 * @param {string} other The singular noun for the summed rows, such as "other kernel".
 */
function topBars(rows, other) {
  rows.sort((a, b) => compareStats(a.time, b.time));
  const total = sum(rows.map((row) => row.time));
  const rest = rows.slice(TOP_BARS);
  const restTime = sum(rest.map((row) => row.time));
  return element("ol", { class: "bars" },
    ...rows.slice(0, TOP_BARS).map((row) =>
      barRow(row.label(), bar(ratio(row.time, rows[0].time)), row.time, ratio(row.time, total))),
    rest.length > 0 && barRow(muted(counted(rest.length, other)), null, restTime, ratio(restTime, total)));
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
 * @param {string} className
 */
function gridLine(fraction, label, className = "") {
  const node = element("div", { class: `grid-line ${className}` }, element("span", { class: "caption" }, label));
  node.style.bottom = `${100 * fraction}%`;
  return node;
}
