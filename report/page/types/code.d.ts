// summary.json's tables about code.

interface Summary {
  lines: LineRow[];
  unlisted_lines: UnlistedLines[];
  modules: ModuleRow[];
  flame_graph: FlameRow[];
}

/** Each key has a twin that starts with `step_`, and each time a twin that ends in `device_us`. */
interface CodeTimes {
  total_us: Stat;
  device_us: Stat;
  step_total_us: Stat;
  step_device_us: Stat;
}

interface LineOperator extends CodeTimes {
  name: string;
  backward: boolean;
}

interface LineRow extends CodeTimes {
  rank: number;
  file: string;
  line: number | null;
  function: string | null;
  /** The line is only that of the function's `def`. */
  at_definition: boolean;
  operators: LineOperator[];
  operator_names: number;
  modules: string[];
  module_count: number;
  source: { first_line: number; lines: string[] } | null;
}

interface UnlistedLines extends CodeTimes {
  rank: number;
  reason: "no_line" | "smaller";
  lines: number;
}

/** Depth first. */
interface ModuleRow extends CodeTimes {
  rank: number;
  model: string;
  path: string;
  type: string;
  depth: number;
  unlisted_children: number;
}

/** Depth first. */
interface FlameRow extends CodeTimes {
  rank: number;
  depth: number;
  kind: "line" | "module" | "operator" | "backward" | "no_line" | "rest";
  name: string;
  file?: string;
  line?: number | null;
}
