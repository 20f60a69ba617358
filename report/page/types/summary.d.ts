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
  schedule: string | null;
  ranks: RankRow[];
  /** In the page, a long run has only enough of them to chart. */
  steps: StepRow[];
  processes: ProcessRow[];
  ops: OpRow[];
  devices: DeviceRow[];
  kernels: KernelRow[];
  transfers: TransferRow[];
  /** Largest first. */
  findings: Finding[];
  notices: string[];
  lost_events: Figure;
  trace: TraceFile | null;
}

interface Finding {
  id: string;
  title: string;
  evidence: string[];
  fix: string;
  /** Over the whole run, and in one step. */
  recoverable_us: Figure;
  step_recoverable_us: Figure;
  rank: number;
  other_ranks: number[];
  step: number | null;
  file: string | null;
  line: number | null;
  function: string | null;
}

interface RankRow {
  rank: number;
  host: string | null;
  pid: number;
  /** The length of the rank's recorded windows. */
  recorded_us: Figure;
  /** How much of that its main thread spent inside, and outside, any operator. */
  operator_us: Figure;
  outside_us: Figure;
  /** Over all of the rank's processes. */
  spans: Figure;
  process_count: number;
  thread_count: number;
  /** How many steps the per-step GPU figures are means of. */
  typical_gpu_steps: Figure;
  /** Null for another profiler's trace. */
  profiler_cost: { estimated_us: number; step_estimated_us: Figure; step_measured_us: Figure } | null;
  loop: Loop | null;
}

interface StepKind {
  name: string;
  steps: number;
  typical_steps: number;
  median_us: Figure;
  p90_us: Figure;
}

/** Its times are those of the first kind of step, without warm-up steps. */
interface Loop {
  kinds: StepKind[];
  explanation: string;
  steps: number;
  warmup_steps: number;
  recorded_steps: number;
  /** How many recorded steps the per-step figures are means of. */
  typical_steps: number;
  startup_us: Figure;
  between_steps_us: Figure;
  median_us: Figure;
  p90_us: Figure;
  p99_us: Figure;
  max_us: Figure;
  slowest_step: number | null;
  /** Means, of the thread that runs the steps. */
  cpu_us: Figure;
  waiting_us: Figure;
  /** Per step. */
  operator_us: Figure;
  outside_us: Figure;
}

interface StepRow {
  rank: number;
  index: number;
  dur_us: Figure;
  /** Since the step before. */
  gap_us: Figure;
  recorded: boolean;
  warmup: boolean;
  /** Its position among the loop's kinds. */
  kind: number;
  ranges: { name: string; count: number; total_us: Figure }[] | null;
}

/** Summed over every thread and process of the rank, so self times may exceed `recorded_us`. */
interface OpRow {
  /** For a range, its time on the CPU and off it. */
  cpu_us: Figure;
  waiting_us: Figure;
  rank: number;
  name: string;
  kind: "operator" | "range";
  count: number;
  total_us: Figure;
  self_us: Figure;
  /** Means per typical step. */
  step_count: Figure;
  step_self_us: Figure;
  step_device_us: Figure;
  device_us: Figure;
  inclusive_device_us: Figure;
}

interface Breakdown {
  span_us: Figure;
  busy_us: Figure;
  idle_us: Figure;
  compute_us: Figure;
  comm_us: Figure;
  exposed_comm_us: Figure;
  exposed_copy_us: Figure;
}

interface IdleReason {
  label: string;
  total_us: Figure;
  host: { name: string; total_us: Figure }[];
}

interface DeviceStep extends Breakdown {
  index: number;
}

interface DeviceRow extends Breakdown {
  rank: number;
  device: number;
  name: string | null;
  /** A fraction. */
  occupancy: Figure;
  idle_reasons: IdleReason[];
  launches: {
    median_delay_us: Figure;
    p90_delay_us: Figure;
    median_queue_depth: Figure;
    max_queue_depth: Figure;
  } | null;
  per_step: (Breakdown & { idle_reasons: IdleReason[] }) | null;
  steps: DeviceStep[];
}

interface WorkRow {
  rank: number;
  name: string;
  count: number;
  total_us: Figure;
  step_count: Figure;
  step_total_us: Figure;
  operator: string | null;
}

interface KernelRow extends WorkRow {
  short_name: string;
  occupancy: Figure;
}

interface TransferRow extends WorkRow {
  bytes: Figure;
  gb_per_s: Figure;
}

interface ProcessRow {
  host: string | null;
  pid: number;
  rank: number;
  command: string | null;
  /** Whether this is the rank's main process. */
  main: boolean;
  /** Null if its recording is a copy from another host, made while it ran. */
  running: boolean | null;
  state: "running" | "unknown" | "finished" | "exited" | "killed" | "vanished";
  exit_status: number | null;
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
