// summary.json's tables about FLOPs.

interface Summary {
  flops: RankFlops[];
  shapes: ShapeRow[];
  range_flops: (FlopTotal & { name: string; performed_flops: Stat; bytes: Stat })[];
  module_flops: (FlopTotal & { model: string; path: string; type: string })[];
}

interface FlopTotal {
  rank: number;
  flops: Stat;
  forward_flops: Stat;
  backward_flops: Stat;
  step_flops: Stat;
  left_out_calls: number; // Matrix products, convolutions and attention calls whose FLOPs could not be counted.
  left_out_calls_in_steps: number;
}

interface RankFlops extends FlopTotal {
  flops_per_s: Stat;
  time: "host" | "device"; // Whether flops_per_s, counted_us and uncounted_us use host time or GPU time.
  counted_us: Stat;
  uncounted_us: Stat;
  counted_shapes: number;
  left_out: { name: string; reason: string; count: number }[];
}

interface ShapeRow {
  rank: number;
  name: string;
  shapes: string;
  dtypes: string | null;
  device: string | null;
  count: number;
  host_us: Stat;
  device_us: Stat;
  flops: Stat;
  flops_per_s: Stat;
  bytes: Stat;
  bytes_per_s: Stat;
  reason: string | null; // Why an operator that does arithmetic was not counted.
  roof_share: Stat; // The least possible time, as a fraction of the time taken.
  bound: "compute" | "memory" | null;
  lost_us: Stat; // The time taken, less the least possible time.
  step_lost_us: Stat;
}
