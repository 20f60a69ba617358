// What was run, when and where.

/**
 * @param {string} label
 * @param {Child} value
 */
function headingFact(label, value) {
  return element("div", {}, element("dt", {}, label), element("dd", {}, value));
}

runSection("heading", () => {
  const hosts = [...new Set(summary.ranks.map((rank) => rank.host))];
  const started = summary.started && summary.started.replace(/T([\d:]+)(\.\d+)?(Z|\+00:00)$/, " $1 UTC");
  return element("header", {},
    element("h1", {}, ...visibleText(summary.title)),
    summary.command && element("p", { class: "command" }, nameText(summary.command, 300)),
    element("dl", { class: "facts" },
      headingFact("Run", nameText(summary.run)),
      headingFact("Started", started || UNKNOWN),
      hosts.length === 1 && headingFact("Host", nameText(hosts[0])),
      hosts.length > 1 && headingFact("Hosts", formatCount(hosts.length)),
      summary.ranks.length > 1 && headingFact("Ranks", formatCount(summary.ranks.length))));
});
