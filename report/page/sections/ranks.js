// The ranks side by side, their collectives, and their hosts' clocks.

const RANKS_SHOWN = 16;

/** @param {ComparedRank} row */
function rankParts(row) {
  const each = (/** @type {Figure} */ time) => ratio(time, row.steps || 1);
  const own = Math.max(0, (row.dur_us || 0) - (row.waiting_us || 0) - (row.transfer_us || 0));
  return [
    { label: "Its own work", time: each(own), look: "compute" },
    { label: "Exposed transfer", time: each(row.transfer_us), look: "communication" },
    { label: "Waiting for other ranks", time: each(row.waiting_us), look: "outside" },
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
      ...parts.map((part) => bar(ratio(part.time, longest), part.look))));
  return [label, formatTime(rank.loop && rank.loop.median_us), formatTime(parts[2].time),
    formatTime(parts[1].time), formatPercent(ratio(row.last_arrivals, row.collectives))];
}

function comparisonCard() {
  const rows = summary.rank_comparison;
  const compared = rows.find((row) => row.waiting_us !== null);
  const detailed = rows.filter((row) => row.detailed).length;
  if (!compared && detailed === rows.length && summary.ranks.every((rank) => !rank.loop)) return null;
  const longest = rows.reduce((most, row) =>
    Math.max(most, row.waiting_us === null ? 0 : sum(rankParts(row).map((part) => part.time)) || 0), 0);
  const all = rows.map((_, position) => position);
  const latest = [...all].sort((a, b) => compareFigures(rows[a].waiting_us, rows[b].waiting_us, false));
  const headings = ["Rank", "Median step", "Waiting", "Transfer", "Arrives last"].slice(0, compared ? 5 : 2);
  const table = (/** @type {number[]} */ positions) => plainTable("Ranks", headings,
    positions.map((position) => comparedRankCells(position, longest).slice(0, headings.length)));
  const clipped = all.length > RANKS_SHOWN;
  const holder = element("div", {}, table(clipped ? latest.slice(0, RANKS_SHOWN) : all));
  if (clipped) {
    holder.append(element("footer", { class: "controls" },
      element("span", { class: "caption" }, `The ${compared ? "least waiting" : "first"} ${RANKS_SHOWN}.`),
      button(`Show all ${formatCount(all.length)}`, () => {
        const whole = table(all);
        holder.replaceChildren(whole);
        whole.focus({ preventScroll: true });
      })));
  }
  const note = detailed === rows.length ? ""
    : ` The rest of this page has ${detailed} of the ${formatCount(rows.length)} ranks: the first, and ` +
      "those that findings are about. summary.json has them all.";
  if (!compared) return card("Ranks", `No collectives were matched, so waiting is not known.${note}`, holder);
  const basis = compared.steps ? `Per step, over ${counted(compared.steps, "step")}` : "In all";
  return card("Ranks",
    `${basis}. A rank that waits little is one that the others wait for. ` +
    `Time hidden behind compute is left out.${note}`,
    holder,
    element("ul", { class: "legend" }, ...rankParts(compared).map((part) =>
      element("li", {}, element("span", { class: `swatch ${part.look}` }), part.label))));
}

function collectivesCard() {
  const rows = summary.collectives;
  const matched = rows.some((row) => row.mean_waiting_us !== null);
  const grouped = new Set(rows.map((row) => row.group)).size > 1;
  return foldingCard("Collectives",
    matched ? "Means per call. A transfer lasts as long as the call does on the last rank to arrive."
      : "Means per call, with any waiting for other ranks.",
    () => plainTable("Collectives", ["Collective", "Size", "Transfer", "Exposed", "Waiting", "Bandwidth"],
      rows.map((row) => [
        element("span", {}, nameText(row.name),
          grouped && row.group !== null &&
            element("span", { class: "tag" }, "group ", nameText(row.group, 24))),
        formatBytes(row.bytes), formatTime(row.mean_us), formatTime(row.mean_exposed_us),
        formatTime(row.mean_waiting_us),
        formatPerSecond(row.bytes_per_s, SIZE_UNITS)])),
    summary.ranks.length === 1 && rows.length <= 8);
}

function clocksCard() {
  const signed = (/** @type {Figure} */ time) =>
    (time ? (time < 0 ? "\u2212" : "+") + formatTime(Math.abs(time)) : formatTime(time));
  return foldingCard("Clocks",
    `What the merged trace adds to the times of ${counted(summary.clocks.length, "host")}, so that their ` +
    "collectives end together.",
    () => plainTable("Clocks", ["Host", "Ranks", "Offset", "Spread", "Collectives"],
      summary.clocks.map((row) => [nameText(row.host), formatCount(row.ranks.length), signed(row.offset_us),
        formatTime(row.spread_us), row.collectives ? formatCount(row.collectives) : UNKNOWN])));
}

function ranksSection() {
  const cards = [
    summary.ranks.length > 1 && comparisonCard(),
    summary.collectives.length > 0 && collectivesCard(),
    summary.clocks.length > 0 && clocksCard(),
  ];
  return cards.some(Boolean) ? cardColumn(...cards) : null;
}
