// The types of summary.json. The other .d.ts files add their tables to Summary. Times are microseconds.
// scripts/check_summary_types.py checks that the types have exactly the keys that `torchprof report` writes.

type Stat = number | null; // null means unknown, and is never shown or added up as 0.

interface Summary {
  schema: number;
  title: string;
  run: string | null;
  command: string | null;
  started: string; // ISO 8601, in UTC.
  schedule: string | null;
  ranks: RankRow[];
  windows: { rank: number; first_step: number | null; last_step: number | null; dur_us: number }[];
  steps: StepRow[]; // For a long run, the page's copy has only enough steps to draw the chart.
  processes: ProcessRow[];
  ops: OpRow[];
  findings: Finding[]; // The largest saving is first.
  notices: string[];
  lost_events: Stat;
  trace: TraceFile | null;
}

interface Finding {
  id: string;
  title: string;
  evidence: string[];
  fix: string;
  recoverable_us: Stat; // The estimated saving over the whole run.
  step_recoverable_us: Stat;
  step_share: Stat; // step_recoverable_us as a fraction of the mean step.
  low_us: Stat; // The range of an uncertain saving, per step if step_recoverable_us is set.
  high_us: Stat;
  rank: number;
  other_ranks: number[];
  step: number | null;
  file: string | null;
  line: number | null;
  function: string | null;
  package: string | null;
  source: string | null; // The text of the line.
  library: Frame | null;
}

interface RankRow {
  rank: number;
  host: string | null;
  pid: number;
  recorded_us: Stat; // The total length of the rank's recorded windows.
  operator_us: Stat; // The part of recorded_us that the main thread spent inside operators.
  outside_us: Stat;
  spans: Stat; // Counted over all of the rank's processes.
  process_count: number;
  thread_count: number;
  typical_gpu_steps: Stat; // How many steps the per-step GPU times are averaged over.
  // profiler_cost is null for a trace from another profiler.
  profiler_cost: ProfilerCost | null;
  loop: Loop | null;
}

interface ProfilerCost {
  estimated_us: number;
  step_estimated_us: Stat;
  step_measured_us: Stat;
  step_us: Stat; // How much longer a recorded step takes, GPU tracing included.
  measured: boolean; // Whether no part of step_us is an estimate.
  in_mean_us: Stat;
  advice: string | null; // How to get steps without that cost, if it is large.
}

type Overhead = "none" | "gpu_tracing" | "recording";

interface StepKind {
  name: string;
  steps: number;
  typical_steps: number;
  mean_us: Stat;
  median_us: Stat;
  p90_us: Stat;
}

/** A rank's loop of steps. The step times describe the first kind of step, without warm-up steps. */
interface Loop {
  kinds: StepKind[];
  source: string;
  marker: string | null;
  explanation: string;
  steps: number;
  warmup_steps: number;
  recorded_steps: number;
  typical_steps: number; // How many recorded steps the per-step times are averaged over.
  startup_us: Stat;
  between_steps_us: Stat;
  headline_steps: number; // How many steps the mean, the median and the percentiles are taken over.
  headline_overhead: Overhead; // The most that the profiler had switched on in those steps.
  mean_us: Stat;
  parts: { name: string; step_us: number }[];
  median_us: Stat;
  p90_us: Stat;
  p99_us: Stat;
  max_us: Stat;
  slowest_step: number | null;
  cpu_us: Stat; // cpu_us and the three times below are means per step, for the thread that runs the steps.
  waiting_us: Stat;
  operator_us: Stat;
  outside_us: Stat;
  gpu_lead_us: Stat; // How long after the host the GPU finishes a step. Only with TORCHPROF_CUDA=light.
}

interface StepRow {
  rank: number;
  index: number;
  dur_us: Stat;
  host_us: Stat;
  estimated: boolean;
  overhead: Overhead;
  batch: { prefill_sequences: Stat; prefill_tokens: Stat; decode_tokens: Stat } | null;
  gap_us: Stat; // The time since the previous step ended.
  cpu_us: Stat;
  waiting_us: Stat;
  recorded: boolean;
  warmup: boolean;
  kind: number; // An index into Loop.kinds.
  ranges: NamedTotal[] | null;
}

type NamedTotal = { name: string; count: number; total_us: number };

/** Times are summed over all threads and processes of the rank, so self times may exceed its recorded_us. */
interface OpRow {
  rank: number;
  name: string;
  kind: "operator" | "range";
  count: number;
  total_us: Stat;
  self_us: Stat;
  cpu_us: Stat; // Only ranges have cpu_us and waiting_us.
  waiting_us: Stat;
  device_us: Stat;
  inclusive_device_us: Stat;
  flops: Stat;
  step_count: Stat; // Keys that start with step_ are means per typical step.
  step_self_us: Stat;
  step_device_us: Stat;
}

interface ProcessRow {
  host: string | null;
  pid: number;
  rank: number;
  command: string | null;
  main: boolean; // Whether the process is the rank's main process.
  running: boolean | null; // null if the recording was copied from another host while the process ran.
  state: "running" | "unknown" | "finished" | "exited" | "killed" | "vanished";
  exit_status: number | null;
  finished: boolean; // Whether the process reached an orderly exit.
  ending: string | null; // A phrase such as "killed by SIGKILL".
  open_spans: string[];
  threads: ThreadRow[];
}

interface ThreadRow {
  tid: number;
  name: string | null;
  spans: Stat;
  operator_us: Stat;
  outside_us: Stat;
  open_spans: string[]; // Outermost first.
}

type TraceFile = { file: string; bytes: Stat; embedded: boolean }; // The path is relative to report.html.
