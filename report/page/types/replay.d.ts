// summary.json's tables that come from replaying a step. Times are per step.

interface Summary {
  replays: ReplayRow[];
  critical_path: PathRow[];
  plan: PlanRow[];
}

interface ReplayRow {
  rank: number;
  steps: number;
  recorded_step_us: number;
  replayed_step_us: number;
  trusted: boolean; // Whether those two times are close enough for the replay to predict.
  step_us: number; // The mean step without the profiler's cost, which predictions start from.
  limit: string;
}

interface PathRow {
  rank: number;
  kind: "host" | "kernel" | "copy" | "communication" | "gap";
  name: string;
  operator: string | null;
  file: string | null;
  line: number | null;
  step_us: number;
}

interface PlanRow {
  rank: number;
  id: string;
  reported: boolean; // False for a fix that is worth making only after the earlier ones.
  fix: string;
  file: string | null;
  line: number | null;
  predicted_step_us: number; // With this fix and all earlier ones.
  low_step_us: number;
  high_step_us: number;
  limit: string;
}

interface Slack {
  critical_us: Stat; // The time on the critical path.
  slack_us: Stat; // How much later the most urgent call could end without delaying a step.
}
