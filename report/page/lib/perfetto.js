// Loads Perfetto's UI in an iframe and sends it a trace. This is the page's only use of the network. Perfetto
// does not queue messages, so the page sends PING until Perfetto answers PONG, and then sends the trace.

const PERFETTO_ORIGIN = "https://ui.perfetto.dev";
const PERFETTO_PING_MS = 200;
const PERFETTO_PATIENCE_MS = 15000;

/**
 * @param {HTMLElement} holder The iframe is appended to this element.
 * @param {{buffer: ArrayBuffer, title: string, fileName: string}} trace The buffer is transferred to Perfetto.
 * @param {{onAnswer: () => void, onSilence: () => void}} listener onAnswer may still follow onSilence.
 * @returns {() => void} A function that removes the iframe and stops waiting for Perfetto.
 */
function openPerfetto(holder, trace, listener) {
  const frame = element("iframe", { title: "Perfetto", src: `${PERFETTO_ORIGIN}/#!/?mode=embedded` });
  holder.append(frame);
  const perfetto = /** @type {Window} */ (frame.contentWindow);
  // The target is "*", because a named origin logs an error for each ping sent before the iframe has loaded.
  const pinging = setInterval(() => perfetto.postMessage("PING", "*"), PERFETTO_PING_MS);
  const timeout = setTimeout(listener.onSilence, PERFETTO_PATIENCE_MS);

  function stopWaiting() {
    clearInterval(pinging);
    clearTimeout(timeout);
    window.removeEventListener("message", onMessage);
  }

  /** @param {MessageEvent} message */
  function onMessage(message) {
    if (message.source !== perfetto || message.origin !== PERFETTO_ORIGIN || message.data !== "PONG") return;
    stopWaiting();
    listener.onAnswer();
    perfetto.postMessage({ perfetto: trace }, PERFETTO_ORIGIN, [trace.buffer]);
  }

  window.addEventListener("message", onMessage);
  return () => {
    stopWaiting();
    frame.remove();
  };
}
