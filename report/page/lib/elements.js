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
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children) {
    if (child) node.append(child);
  }
  return node;
}

/**
 * @param {string} label
 * @param {() => void} onPress
 * @param {string} className
 */
function button(label, onPress, className = "") {
  const node = element("button", { type: "button", class: `button ${className}` }, label);
  node.addEventListener("click", onPress);
  return node;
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
function collapsibleCard(title, caption, buildBody, startsOpen = false) {
  const heading = element("summary", {}, element("h2", {}, title), element("span", { class: "caption" }, caption));
  const node = element("details", { class: "card collapsible" }, heading);
  const onToggle = () => {
    isCardOpen.set(title, node.open);
    if (node.open && node.lastChild === heading) node.append(buildBody());
  };
  node.open = isCardOpen.get(title) || startsOpen;
  node.addEventListener("toggle", onToggle);
  onToggle();
  return node;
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
 * @param {string} className
 */
function tile(label, value, detail, className = "") {
  return element("div", { class: `tile ${className}` },
    element("dt", {}, label),
    element("dd", { class: "value" }, value),
    element("dd", { class: "caption" }, detail));
}
