// A server's request times, and why the slowest requests were slow.

/** @param {RankRow} rank */
function requestTimesSection(rank) {
  const [requests] = rowsOfRank(summary.requests, rank);
  if (!requests) return null;
  const basis = requests.source === "named" ? "A request is one call of the range that TORCHPROF_STEP names."
    : "A request lasts from the arrival of its first bytes to the end of its reply.";
  return card(`${counted(requests.count, "request")} in ${formatTime(requests.period_us)}`,
    `${basis} At most ${formatCount(requests.most_at_once)} ran at once.`,
    legend(Object.entries({
      Mean: requests.mean_us, Median: requests.median_us, p90: requests.p90_us, p99: requests.p99_us,
    }).map(([label, time]) => legendEntry("", label, formatTime(time)))));
}

/** @param {RankRow} rank */
function slowRequestsSection(rank) {
  const [requests] = rowsOfRank(summary.requests, rank);
  if (!requests || requests.slowest.length === 0) return null;
  return card("The slowest requests", `The median request takes ${formatTime(requests.median_us)}.`,
    element("ul", { class: "plan slow-requests" },
      ...requests.slowest.map(({ index, dur_us: time, explanation, place }) =>
      element("li", {},
        element("p", {},
          element("span", {}, element("strong", {}, `Request ${index}`),
            place !== null && muted(" at ", fileAndLine(place.file, place.line))),
          element("strong", {}, formatTime(time))),
        element("p", { class: "caption" }, ...visibleText(explanation))))));
}
