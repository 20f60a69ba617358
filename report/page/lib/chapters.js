// Draws the chapters as tabs, with a bar that stays at the top of the window. The bar has buttons instead of
// links, because following a link to a fragment reloads or leaves a page that is an iframe's srcdoc.

/**
 * @typedef {object} Chapter
 * @property {string} label The text of the chapter's tab.
 * @property {HTMLElement[]} sections
 */

/** @type {{node: HTMLElement, tab: HTMLElement}[]} The last tab shows every chapter, and has no chapter of its own. */
const drawnChapters = [];
let selectedChapter = 0;

/**
 * @param {Chapter} chapter
 * @param {number} index
 */
function drawChapter({ label, sections }, index) {
  const node = element("div", { class: "chapter", role: "tabpanel", "aria-label": label },
    index > 0 && element("p", { class: "chapter-title", "aria-hidden": "true" }, label), ...sections);
  const tab = button(label, () => selectChapter(index));
  tab.setAttribute("role", "tab");
  return { node, tab };
}

/** Hides the tabs that have nothing to show for the selected rank, and every chapter but the selected one. */
function showChapters() {
  const all = drawnChapters.length - 1;
  for (const { node, tab } of drawnChapters.slice(0, all)) {
    tab.hidden = node.querySelector(".slot:not(:empty)") === null;
    node.hidden = tab.hidden;
  }
  const shown = drawnChapters[selectedChapter].tab.hidden ? 0 : selectedChapter;
  drawnChapters.forEach(({ node, tab }, index) => {
    tab.setAttribute("aria-selected", String(index === shown));
    tab.tabIndex = index === shown ? 0 : -1;
    node.classList.toggle("unselected", index !== shown && shown !== all);
  });
  document.body.classList.toggle("all-chapters", shown === all);
}

/** @param {number} index */
function selectChapter(index) {
  selectedChapter = index;
  showChapters();
  scrollTo(0, 0);
}

/**
 * Selects the tab that holds a node, unless the node is already shown.
 * @param {HTMLElement} inner
 */
function revealChapterOf(inner) {
  const index = drawnChapters.findIndex(({ node }) => node.contains(inner) && node.classList.contains("unselected"));
  if (index >= 0) selectChapter(index);
}

/** @param {KeyboardEvent} event */
function moveAmongTabs(event) {
  const tabs = drawnChapters.map(({ tab }) => tab).filter((tab) => !tab.hidden);
  const at = tabs.findIndex((tab) => tab === event.target);
  const to = new Map([["ArrowLeft", at - 1], ["ArrowRight", at + 1], ["Home", 0], ["End", -1]]).get(event.key);
  if (to === undefined) return;
  event.preventDefault();
  const next = tabs[(to + tabs.length) % tabs.length];
  next.focus();
  next.click();
}

/**
 * @param {HTMLElement} heading
 * @param {HTMLElement} rankPicker Goes in the bar, because the rank affects most chapters.
 * @param {Chapter[]} chapters
 */
function drawPage(heading, rankPicker, chapters) {
  drawnChapters.push(...[...chapters, { label: "All", sections: [] }].map(drawChapter));
  const tabs = element("div", { class: "entries", role: "tablist" }, ...drawnChapters.map(({ tab }) => tab));
  tabs.addEventListener("keydown", moveAmongTabs);
  const [main] = document.getElementsByTagName("main");
  main.append(heading, element("nav", { "aria-label": "Chapters" }, tabs, rankPicker),
    ...drawnChapters.slice(0, -1).map(({ node }) => node));
  showChapters();
  rankListeners.push(showChapters);
}
