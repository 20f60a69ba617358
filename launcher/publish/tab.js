// Shows the report in an iframe when its tab is first opened. This script runs at the end of our tab's body,
// before the script in Flyte's page that pairs tab names with tab bodies.

const script = /** @type {Element} */ (document.currentScript);
const data = /** @type {Element} */ (script.previousElementSibling);
const body = /** @type {HTMLElement} */ (data.parentElement);
const names = Array.from(document.querySelectorAll("#flyte-frame-tabs > li"));
const bodies = /** @type {HTMLElement} */ (document.getElementById("flyte-frame-container"));

// Unbalanced tags in the user's HTML can leave our body inside another tab, or outside the container of tabs.
const position = names.findIndex((name) => name.getAttribute("data-torchprof") === body.dataset.torchprof);
if (bodies.children[position] !== body) bodies.insertBefore(body, bodies.children[position] || null);
body.style.padding = "8px 0 0";

const watcher = new ResizeObserver(() => {
  if (body.offsetWidth === 0) return;
  watcher.disconnect();
  const frame = document.createElement("iframe");
  frame.title = names[position].textContent || "";
  const above = Math.ceil(body.getBoundingClientRect().bottom + scrollY);
  frame.style.cssText = `display: block; width: 100%; border: 0; height: max(400px, 100vh - ${above + 24}px)`;
  frame.srcdoc = JSON.parse(data.textContent || "");
  data.remove();
  // Changing the observed element's size inside this callback would raise a ResizeObserver error.
  requestAnimationFrame(() => body.append(frame));
});
watcher.observe(body);
