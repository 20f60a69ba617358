// The timeline's card: the buttons that select a view, the search box, and the selected slice's details.

/** @type {ReturnType<typeof timelinePlot> | null} */
let shownPlot = null;
/** @type {(place: FindingPlace, title: string) => void} Shows a finding on the selected rank's timeline. */
let showFinding = () => {};

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => shownPlot && shownPlot.repaint());

/** @param {ViewData} view */
function viewLabel(view) {
  const step = `step ${formatCount(view.step)}`;
  const name = {
    typical: `Typical: ${step}`,
    slowest: `Slowest recorded: ${step}`,
    stretch: "Part of the recording",
    finding: view.step === null ? "Around a finding" : `With a finding: ${step}`,
  }[view.purpose];
  return `${name} · ${formatNanos(view.length)}`;
}

/**
 * Describes what the view shades, fades, merges or leaves out.
 * @param {ViewData} view
 * @param {Slice[]} slices
 */
function viewCaveats(view, slices) {
  const [start, end] = view.extent;
  const unrecorded = end - start - (sum(view.recorded.map(([from, to]) => to - from)) || 0);
  return [
    end > view.length && `The GPU needed ${formatNanos(end - view.length)} more to finish the work that was ` +
      "launched here. That extra time is shaded, and also shows what ran next.",
    slices.some((slice) => launchedElsewhere(slice, view)) && "GPU work launched outside this step is faded.",
    unrecorded > 0.01 * (end - start) && `The host was not recorded for ${formatNanos(unrecorded)} of this view.`,
    view.shortened > 0 && `To keep this page small, ${counted(view.shortened, "span")} of ` +
      `${formatNanos(view.longest_shortened)} or less are merged into grey blocks.`,
    view.too_deep > 0 && `The view leaves out ${counted(view.too_deep, "deeply nested span")}.`,
    view.rows_left_out > 0 && "The view leaves out the " +
      `${counted(view.rows_left_out, "least busy thread or stream", "least busy threads or streams")}.`,
  ].filter(Boolean).join(" ");
}

/** @param {Slice} slice */
function sliceFacts(slice) {
  const { launch, merged } = slice;
  const launched = launch !== null && launch.call !== "";
  /** @type {(term: string, text: string) => Child} */
  const named = (term, text) => text !== "" && fact(term, nameText(text, 400));
  return element("dl", { class: "facts" },
    fact("Duration", (slice.unfinished ? "at least " : "") + formatNanos(slice.end - slice.start)),
    fact("Start", formatNanos(slice.start)),
    fact("Ran on", slice.row.kind === "stream" ? `${slice.row.title}, ${slice.row.subtitle}` : slice.row.title),
    merged && fact("Time in the spans", formatNanos(merged.total)),
    merged && named("Longest span", slice.name),
    named("Line", slice.line), named("Module", slice.module),
    launch && named("Operator", launch.owner), named("Shapes", slice.shapes),
    launch && named("Size", launch.size),
    launch && launched && named("Launched by", launch.time <= slice.start
      ? `${launch.call}, ${formatNanos(slice.start - launch.time)} earlier` : launch.call),
    launch && launch.fullName !== slice.name && named("Full name", launch.fullName));
}

/** @param {Scene} scene */
function sliceDetails({ selected, linked }) {
  if (!selected) return [];
  /** @type {(label: string, act: (plot: NonNullable<typeof shownPlot>) => void) => Node} */
  const action = (label, act) => button(label, () => {
    if (!shownPlot) return;
    // The action may remove this button, so the focus moves to the plot first.
    shownPlot.area.focus({ preventScroll: true });
    act(shownPlot);
  }, "small");
  return [
    element("div", { class: "controls" },
      element("p", {},
        element("strong", {}, selected.merged ? counted(selected.merged.count, "short span") : nameText(selected.name)),
        element("span", { class: "tag" }, selected.kind.label),
        selected.unfinished && element("span", { class: "tag alarm" }, "unfinished")),
      linked.length > 0 &&
        action(selected.launch ? "Go to its launch" : "Go to its GPU work", (plot) => plot.reveal(linked[0])),
      action("Zoom to it", (plot) => plot.zoomToRange([selected.start, selected.end])),
      action("Close", (plot) => plot.select(null))),
    sliceFacts(selected),
  ];
}

function timelineSearch() {
  const input = element("input",
    { type: "search", placeholder: "Find a name, line or module", "aria-label": "Search the timeline" });
  const count = element("span", { class: "caption matches", role: "status" });
  /** @type {Slice[]} */
  let found = [];

  function search() {
    if (!shownPlot) return;
    const query = input.value.trim();
    found = query ? matchingSlices(shownPlot.slices, query) : [];
    shownPlot.scene.matches = query ? new Set(found) : null;
    const caveat = shownPlot.scene.view.shortened > 0 ? " (merged spans are not searched)" : "";
    count.textContent = !query ? ""
      : counted(found.length, "match", "matches") + caveat +
        (found.length > 0 ? ". Press Enter for the next match." : "");
    shownPlot.repaint();
  }

  input.addEventListener("input", search);
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !shownPlot || found.length === 0) return;
    const at = shownPlot.scene.selected ? found.indexOf(shownPlot.scene.selected) : -1;
    shownPlot.reveal(found[(event.shiftKey ? Math.max(at, 0) - 1 + found.length : at + 1) % found.length]);
  });
  return { input, count, search };
}

function timelineHelp() {
  return element("p", { class: "caption" },
    "Click for details, drag to pan, pinch or Ctrl-scroll to zoom. Keys: ",
    ...[["← → ↑ ↓", " select, "], ["W S", " zoom, "], ["A D", " pan, "], ["Enter", " zooms to the span, "],
      ["0", " shows the whole view."]].flatMap(([key, effect]) => [element("kbd", {}, key), effect]));
}

/** @param {TimelineData} data */
function timelineCard({ views, texts }) {
  const { input, count, search } = timelineSearch();
  const container = element("div");
  const details = element("div", { class: "slice-details", role: "status" });
  const notes = element("div", { class: "timeline-notes" });
  const findingTitle = element("p", { class: "finding-title" });
  const viewButtons = views.map((view, index) => button(viewLabel(view), () => open(index), "small"));

  /** @param {number} index */
  function open(index) {
    if (shownPlot) shownPlot.stop();
    const plot = timelinePlot(views[index], texts, (scene) => details.replaceChildren(...sliceDetails(scene)));
    shownPlot = plot;
    viewButtons.forEach((viewButton, each) => viewButton.setAttribute("aria-pressed", String(each === index)));
    container.replaceChildren(plot.area);
    findingTitle.replaceChildren();
    const kinds = SLICE_KINDS.filter((kind) => plot.slices.some((slice) => slice.kind === kind));
    notes.replaceChildren(legend(kinds.map((kind) => legendEntry(`slice-${kind.className}`, kind.label))),
      element("p", { class: "caption limits" }, viewCaveats(views[index], plot.slices)), timelineHelp());
    search();
    return plot;
  }

  /** @type {(label: string, name: string, factor: number) => Node} */
  const zoomButton = (label, name, factor) => {
    const node = button(label, () => shownPlot && shownPlot.zoom(factor));
    node.setAttribute("aria-label", name);
    return node;
  };
  const node = card("Timeline",
    "A row is a thread, its modules, its Python samples, a GPU stream or a worker. The Trace tab has the whole trace.",
    element("div", { class: "controls", role: "group", "aria-label": "What the timeline shows" }, ...viewButtons),
    element("div", { class: "controls timeline-tools" }, input,
      zoomButton("−", "Zoom out", 0.5), zoomButton("+", "Zoom in", 2),
      button("Fit", () => shownPlot && shownPlot.fit())),
    count, findingTitle, element("div", {}, container, details), notes);

  showFinding = ({ view, location }, title) => {
    revealChapterOf(node);
    input.value = "";
    const plot = open(view);
    findingTitle.replaceChildren(element("span", {}, ...textWithCode(title)));
    if (location) {
      plot.scene.highlight = location.time;
      plot.zoomToRange(location.time, 1.5);
    }
    node.scrollIntoView();
    if (location) plot.reveal(sliceAtLocation(location, plot.slices));
    plot.area.focus({ preventScroll: true });
  };
  open(0);
  return node;
}

/** @param {RankRow} rank */
function timelineSection(rank) {
  const text = embeddedText(`timeline-json-${rank.rank}`);
  return text ? timelineCard(JSON.parse(text)) : null;
}
