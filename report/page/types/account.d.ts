// summary.json's account of a rank's wall time, which comes from the Python samples.

interface Summary {
  host_lines: HostLine[];
}

interface Frame {
  file: string;
  line: number | null;
  function: string | null;
  package: string | null; // null for the user's own code.
}

type NamedTime = { name: string; total_us: number };

interface RankRow {
  bound: string | null; // A sentence that says what limits the rank's speed.
  run: { total_us: number; parts: NamedTime[]; details: (NamedTime & { part: string })[] } | null;
  sampling: Sampling | null;
  cpu: CpuUse | null;
}

interface Sampling {
  samples: number;
  dropped: number;
  loop_us: number;
  loop_steps: number;
  causes: NamedTime[];
  collections: { generation: number; count: number; total_us: number; max_us: number }[];
}

interface CpuUse {
  cores: Stat;
  quota_cores: Stat;
  threads: number;
  busy_threads: number;
  measured_us: number;
  used_us: number;
  waiting_us: number;
  throttled_us: number;
}

interface HostLine extends Frame {
  rank: number;
  thread: "loop" | "thread" | "worker";
  total_us: number;
  loop_us: number;
  running_us: Stat; // The four states are null for a gap between two operators.
  blocked_us: Stat;
  gil_us: Stat;
  core_us: Stat;
  library: Frame | null;
  previous: Frame | null; // For a gap between two operators, the line of the first.
  source: string | null;
}
