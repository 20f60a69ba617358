// How close one rank's operators come to what their device could do.

/** @type {Record<PeakSource, string>} */
const PEAK_SOURCES = {
  table: "from the device's datasheet",
  derived: "derived from the device's properties",
  observed: "from this run's largest elementwise kernels",
  setting: "as set",
};

/** @param {DeviceRow} device */
function roofTiles(device) {
  const { peak_flops_source: flopsSource, peak_bytes_source: bytesSource } = device;
  return element("dl", { class: "tiles" },
    device.mfu !== null && tile("MFU", formatPercent(device.mfu), "a step's FLOPs, over the peak for its time"),
    device.precision !== null && tile(`Peak in ${device.precision}`,
      formatPerSecond(device.peak_flops_per_s, FLOP_UNITS),
      flopsSource ? PEAK_SOURCES[flopsSource] : "set TORCHPROF_PEAK_TFLOPS"),
    tile("Peak bandwidth", formatPerSecond(device.peak_bytes_per_s, SIZE_UNITS),
      bytesSource ? PEAK_SOURCES[bytesSource] : "set TORCHPROF_PEAK_GB_S"));
}

/**
 * @param {DeviceRow} device
 * @param {RankRow} rank
 */
function classesCard(device, rank) {
  const rows = device.classes.map((row) =>
    ({ label: () => nameText(capitalised(row.name)), time: rank.typical_gpu_steps ? row.step_us : row.total_us }));
  return card(gpuTitle(`GPU ${device.device}'s time by class`, rank),
    "Elementwise includes reductions and normalisations. Work on several streams at once counts for each.",
    topBars(rows.filter((row) => row.time), "other class"));
}

/**
 * @param {ShapeRow[]} shapes
 * @param {DeviceRow} device
 */
function rooflineCard(shapes, { peak_flops_per_s: peakFlops, peak_bytes_per_s: peakBytes, precision }) {
  const longest = Math.max(...shapes.map((row) => row.device_us || 0));
  const points = shapes.flatMap((row) => (!row.flops_per_s || !row.bytes_per_s ? [] : [{
    label: nameText(`${row.name} ${row.shapes}: ${formatPercent(row.roof_share)} of its roof`).title,
    intensity: row.flops_per_s / row.bytes_per_s,
    rate: row.flops_per_s,
    weight: ratio(row.device_us, longest) || 0,
    className: `bound-${row.bound}`,
  }]));
  return points.length > 0 && peakFlops !== null && peakBytes !== null &&
    card("Roofline", `Each dot is a product, a convolution or an attention of one shape. The roof is for ${precision}.`,
      rooflineChart(points, peakFlops, peakBytes));
}

/**
 * @param {ShapeRow[]} shapes
 * @param {RankRow} rank
 */
function lostTimeCard(shapes, rank) {
  /** @param {ShapeRow} row */
  const lostOf = (row) => (rank.typical_gpu_steps ? row.step_lost_us : row.lost_us);
  return card(gpuTitle("Time lost against the roof", rank),
    "The time that the calls take, less the least in which the device could compute their FLOPs and move their " +
      "bytes. No kernel reaches the roof; a good one reaches 70 to 90%.",
    flopTable("Time lost against the roof", [...shapes].sort((a, b) => compareStats(lostOf(a), lostOf(b))), [
      ["Operator and inputs", "The sizes, types and device of the operator's input tensors", shapeLabel],
      ["Lost", "The time taken, less the least possible time", (row) => formatTime(lostOf(row))],
      ["Of the roof", "The least possible time, over the time taken", (row) => formatPercent(row.roof_share)],
      ["Bound by", "Which of the two peaks gives the longer time", (row) => row.bound],
    ]));
}

/** @param {RankRow} rank */
function rooflineSection(rank) {
  const [device] = rowsOfRank(summary.devices, rank).sort((a, b) => compareStats(a.busy_us, b.busy_us));
  const shapes = rowsOfRank(summary.shapes, rank).filter((row) => row.roof_share !== null);
  if (!device) return shapes.length > 0 ? lostTimeCard(shapes, rank) : null;
  return cardColumn(
    roofTiles(device),
    classesCard(device, rank),
    rooflineCard(shapes, device),
    shapes.length > 0 && lostTimeCard(shapes, rank));
}
