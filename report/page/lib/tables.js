// Plain tables of text and numbers.

/** @param {Child[]} cells */
function tableRow(cells) {
  return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
}

/**
 * A table in a wrapper that scrolls sideways on a narrow screen.
 * @param {string} label The table's name for screen readers.
 * @param {(string | Node)[]} headings Each is a column's heading as text, or a finished <th>.
 * @param {Node[]} bodies
 */
function scrollingTable(label, headings, bodies) {
  const cells = headings.map((each) => (typeof each === "string" ? element("th", { scope: "col" }, each) : each));
  const table = element("table", {}, element("thead", {}, element("tr", {}, ...cells)));
  for (const body of bodies) table.append(body);
  return element("div", { class: "scroller", role: "region", "aria-label": label, tabindex: "0" }, table);
}

/**
 * @param {string} label
 * @param {string[]} headings
 * @param {Child[][]} rows
 */
function plainTable(label, headings, rows) {
  return scrollingTable(label, headings, [element("tbody", {}, ...rows.map(tableRow))]);
}
