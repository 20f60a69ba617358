// What the Python samples show: where the loop's thread spent its time, and the lines outside operators.

const HOST_LINES_SHOWN = 10;

/** @type {{key: "running_us" | "blocked_us" | "gil_us" | "core_us", className: string, label: string}[]} */
const THREAD_STATES = [
  { key: "running_us", className: "running", label: "Running" },
  { key: "blocked_us", className: "blocked", label: "Blocked" },
  { key: "gil_us", className: "gil", label: "Waiting for the GIL" },
  { key: "core_us", className: "core", label: "Waiting for a core" },
];

/** @param {RankRow} rank */
function causesSection({ sampling, cpu }) {
  const causes = sampling ? sampling.causes.filter((cause) => cause.total_us > 0) : [];
  if (!sampling || causes.length === 0) return null;
  const { collections } = sampling;
  return card("Where the loop's time goes",
    `From samples of the loop's thread over ${formatTime(sampling.loop_us)}. ` +
      "Start-up, warm-up and validation are left out.",
    topBars(causes.map(({ name, total_us: time }) => ({ label: () => element("span", {}, capitalised(name)), time })),
      "other cause"),
    element("dl", { class: "facts" },
      fact("Samples",
        formatCount(sampling.samples) + (sampling.dropped ? ` (${formatCount(sampling.dropped)} dropped)` : "")),
      collections.length > 0 && fact("Garbage collections in the run",
        `${formatCount(sum(collections.map((each) => each.count)))}, ` +
          `taking ${formatTime(sum(collections.map((each) => each.total_us)))}`),
      cpu && fact("Cores", formatCount(cpu.cores) + (cpu.quota_cores ? ` (quota: ${cpu.quota_cores})` : "")),
      cpu && fact("Threads", formatCount(cpu.threads))));
}

/**
 * @param {HostLine} row
 * @param {number} time
 * @param {number} longest
 * @param {Stat} whole
 */
function hostLineRow(row, time, longest, whole) {
  const states = THREAD_STATES.filter(({ key }) => row[key]);
  return element("div", { class: "line-row" },
    element("span", { class: "line-label" },
      element("span", {}, row.previous && element("span", {}, "from ", frameLabel(row.previous), " to "),
        frameLabel(row),
        row.thread !== "loop" &&
          element("span", { class: "tag" }, row.thread === "worker" ? "worker" : "other thread")),
      row.source ? element("code", {}, ...visibleText(row.source.trim())) : null,
      row.library && libraryLabel(row.library)),
    element("span", { class: "track" }, ...(states.length === 0 ? [bar(time / longest)]
      : states.map(({ key, className }) => bar(((ratio(row[key], row.total_us) || 0) * time) / longest, className)))),
    element("span", { class: "stat" }, formatTime(time)),
    element("span", { class: "stat muted" }, formatPercent(ratio(time, whole))));
}

/** @param {RankRow} rank */
function hostLinesSection(rank) {
  const all = rowsOfRank(summary.host_lines, rank);
  if (all.length === 0) return null;
  const scopes = [
    { label: "In the loop", time: (/** @type {HostLine} */ row) => row.loop_us,
      whole: rank.sampling && rank.sampling.loop_us },
    { label: "In the whole run", time: (/** @type {HostLine} */ row) => row.total_us,
      whole: rank.run && rank.run.total_us },
  ].filter(({ time }) => all.some(time));
  const picker = element("select", { "aria-label": "Time covered by the lines outside operators" },
    ...scopes.map(({ label }) => element("option", {}, label)));
  const list = element("div");
  let shown = HOST_LINES_SHOWN;
  const more = button("Show more", () => {
    shown *= 2;
    draw();
  });

  function draw() {
    const { time, whole } = scopes[picker.selectedIndex];
    const rows = all.filter(time).sort((a, b) => time(b) - time(a));
    list.replaceChildren(...rows.slice(0, shown).map((row) =>
      hostLineRow(row, time(row), time(rows[0]), rank.sampling ? whole : rank.recorded_us)));
    more.hidden = rows.length <= shown;
  }

  // A job whose loop is short has most of its samples in its start-up.
  if (summary.findings.some((finding) => finding.id === "slow-start")) picker.selectedIndex = scopes.length - 1;
  picker.addEventListener("change", draw);
  draw();
  const states = THREAD_STATES.filter(({ key }) => all.some((row) => row[key]));
  const node = card("Lines outside operators",
    rank.sampling
      ? "Wall time by your line, summed over threads and workers, so the shares can add up to more than 100%."
      : "The gaps between operators in the recorded windows, by the lines on either side.",
    list, element("footer", { class: "controls" },
      legend(states.map(({ className, label }) => legendEntry(className, label))), more));
  node.classList.add("has-metrics");
  node.children[0].append(picker);
  return node;
}
