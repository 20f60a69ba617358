// summary.json's tables about source lines, modules and call stacks.

interface Summary {
  lines: LineRow[];
  unlisted_lines: UnlistedLines[];
  modules: ModuleRow[]; // In depth-first order.
  flame_graph: FlameRow[]; // In depth-first order.
}

/** Has each key twice: as a total, and with the prefix "step_" as a mean per typical step. */
type TotalAndPerStep<Key extends string> = Record<Key | `step_${Key}`, Stat>;
type HostAndDevice<Part extends string> = TotalAndPerStep<`${Part}_us` | `${Part}_device_us`>;
type CodeTimes = TotalAndPerStep<"total_us" | "device_us">;
type PassTimes = CodeTimes & HostAndDevice<"forward" | "backward"> & TotalAndPerStep<"count" | "backward_count">;

interface LineRow extends PassTimes, Slack {
  rank: number;
  file: string;
  line: number | null;
  function: string | null;
  package: string | null;
  own_line: Frame | null; // For a line of an installed package, the user's line that leads to it.
  at_definition: boolean; // Whether `line` is the function's `def`, because the exact line is unknown.
  operators: (CodeTimes & TotalAndPerStep<"count"> & { name: string; backward: boolean })[];
  operator_names: number;
  modules: string[];
  module_count: number;
  source: { first_line: number; lines: string[] } | null;
}

type UnlistedLines = PassTimes & { rank: number; reason: "no_line" | "smaller"; lines: number };

interface ModuleRow extends PassTimes, HostAndDevice<"self"> {
  rank: number;
  model: string;
  path: string;
  type: string;
  depth: number;
  critical_us: Stat;
  unlisted_children: number;
}

interface FlameRow extends CodeTimes, TotalAndPerStep<"python_us"> {
  rank: number;
  depth: number;
  kind: "line" | "module" | "operator" | "backward" | "no_line" | "rest" | "python";
  name: string;
  file?: string; // Only rows of the kind "line" have `file`, `line` and `package`.
  line?: number | null;
  package?: string | null;
  kernels?: (TotalAndPerStep<"device_us"> & { name: string })[];
}
