// summary.json's table of a server's requests.

interface Summary {
  requests: RequestsRow[];
}

interface RequestsRow {
  rank: number;
  source: "socket" | "named";
  count: number;
  mean_us: number;
  median_us: number;
  p90_us: number;
  p99_us: number;
  max_us: number;
  period_us: number; // From the first request's start to the last request's end.
  most_at_once: number;
  slowest: SlowRequest[];
}

interface SlowRequest {
  index: number;
  dur_us: number;
  cause: string;
  explanation: string;
  place: Frame | null;
}
