// The page's data, the selected rank, and the two kinds of section. A section must not measure the layout
// while it is built, or use browser storage, because the page may load in a hidden, sandboxed iframe.

/** @type {Summary} */
const summary = JSON.parse(embeddedText("summary-json"));

/** @type {(() => void)[]} Called in order whenever another rank is selected. */
const rankListeners = [];

/** @type {RankRow | undefined} */
let shownRank = summary.ranks[0];

/** @param {string} id */
function embeddedText(id) {
  const node = document.getElementById(id);
  return (node && node.textContent) || "";
}

/**
 * @param {HTMLElement} slot
 * @param {() => Node | null} build Returns null if the section has nothing to show.
 */
function drawSection(slot, build) {
  try {
    const content = build();
    slot.replaceChildren(...(content ? [content] : []));
  } catch (error) {
    // An error in one section must not keep the other sections from being drawn.
    console.error(error);
    slot.replaceChildren(card("This section could not be drawn", `${slot.id}: ${error}`));
  }
  return slot;
}

/**
 * A section about the whole run, which is drawn once.
 * @param {string} id
 * @param {() => Node | null} build
 */
function runSection(id, build) {
  return drawSection(element("div", { id, class: "slot" }), build);
}

/**
 * A section about the selected rank, which is drawn again whenever another rank is selected.
 * @param {string} id
 * @param {(rank: RankRow) => Node | null} build
 */
function rankSection(id, build) {
  const buildForRank = () => (shownRank ? build(shownRank) : null);
  const slot = runSection(id, buildForRank);
  rankListeners.push(() => drawSection(slot, buildForRank));
  return slot;
}

/** @param {RankRow} rank */
function showRank(rank) {
  shownRank = rank;
  for (const listener of rankListeners) listener();
}

/**
 * @template {{rank: number}} Row
 * @param {Row[]} rows
 * @param {RankRow} rank
 */
function rowsOfRank(rows, rank) {
  return rows.filter((row) => row.rank === rank.rank);
}
