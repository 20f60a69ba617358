// The interactive plot of one timeline view: its rows, its visible time range, and the selected slice.

const MIN_SHOWN_NS = 200;
const COLLAPSED_LEVELS = 2;
/** Rows after this many start collapsed, and so do the rows of DataLoader workers. */
const OPEN_ROWS = 6;

/**
 * @param {ViewData} view
 * @param {string[]} texts
 * @param {(scene: Scene) => void} onSelect
 */
function timelinePlot(view, texts, onSelect) {
  const rows = readRows(view, texts);
  const slices = rows.flatMap((row) => row.levels.flat());
  /** @type {Scene} */
  const scene = { view, shown: view.extent, selected: null, linked: [], matches: null, highlight: null };
  const axis = element("canvas");
  const range = element("span", { class: "caption visible-range" });
  const lanes = rows.map(makeLane);
  const area = element("div", {
    class: "plot", tabindex: "0", role: "application",
    "aria-label": "Timeline. The arrow keys select a span, W and S zoom, A and D pan.",
  }, element("div", { class: "lane ruler" }, range, axis), ...lanes.map((lane) => lane.node));
  let frame = 0;

  /**
   * @param {TimelineRow} row
   * @param {number} index
   */
  function makeLane(row, index) {
    const collapsible = row.levels.length > COLLAPSED_LEVELS;
    // The label is not in the tab order, because the arrow keys expand a row when they move down into it.
    const label = element(collapsible ? "button" : "div",
      collapsible ? { class: "lane-label expander", tabindex: "-1" } : { class: "lane-label leaf" },
      element("strong", {}, row.title), " ", muted(row.subtitle));
    label.title = `${row.title} ${row.subtitle}`;
    const canvas = element("canvas");
    const lane = {
      row, canvas, levels: row.levels, node: element("div", { class: "lane" }, label, canvas),
      /** @param {boolean} open */
      setOpen(open) {
        lane.levels = open ? row.levels : row.levels.slice(0, COLLAPSED_LEVELS);
        if (collapsible) label.setAttribute("aria-expanded", String(open));
        canvas.style.height = `${lane.levels.length * LEVEL_HEIGHT + 2 * ROW_PADDING}px`;
      },
    };
    lane.setOpen(index < OPEN_ROWS && row.kind !== "worker");
    label.addEventListener("click", () => {
      lane.setOpen(lane.levels.length < row.levels.length);
      repaint();
    });
    return lane;
  }

  function paint() {
    frame = 0;
    paintAxis(axis, scene);
    for (const lane of lanes) paintRow(lane.canvas, lane.levels, scene);
  }

  function repaint() {
    range.textContent = `${formatNanos(scene.shown[1] - scene.shown[0])} in view`;
    frame = frame || requestAnimationFrame(paint);
  }

  /**
   * @param {number} start
   * @param {number} length
   */
  function show(start, length) {
    const [first, last] = view.extent;
    const kept = Math.min(last - first, Math.max(length, MIN_SHOWN_NS));
    const from = Math.max(first, Math.min(last - kept, start + (length - kept) / 2));
    scene.shown = [from, from + kept];
    repaint();
  }

  const shownLength = () => scene.shown[1] - scene.shown[0];
  const fit = () => show(view.extent[0], view.extent[1] - view.extent[0]);
  /** @param {number} fraction The distance, as a fraction of the visible time range. */
  const pan = (fraction) => show(scene.shown[0] + fraction * shownLength(), shownLength());
  /** @param {TimeRange} time */
  const zoomToRange = ([start, end], margin = 0.1) =>
    show(start - margin * (end - start), (1 + 2 * margin) * (end - start));

  /** @param {number} clientX */
  function timeAt(clientX) {
    const box = axis.getBoundingClientRect();
    return scene.shown[0] + ((clientX - box.left) / box.width) * shownLength();
  }

  /** Gives the middle of the selected slice's visible part, or else the middle of the visible range. */
  function centre() {
    const { selected, shown } = scene;
    if (!selected || selected.end < shown[0] || selected.start > shown[1]) return (shown[0] + shown[1]) / 2;
    return (Math.max(selected.start, shown[0]) + Math.min(selected.end, shown[1])) / 2;
  }

  /** @param {number} factor */
  function zoom(factor, around = centre()) {
    const length = Math.max(shownLength() / factor, MIN_SHOWN_NS);
    show(around - ((around - scene.shown[0]) * length) / shownLength(), length);
  }

  /** @param {Slice | null} slice */
  function select(slice) {
    scene.selected = slice;
    scene.linked = slice ? linkedSlices(slice, slices) : [];
    onSelect(scene);
    repaint();
  }

  /**
   * Selects a slice. Pans, scrolls and expands its row only if the slice is out of view.
   * @param {Slice | null | undefined} slice
   */
  function reveal(slice) {
    if (!slice) return;
    const lane = lanes[rows.indexOf(slice.row)];
    if (slice.depth >= lane.levels.length) lane.setOpen(true);
    if (slice.end <= scene.shown[0] || slice.start >= scene.shown[1]) {
      show((slice.start + slice.end - shownLength()) / 2, shownLength());
    }
    select(slice);
    lane.node.scrollIntoView({ block: "nearest" });
  }

  /**
   * Selects a neighbour of the selected slice.
   * @param {number} across -1 for left, 1 for right.
   * @param {number} down -1 for up, 1 for down.
   */
  function move(across, down) {
    const { selected } = scene;
    if (!selected) return reveal(nearestSlice(rows[0].levels[0], scene.shown[0]));
    const level = selected.row.levels[selected.depth];
    if (across !== 0) return reveal(level[level.indexOf(selected) + across]);
    const inside = down > 0 && (selected.row.levels[selected.depth + 1] || [])
      .find((slice) => slice.end > Math.max(selected.start, scene.shown[0]) && slice.start < selected.end);
    if (inside) return reveal(inside);
    const next = down < 0 && selected.depth > 0
      ? selected.row.levels[selected.depth - 1]
      : (rows[rows.indexOf(selected.row) + down] || { levels: [[]] }).levels[0];
    return reveal(nearestSlice(next, centre()));
  }

  /** @param {MouseEvent} event */
  function sliceAt(event, maxPixels = 3) {
    const lane = lanes.find((each) => each.canvas === event.target);
    if (!lane) return null;
    const depth = (event.clientY - lane.canvas.getBoundingClientRect().top - ROW_PADDING) / LEVEL_HEIGHT;
    const level = lane.levels[Math.max(0, Math.min(lane.levels.length - 1, Math.floor(depth)))];
    return nearestSlice(level, timeAt(event.clientX), (maxPixels * shownLength()) / axis.clientWidth);
  }

  const zoomToSelected = () => scene.selected && zoomToRange([scene.selected.start, scene.selected.end]);
  /** @type {Record<string, () => void>} */
  const keys = {
    arrowleft: () => move(-1, 0), arrowright: () => move(1, 0),
    arrowup: () => move(0, -1), arrowdown: () => move(0, 1),
    w: () => zoom(2), "+": () => zoom(2), "=": () => zoom(2), s: () => zoom(0.5), "-": () => zoom(0.5),
    a: () => pan(-0.2), d: () => pan(0.2), enter: zoomToSelected, 0: fit,
    escape: () => (scene.selected ? select(null) : fit()),
  };
  area.addEventListener("keydown", (event) => {
    const action = keys[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
  listenForGestures(area, {
    pan: (pixels) => pan(pixels / axis.clientWidth),
    zoom: (factor, clientX) => zoom(factor, timeAt(clientX)),
    tap: (event) => select(sliceAt(event, event.pointerType === "touch" ? 12 : 3)),
  });
  area.addEventListener("dblclick", (event) => event.target instanceof HTMLCanvasElement && zoomToSelected());
  area.addEventListener("mousemove", (event) => {
    const slice = sliceAt(event);
    area.title = slice && !slice.merged ? `${slice.name}\n${formatNanos(slice.end - slice.start)}` : "";
  });
  // The observer also fires when a hidden page is first shown, which triggers the first painting.
  const observer = new ResizeObserver(repaint);
  observer.observe(axis);
  fit();
  onSelect(scene);
  const stop = () => observer.disconnect();
  return { area, scene, slices, zoom, fit, zoomToRange, select, reveal, repaint, stop };
}
