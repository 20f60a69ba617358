// summary.json's tables of a server's requests, and of text generation.

interface Summary {
  requests: RequestsRow[];
  generation: GenerationRow[];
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

interface GenerationRow {
  rank: number;
  source: "operators" | "server";
  prefills: number;
  prefill_tokens: Stat;
  prefill_us: number;
  decode_tokens: number;
  decode_us: number;
  first_token_us: Stat;
  first_token_p90_us: Stat;
  token_us: number;
  token_p90_us: number;
  tokens_per_s: number;
}
