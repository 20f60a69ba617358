// Lists the processes of one rank, and how each of their threads spent its time.

/** @param {ProcessRow} process */
function processTableGroup(process) {
  const group = element("tbody", {},
    element("tr", {}, element("th", { scope: "rowgroup", colspan: "4" },
      `${process.main ? "Process" : "Helper process"} ${process.pid}`,
      element("span", { class: hasDied(process) ? "tag alarm" : "tag" }, processState(process)),
      element("p", { class: "caption" }, nameText(process.command)))));
  for (const thread of process.threads) {
    const times = [thread.operator_us, thread.outside_us].map(formatTime);
    group.append(tableRow([threadLabel(thread), formatCount(thread.spans), ...times]));
  }
  return group;
}

/** @param {RankRow} rank */
function processesSection(rank) {
  const processes = rowsOfRank(summary.processes, rank).sort((a, b) => Number(b.main) - Number(a.main));
  if (processes.length === 0) return null;
  return collapsibleCard("Processes and threads", counted(rank.process_count, "process", "processes"),
    () => scrollingTable("Processes and threads", ["Thread", "Spans", "In operators", "Outside operators"],
      processes.map(processTableGroup)));
}
