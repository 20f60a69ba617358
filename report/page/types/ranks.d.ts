// summary.json's tables about the ranks together.

interface Summary {
  /** One for each of `ranks`, in the same order. */
  rank_comparison: ComparedRank[];
  collectives: CollectiveRow[];
  clocks: ClockRow[];
}

/** Times are totals over `steps` steps, or without steps, over the compared collectives. */
interface ComparedRank {
  rank: number;
  /** Whether the page has its tables. */
  detailed: boolean;
  straggler: boolean;
  steps: Stat;
  dur_us: Stat;
  waiting_us: Stat;
  transfer_us: Stat;
  collectives: Stat;
  last_arrivals: Stat;
}

interface CollectiveRow {
  name: string;
  group: string | null;
  bytes: Stat;
  mean_us: Stat;
  mean_exposed_us: Stat;
  mean_waiting_us: Stat;
  bytes_per_s: Stat;
}

interface ClockRow {
  host: string;
  ranks: number[];
  offset_us: Stat;
  spread_us: Stat;
  collectives: number;
}
