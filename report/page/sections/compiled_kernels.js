// The kernels that torch.compile generated, with the operators, lines and modules that each was fused from.

const COMPILED_KERNELS_SHOWN = 10;
const ORIGINS_SHOWN = 3;

/** @param {string[]} texts */
function firstFewOrigins(texts) {
  const more = texts.length > ORIGINS_SHOWN ? ` and ${texts.length - ORIGINS_SHOWN} more` : "";
  return texts.slice(0, ORIGINS_SHOWN).join(", ") + more;
}

/** @param {CompiledKernelRow} row */
function compiledKernelLabel(row) {
  const lines = row.lines.map(({ file, line }) => `${file.split("/").pop()}:${line}`);
  const modules = row.modules.length > 0 ? ` in ${firstFewOrigins(row.modules)}` : "";
  const details = [firstFewOrigins(lines) + modules, row.operators.join(", ").replace(/aten\./g, ""), row.shapes];
  return element("div", {}, nameText(row.name, 90),
    ...details.map((text) => !!text && element("div", { class: "caption" }, nameText(text, 130))));
}

/** @param {RankRow} rank */
function compiledKernelsSection(rank) {
  const rows = rowsOfRank(summary.compiled_kernels, rank).slice(0, COMPILED_KERNELS_SHOWN);
  if (rows.length === 0) return null;
  const perStep = rows.every((row) => row.step_total_us !== null);
  return card("Generated kernels",
    "The kernels that torch.compile generated, longest first. A kernel's time counts for its first line and module. " +
      "The size is that of one call's tensors.",
    plainTable("Generated kernels", ["Kernel", perStep ? "Time per step" : "Time", "Size"], rows.map((row) =>
      [compiledKernelLabel(row), formatTime(perStep ? row.step_total_us : row.total_us), formatBytes(row.bytes)])));
}
