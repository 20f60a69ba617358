// Added to a served report. It asks for news, which is what makes the server render, and reloads the page
// when there is some. Once the reader has touched the page it waits to be told, to keep their place.
(() => {
  const POLL_MS = 2000;
  const shown = document.currentScript && document.currentScript.dataset.version;
  const message = element("span", { role: "status" });
  const updater = button("Update", () => location.reload(), "primary");
  const bar = element("div", { id: "live", class: "controls" }, message, updater);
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
  function say(text, newer = false) {
    if (message.textContent !== text) message.textContent = text;
    bar.hidden = !text;
    updater.hidden = !newer;
  }

  async function ask() {
    const response = await window.fetch("state").catch(() => null);
    if (!response) return say("torchprof serve does not answer, so this page no longer updates.");
    if (!response.ok) return say(await response.text());
    const [version, job, problem] = (await response.text()).split("\n");
    if (problem) return say(`The report could not be updated: ${problem}`);
    if (version === shown) return say(job === "running" ? "This page follows the running job." : "");
    return touched ? say("There is a newer report.", true) : location.reload();
  }

  async function poll() {
    if (!document.hidden) await ask().catch(() => {});
    setTimeout(poll, POLL_MS);
  }
  poll();
})();
