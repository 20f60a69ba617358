// Facts about how a process ended, and the label of a thread.

/** @param {ProcessRow} process */
function hasOpenSpans(process) {
  return process.open_spans.length > 0 || process.threads.some((thread) => thread.open_spans.length > 0);
}

/**
 * Helper processes such as DataLoader workers always end with _exit(), which does not count as dying.
 * @param {ProcessRow} process
 */
function hasDied(process) {
  if (process.ending === null) return false;
    // A forked main process, such as a pool's worker, ends that way too, and a signal is how an idle server is stopped.
  // The finding knows which is which.
  const mayBeNormal = process.state === "vanished" || (process.main && /SIGTERM|SIGINT/.test(process.ending));
  const wasNormal = mayBeNormal && !summary.findings.some((finding) => finding.id === "unfinished");
  return hasOpenSpans(process) || (!wasNormal && (process.main || process.state === "killed"));
}

/** @param {ProcessRow} process */
function mayBeRunning(process) {
  return process.state === "running" || process.state === "unknown";
}

/** @param {ProcessRow} process */
function processState(process) {
  if (process.running) return "still running";
  if (process.state === "unknown") return "still running on another host when its recording was copied";
  if (process.ending === null && process.exit_status) return `exited with status ${process.exit_status}`;
  return process.ending || (hasOpenSpans(process) ? "exited inside an operator or range" : "finished");
}

/** @param {ThreadRow} thread */
function threadLabel(thread) {
  return element("span", { class: "thread" }, `Thread ${thread.tid} `, thread.name && muted(nameText(thread.name)));
}
