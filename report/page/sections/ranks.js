// Compares the ranks, and lists their collectives and the offsets between their hosts' clocks.

const RANKS_SHOWN = 16;

/** @param {ComparedRank} row */
function rankParts(row) {
  const perStep = (/** @type {Stat} */ time) => ratio(time, row.steps || 1);
  const own = Math.max(0, (row.dur_us || 0) - (row.waiting_us || 0) - (row.transfer_us || 0));
  return [
    { label: "The rank's own work", time: perStep(own), className: "compute" },
    { label: "Transferring data", time: perStep(row.transfer_us), className: "communication" },
    { label: "Waiting for other ranks", time: perStep(row.waiting_us), className: "outside" },
  ];
}

/**
 * @param {number} position
 * @param {number} longest
 */
function comparedRankCells(position, longest) {
  const [rank, row] = [summary.ranks[position], summary.rank_comparison[position]];
  const parts = rankParts(row);
  const label = element("div", { class: "rank-row" },
    element("span", {}, `Rank ${rank.rank}`,
      row.straggler && element("span", { class: "tag warning" }, "straggler"),
      summary.clocks.length > 0 && element("span", { class: "tag" }, nameText(rank.host, 24))),
    row.waiting_us !== null && element("span", { class: "track" },
      ...parts.map((part) => bar(ratio(part.time, longest), part.className))));
  return [label, formatTime(rank.loop && rank.loop.median_us), formatTime(parts[2].time),
    formatTime(parts[1].time), formatPercent(ratio(row.last_arrivals, row.collectives))];
}

function comparisonCard() {
  const rows = summary.rank_comparison;
  const compared = rows.find((row) => row.waiting_us !== null);
  const detailed = rows.filter((row) => row.detailed).length;
  if (!compared && detailed === rows.length && summary.ranks.every((rank) => !rank.loop)) return null;
  const longest = rows.reduce((max, row) =>
    Math.max(max, row.waiting_us === null ? 0 : sum(rankParts(row).map((part) => part.time)) || 0), 0);
  const all = rows.map((_, position) => position);
  const leastWaiting = [...all].sort((a, b) => compareStats(rows[a].waiting_us, rows[b].waiting_us, false));
  const headings = ["Rank", "Median step", "Waiting", "Transfer", "Arrives last"].slice(0, compared ? 5 : 2);
  const table = (/** @type {number[]} */ positions) => plainTable("Ranks", headings,
    positions.map((position) => comparedRankCells(position, longest).slice(0, headings.length)));
  const clipped = all.length > RANKS_SHOWN;
  const container = element("div", {}, table(clipped ? leastWaiting.slice(0, RANKS_SHOWN) : all));
  if (clipped) {
    container.append(element("footer", { class: "controls" },
      element("span", { class: "caption" },
        `Showing the ${RANKS_SHOWN} ranks that ${compared ? "wait least" : "come first"}.`),
      button(`Show all ${formatCount(all.length)}`, () => {
        const whole = table(all);
        container.replaceChildren(whole);
        whole.focus({ preventScroll: true });
      })));
  }
  const note = detailed === rows.length ? ""
    : ` The other sections cover ${detailed} of the ${formatCount(rows.length)} ranks: the first few, and ` +
      "the ranks that the findings name. summary.json covers every rank.";
  const unmatched = "No collectives could be matched across the ranks, so their waiting time is unknown.";
  if (!compared) return card("Ranks", unmatched + note, container);
  const basis = compared.steps ? `per step, averaged over ${counted(compared.steps, "step")}` : "totals";
  return card("Ranks",
    `Times are ${basis}, and exclude communication that overlaps compute. ` +
    `The rank that waits least is the rank that the others wait for.${note}`,
    container,
    legend(rankParts(compared).map((part) => legendEntry(part.className, part.label))));
}

function collectivesCard() {
  const rows = summary.collectives;
  const matched = rows.some((row) => row.mean_waiting_us !== null);
  const grouped = new Set(rows.map((row) => row.group)).size > 1;
  return collapsibleCard("Collectives",
    `Means per call. Transfer ${matched ? "is the call's duration on the last rank to arrive"
      : "includes any waiting for other ranks"}. Exposed is the part that compute does not overlap. ` +
    "Bandwidth is size divided by transfer time. Bus bandwidth is the rate to compare with the link's.",
    () => plainTable("Collectives",
      ["Collective", "Size", "Transfer", "Exposed", "Waiting", "Bandwidth", "Bus bandwidth"],
      rows.map((row) => [
        element("span", {}, nameText(row.name),
          grouped && row.group !== null && element("span", { class: "tag" }, "group ", nameText(row.group, 24))),
        formatBytes(row.bytes), formatTime(row.mean_us), formatTime(row.mean_exposed_us),
        formatTime(row.mean_waiting_us),
        formatPerSecond(row.bytes_per_s, SIZE_UNITS), formatPerSecond(row.bus_bytes_per_s, SIZE_UNITS)])),
    summary.ranks.length === 1 && rows.length <= 8);
}

function clocksCard() {
  const signed = (/** @type {Stat} */ time) =>
    (time ? (time < 0 ? "\u2212" : "+") + formatTime(Math.abs(time)) : formatTime(time));
  return collapsibleCard("Clocks",
    `The merged trace shifts the clocks of ${counted(summary.clocks.length, "host")} by these offsets, ` +
    "so that each collective ends at the same time on every host.",
    () => plainTable("Clocks", ["Host", "Ranks", "Offset", "Uncertainty", "Collectives compared"],
      summary.clocks.map((row) => [nameText(row.host), formatCount(row.ranks.length), signed(row.offset_us),
        formatTime(row.spread_us), row.collectives ? formatCount(row.collectives) : UNKNOWN])));
}

function ranksSection() {
  const cards = [
    summary.compared_steps.length > 0 && heatMapCard(),
    summary.hosts.length > 0 && hostsCard(),
    summary.stages.length > 0 && stagesCard(),
    summary.ranks.length > 1 && comparisonCard(),
    summary.collectives.length > 0 && collectivesCard(),
    summary.clocks.length > 0 && clocksCard(),
  ];
  return cards.some(Boolean) ? cardColumn(...cards) : null;
}
