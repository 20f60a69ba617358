// Shows text that comes from the profiled program. Such text may be very long, and may hold any character.

// Matches control characters, line separators, and the bidirectional marks that reorder nearby text.
const INVISIBLE_CHARACTER = /([\p{Cc}\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff])/u;

/** @param {string} character */
function escapeCharacter(character) {
  const named = "\n\r\t".indexOf(character);
  if (named >= 0) return "\\" + "nrt"[named];
  const code = character.charCodeAt(0);
  return code < 0x100 ? "\\x" + code.toString(16).padStart(2, "0") : "\\u" + code.toString(16);
}

/**
 * Replaces each invisible character with an escape sequence, which is styled to differ from a real backslash.
 * @param {string} text
 * @returns {Child[]}
 */
function visibleText(text) {
  return text.split(INVISIBLE_CHARACTER).map((piece, index) =>
    index % 2 ? element("span", { class: "escape" }, escapeCharacter(piece)) : piece);
}

/**
 * Shows a name from the profiled program. A long name is truncated, and is shown in full on hover.
 * @param {string | null} name
 * @param {number} limit In characters.
 */
function nameText(name, limit = 120) {
  if (name === null) return muted(UNKNOWN);
  if (name === "") return muted("(no name)");
  const characters = Array.from(name);
  const shown = characters.length > limit ? characters.slice(0, limit).join("") + "…" : name;
  const title = element("span", {}, ...visibleText(name)).textContent || "";
  return element("bdi", { class: "name", title }, ...visibleText(shown));
}

/** @param {string} path */
function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

/**
 * Shows "train.py:8", with the whole path on hover.
 * @param {string} file
 * @param {number | null} line
 */
function fileAndLine(file, line) {
  const suffix = line === null ? "" : `:${line}`;
  const label = nameText(baseName(file) + suffix, 60);
  label.title = nameText(file + suffix).title;
  return element("strong", {}, label);
}

/**
 * Shows "train.py:8 in main", and the package if the frame is in one.
 * @param {Frame} frame
 */
function frameLabel(frame, preposition = " in ") {
  return element("span", {}, fileAndLine(frame.file, frame.line),
    frame.function !== null && muted(preposition, nameText(frame.function, 60)),
    frame.package !== null && element("span", { class: "tag" }, ...visibleText(frame.package)));
}

/** @param {Frame} frame Where in an installed package one of the user's lines spends its time. */
function libraryLabel(frame) {
  return element("span", { class: "library caption" }, "inside ", frameLabel(frame));
}

/**
 * Shows a sentence that torchprof wrote, with each `backticked` part as code. The sentence may quote a user's
 * name that holds a backtick, so a backtick inside a word, or with a space on its inner side, stays text.
 * @param {string} text
 */
function textWithCode(text) {
  return text.split(/\B`(?!\s)([^`]*[^`\s])`\B/).flatMap((piece, index) =>
    (index % 2 ? [element("code", {}, ...visibleText(piece))] : visibleText(piece)));
}

/** @param {string[]} sentences Written by torchprof. */
function sentenceList(sentences) {
  return element("ul", {}, ...sentences.map((sentence) => element("li", {}, ...textWithCode(sentence))));
}
