// @ts-check
// Draws a post.

import { indent } from "./attributes.js";
import { element } from "./dom.js";

/** @import {Item, PostRef} from "./api.js" */

/** @param {string} verb @param {PostRef | undefined} ref */
const reference = (verb, ref) =>
  ref ? [element("div", "reference quiet", `${verb} `, element("bdi", "", ref.author), " · ", element("bdi", "", ref.id))] : [];

/**
 * @param {Item} item
 * @param {...Node} tags
 * @returns {HTMLElement}
 */
export function drawPost({ post, original }, ...tags) {
  const at = new Date(post.sortTime);
  const time = element("time", "quiet", at.toDateString() === new Date().toDateString() ? at.toLocaleTimeString() : at.toLocaleString());
  time.dateTime = time.title = post.sortTime;
  const text = element("p", "text", post.text);
  text.dir = "auto";
  if (post.hidden) tags.push(element("span", "tag bad", "taken down"));
  return element(
    "article",
    "post",
    element("div", "byline", element("bdi", "author", post.author), element("bdi", "id quiet", post.id), time, ...tags),
    ...reference("Replies to", post.replyTo),
    ...reference("Reposts", post.repostOf),
    ...reference("Quotes", post.quoteOf),
    text,
    ...(post.attributes ? [element("pre", "attributes", indent(post.attributes))] : []),
    ...(original ? [drawPost({ post: original })] : []),
  );
}
