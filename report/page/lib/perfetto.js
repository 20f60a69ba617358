// Loads Perfetto's UI in an iframe and sends it a trace. This is the page's only use of the network. Perfetto
// does not queue messages, so the page sends PING until Perfetto answers PONG, and then sends the trace.

const PERFETTO_ORIGIN = "https://ui.perfetto.dev";
const PERFETTO_PING_MS = 200;
const PERFETTO_TIMEOUT_MS = 15000;

/**
 * @param {HTMLElement} container The iframe is appended to this element.
 * @param {{buffer: ArrayBuffer, title: string, fileName: string}} trace The buffer is transferred to Perfetto.
 * @param {{onReady: () => void, onTimeout: () => void}} listener onReady may still follow onTimeout.
 * @returns {() => void} A function that removes the iframe and stops waiting for Perfetto.
 */
function openPerfetto(container, trace, listener) {
  const frame = element("iframe", { title: "Perfetto", src: `${PERFETTO_ORIGIN}/#!/?mode=embedded` });
  container.append(frame);
  const perfetto = /** @type {Window} */ (frame.contentWindow);
  // The target is "*", because a named origin logs an error for each ping sent before the iframe has loaded.
  const pingTimer = setInterval(() => perfetto.postMessage("PING", "*"), PERFETTO_PING_MS);
  const timeout = setTimeout(listener.onTimeout, PERFETTO_TIMEOUT_MS);

  function stopWaiting() {
    clearInterval(pingTimer);
    clearTimeout(timeout);
    window.removeEventListener("message", onMessage);
  }

  /** @param {MessageEvent} message */
  function onMessage(message) {
    if (message.source !== perfetto || message.origin !== PERFETTO_ORIGIN || message.data !== "PONG") return;
    stopWaiting();
    listener.onReady();
    perfetto.postMessage({ perfetto: trace }, PERFETTO_ORIGIN, [trace.buffer]);
  }

  window.addEventListener("message", onMessage);
  return () => {
    stopWaiting();
    frame.remove();
  };
}
