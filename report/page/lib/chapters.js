// Groups the sections into chapters, and keeps a bar of them in sight. Its entries are buttons, since a link
// to a fragment reloads or leaves a page that was put in a frame as text.

/** Each runs from its first section to the next one's. */
const CHAPTERS = [
  { label: "Verdict", title: "", first: "verdict" },
  { label: "Time", title: "Where the time goes", first: "tiles" },
  { label: "Ranks", title: "Across the ranks", first: "ranks" },
  { label: "Timeline", title: "What ran when", first: "timeline" },
  { label: "Code", title: "Your code", first: "lines" },
  { label: "Compute", title: "Arithmetic and compiling", first: "flops" },
  { label: "Memory", title: "Memory", first: "memory" },
  { label: "Tables", title: "Everything recorded", first: "operator-table" },
  { label: "Trace", title: "The whole trace", first: "trace" },
];

/** @type {{node: HTMLElement, entry: HTMLElement}[]} */
const chapters = [];
const chapterEntries = element("div", { class: "entries" });
const chapterBar = element("nav", { "aria-label": "Chapters" }, chapterEntries);

/** @param {{label: string, title: string}} chapter */
function beginChapter({ label, title }) {
  const node = element("div",
    { class: "chapter", role: "group", "aria-label": title || label, tabindex: "-1" },
    title !== "" && element("p", { class: "chapter-title", "aria-hidden": "true" }, title));
  const entry = button(label, () => {
    node.scrollIntoView();
    node.focus({ preventScroll: true });
    markChapter(node);
  });
  chapterEntries.append(entry);
  document.getElementsByTagName("main")[0].append(...(chapters.length === 0 ? [chapterBar] : []), node);
  chapters.push({ node, entry });
  markChapter(chapters[0].node);
}

/** @param {HTMLElement} slot */
function placeSection(slot) {
  const begun = CHAPTERS.find((chapter) => chapter.first === slot.id);
  if (begun) beginChapter(begun);
  const last = chapters[chapters.length - 1];
  // The choice of rank bears on every chapter, so it stays in sight too.
  if (slot.id === "rank-picker") chapterBar.append(slot);
  else (last ? last.node : document.getElementsByTagName("main")[0]).append(slot);
}

function hideEmptyChapters() {
  for (const { node, entry } of chapters) {
    node.hidden = entry.hidden = node.querySelector(".slot:not(:empty)") === null;
  }
}

/** @param {HTMLElement} current */
function markChapter(current) {
  for (const { node, entry } of chapters) entry.setAttribute("aria-current", String(node === current));
}

addEventListener("scroll", () => {
  const inSight = chapters.map(({ node }) => node)
    .filter((node) => !node.hidden && node.getBoundingClientRect().top < innerHeight);
  const reached = inSight.filter((node) => node.getBoundingClientRect().top < 120);
  // The last chapters may be too short to reach the top.
  const atEnd = scrollY > 0 && scrollY + innerHeight >= document.documentElement.scrollHeight - 2;
  const last = inSight.find((node) => node === document.activeElement) || inSight[inSight.length - 1];
  markChapter(atEnd ? last : reached.pop() || chapters[0].node);
}, { passive: true });
