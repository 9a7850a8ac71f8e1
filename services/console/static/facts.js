// @ts-check
// Tells an account that Fanline knows from a mistyped id. Accounts need no creating, so the API answers for any id.

import { button, element } from "./dom.js";

/** @import {Api, User} from "./api.js" */

/**
 * @param {Api} api
 * @param {string} id
 * @param {User} [account] If it has been read already.
 * @returns {Promise<boolean>} False only if every list is certainly empty.
 */
export async function mayHaveFacts(api, id, account) {
  const user = account ?? (await api.user(id));
  if (user.followsCount || user.followersCount || user.private || user.hidden || user.version || user.updatedAt) return true;
  const posts = await api.newestPost(id);
  if (posts.items.length > 0 || posts.nextPageToken || posts.degraded) return true;
  // The counts lag behind the writes, so follows and followers are listed too.
  for (const kind of /** @type {const} */ (["follows", "followers", "mutes", "blocks"])) {
    const list = await api.related(id, kind, 1);
    if (list.users.length > 0 || list.nextPageToken) return true;
  }
  return (await api.lists(id)).length > 0 || (await api.topics(id)).length > 0 || (await api.marker(id)) !== "";
}

/** @param {string} id @returns {HTMLElement} With quotation marks, so that a space at either end shows. */
const quoted = (id) => element("bdi", "", `“${id}”`);

/**
 * Draws the notice for an id without facts, and offers the known ids that it may be a slip for. The id is never corrected
 * silently, because one with a space or a capital is a valid id of its own.
 * @param {Api} api
 * @param {"reader" | "author"} role
 * @param {string} id
 * @param {(id: string) => void} choose
 * @returns {Promise<HTMLElement>}
 */
export async function drawNoFacts(api, role, id, choose) {
  const notice = element(
    "div",
    "verdict warn no-facts",
    element("h3", "", "Fanline has no facts about this account"),
    element("p", "", `It lists no posts, follows, followers, mutes, blocks, lists, topics or flags for the ${role} `, quoted(id), ". Letter case and spaces count in an id."),
  );
  const trimmed = id.replace(/\p{Cf}/gu, "").trim().normalize();
  const others = [...new Set([trimmed, trimmed.toLowerCase(), trimmed.toUpperCase()])].filter(
    (other) => ![id, "", ".", ".."].includes(other) && new Blob([other]).size <= 256,
  );
  const accounts = others.length > 0 ? await api.users(others) : [];
  for (const [i, other] of others.entries()) {
    if (await mayHaveFacts(api, other, accounts[i])) notice.append(button(() => choose(other), "Try ", quoted(other)));
  }
  return notice;
}
