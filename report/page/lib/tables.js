// Plain tables of text and numbers.

/**
 * Wraps a table so that it can scroll sideways on a narrow screen.
 * @param {string} label
 * @param {Node} table
 */
function scroller(label, table) {
  return element("div", { class: "scroller", role: "region", "aria-label": label, tabindex: "0" }, table);
}

/** @param {string[]} headings */
function tableHead(headings) {
  const cells = headings.map((text) => element("th", { scope: "col" }, text));
  return element("thead", {}, element("tr", {}, ...cells));
}

/** @param {Child[]} cells */
function tableRow(cells) {
  return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
}

/**
 * @param {string} label The table's name for screen readers.
 * @param {string[]} headings
 * @param {Child[][]} rows
 */
function plainTable(label, headings, rows) {
  const body = element("tbody", {}, ...rows.map(tableRow));
  return scroller(label, element("table", {}, tableHead(headings), body));
}
