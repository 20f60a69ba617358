// Shows the operators and ranges that each thread was inside, for processes that died or are still running.
// The section covers every rank, because the rank that failed is seldom the selected rank.

const ENDINGS_SHOWN = 4;

/**
 * @param {Node} label
 * @param {string[]} spans Outermost first.
 */
function openSpanStack(label, spans) {
  return element("div", { class: "stack" }, label,
    element("ol", { "aria-label": "Unfinished operators and ranges, outermost first" },
      ...spans.map((name) => element("li", {}, nameText(name)))));
}

/** @param {ProcessRow} process */
function endingCallout(process) {
  const busy = process.threads.filter((thread) => thread.open_spans.length > 0);
  const stacks = busy.map((thread) => openSpanStack(threadLabel(thread), thread.open_spans));
  if (busy.length === 0 && hasOpenSpans(process)) {
    stacks.push(openSpanStack(element("span", { class: "thread" }, "Unfinished"), process.open_spans));
  }
  const others = process.threads.length - busy.length;
  const was = process.running ? "is" : "was";
  const were = others === 1 ? was : process.running ? "are" : "were";
  const rest = stacks.length === 0
    ? `No thread ${was} inside an operator or range.`
    : others > 0 && `${counted(others, "other thread")} ${were} outside any operator or range.`;
  const rank = summary.ranks.length > 1 ? `Rank ${process.rank}, ` : "";
  const who = `${process.main ? "Process" : "Helper process"} ${process.pid}`;
  return element("section", { class: `card callout ${hasDied(process) ? "alarm" : "info"}` },
    element("header", {},
      element("h2", {}, `${rank}${rank ? who.toLowerCase() : who}: ${processState(process)}`),
      element("p", { class: "caption" }, nameText(process.host), " · ", nameText(process.command))),
    ...stacks,
    rest && element("p", { class: "caption" }, rest));
}

function endingsSection() {
  const notable = summary.processes
    .filter((process) => mayBeRunning(process) || hasDied(process) || hasOpenSpans(process))
    .sort((a, b) => Number(hasDied(b)) - Number(hasDied(a)) || Number(b.main) - Number(a.main));
  if (notable.length === 0) return null;
  const column = (/** @type {ProcessRow[]} */ processes) => {
    const node = cardColumn();
    for (const process of processes) node.append(endingCallout(process));
    return node;
  };
  const shown = column(notable.slice(0, ENDINGS_SHOWN));
  const rest = notable.slice(ENDINGS_SHOWN);
  if (rest.length > 0) {
    const title = counted(rest.length, "more process", "more processes");
    shown.append(collapsibleCard(title, "that died or had not finished", () => column(rest)));
  }
  return shown;
}
