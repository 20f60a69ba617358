// The page's heading: the command that was profiled, and when and where it ran.

function headingSection() {
  const hosts = [...new Set(summary.ranks.map((rank) => rank.host))];
  const started = summary.started.replace(/T([\d:]+)(\.\d+)?(Z|\+00:00)$/, " $1 UTC");
  return element("header", {},
    element("h1", {}, ...visibleText(summary.title)),
    summary.command && element("p", { class: "command" }, nameText(summary.command, 300)),
    element("dl", { class: "facts" },
      fact("Run", nameText(summary.run)),
      fact("Started", started),
      hosts.length === 1 && fact("Host", nameText(hosts[0])),
      hosts.length > 1 && fact("Hosts", formatCount(hosts.length)),
      summary.ranks.length > 1 && fact("Ranks", formatCount(summary.ranks.length))));
}
