// Draws tensor memory over time. Each point is the maximum of its slice of time, so no peak is lost.

/**
 * Draws a filled area with a CSS clip path, so that the layout is never measured.
 * @param {Stat[]} levels
 * @param {number} top
 * @param {string} className
 */
function memoryArea(levels, top, className) {
  const corners = levels.flatMap((level, slice) => [slice, slice + 1].map((edge) =>
    `${(100 * edge / levels.length).toFixed(2)}% ${(100 - 100 * (level || 0) / top).toFixed(2)}%`));
  const node = element("div", { class: `memory-area ${className}` });
  node.style.clipPath = `polygon(0 100%, ${corners.join(", ")}, 100% 100%)`;
  return node;
}

/**
 * @param {MemorySeries} series
 * @param {number} origin The time that is shown as 0.
 * @param {number} peakTime If several slices are equally high, the cursor starts at the slice nearest this time.
 */
function memoryChart(series, origin, peakTime) {
  const { allocated_bytes: allocated, reserved_bytes: reserved } = series;
  const highest = Math.max(...allocated.map(Number));
  const top = roundUp(Math.max(highest, ...(reserved || []).map(Number), 1));
  /** @param {number} slice */
  const timeOf = (slice) => formatTime(series.start_us - origin + (series.dur_us * slice) / allocated.length);
  const cursor = element("div", { class: "memory-cursor" }, element("span"));
  const chart = element("div",
    { class: "chart", tabindex: "0", role: "group",
      "aria-label": "Memory over time. Use the arrow keys to select a time." },
    reserved && memoryArea(reserved, top, "reserved"), memoryArea(allocated, top, "allocated"),
    gridLine(1, formatBytes(top)), gridLine(0.5, formatBytes(top / 2)), cursor);
  const readout = element("ul", { class: "legend", role: "status" });

  const wanted = (allocated.length * (peakTime - series.start_us)) / (series.dur_us || 1);
  const [peak = 0] = [...allocated.keys()].filter((slice) => allocated[slice] === highest)
    .sort((a, b) => Math.abs(a - wanted) - Math.abs(b - wanted));
  let selected = 0;
  /** @param {number} slice */
  const select = (slice) => {
    selected = Math.max(0, Math.min(allocated.length - 1, slice));
    cursor.style.left = `${(100 * (selected + 0.5)) / allocated.length}%`;
    cursor.style.setProperty("--level", `${(100 * (allocated[selected] || 0)) / top}%`);
    readout.replaceChildren(legendEntry("", "At", timeOf(selected)),
      legendEntry("allocated", "In tensors", formatBytes(allocated[selected])),
      ...(reserved ? [legendEntry("reserved", "Reserved", formatBytes(reserved[selected]))] : []));
  };
  /** @param {PointerEvent} event */
  const followPointer = (event) => {
    const box = chart.getBoundingClientRect();
    select(Math.floor((allocated.length * (event.clientX - box.left)) / box.width));
  };
  chart.addEventListener("pointerdown", followPointer);
  chart.addEventListener("pointermove", followPointer);
  chart.addEventListener("mouseleave", () => select(peak));
  chart.addEventListener("keydown", (event) => {
    const all = allocated.length;
    const move = { ArrowLeft: -1, ArrowRight: 1, PageUp: -20, PageDown: 20, Home: -all, End: all }[event.key];
    if (move === undefined) return;
    event.preventDefault();
    select(selected + move);
  });
  select(peak);
  const ends = [0, allocated.length].map((edge) => element("span", {}, timeOf(edge)));
  return element("div", { class: "memory-chart" }, chart, element("div", { class: "axis caption" }, ...ends), readout);
}
