// The findings, largest saving first. A run without findings is called healthy only if enough was recorded
// to check it, and the section then names the checks that did not apply.

const OPEN_FINDINGS = 3;
const RANKS_NAMED = 8;

/** @param {Finding} finding */
function rankOfFinding(finding) {
  return summary.ranks.find((rank) => rank.rank === finding.rank);
}

/** @param {Finding} finding */
function findingSaving(finding) {
  if (finding.recoverable_us === null) return null;
  const recurs = finding.step_recoverable_us !== null;
  const share = finding.step_share;
  return element("span", { class: "saving" },
    element("span", { class: "caption" }, "Fixing this would save about "),
    element("span", {},
      element("strong", {}, formatTime(recurs ? finding.step_recoverable_us : finding.recoverable_us)),
      element("span", { class: "caption" }, recurs ? " per step " : " over the run")),
    finding.low_us !== null &&
      element("span", { class: "caption" }, `between ${formatTime(finding.low_us)} and ${formatTime(finding.high_us)}`),
    share !== null && element("span", { class: "track" }, bar(share)),
    recurs && element("span", { class: "caption" },
      share !== null && `${Math.round(100 * share)}% of a step, or `,
      `${formatTime(finding.recoverable_us)} over the run`));
}

/** @param {Finding} finding */
function findingTags(finding) {
  const others = finding.other_ranks;
  const tags = [
    finding.id,
    (summary.ranks.length > 1 || finding.rank !== 0) && `rank ${finding.rank}`,
    others.length > RANKS_NAMED && `also ${counted(others.length, "other rank")}`,
    others.length > 0 && others.length <= RANKS_NAMED &&
      `also ${others.length > 1 ? "ranks" : "rank"} ${others.join(", ")}`,
    finding.step !== null && `step ${formatCount(finding.step)}`,
  ];
  return element("span", { class: "tags" }, ...tags.map((tag) => tag && element("span", { class: "tag" }, tag)));
}

/** @param {Finding} finding */
function findingLine(finding) {
  const { file } = finding;
  if (file === null) return null;
  return element("div", { class: "finding-line" },
    element("p", {}, frameLabel({ ...finding, file })),
    finding.source ? element("code", {}, ...visibleText(finding.source.trim())) : null,
    finding.library && element("p", {}, libraryLabel(finding.library)));
}

/**
 * @param {Finding} finding
 * @param {number} index
 * @param {FindingPlace | null | undefined} place
 */
function findingCard(finding, index, place) {
  const rank = rankOfFinding(finding);
  const link = place && rank ? button("Show on the timeline", () => {
    if (shownRank !== rank) showRank(rank);
    showFinding(place, finding.title);
  }, "small") : null;
  const node = element("details", { class: `finding ${finding.id === "unfinished" ? "alarm" : "info"}` },
    element("summary", {},
      element("span", { class: "number" }, String(index + 1)),
      element("span", {}, element("h3", {}, ...textWithCode(finding.title)), findingTags(finding)),
      findingSaving(finding)),
    element("div", { class: "finding-body" },
      element("div", {},
        sentenceList(finding.evidence),
        findingLine(finding)),
      element("div", {},
        finding.fix !== "" &&
          element("p", { class: "fix" }, element("strong", {}, "Fix "), ...textWithCode(finding.fix)),
        link)));
  node.open = index < OPEN_FINDINGS;
  return node;
}

/** Says why a lack of findings does not show that the run is healthy, or returns null if it does. */
function reasonForNoVerdict() {
  if (summary.processes.some(hasDied)) return "A process did not finish. The details are below.";
  if (!summary.ops.some((op) => op.kind === "operator") && summary.kernels.length === 0) {
    return "No operator was recorded, so the run could not be checked for problems.";
  }
  const hasRecordedStep = summary.steps.some((step) => step.recorded && !step.warmup);
  if (summary.ranks.some((rank) => rank.loop) && !hasRecordedStep) {
    return "No step after warm-up was recorded in full, so the run could not be checked for problems.";
  }
  return null;
}

/** Says what limits the first rank's speed. */
function boundSentence() {
  const bound = summary.ranks.length > 0 && summary.ranks[0].bound;
  return bound ? element("p", { class: "bound" }, ...visibleText(bound)) : null;
}

function healthyCaption() {
  const emptyRanks = summary.ranks.filter((rank) => !rank.spans).length;
  return [
    "None of the checks found a problem in what was recorded.",
    !summary.ranks.some((rank) => rank.loop) && "No steps were found, so the checks that need steps were skipped.",
    !summary.ranks.some((rank) => rank.sampling) &&
      "There are no Python samples, so the checks that need them were skipped.",
    emptyRanks > 0 && `Nothing was recorded for ${counted(emptyRanks, "rank")}.`,
    !!summary.lost_events && "Some events were lost.",
  ].filter(Boolean).join(" ");
}

/**
 * @param {string} className
 * @param {string} mark
 * @param {string} title
 * @param {string} caption
 */
function verdictWithoutFindings(className, mark, title, caption) {
  return element("section", { class: `card verdict plain ${className}` },
    element("span", { class: "number", "aria-hidden": "true" }, mark),
    element("header", {}, element("h2", {}, title), boundSentence(), element("p", { class: "caption" }, caption)));
}

function verdictSection() {
  const { findings } = summary;
  if (findings.length === 0) {
    const reason = reasonForNoVerdict();
    if (reason) return verdictWithoutFindings("warning", "?", "No verdict", reason);
    const running = summary.processes.some((process) => process.main && mayBeRunning(process));
    return verdictWithoutFindings("healthy", "✓", running ? "Nothing to fix so far" : "Nothing to fix",
      healthyCaption());
  }
  /** @type {{places: (FindingPlace | null)[]}} */
  const { places } = JSON.parse(embeddedText("places-json"));
  const estimates = findings.filter((finding) => finding.recoverable_us !== null).length;
  const node = card(`${counted(findings.length, "thing")} to fix`,
    estimates > 1 ? "The largest saving is first. Savings are estimates and can overlap, so do not add them." : "",
    ...findings.map((finding, index) => findingCard(finding, index, places[index])));
  node.classList.add("verdict");
  return node;
}
