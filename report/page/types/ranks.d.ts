// summary.json's tables that compare the ranks.

interface Summary {
  rank_comparison: ComparedRank[]; // Has one row for each row of `ranks`, in the same order.
  compared_steps: { step: number; measure: "own_work" | "step"; times_us: Stat[] }[]; // Times are in that order too.
  stages: { stage: number; ranks: number[]; step_us: number; own_work_us: number; bubble_us: number }[];
  hosts: { host: string; ranks: number[]; time_us: number; excess_us: number; outlier: boolean }[];
  collectives: CollectiveRow[];
  clocks: { host: string; ranks: number[]; offset_us: Stat; spread_us: Stat; collectives: number }[];
  missing_ranks: number[];
}

/** Times are totals over `steps` steps. If the rank has no steps, they are totals over the compared collectives. */
interface ComparedRank {
  rank: number;
  detailed: boolean; // Whether the page includes the rank's tables.
  straggler: boolean;
  stage: Stat;
  steps: Stat;
  dur_us: Stat;
  exposed_comm_us: Stat;
  waiting_us: Stat;
  transfer_us: Stat;
  collectives: Stat;
  last_arrivals: Stat;
}

interface CollectiveRow {
  name: string;
  group: string | null;
  group_ranks: string | null;
  count: number;
  bytes: Stat;
  mean_us: Stat;
  mean_exposed_us: Stat;
  mean_waiting_us: Stat;
  bytes_per_s: Stat;
  bus_bytes_per_s: Stat;
}
