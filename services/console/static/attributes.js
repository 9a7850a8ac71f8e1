// @ts-check
// Keeps a post's attributes as JSON text. Parsing them would round large numbers, such as ids, and reorder keys.

/** Matches a string, a punctuation mark, or a number or other literal. */
const tokens = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\]:,]|[^\s"{}[\]:,]+/g;

/** Deeper levels are not indented further, which leaves room for their text on a phone. */
const maxIndent = 4;

/** @param {string} token @returns {number} How it changes the depth of nesting. */
const nesting = (token) => (token === "{" || token === "[" ? 1 : token === "}" || token === "]" ? -1 : 0);

/**
 * Parses a reply of the API, with each attributes object as a string of its text.
 * @param {string} json
 * @returns {any} Null if the reply is not JSON.
 */
export function parseReply(json) {
  let quoted = "";
  let copied = 0;
  let depth = 0; // within an attributes object
  let key = "";
  for (const { 0: token, index } of json.matchAll(tokens)) {
    if (depth > 0) {
      depth += nesting(token);
      if (depth > 0) continue;
      quoted += JSON.stringify(json.slice(copied, index + 1));
      copied = index + 1;
    } else if (token === "{" && key === '"attributes"') {
      quoted += json.slice(copied, index);
      copied = index;
      depth = 1;
    }
    if (token !== ":") key = token;
  }
  try {
    return JSON.parse(quoted + json.slice(copied));
  } catch {
    return null;
  }
}

/**
 * Puts each member on a line of its own, and shows escaped letters as letters.
 * @param {string} json
 * @returns {string}
 */
export function indent(json) {
  let text = "";
  let depth = 0;
  let previous = "";
  for (const [token] of json.matchAll(tokens)) {
    const opened = nesting(previous) > 0;
    const closes = nesting(token) < 0;
    if (closes) depth--;
    if (previous === "," || opened !== closes) text += `\n${"  ".repeat(Math.min(depth, maxIndent))}`;
    if (nesting(token) > 0) depth++;
    text += token === ":" ? ": " : token.startsWith('"') ? JSON.stringify(JSON.parse(token)) : token;
    previous = token;
  }
  return text;
}
