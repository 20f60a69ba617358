// Appended to a served report. This script polls the server, which renders only while it is being polled, and
// reloads the page when there is a newer report. Once the user has interacted with the page, the script shows
// an Update button instead of reloading, so that the user keeps their place.
(() => {
  const POLL_MS = 2000;
  const shownVersion = document.currentScript && document.currentScript.dataset.version;
  const message = element("span", { role: "status" });
  const updateButton = button("Update", () => location.reload(), "primary");
  const bar = element("div", { id: "live", class: "controls" }, message, updateButton);
  bar.style.cssText = "position: fixed; right: 16px; bottom: 16px; z-index: 100; margin: 0;" +
    "padding: 8px 14px; background: var(--surface); border: 1px solid var(--edge); border-radius: 8px";
  bar.hidden = true;
  document.body.append(bar);
  let touched = false;
  for (const type of ["pointerdown", "keydown"]) addEventListener(type, () => (touched = true), true);

  /**
   * @param {string} text
   * @param {boolean} newer
   */
  function showStatus(text, newer = false) {
    if (message.textContent !== text) message.textContent = text;
    bar.hidden = !text;
    updateButton.hidden = !newer;
  }

  async function checkForUpdate() {
    const response = await window.fetch("state").catch(() => null);
    if (!response) return showStatus("torchprof serve does not answer, so this page no longer updates.");
    if (!response.ok) return showStatus(await response.text());
    const [version, job, problem] = (await response.text()).split("\n");
    if (problem) return showStatus(`The report could not be updated: ${problem}`);
    const jobStatus = job === "running" ? "This page follows the running job." : "";
    if (version === shownVersion) return showStatus(jobStatus);
    return touched ? showStatus("There is a newer report.", true) : location.reload();
  }

  async function poll() {
    if (!document.hidden) await checkForUpdate().catch(() => {});
    setTimeout(poll, POLL_MS);
  }
  poll();
})();
