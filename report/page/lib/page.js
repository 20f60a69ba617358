// The page is a column of sections. Each has a script that calls runSection or rankSection, and they
// appear in the order of scripts.txt, under the chapters of chapters.js. No section relies on the layout that
// it finds at loading, or uses storage, since the page may be loaded in a hidden tab of a sandboxed frame.

/** @type {Summary} */
const summary = JSON.parse(embeddedText("summary-json"));

/** @type {(() => void)[]} */
const rankRedraws = [];

/** @type {RankRow | undefined} */
let shownRank = summary.ranks[0];

/** @param {string} id */
function embeddedText(id) {
  const holder = document.getElementById(id);
  return (holder && holder.textContent) || "";
}

/**
 * Adds a section about the whole run, drawn once.
 * @param {string} id
 * @param {() => Node | null} build Gives null if there is nothing to show.
 * @returns {() => void} Draws it again.
 */
function runSection(id, build) {
  const slot = element("div", { id, class: "slot" });
  placeSection(slot);
  const draw = () => {
    try {
      const content = build();
      slot.replaceChildren(...(content ? [content] : []));
    } catch (error) {
      // One faulty section must not cost the reader the others.
      console.error(error);
      slot.replaceChildren(card("This section could not be drawn", `${id}: ${error}`));
    }
    hideEmptyChapters();
  };
  draw();
  return draw;
}

/**
 * Adds a section about one rank, drawn again whenever another is picked.
 * @param {string} id
 * @param {(rank: RankRow) => Node | null} build
 */
function rankSection(id, build) {
  rankRedraws.push(runSection(id, () => (shownRank ? build(shownRank) : null)));
}

/** @param {RankRow} rank */
function showRank(rank) {
  shownRank = rank;
  for (const redraw of rankRedraws) redraw();
}

/**
 * @template {{rank: number}} Row
 * @param {Row[]} rows
 * @param {RankRow} rank
 */
function rowsOfRank(rows, rank) {
  return rows.filter((row) => row.rank === rank.rank);
}
