// The two ways in which sections draw shares of a time.

const TOP_BARS = 10;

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
        element("span", { class: "muted" }, formatPercent(ratio(part.time, whole)))))));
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
    rest.length > 0 && barRow(element("span", { class: "muted" }, counted(rest.length, other)), null,
      restTime, ratio(restTime, total)));
}
