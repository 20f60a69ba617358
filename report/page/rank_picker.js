// Chooses the rank that the sections below it describe.

runSection("rank-picker", () => {
  if (summary.ranks.length < 2) return null;
  const picker = element("select", { id: "rank" });
  for (const rank of summary.ranks) {
    picker.append(element("option", {}, `${rank.rank} · ${rank.host || UNKNOWN} · pid ${rank.pid}`));
  }
  picker.addEventListener("change", () => showRank(summary.ranks[picker.selectedIndex]));
  return element("div", { class: "controls" }, element("label", { for: "rank" }, "Rank"), picker);
});
