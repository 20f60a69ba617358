// Turns mouse, trackpad and touch input into zooming, panning and selecting. A plain wheel turn or a vertical
// swipe still scrolls the page, so the timeline never traps the reader.

/** A pointer that moves fewer pixels than this is a click. */
const MIN_DRAG_PIXELS = 4;

/**
 * @param {HTMLElement} area
 * @param {{pan: (pixels: number) => void, zoom: (factor: number, clientX: number) => void,
 *          tap: (event: PointerEvent) => void}} listener
 */
function listenForGestures(area, listener) {
  /** @type {Map<number, number>} The latest x position of each pointer that is down, by pointer id. */
  const pointers = new Map();
  let dragged = false;

  area.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || !(event.target instanceof HTMLCanvasElement)) return;
    dragged = pointers.size > 0;
    pointers.set(event.pointerId, event.clientX);
    event.target.setPointerCapture(event.pointerId);
  });
  area.addEventListener("pointermove", (event) => {
    const before = pointers.get(event.pointerId);
    if (before === undefined || (!dragged && Math.abs(event.clientX - before) < MIN_DRAG_PIXELS)) return;
    dragged = true;
    pointers.set(event.pointerId, event.clientX);
    const other = [...pointers].find(([id]) => id !== event.pointerId);
    if (!other) return listener.pan(before - event.clientX);
    /** @param {number} x */
    const spread = (x) => Math.max(Math.abs(x - other[1]), 20);
    listener.zoom(spread(event.clientX) / spread(before), other[1]);
  });
  area.addEventListener("pointerup", (event) => {
    if (pointers.delete(event.pointerId) && !dragged) listener.tap(event);
  });
  area.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));

  area.addEventListener("wheel", (event) => {
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 20;
    // Browsers report a trackpad's pinch as a wheel event with Ctrl held.
    if (event.ctrlKey || event.metaKey) {
      listener.zoom(Math.exp(-Math.max(-50, Math.min(50, event.deltaY * pixels)) / 100), event.clientX);
    } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      listener.pan((event.deltaX || event.deltaY) * pixels);
    } else {
      return;
    }
    event.preventDefault();
  }, { passive: false });
}
