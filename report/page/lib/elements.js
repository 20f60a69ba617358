// Building blocks of every section. Strings only ever enter the page as text nodes or attribute
// values, so nothing that the profiled program named can become markup.

/** @typedef {Node | string | null | false} Child null and false are left out. */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  for (const child of children) {
    if (child) made.append(child);
  }
  return made;
}

/**
 * @param {string} label
 * @param {() => void} onPress
 * @param {string} look
 */
function button(label, onPress, look = "") {
  const made = element("button", { type: "button", class: `button ${look}` }, label);
  made.addEventListener("click", onPress);
  return made;
}

/**
 * @param {string} title
 * @param {string} caption
 * @param {Child[]} body
 */
function card(title, caption, ...body) {
  return element("section", { class: "card" },
    element("header", {}, element("h2", {}, title), element("p", { class: "caption" }, caption)),
    ...body);
}

/**
 * A card that builds its body when first opened.
 * @param {string} title
 * @param {string} caption
 * @param {{open: boolean}} state Kept by the caller, so that it outlasts a change of rank.
 * @param {() => Node} buildBody
 */
function foldingCard(title, caption, state, buildBody) {
  const heading = element("summary", {},
    element("h2", {}, title), element("span", { class: "caption" }, caption));
  const made = element("details", { class: "card folding" }, heading);
  const follow = () => {
    state.open = made.open;
    if (made.open && made.lastChild === heading) made.append(buildBody());
  };
  made.open = state.open;
  made.addEventListener("toggle", follow);
  follow();
  return made;
}

/**
 * Lets a table scroll sideways on a narrow screen.
 * @param {string} label
 * @param {Node} table
 */
function scroller(label, table) {
  return element("div", { class: "scroller", role: "region", "aria-label": label, tabindex: "0" }, table);
}

// Control characters, line separators, and the marks that would reorder the text around them.
const UNSEEN_CHARACTER = /([\p{Cc}\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff])/u;

/** @param {string} character */
function escapeCharacter(character) {
  const named = "\n\r\t".indexOf(character);
  if (named >= 0) return "\\" + "nrt"[named];
  const code = character.charCodeAt(0);
  return code < 0x100 ? "\\x" + code.toString(16).padStart(2, "0") : "\\u" + code.toString(16);
}

/**
 * Text with its unseen characters spelled out, and styled apart from a real backslash.
 * @param {string} text
 * @returns {Child[]}
 */
function visibleText(text) {
  return text.split(UNSEEN_CHARACTER).map((piece, index) =>
    index % 2 ? element("span", { class: "escape" }, escapeCharacter(piece)) : piece);
}

/**
 * A name from the profiled program: clipped if it is long, and whole on hover.
 * @param {string | null} name
 * @param {number} limit In characters.
 */
function nameText(name, limit = 120) {
  if (name === null) return element("span", { class: "muted" }, UNKNOWN);
  if (name === "") return element("span", { class: "muted" }, "(no name)");
  const characters = Array.from(name);
  const shown = characters.length > limit ? characters.slice(0, limit).join("") + "…" : name;
  const title = element("span", {}, ...visibleText(name)).textContent || "";
  return element("bdi", { class: "name", title }, ...visibleText(shown));
}

/**
 * A bar sized by the style sheet alone.
 * @param {Figure} fraction
 * @param {string} look
 */
function bar(fraction, look = "") {
  const made = element("span", { class: `bar ${look}` });
  made.style.width = `${100 * Math.min(1, fraction || 0)}%`;
  made.hidden = !fraction;
  return made;
}

/**
 * One line of a list of bars.
 * @param {Node} label
 * @param {Child} drawn
 * @param {Figure} time
 * @param {Figure} share
 */
function barRow(label, drawn, time, share) {
  return element("li", {}, label,
    element("span", { class: "track" }, drawn),
    element("span", { class: "figure" }, formatTime(time)),
    element("span", { class: "figure muted" }, formatPercent(share)));
}
