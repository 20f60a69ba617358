// What the reader should know before trusting the figures.

function noticesSection() {
  const notices = summary.notices.slice();
  if (summary.ranks.length === 0 && notices.length === 0) notices.push("Nothing was recorded.");
  if (notices.length === 0) return null;
  return element("section", { class: "card callout warning" },
    element("h2", {}, notices.length === 1 ? "Notice" : "Notices"),
    element("ul", {}, ...notices.map((notice) => element("li", {}, ...visibleText(notice)))));
}
