// Warnings about the recording, which the reader should see before trusting the numbers.

function noticesSection() {
  const notices = summary.notices.slice();
  if (summary.ranks.length === 0 && notices.length === 0) notices.push("Nothing was recorded.");
  if (notices.length === 0) return null;
  return element("section", { class: "card callout warning" },
    element("h2", {}, notices.length === 1 ? "Notice" : "Notices"),
    sentenceList(notices));
}
