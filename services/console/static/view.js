// @ts-check
// What the console shows, and its form in an address.

/**
 * A list of posts as one reader sees it: a list, a topic or a thread, and with none of those the home timeline.
 * @typedef {{user: string, list?: string, topic?: string, threadAuthor?: string, threadId?: string}} Feed
 */

/** @typedef {Feed & {author?: string, id?: string}} View A feed, and the post to explain, if any. */

/** @param {View} view @returns {Feed} With at most one of a list, a topic and a thread. */
export function feedOf({ user, list, topic, threadAuthor, threadId }) {
  if (threadAuthor && threadId) return { user, threadAuthor, threadId };
  if (list) return { user, list };
  return topic ? { user, topic } : { user };
}

/** @param {Feed} feed */
export const isHome = (feed) => !feed.list && !feed.topic && !feed.threadId;

/** @param {View} view @returns {string} A URL's fragment. Equal views have equal ones. */
export function hashOf(view) {
  const { author, id } = view;
  return `#${new URLSearchParams({ ...feedOf(view), ...(author && id ? { author, id } : {}) })}`;
}

/** @param {string} hash @returns {View} */
export function parseHash(hash) {
  const { user = "", author, id, ...rest } = Object.fromEntries(new URLSearchParams(hash.slice(1)));
  return { ...feedOf({ ...rest, user }), author, id };
}
