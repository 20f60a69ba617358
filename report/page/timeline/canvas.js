// Paints the timeline's axis and rows. Each painting reads the canvas's width from the layout. A canvas in a
// hidden iframe has no width, so it is skipped, and painted when the iframe is shown.

const LEVEL_HEIGHT = 20;
const ROW_PADDING = 4;
const AXIS_HEIGHT = 24;
const MIN_TICK_SPACING = 90;
/** This prefix is dropped from a label that does not fit its slice. */
const COMMON_PREFIX = /^(aten::|autograd::engine::evaluate_function: )/;

/**
 * @param {HTMLCanvasElement} canvas
 * @param {number} height
 * @param {TimeRange} shown
 */
function startPainting(canvas, height, shown) {
  const width = canvas.clientWidth;
  const context = canvas.getContext("2d");
  if (width === 0 || !context) return null;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  context.scale(devicePixelRatio, devicePixelRatio);
  const style = getComputedStyle(canvas);
  /** @type {Record<string, string>} */
  const variables = {};
  /** @param {string} name */
  const variable = (name) => variables[name] || (variables[name] = style.getPropertyValue(`--${name}`));
  context.font = `11.5px ${variable("mono")}`;
  context.textBaseline = "middle";
  /** @param {number} time */
  const xOf = (time) => Math.max(-9, Math.min(width + 9, ((time - shown[0]) / (shown[1] - shown[0])) * width));
  /** @type {(colour: string, x: number, y: number, w: number, h: number) => void} */
  const fill = (colour, x, y, w, h) => {
    context.fillStyle = variable(colour);
    context.fillRect(x, y, w, h);
  };
  return { context, width, variable, xOf, fill };
}

/**
 * Chooses round times for the ticks, and labels them with enough decimals to differ from each other.
 * @param {TimeRange} shown
 * @param {number} width
 */
function axisTicks([start, end], width) {
  const minSpacing = Math.max(1, ((end - start) * MIN_TICK_SPACING) / width);
  const power = 10 ** Math.floor(Math.log10(minSpacing));
  const spacing = power * ([1, 2, 5].find((each) => each * power >= minSpacing) || 10);
  const units = ["ns", "µs", "ms", "s"];
  const unit = Math.max(0, Math.min(3, Math.floor(Math.log10(Math.max(-start, end)) / 3)));
  const decimals = Math.max(0, 3 * unit - Math.floor(Math.log10(spacing)));
  const ticks = [];
  for (let time = Math.ceil(start / spacing) * spacing; time < end; time += spacing) {
    const label = time === 0 ? "0" : `${(time / 1000 ** unit).toFixed(decimals)} ${units[unit]}`;
    ticks.push({ time, label });
  }
  return ticks;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Scene} scene
 */
function paintAxis(canvas, scene) {
  const painter = startPainting(canvas, AXIS_HEIGHT, scene.shown);
  if (!painter) return;
  const { context, width, xOf, fill } = painter;
  for (const { time, label } of axisTicks(scene.shown, width)) {
    fill("muted", Math.round(xOf(time)), AXIS_HEIGHT - 16, 1, 16);
    if (xOf(time) + 4 + context.measureText(label).width < width) context.fillText(label, xOf(time) + 4, 13);
  }
  if (scene.highlight) {
    const [left, right] = scene.highlight.map(xOf);
    fill("warning", left, AXIS_HEIGHT - 3, Math.max(2, right - left), 3);
  }
}

/**
 * Gives the name of a CSS variable. A thin slice needs more contrast, and has no label to keep legible.
 * @param {Slice} slice
 * @param {boolean} thin
 * @param {boolean} matched
 */
function sliceColour(slice, thin, matched) {
  if (thin && matched) return "text";
  return thin && slice.kind.className === "kernel" ? "slice-thin-kernel" : `slice-${slice.kind.className}`;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Slice[][]} levels
 * @param {Scene} scene
 */
function paintRow(canvas, levels, scene) {
  const height = levels.length * LEVEL_HEIGHT + 2 * ROW_PADDING;
  const painter = startPainting(canvas, height, scene.shown);
  if (!painter) return;
  const { context, width, variable, xOf, fill } = painter;
  const letterWidth = context.measureText("m").width;
  /** @param {Slice} slice */
  const topOf = (slice) => ROW_PADDING + slice.depth * LEVEL_HEIGHT;

  fill("tint", 0, 0, xOf(0), height);
  fill("tint", xOf(scene.view.length), 0, width + 9, height);
  if (scene.highlight) {
    const [left, right] = scene.highlight.map(xOf);
    // A highlight that covers the whole view would single out nothing, so it is not drawn.
    if (left > 0 || right < width) fill("highlight", left, 0, Math.max(2, right - left), height);
  }
  for (const { time } of axisTicks(scene.shown, width)) fill("line", Math.round(xOf(time)), 0, 1, height);

  for (const level of levels) {
    let paintedTo = -Infinity;
    for (const slice of level) {
      if (slice.start > scene.shown[1]) break;
      if (slice.end < scene.shown[0]) continue;
      const left = xOf(slice.start);
      const pixels = xOf(slice.end) - left;
      const matched = scene.matches !== null && scene.matches.has(slice);
      // Only an isolated slice is widened to a pixel. Widening dense slices would make an idle row look busy.
      const minPixels = matched || left - paintedTo > 3 ? 1 : 0.1;
      paintedTo = left + pixels;
      const faded = scene.matches ? !matched : launchedElsewhere(slice, scene.view);
      context.globalAlpha = faded ? 0.35 : 1;
      fill(sliceColour(slice, pixels < 3, matched), left, topOf(slice),
        pixels > 3 ? pixels - 1 : Math.max(pixels, minPixels), LEVEL_HEIGHT - 1);
      const maxLetters = Math.floor((Math.min(width, left + pixels) - Math.max(left, 0) - 8) / letterWidth);
      if (maxLetters < 3) continue;
      const name = slice.name.length > maxLetters ? slice.name.replace(COMMON_PREFIX, "") : slice.name;
      const label = slice.merged ? counted(slice.merged.count, "short span") : name;
      context.fillStyle = variable("text");
      context.fillText(label.length > maxLetters ? `${label.slice(0, maxLetters - 1)}…` : label,
        Math.max(left, 0) + 4, topOf(slice) + LEVEL_HEIGHT / 2, maxLetters * letterWidth + 2);
    }
  }
  context.globalAlpha = 1;
  context.lineWidth = 2;
  for (const slice of scene.selected ? [...scene.linked, scene.selected] : []) {
    if (slice.row !== levels[0][0].row || slice.depth >= levels.length) continue;
    context.strokeStyle = variable(slice === scene.selected ? "text" : "accent");
    const left = xOf(slice.start);
    context.strokeRect(left, topOf(slice), Math.max(xOf(slice.end) - left - 1, 1), LEVEL_HEIGHT - 1);
  }
}
