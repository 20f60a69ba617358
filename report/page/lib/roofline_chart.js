// Draws a roofline: FLOPs a second against FLOPs a byte, on logarithmic axes, under the two peaks of a device.

/**
 * @param {{label: string, intensity: number, rate: number, weight: number, className: string}[]} points
 *     A point's weight is from 0 to 1, and sets its area.
 * @param {number} peakFlops
 * @param {number} peakBytes
 */
function rooflineChart(points, peakFlops, peakBytes) {
  const ridge = peakFlops / peakBytes;
  const intensities = points.map((point) => point.intensity);
  const rates = points.map((point) => point.rate);
  const left = Math.floor(Math.log10(Math.min(ridge / 10, ...intensities)));
  const right = Math.ceil(Math.log10(Math.max(ridge * 3, ...intensities)));
  const bottom = Math.floor(Math.log10(Math.min(peakFlops / 10, ...rates)));
  const top = Math.log10(Math.max(peakFlops, ...rates)) + 0.2;
  /** @param {number} intensity */
  const xOf = (intensity) => (100 * (Math.log10(intensity) - left)) / (right - left);
  /** @param {number} rate */
  const yOf = (rate) => (100 * (Math.log10(rate) - bottom)) / (top - bottom);

  const roof = element("div", { class: "under-roof" });
  const [slopeStart, flat] = [yOf(peakBytes * 10 ** left), yOf(peakFlops)].map((y) => `${100 - y}%`);
  roof.style.clipPath = `polygon(0 1000%, 0 ${slopeStart}, ${xOf(ridge)}% ${flat}, 100% ${flat}, 100% 1000%)`;
  const dots = points.map(({ label, intensity, rate, weight, className }) => {
    const size = `${6 + 18 * Math.sqrt(weight)}px`;
    const dot = element("span", { class: `dot ${className}`, title: label });
    Object.assign(dot.style, { left: `${xOf(intensity)}%`, bottom: `${yOf(rate)}%`, width: size, height: size });
    return dot;
  });
  const lines = [peakFlops, peakFlops / 10, peakFlops / 100, peakFlops / 1000].filter((rate) => yOf(rate) > 5)
    .map((rate) => gridLine(yOf(rate) / 100, formatPerSecond(rate, FLOP_UNITS)));
  const ticks = Array.from({ length: right - left + 1 }, (_, i) => element("span", {}, String(10 ** (left + i))));
  return element("div", { class: "roofline-chart" },
    element("div", { class: "chart", role: "img", "aria-label": "Roofline. The table below has the same figures." },
      roof, ...lines, ...dots),
    element("div", { class: "axis caption" }, ...ticks),
    legend([legendEntry("bound-compute", "Bound by compute"), legendEntry("bound-memory", "Bound by memory"),
      legendEntry("", "Across: FLOPs for each byte. A dot's area is its time.")]));
}
