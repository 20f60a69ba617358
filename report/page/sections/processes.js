// The processes of one rank, and how each of their threads spent its time.

const processTableState = { open: false };

/** @param {ProcessRow} process */
function processTableGroup(process) {
  const group = element("tbody", {},
    element("tr", {}, element("th", { scope: "rowgroup", colspan: "4" },
      `${process.main ? "Process" : "Helper process"} ${process.pid}`,
      element("span", { class: hasDied(process) ? "tag alarm" : "tag" }, processState(process)),
      element("p", { class: "caption" }, nameText(process.command)))));
  for (const thread of process.threads) {
    const cells = [
      threadLabel(thread),
      formatCount(thread.spans),
      formatTime(thread.operator_us),
      formatTime(thread.outside_us),
    ];
    group.append(element("tr", {}, ...cells.map((cell) => element("td", {}, cell))));
  }
  return group;
}

/** @param {ProcessRow[]} processes */
function processTable(processes) {
  const labels = ["Thread", "Spans", "In operators", "Outside"];
  const table = element("table", {},
    element("thead", {}, element("tr", {}, ...labels.map((text) => element("th", { scope: "col" }, text)))));
  for (const process of processes) table.append(processTableGroup(process));
  return scroller("Processes and threads", table);
}

rankSection("processes", (rank) => {
  const processes = rowsOfRank(summary.processes, rank).sort((a, b) => Number(b.main) - Number(a.main));
  if (processes.length === 0) return null;
  return foldingCard("Processes and threads", counted(rank.process_count, "process", "processes"),
    processTableState, () => processTable(processes));
});
