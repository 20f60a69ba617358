// What the sections about the GPU share. Their figures are per step where that is known, so that start-up
// stays out of them, and over the recorded windows otherwise.

/** @type {{look: string, label: string, time: (times: Breakdown) => Figure}[]} They add up to the span. */
const DEVICE_PARTS = [
  { look: "compute", label: "Compute", time: (times) => times.compute_us },
  { look: "communication", label: "Exposed communication", time: (times) => times.exposed_comm_us },
  { look: "copying", label: "Exposed copies", time: (times) => times.exposed_copy_us },
  { look: "outside", label: "Idle", time: (times) => times.idle_us },
];

/** @param {DeviceRow} device */
function deviceTimes(device) {
  return device.per_step || device;
}

/**
 * @param {string} title
 * @param {RankRow} rank
 */
function gpuTitle(title, rank) {
  return rank.typical_gpu_steps ? `${title}, per step` : title;
}

/** @param {KernelRow} kernel */
function kernelName(kernel) {
  const made = nameText(kernel.short_name, 60);
  made.title = nameText(kernel.name).title;
  return made;
}

/**
 * @param {string} label
 * @param {string[]} headings
 * @param {Child[][]} rows
 */
function plainTable(label, headings, rows) {
  return scroller(label, element("table", {},
    element("thead", {}, element("tr", {}, ...headings.map((text) => element("th", { scope: "col" }, text)))),
    element("tbody", {},
      ...rows.map((cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, cell)))))));
}
