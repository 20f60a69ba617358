// Chooses the rank that the sections below it describe.

function rankPickerSection() {
  if (summary.ranks.length < 2) return null;
  const ranks = summary.ranks.filter((_, position) => summary.rank_comparison[position].detailed);
  const picker = element("select", { id: "rank" });
  for (const rank of ranks) {
    picker.append(element("option", {}, `${rank.rank} · ${rank.host || UNKNOWN} · pid ${rank.pid}`));
  }
  picker.addEventListener("change", () => showRank(ranks[picker.selectedIndex]));
  // Other sections may choose a rank too.
  rankListeners.push(() => {
    picker.selectedIndex = ranks.findIndex((rank) => rank === shownRank);
  });
  return element("div", { class: "controls" }, element("label", { for: "rank" }, "Rank"), picker);
}
