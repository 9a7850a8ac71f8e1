// @ts-check
// Draws a post.

import { indent } from "./attributes.js";
import { element, link, moment, separated } from "./dom.js";

/** @import {Item, Post, PostRef} from "./api.js" */

/** @type {Record<string, string | undefined>} */
const reasons = { OWN: "own post", FOLLOW: "followed author", TOPIC: "followed topic" };
/** @type {Record<string, string | undefined>} */
const visibilities = { FOLLOWERS: "followers only", DIRECT: "direct" };

/** @param {string} tag */
function drawLanguage(tag) {
  const drawn = element("span", "language", tag);
  drawn.title = tag;
  try {
    drawn.textContent = new Intl.DisplayNames("en", { type: "language" }).of(tag) ?? tag;
  } catch {
    // Some valid tags, such as private ones, have no name.
  }
  return drawn;
}

/** @param {string} user @param {PostRef} post */
const threadOf = (user, { author, id }) => ({ user, threadAuthor: author, threadId: id });

/** @param {string} user @param {string} verb @param {PostRef | undefined} ref */
const reference = (user, verb, ref) =>
  ref ? [element("div", "reference quiet", `${verb} `, link(threadOf(user, ref), "", element("bdi", "", ref.author), " · ", element("bdi", "", ref.id)))] : [];

/** @param {string} className @param {string} label @param {string[]} ids */
const accounts = (className, label, ids) =>
  ids.length > 0 ? [element("div", `${className} quiet`, `${label} `, ...separated(ids.map((id) => element("bdi", "", id))))] : [];

/** @param {string} user @param {Post | undefined} post @param {string} className */
function nested(user, post, className) {
  if (!post) return [];
  const drawn = drawPost(user, { post });
  drawn.classList.add(className);
  return [drawn];
}

/**
 * @param {string} user The reader, as whom the post's links open.
 * @param {Item} item
 * @param {...Node} tags
 * @returns {HTMLElement}
 */
export function drawPost(user, { post, original, parent, reason = "", repostedBy = [] }, ...tags) {
  const text = element("p", "text", post.text);
  text.dir = "auto";
  text.lang = post.language;
  const [visibility, why] = [visibilities[post.visibility], reasons[reason]];
  if (visibility) tags.push(element("span", "tag visibility", visibility));
  if (post.hidden) tags.push(element("span", "tag bad", "taken down"));
  return element(
    "article",
    "post",
    element("div", "byline", element("bdi", "author", post.author), element("bdi", "id quiet", post.id), moment(post.sortTime, "quiet"), ...tags),
    ...accounts("reposted-by", "Reposted by", repostedBy.some((id) => id !== post.author) ? repostedBy : []),
    ...accounts("audience", "Audience:", post.audience),
    ...reference(user, "Replies to", post.replyTo),
    ...nested(user, parent, "parent"),
    ...reference(user, "Reposts", post.repostOf),
    ...reference(user, "Quotes", post.quoteOf),
    text,
    ...(post.attributes ? [element("pre", "attributes", indent(post.attributes))] : []),
    ...nested(user, original, "original"),
    element(
      "div",
      "details quiet",
      ...post.topics.map((topic) => link({ user, topic }, "topic", "#", element("bdi", "", topic))),
      link(threadOf(user, post), "thread", "Thread"),
      ...(post.language ? [drawLanguage(post.language)] : []),
      ...(why ? [element("span", "reason", why)] : []),
    ),
  );
}
