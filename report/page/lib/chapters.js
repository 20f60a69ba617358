// Draws the chapters, and the navigation bar that stays at the top of the window. The bar has buttons instead
// of links, because following a link to a fragment reloads or leaves a page that is an iframe's srcdoc.

/**
 * @typedef {object} Chapter
 * @property {string} label The text of the chapter's button in the navigation bar.
 * @property {string} title The heading above the chapter's sections, or "" for none.
 * @property {HTMLElement[]} sections
 */

/** @type {{node: HTMLElement, navButton: HTMLElement}[]} */
const drawnChapters = [];

/** @param {Chapter} chapter */
function drawChapter({ label, title, sections }) {
  const node = element("div",
    { class: "chapter", role: "group", "aria-label": title || label, tabindex: "-1" },
    title !== "" && element("p", { class: "chapter-title", "aria-hidden": "true" }, title), ...sections);
  const navButton = button(label, () => {
    node.scrollIntoView();
    node.focus({ preventScroll: true });
    markCurrentChapter(node);
  });
  return { node, navButton };
}

function hideEmptyChapters() {
  for (const { node, navButton } of drawnChapters) {
    node.hidden = navButton.hidden = node.querySelector(".slot:not(:empty)") === null;
  }
}

/** @param {HTMLElement} current */
function markCurrentChapter(current) {
  for (const { node, navButton } of drawnChapters) {
    navButton.setAttribute("aria-current", String(node === current));
  }
}

function markChapterInView() {
  const inView = drawnChapters.map(({ node }) => node)
    .filter((node) => !node.hidden && node.getBoundingClientRect().top < innerHeight);
  const reached = inView.filter((node) => node.getBoundingClientRect().top < 120);
  // The last chapters may be too short to scroll to the top of the window.
  const atEnd = scrollY > 0 && scrollY + innerHeight >= document.documentElement.scrollHeight - 2;
  const last = inView.find((node) => node === document.activeElement) || inView[inView.length - 1];
  markCurrentChapter(atEnd ? last : reached.pop() || drawnChapters[0].node);
}

/**
 * @param {HTMLElement} heading
 * @param {HTMLElement} rankPicker Goes in the navigation bar, because the rank affects most chapters.
 * @param {Chapter[]} chapters
 */
function drawPage(heading, rankPicker, chapters) {
  drawnChapters.push(...chapters.map(drawChapter));
  const navigation = element("nav", { "aria-label": "Chapters" },
    element("div", { class: "entries" }, ...drawnChapters.map(({ navButton }) => navButton)), rankPicker);
  const [main] = document.getElementsByTagName("main");
  main.append(heading, navigation, ...drawnChapters.map(({ node }) => node));
  hideEmptyChapters();
  rankListeners.push(hideEmptyChapters);
  markCurrentChapter(drawnChapters[0].node);
  addEventListener("scroll", markChapterInView, { passive: true });
}
