// summary.json's tables about GPUs.

interface Summary {
  devices: DeviceRow[];
  device_states: DeviceStateRow[];
  kernels: KernelRow[];
  transfers: TransferRow[];
}

interface Breakdown {
  span_us: Stat;
  busy_us: Stat;
  idle_us: Stat;
  compute_us: Stat;
  comm_us: Stat;
  exposed_comm_us: Stat;
  copy_us: Stat;
  exposed_copy_us: Stat;
}

type IdleReason = { reason: string; label: string; total_us: Stat; host: { name: string; total_us: Stat }[] };
type PeakSource = "table" | "derived" | "observed" | "setting";
type DeviceStep = Breakdown & { index: number };

interface DeviceRow extends Breakdown {
  rank: number;
  device: number;
  name: string | null;
  events: number;
  orphans: number; // Events whose launch was not recorded.
  occupancy: Stat; // A fraction between 0 and 1.
  mfu: Stat;
  precision: string | null; // That of most of the device's FLOPs. peak_flops_per_s is the peak for it.
  peak_flops_per_s: Stat;
  peak_flops_source: PeakSource | null;
  peak_bytes_per_s: Stat;
  peak_bytes_source: PeakSource | null;
  classes: { name: string; total_us: number; step_us: Stat }[];
  idle_reasons: IdleReason[];
  launches: {
    count: number;
    median_delay_us: Stat;
    p90_delay_us: Stat;
    max_delay_us: Stat;
    median_queue_depth: Stat;
    max_queue_depth: Stat;
  } | null;
  per_step: (Breakdown & { idle_reasons: IdleReason[] }) | null;
  steps: DeviceStep[];
}

interface DeviceStateRow {
  rank: number;
  device: number;
  measured_us: number;
  in_loop: boolean; // Whether the readings are those of the loop, and not of the whole run.
  busy_share: Stat;
  clock_mhz: Stat;
  max_clock_mhz: Stat;
  watts: Stat;
  limit_watts: Stat;
  max_celsius: Stat;
  max_memory_bytes: Stat;
  other_processes: Stat;
  joules: Stat;
  step_joules: Stat;
  clock_limits: { reason: "power_cap" | "heat" | "hardware" | "clock_setting"; share: number }[];
}

type WorkRow = NamedTotal & Slack &
  { rank: number; step_count: Stat; step_total_us: Stat; operator: string | null };
type KernelRow = WorkRow & { kind: "compute" | "communication"; short_name: string; occupancy: Stat };
type TransferRow = WorkRow & { kind: "copy" | "memset"; bytes: Stat; gb_per_s: Stat };
