// Loads Perfetto's UI in a frame and hands it a trace: the page's only use of the network. Perfetto
// does not queue messages, so it is sent PING until it answers PONG, and only then the trace.

const PERFETTO_ORIGIN = "https://ui.perfetto.dev";
const PERFETTO_PING_MS = 200;
const PERFETTO_PATIENCE_MS = 15000;

/**
 * @param {HTMLElement} holder Gets the frame.
 * @param {{buffer: ArrayBuffer, title: string, fileName: string}} trace Its buffer is given away.
 * @param {{onAnswer: () => void, onSilence: () => void}} listener A slow answer may follow silence.
 * @returns {() => void} Removes the frame and stops waiting for it.
 */
function openPerfetto(holder, trace, listener) {
  const frame = element("iframe", { title: "Perfetto", src: `${PERFETTO_ORIGIN}/#!/?mode=embedded` });
  holder.append(frame);
  const perfetto = /** @type {Window} */ (frame.contentWindow);
  // To any origin, because naming one logs an error for every ping sent before the frame has loaded.
  const pinging = setInterval(() => perfetto.postMessage("PING", "*"), PERFETTO_PING_MS);
  const patience = setTimeout(listener.onSilence, PERFETTO_PATIENCE_MS);

  function stopWaiting() {
    clearInterval(pinging);
    clearTimeout(patience);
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
