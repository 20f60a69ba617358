// The timeline's data, which is in the page alone. Times are nanoseconds from the start of a view's step.

type Stretch = [start: number, end: number];

interface TimelineData {
  texts: string[];
  views: ViewData[];
}

interface ViewData {
  purpose: "typical" | "slowest" | "stretch" | "finding";
  step: number | null;
  length: number;
  /** With the GPU work that it launched. */
  extent: Stretch;
  recorded: Stretch[];
  /** How many spans were merged, and a length that none of them exceeds. */
  shortened: number;
  longest_shortened: number;
  too_deep: number;
  rows_left_out: number;
  rows: RowData[];
}

interface RowData {
  kind: "thread" | "stream" | "worker";
  pid: number;
  tid: number;
  title: string;
  subtitle: string;
  /** See readSlice. */
  slices: number[][];
}

/** Where a finding is, on the timeline of its rank. */
interface Place {
  view: number;
  sighting: { pid: number; tid: number; time: Stretch } | null;
}

interface TimelineRow extends RowData {
  /** For each depth, in order of their start. */
  levels: Slice[][];
}

interface Slice {
  row: TimelineRow;
  start: number;
  end: number;
  depth: number;
  kind: { look: string; label: string };
  name: string;
  /** Empty where unknown, as are a launch's texts. */
  shapes: string;
  line: string;
  module: string;
  unfinished: boolean;
  merged: { count: number; total: number } | null;
  launch: { fullName: string; size: string; owner: string; call: string; tid: number; time: number } | null;
}

/** What the rows are drawn from. */
interface Scene {
  view: ViewData;
  shown: Stretch;
  chosen: Slice | null;
  /** The other ends of the chosen one's launches. */
  linked: Slice[];
  matches: Set<Slice> | null;
  sighting: Stretch | null;
}
