// The timeline's data, which is in report.html but not in summary.json, and the types that draw it. Times are
// nanoseconds from the start of a view's step.

type TimeRange = [start: number, end: number];

interface TimelineData {
  texts: string[];
  views: ViewData[];
}

interface ViewData {
  purpose: "typical" | "slowest" | "stretch" | "finding";
  step: number | null;
  length: number;
  /** The view's time range, extended until the GPU work that was launched in it has finished. */
  extent: TimeRange;
  recorded: TimeRange[];
  /** How many short spans were merged, and an upper bound on the duration of each. */
  shortened: number;
  longest_shortened: number;
  too_deep: number;
  rows_left_out: number;
  rows: RowData[];
}

interface RowData {
  kind: "path" | "thread" | "modules" | "samples" | "stream" | "worker";
  pid: number;
  tid: number;
  title: string;
  subtitle: string;
  /** readSlice() in timeline/data.js decodes each array. */
  slices: number[][];
}

/** Where a finding is on the timeline of its rank. `view` is an index into TimelineData.views. */
interface FindingPlace {
  view: number;
  location: { pid: number; tid: number; time: TimeRange } | null;
}

interface TimelineRow extends RowData {
  /** The slices of each nesting depth, in order of their start time. */
  levels: Slice[][];
}

interface Slice {
  row: TimelineRow;
  start: number;
  end: number;
  depth: number;
  kind: { className: string; label: string };
  name: string;
  /** The three strings below, and the strings in `launch`, are empty if they are unknown. */
  shapes: string;
  line: string;
  module: string;
  unfinished: boolean;
  merged: { count: number; total: number } | null;
  launch: { fullName: string; size: string; owner: string; call: string; tid: number; time: number } | null;
}

/** Everything that determines how the rows are painted. */
interface Scene {
  view: ViewData;
  shown: TimeRange;
  selected: Slice | null;
  /** The call that launched the selected slice, or the GPU work that the selected call launched. */
  linked: Slice[];
  matches: Set<Slice> | null;
  highlight: TimeRange | null;
}
