// The building blocks of every section. Strings enter the page only as text nodes or attribute values, so
// no name from the profiled program can become markup.

/** @typedef {Node | string | null | false} Child A child that is null or false is skipped. */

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

/** @type {Map<string, boolean>} By title, so that a card stays open when another rank is selected. */
const isCardOpen = new Map();

/**
 * A card that builds its body when it is first opened.
 * @param {string} title
 * @param {string} caption
 * @param {() => Node} buildBody
 */
function foldingCard(title, caption, buildBody, startsOpen = false) {
  const heading = element("summary", {},
    element("h2", {}, title), element("span", { class: "caption" }, caption));
  const made = element("details", { class: "card folding" }, heading);
  const onToggle = () => {
    isCardOpen.set(title, made.open);
    if (made.open && made.lastChild === heading) made.append(buildBody());
  };
  made.open = isCardOpen.get(title) || startsOpen;
  made.addEventListener("toggle", onToggle);
  onToggle();
  return made;
}

/**
 * One entry of a <dl class="facts">.
 * @param {string} label
 * @param {Child[]} value
 */
function fact(label, ...value) {
  return element("div", {}, element("dt", {}, label), element("dd", {}, ...value));
}

/** @param {Child[]} children */
function muted(...children) {
  return element("span", { class: "muted" }, ...children);
}

/** @param {Child[]} cards */
function cardColumn(...cards) {
  return element("div", { class: "column" }, ...cards);
}

/**
 * One headline number, for a <dl class="tiles">.
 * @param {string} label
 * @param {string} value
 * @param {string} detail
 * @param {string} look
 */
function tile(label, value, detail, look = "") {
  return element("div", { class: `tile ${look}` },
    element("dt", {}, label),
    element("dd", { class: "value" }, value),
    element("dd", { class: "caption" }, detail));
}
