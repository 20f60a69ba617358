// The menu that selects which rank the per-rank sections describe.

function rankPickerSection() {
  if (summary.ranks.length < 2) return null;
  const ranks = summary.ranks.filter((_, position) => summary.rank_comparison[position].detailed);
  const picker = element("select", { id: "rank" });
  for (const rank of ranks) {
    picker.append(element("option", {}, `${rank.rank} · ${rank.host || UNKNOWN} · pid ${rank.pid}`));
  }
  picker.addEventListener("change", () => showRank(ranks[picker.selectedIndex]));
  // A finding's "Show on the timeline" button can also select a rank.
  rankListeners.push(() => {
    picker.selectedIndex = ranks.findIndex((rank) => rank === shownRank);
  });
  return element("div", { class: "controls" }, element("label", { for: "rank" }, "Rank"), picker);
}
