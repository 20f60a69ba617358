// The speed of text generation.

/** @param {RankRow} rank */
function generationSection(rank) {
  const [figures] = rowsOfRank(summary.generation, rank);
  if (!figures) return null;
  const basis = figures.source === "server" ? "These figures cover every batch that the server ran."
    : "These figures cover the recorded windows, and include the profiler's cost.";
  /** @type {[string, Stat][]} */
  const times = [
    ["First token", figures.first_token_us], ["Each later token", figures.token_us],
    ["All prefill", figures.prefill_us], ["All decode", figures.decode_us],
  ];
  const rate = figures.tokens_per_s;
  return card(`${rate < 100 ? rate.toFixed(1) : formatCount(Math.round(rate))} tokens a second while decoding`,
    `${basis} A token's time is the median.`,
    legend(times.filter(([, time]) => time !== null).map(([label, time]) => legendEntry("", label, formatTime(time)))));
}
