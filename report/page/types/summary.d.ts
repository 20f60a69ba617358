// The parts of summary.json that the page reads. Times are microseconds.

/** A measurement. null means unknown, and is never shown or added up as 0. */
type Stat = number | null;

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
  lost_events: Stat;
  trace: TraceFile | null;
}

interface Finding {
  id: string;
  title: string;
  evidence: string[];
  fix: string;
  /** Over the whole run, and in one step. */
  recoverable_us: Stat;
  step_recoverable_us: Stat;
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
  recorded_us: Stat;
  /** How much of that its main thread spent inside, and outside, any operator. */
  operator_us: Stat;
  outside_us: Stat;
  /** Over all of the rank's processes. */
  spans: Stat;
  process_count: number;
  thread_count: number;
  /** How many steps the per-step GPU figures are means of. */
  typical_gpu_steps: Stat;
  /** Null for another profiler's trace. */
  profiler_cost: { estimated_us: number; step_estimated_us: Stat; step_measured_us: Stat } | null;
  loop: Loop | null;
}

interface StepKind {
  name: string;
  steps: number;
  typical_steps: number;
  median_us: Stat;
  p90_us: Stat;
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
  startup_us: Stat;
  between_steps_us: Stat;
  median_us: Stat;
  p90_us: Stat;
  p99_us: Stat;
  max_us: Stat;
  slowest_step: number | null;
  /** Means, of the thread that runs the steps. */
  cpu_us: Stat;
  waiting_us: Stat;
  /** Per step. */
  operator_us: Stat;
  outside_us: Stat;
}

interface StepRow {
  rank: number;
  index: number;
  dur_us: Stat;
  /** Since the step before. */
  gap_us: Stat;
  recorded: boolean;
  warmup: boolean;
  /** Its position among the loop's kinds. */
  kind: number;
  ranges: { name: string; count: number; total_us: Stat }[] | null;
}

/** Summed over every thread and process of the rank, so self times may exceed `recorded_us`. */
interface OpRow {
  /** For a range, its time on the CPU and off it. */
  cpu_us: Stat;
  waiting_us: Stat;
  rank: number;
  name: string;
  kind: "operator" | "range";
  count: number;
  total_us: Stat;
  self_us: Stat;
  /** Means per typical step. */
  step_count: Stat;
  step_self_us: Stat;
  step_device_us: Stat;
  device_us: Stat;
  inclusive_device_us: Stat;
}

interface Breakdown {
  span_us: Stat;
  busy_us: Stat;
  idle_us: Stat;
  compute_us: Stat;
  comm_us: Stat;
  exposed_comm_us: Stat;
  exposed_copy_us: Stat;
}

interface IdleReason {
  label: string;
  total_us: Stat;
  host: { name: string; total_us: Stat }[];
}

interface DeviceStep extends Breakdown {
  index: number;
}

interface DeviceRow extends Breakdown {
  rank: number;
  device: number;
  name: string | null;
  /** A fraction. */
  occupancy: Stat;
  idle_reasons: IdleReason[];
  launches: {
    median_delay_us: Stat;
    p90_delay_us: Stat;
    median_queue_depth: Stat;
    max_queue_depth: Stat;
  } | null;
  per_step: (Breakdown & { idle_reasons: IdleReason[] }) | null;
  steps: DeviceStep[];
}

interface WorkRow {
  rank: number;
  name: string;
  count: number;
  total_us: Stat;
  step_count: Stat;
  step_total_us: Stat;
  operator: string | null;
}

interface KernelRow extends WorkRow {
  short_name: string;
  occupancy: Stat;
}

interface TransferRow extends WorkRow {
  bytes: Stat;
  gb_per_s: Stat;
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
  spans: Stat;
  operator_us: Stat;
  outside_us: Stat;
  /** Outermost first. */
  open_spans: string[];
}

interface TraceFile {
  /** Relative to report.html. */
  file: string;
  bytes: Stat;
  embedded: boolean;
}
