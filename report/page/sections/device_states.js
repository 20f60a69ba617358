// Each GPU's clock, power, temperature and energy, as NVML gave them.

const CLOCK_LIMIT_LABELS = {
  power_cap: "its power limit, which is normal under full load",
  heat: "heat",
  hardware: "its hardware",
  clock_setting: "a clock setting",
};

/**
 * @param {Stat} value
 * @param {string} unit
 */
function formatReading(value, unit) {
  if (value === null) return formatCount(null);
  return `${value < 100 && !Number.isInteger(value) ? value.toPrecision(3) : value.toFixed(0)} ${unit}`;
}

/**
 * @param {DeviceStateRow} state
 * @param {RankRow} rank
 */
function deviceStateCard(state, rank) {
  const limits = state.clock_limits.map(({ reason, share }) =>
    ` In ${formatPercent(share)} of the readings, the clock was held down by ${CLOCK_LIMIT_LABELS[reason]}.`);
  const sharing = state.other_processes
    ? ` Up to ${counted(state.other_processes, "other process", "other processes")} used this GPU too, ` +
      "and these figures include their work."
    : "";
  return card(gpuTitle(`The state of GPU ${state.device}`, rank),
    `Read once a second, over ${formatTime(state.measured_us)} of the ${state.in_loop ? "loop" : "run"}.` +
      limits.join("") + sharing,
    element("dl", { class: "tiles" },
      tile("Clock", formatReading(state.clock_mhz, "MHz"),
        `mean, of at most ${formatReading(state.max_clock_mhz, "MHz")}`),
      tile("Power", formatReading(state.watts, "W"), `mean, of at most ${formatReading(state.limit_watts, "W")}`),
      state.step_joules !== null && tile("Energy", formatReading(state.step_joules, "J"), "per step"),
      tile("Temperature", formatReading(state.max_celsius, "°C"), "at its highest"),
      tile("Memory", formatBytes(state.max_memory_bytes), "in use, at its highest")));
}

/** @param {RankRow} rank */
function deviceStatesSection(rank) {
  const states = rowsOfRank(summary.device_states, rank);
  return states.length === 0 ? null : cardColumn(...states.map((state) => deviceStateCard(state, rank)));
}
