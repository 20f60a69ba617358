// The parts of summary.json that the page reads. Times are microseconds.

/** A measurement. null means unknown, and is never shown or added up as 0. */
type Figure = number | null;

interface Summary {
  schema: number;
  title: string;
  run: string | null;
  command: string | null;
  /** ISO 8601, in UTC. */
  started: string | null;
  ranks: RankRow[];
  processes: ProcessRow[];
  ops: OpRow[];
  notices: string[];
  lost_events: Figure;
  trace: TraceFile | null;
}

interface RankRow {
  rank: number;
  host: string;
  pid: number;
  /** The length of the rank's recorded windows. */
  recorded_us: Figure;
  /** How much of that its main thread spent inside, and outside, any operator. */
  operator_us: Figure;
  outside_us: Figure;
  /** Over all of the rank's processes. */
  spans: Figure;
}

/** Summed over every thread and process of the rank, so self times may exceed `recorded_us`. */
interface OpRow {
  rank: number;
  name: string;
  kind: "operator" | "range";
  count: number;
  total_us: Figure;
  self_us: Figure;
}

interface ProcessRow {
  host: string;
  pid: number;
  rank: number;
  command: string | null;
  /** Whether this is the rank's main process. */
  main: boolean;
  running: boolean;
  /** Whether it reached an orderly exit. */
  finished: boolean;
  /** A phrase such as "killed by SIGKILL". */
  ending: string | null;
  open_spans: string[];
  threads: ThreadRow[];
}

interface ThreadRow {
  tid: number;
  name: string | null;
  spans: Figure;
  operator_us: Figure;
  outside_us: Figure;
  /** Outermost first. */
  open_spans: string[];
}

interface TraceFile {
  /** Relative to report.html. */
  file: string;
  bytes: Figure;
  embedded: boolean;
}
