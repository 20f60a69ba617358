// The time that torch.compile spent compiling, and separately the time spent running the compiled regions.

const COMPILATIONS_SHOWN = 20;
const REGIONS_SHOWN = 8;

/** @param {CompilationRow} row */
function compilationLabel(row) {
  const notes = [row.id && `compile id ${row.id}`, row.step !== null && `step ${formatCount(row.step)}`,
    row.at_least && "start not recorded"];
  return element("span", {},
    row.function === null ? muted("(unnamed)") : nameText(row.function),
    row.recompilation === true && element("span", { class: "tag warning" }, "recompiled"),
    ...notes.map((note) => !!note && element("span", { class: "tag" }, note)));
}

/**
 * @param {RankRow} rank
 * @param {CompilationRow[]} rows In chronological order, which the card keeps.
 */
function compilationsCard(rank, rows) {
  const total = rank.compilation_us;
  const longest = [...rows].sort((a, b) => compareStats(a.dur_us, b.dur_us)).slice(0, COMPILATIONS_SHOWN);
  const repeats = rank.recompilation_count > 0
    ? `, of which ${formatTime(rank.recompilation_us)} went to ` +
      `${counted(rank.recompilation_count, "recompilation")}. Set TORCH_LOGS=recompiles to see their causes`
    : "";
  const clipped = longest.length < rows.length ? " Only the longest compilations are listed." : "";
  return card("Compiling",
    `${counted(rank.compilation_count, "compilation")} took ${formatTime(total)}${repeats}.${clipped}`,
    element("ol", { class: "bars" }, ...rows.filter((row) => longest.includes(row)).map((row) =>
      barRow(compilationLabel(row), bar(ratio(row.dur_us, longest[0].dur_us)), row.dur_us, ratio(row.dur_us, total)))));
}

/** @param {RegionRow} region */
function regionBlock(region) {
  const onDevice = region.kernels.length > 0;
  const whole = onDevice ? region.device_us : region.total_us;
  const device = onDevice ? `, ${formatTime(region.device_us)} on the GPU` : "";
  return element("div", { class: "region" },
    element("p", {}, element("strong", {}, nameText(region.name)), " ", muted(
      `${counted(region.count, "call")}, ${formatTime(region.total_us)} on the host${device}`)),
    element("ol", { class: "bars" },
      ...(onDevice ? region.kernels : region.operators).slice(0, 5).map((part) =>
        barRow(nameText(part.name), bar(ratio(part.total_us, whole)), part.total_us, ratio(part.total_us, whole)))));
}

/** @param {RankRow} rank */
function compilationsSection(rank) {
  const compilations = rowsOfRank(summary.compilations, rank);
  const regions = rowsOfRank(summary.compiled_regions, rank);
  if (compilations.length + regions.length === 0) return null;
  return cardColumn(
    compilations.length > 0 && compilationsCard(rank, compilations),
    regions.length > 0 && card("Compiled regions",
      "The regions that took the most time, each with its top kernels, or its top operators if it has none.",
      ...regions.slice(0, REGIONS_SHOWN).map(regionBlock)));
}
