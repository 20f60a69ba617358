// summary.json's tables about tensor memory.

interface Summary {
  memory: MemoryRow[];
  helper_memory: MemoryPeakRow[];
}

interface MemorySource {
  file: string | null;
  line: number | null;
  at_definition: boolean;
  function: string | null;
  module: string | null;
  operator: string | null;
  backward: boolean | null;
}

type MemoryHolder = MemorySource & { text: string | null; bytes: number; blocks: number };

interface MemoryInstant extends MemorySource {
  time_us: number;
  allocated_bytes: number;
  reserved_bytes: Stat;
  recorded: boolean;
  step: number | null;
  ranges: string[] | null;
  holders: MemoryHolder[];
  other_holders_bytes: number;
  lines: MemoryHolder[];
  other_lines_bytes: number;
  unattributed_bytes: number;
}

interface MemorySeries {
  start_us: number;
  dur_us: number;
  allocated_bytes: Stat[];
  reserved_bytes: Stat[] | null;
}

type MemoryTraffic = { allocations: number; allocated_bytes: number; freed_bytes: number };

interface MemoryPeakRow {
  rank: number;
  pid: number;
  device: string;
  peak_bytes: number;
  peak_reserved_bytes: Stat;
  recorded_peak_bytes: Stat;
  whole_run: boolean;
  peak: MemoryInstant;
  out_of_memory_count: number;
  out_of_memory: (MemoryInstant & { requested_bytes: number })[];
}

interface MemoryRow extends MemoryPeakRow {
  series: MemorySeries | null;
  highest_step: number | null;
  step_series: MemorySeries | null;
  steps: { index: number; end_bytes: number; peak_bytes: number }[];
  ops: (MemoryTraffic & { name: string | null })[];
  other_ops: MemoryTraffic;
}
