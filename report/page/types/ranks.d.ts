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
  steps: Figure;
  dur_us: Figure;
  waiting_us: Figure;
  transfer_us: Figure;
  collectives: Figure;
  last_arrivals: Figure;
}

interface CollectiveRow {
  name: string;
  group: string | null;
  bytes: Figure;
  mean_us: Figure;
  mean_exposed_us: Figure;
  mean_waiting_us: Figure;
  bytes_per_s: Figure;
}

interface ClockRow {
  host: string;
  ranks: number[];
  offset_us: Figure;
  spread_us: Figure;
  collectives: number;
}
