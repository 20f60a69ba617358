// Decodes and searches the timeline's slices. A slice is one drawn box: a span, or several merged spans.

/** The order must match SliceKind in report/pipeline/timeline.h. */
const SLICE_KINDS = [
  { className: "range", label: "Range" },
  { className: "operator", label: "Operator" },
  { className: "backward", label: "Backward" },
  { className: "call", label: "CUDA call" },
  { className: "kernel", label: "Kernel" },
  { className: "communication", label: "Communication" },
  { className: "copy", label: "Copy or memset" },
  { className: "merged", label: "Short spans, merged" },
  { className: "module", label: "Module" },
  { className: "sample", label: "Python sample" },
  { className: "collection", label: "Garbage collection" },
  { className: "critical", label: "Critical path" },
];

/**
 * @param {number[]} fields As written by slice_fields() in report/render/timeline_json.h.
 * @param {TimelineRow} row
 * @param {string[]} texts
 * @returns {Slice}
 */
function readSlice(fields, row, texts) {
  const [start, length, depth, kind, name, shapes, line, module, ...more] = fields;
  const merged = SLICE_KINDS[kind].className === "merged";
  const launched = !merged && row.kind === "stream";
  return {
    row, start, end: start + length, depth, kind: SLICE_KINDS[kind],
    name: texts[name], shapes: texts[shapes], line: texts[line], module: texts[module],
    unfinished: more.length === 1,
    merged: merged ? { count: more[0], total: more[1] } : null,
    launch: !launched ? null : {
      fullName: texts[more[0]], size: texts[more[1]], owner: texts[more[2]], call: texts[more[3]],
      tid: more[4], time: more[5],
    },
  };
}

/**
 * @param {ViewData} view
 * @param {string[]} texts
 */
function readRows(view, texts) {
  return view.rows.map((data) => {
    /** @type {TimelineRow} */
    const row = { ...data, levels: [] };
    for (const fields of data.slices) {
      const slice = readSlice(fields, row, texts);
      (row.levels[slice.depth] || (row.levels[slice.depth] = [])).push(slice);
    }
    return row;
  });
}

/**
 * Whether the slice is GPU work that was launched before or after the view's step.
 * @param {Slice} slice
 * @param {ViewData} view
 */
function launchedElsewhere({ launch }, view) {
  return view.step !== null && launch !== null && launch.call !== "" && (launch.time < 0 || launch.time >= view.length);
}

/** @param {number} nanoseconds */
function formatNanos(nanoseconds) {
  return (nanoseconds < 0 ? "−" : "") + formatTime(Math.abs(nanoseconds) / 1000);
}

/**
 * @param {Slice[]} slices
 * @param {(slice: Slice) => number} cost The slice with the lowest finite cost is returned.
 */
function minSlice(slices, cost) {
  let best = null;
  let minCost = Infinity;
  for (const slice of slices) {
    const own = cost(slice);
    if (own < minCost) [best, minCost] = [slice, own];
  }
  return best;
}

/**
 * @param {Slice[]} slices
 * @param {number} time
 */
function nearestSlice(slices, time, maxDistance = Infinity) {
  return minSlice(slices, (slice) => {
    const distance = Math.max(slice.start - time, time - slice.end, 0);
    return distance <= maxDistance ? distance : Infinity;
  });
}

/**
 * Finds the call that launched a kernel, or the kernels that a call launched.
 * @param {Slice} slice
 * @param {Slice[]} all
 */
function linkedSlices(slice, all) {
  /** @type {(call: Slice, work: Slice) => boolean} */
  const launched = (call, work) => call.kind.className === "call" && work.launch !== null &&
    work.launch.time === call.start && work.launch.tid === call.row.tid && work.row.pid === call.row.pid;
  return all.filter((other) => launched(slice, other) || launched(other, slice));
}

/**
 * Finds the slice that a finding points at. Returns null if the finding's time is not that of one slice.
 * @param {NonNullable<FindingPlace["location"]>} location
 * @param {Slice[]} all
 */
function sliceAtLocation({ pid, tid, time }, all) {
  const sameTime = all.filter((slice) => !slice.merged && slice.start === time[0] && slice.end === time[1]);
  return sameTime.find((slice) => slice.row.pid === pid && slice.row.tid === tid) ||
    sameTime.find((slice) => slice.row.kind === "stream") || null;
}

/**
 * Finds the slices that match a search, in order of their start time.
 * @param {Slice[]} all
 * @param {string} query
 */
function matchingSlices(all, query) {
  const wanted = query.toLowerCase();
  return all
    .filter((slice) => !slice.merged &&
      [slice.name, slice.line, slice.module, slice.launch ? slice.launch.fullName : ""]
        .some((text) => text.toLowerCase().includes(wanted)))
    .sort((a, b) => a.start - b.start || a.depth - b.depth);
}
