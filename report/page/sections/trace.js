// Offers the full trace: to open in Perfetto, to download, or as a link. An embedded trace may be tens of
// megabytes, so it is not decoded until a button is pressed.

// The size is a multiple of 4, so that each piece is valid base64 by itself.
const BASE64_PIECE = 1 << 20;
// No event tells the page that a download has started, so the download's URL is revoked after this delay.
const DOWNLOAD_GRACE_MS = 60000;

/**
 * Decodes the gzipped trace. Returns null if report.html was truncated and holds only part of the trace.
 * @param {TraceFile} trace
 */
async function embeddedTrace(trace) {
  // The buttons are on screen before the browser has read as far as the trace.
  if (document.readyState === "loading") {
    await new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve, { once: true }));
  }
  const text = embeddedText("trace-base64").trim();
  const padding = text.endsWith("==") ? 2 : text.endsWith("=") ? 1 : 0;
  const size = (text.length / 4) * 3 - padding;
  if (size !== trace.bytes) return null;
  const bytes = new Uint8Array(size);
  let filled = 0;
  for (let start = 0; start < text.length; start += BASE64_PIECE) {
    const piece = atob(text.slice(start, start + BASE64_PIECE));
    for (let i = 0; i < piece.length; i++) bytes[filled++] = piece.charCodeAt(i);
  }
  return bytes.buffer;
}

/** @param {TraceFile} trace */
function embeddedTraceCard(trace) {
  const fileName = baseName(trace.file);
  const status = element("p", { class: "status", role: "status" });
  const viewer = element("div", { class: "viewer" });
  const openButton = button("Open in Perfetto", open, "primary");
  const closeButton = button("Close Perfetto", close);
  closeButton.hidden = true;
  let removeFrame = () => {};

  /**
   * @param {string} message
   * @param {string} className
   */
  function showStatus(message, className = "") {
    status.textContent = message;
    status.className = `status ${className}`;
  }

  async function read() {
    const buffer = await embeddedTrace(trace).catch(() => null);
    if (!buffer) showStatus(`The embedded trace is truncated or damaged. Use ${trace.file}.`, "warning");
    return buffer;
  }

  /** @param {boolean} shown */
  function showViewer(shown) {
    const focused = document.activeElement === openButton || document.activeElement === closeButton;
    viewer.classList.toggle("shown", shown);
    openButton.hidden = shown;
    closeButton.hidden = !shown;
    if (focused) (shown ? closeButton : openButton).focus({ preventScroll: true });
  }

  async function open() {
    showStatus("Loading Perfetto…");
    const buffer = await read();
    if (!buffer) return;
    removeFrame();
    removeFrame = openPerfetto(viewer, { buffer, title: summary.run || summary.title, fileName }, {
      onReady() {
        showStatus("If Perfetto asks whether to open the trace, answer Yes.");
        showViewer(true);
        closeButton.scrollIntoView();
      },
      onTimeout() {
        showStatus("Perfetto has not answered. This browser may be offline, or ui.perfetto.dev may be " +
          "blocked. Try again, or download the trace and open it elsewhere.", "warning");
      },
    });
  }

  function close() {
    removeFrame();
    showStatus("");
    showViewer(false);
  }

  async function download() {
    const buffer = await read();
    if (!buffer) return;
    const href = URL.createObjectURL(new Blob([buffer], { type: "application/gzip" }));
    element("a", { href, download: fileName }).click();
    setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_GRACE_MS);
  }

  const downloadButton = button(`Download trace (${formatBytes(trace.bytes)})`, download);
  return element("div", {},
    card("Trace", "The trace has every recorded event. The Perfetto viewer loads from ui.perfetto.dev, " +
      "but the trace is not uploaded.",
      element("div", { class: "controls" }, openButton, closeButton, downloadButton), status),
    viewer);
}

/**
 * Gives the link to a trace that is not embedded in the page, and a sentence on how to use the link.
 * @param {TraceFile} trace
 * @returns {[Node, string]}
 */
function traceLink(trace) {
  /** @type {string | null} Where the trace was published: "" if that failed, null if it was not tried. */
  const published = JSON.parse(embeddedText("trace-place-json") || "null");
  if (published === "") return [nameText(trace.file), "The upload failed, so the trace is in the run's folder."];
  if (published !== null && !published.startsWith("/")) {
    return [element("a", { href: published, target: "_blank", rel: "noopener" }, nameText(published, 1000)),
      "Download this address with your object store's tool, such as `aws s3 cp` or `gcloud storage cp`."];
  }
  const path = published || trace.file;
  const href = path.split("/").map(encodeURIComponent).join("/");
  return [element("a", { href, download: baseName(trace.file) }, nameText(path, 1000)),
    published ? "The link works only if this page is opened as a file, on a machine that has the trace's folder." :
      "The link works only while this page is in the run's folder."];
}

/** @param {TraceFile} trace */
function linkedTraceCard(trace) {
  const [link, advice] = traceLink(trace);
  return card("Trace",
    `The trace is ${formatBytes(trace.bytes)}, too large to embed in this page (see TORCHPROF_MAX_EMBED_MB).`,
    element("p", {}, link),
    element("p", { class: "status" }, ...textWithCode(advice), " Open the file at ",
      element("a", { href: PERFETTO_ORIGIN, target: "_blank", rel: "noopener" }, "ui.perfetto.dev"), "."));
}

function traceSection() {
  const trace = summary.trace;
  if (trace) return trace.embedded ? embeddedTraceCard(trace) : linkedTraceCard(trace);
  return card("Trace", "No trace was written for this run.",
    element("p", {}, summary.notices.length > 0 && "See the notices above. ",
      ...textWithCode("To try again from the recording, run `torchprof report` on the run's folder.")));
}
