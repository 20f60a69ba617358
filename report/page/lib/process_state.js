// Facts about how a process ended, and the label of a thread.

/** @param {ProcessRow} process */
function hasOpenSpans(process) {
  return process.open_spans.length > 0 || process.threads.some((thread) => thread.open_spans.length > 0);
}

/**
 * Helpers such as DataLoader workers always leave by _exit: that is no death.
 * @param {ProcessRow} process
 */
function hasDied(process) {
  if (process.ending === null) return false;
  return process.main || hasOpenSpans(process) || process.state === "killed";
}

/** @param {ProcessRow} process */
function mayBeRunning(process) {
  return process.state === "running" || process.state === "unknown";
}

/** @param {ProcessRow} process */
function processState(process) {
  if (process.running) return "still running";
  if (process.state === "unknown") return "running on another host when last seen";
  if (process.ending === null && process.exit_status) return `exited with status ${process.exit_status}`;
  return process.ending || (hasOpenSpans(process) ? "exited with spans still open" : "finished");
}

/** @param {ThreadRow} thread */
function threadLabel(thread) {
  return element("span", { class: "thread" },
    `Thread ${thread.tid} `, thread.name && muted(nameText(thread.name)));
}
