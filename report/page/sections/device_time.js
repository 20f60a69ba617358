// One rank's GPU time, divided by operator, by kernel, and by kind of copy or memset.

const KERNEL_TABLE_ROWS = 500;

/** @param {KernelRow} kernel */
function kernelName(kernel) {
  const node = nameText(kernel.short_name, 60);
  node.title = nameText(kernel.name).title;
  return node;
}

/** @param {RankRow} rank */
function deviceOperatorBars(rank) {
  const rows = rowsOfRank(summary.ops, rank)
    .map((op) => ({ label: () => nameText(op.name), time: rank.typical_gpu_steps ? op.step_device_us : op.device_us }))
    .filter((row) => row.time);
  return rows.length > 0 && card(gpuTitle("Top operators by GPU time", rank),
    "Each kernel, copy and memset counts once, for the innermost operator that launched it.",
    topBars(rows, "other operator"));
}

/**
 * @param {KernelRow[]} kernels
 * @param {RankRow} rank
 */
function kernelBars(kernels, rank) {
  const rows = kernels
    .map((row) => ({ label: () => kernelName(row), time: rank.typical_gpu_steps ? row.step_total_us : row.total_us }))
    .filter((row) => row.time);
  return rows.length > 0 &&
    card(gpuTitle("Top kernels", rank), "Hover over a name to see it in full.", topBars(rows, "other kernel"));
}

/** @param {KernelRow[]} kernels Longest first. */
function kernelTable(kernels) {
  return plainTable("Kernels", ["Kernel", "Mostly launched by", "Count", "Total", "Mean", "Occupancy"],
    kernels.slice(0, KERNEL_TABLE_ROWS).map((kernel) => [
      kernelName(kernel), nameText(kernel.operator, 32), formatCount(kernel.count),
      formatTime(kernel.total_us), formatTime(ratio(kernel.total_us, kernel.count)),
      formatPercent(kernel.occupancy)]));
}

/** @param {TransferRow[]} transfers */
function transferTable(transfers) {
  return plainTable("Copies and memsets", ["Kind", "Count", "Size", "Time", "Bandwidth"],
    transfers.map((row) => [
      nameText(row.name), formatCount(row.count), formatBytes(row.bytes), formatTime(row.total_us),
      formatPerSecond(row.gb_per_s && row.gb_per_s * 1e9, SIZE_UNITS)]));
}

/** @param {RankRow} rank */
function deviceTimeSection(rank) {
  const kernels = rowsOfRank(summary.kernels, rank);
  const transfers = rowsOfRank(summary.transfers, rank);
  if (kernels.length + transfers.length === 0) return null;
  const shown = kernels.length > KERNEL_TABLE_ROWS ? ` (the top ${KERNEL_TABLE_ROWS} are listed)` : "";
  return cardColumn(
    deviceOperatorBars(rank),
    kernelBars(kernels, rank),
    kernels.length > 0 && collapsibleCard("All kernels",
      `${counted(kernels.length, "distinct kernel")} in the whole recording${shown}`,
      () => kernelTable(kernels)),
    transfers.length > 0 && card("Copies and memsets", "Totals for the whole recording.", transferTable(transfers)));
}
