// @ts-check
// Reads and draws what a reader has chosen: lists, topics, mutes and the marker.

import { count, element, link, moment, separated } from "./dom.js";
import { hashOf, isHome } from "./view.js";

/** @import {Api, Count, ReaderList, Relation, UserList} from "./api.js" */
/** @import {Feed} from "./view.js" */

/**
 * @typedef {object} Choices
 * @property {ReaderList[]} lists
 * @property {string[]} topics
 * @property {{first: Relation[], more: boolean}} mutes
 * @property {{cursor: string, above: Count} | null} marker Read for the home timeline alone.
 * @property {UserList | null} members The first of the list on show.
 */

/** How many members and muted accounts are named. */
const maxNamed = 20;

/** @param {Api} api @param {string} user */
async function readMutes(api, user) {
  const { users, nextPageToken } = await api.related(user, "mutes", maxNamed);
  return { first: users.length > 0 ? await api.relations(user, users.map(({ id }) => id)) : [], more: nextPageToken !== "" };
}

/** @param {Api} api @param {string} user */
async function readMarker(api, user) {
  const cursor = await api.marker(user);
  return cursor ? { cursor, above: await api.countAbove(user, cursor) } : null;
}

/** @param {Api} api @param {Feed} feed @returns {Promise<Choices>} */
export async function readChoices(api, feed) {
  const { user, list } = feed;
  const lists = await api.lists(user);
  const topics = await api.topics(user);
  const mutes = await readMutes(api, user);
  const marker = isHome(feed) ? await readMarker(api, user) : null;
  const members = list && lists.some(({ id }) => id === list) ? await api.members(user, list, maxNamed) : null;
  return { lists, topics, mutes, marker, members };
}

/** @param {Feed} feed The one on show. @param {Choices} choices @returns {HTMLElement} A link to each of the reader's feeds. */
export function drawFeeds(feed, { lists, topics }) {
  const { user } = feed;
  /** @param {Feed} to @param {...(Node | string)} children */
  const chip = (to, ...children) => {
    const made = link(to, "chip", ...children);
    if (hashOf(to) === hashOf(feed)) made.ariaCurrent = "page";
    return made;
  };
  /** @param {string} name @param {HTMLElement[]} chips */
  const group = (name, chips) => (chips.length > 0 ? [element("div", name.toLowerCase(), element("span", "quiet", name), ...chips)] : []);
  return element(
    "div",
    "",
    chip({ user }, "Home"),
    ...group("Lists", lists.map(({ id, exclusive }) => chip({ user, list: id }, element("bdi", "", id), ...(exclusive ? [element("small", "", " exclusive")] : [])))),
    ...group("Topics", topics.map((topic) => chip({ user, topic }, "#", element("bdi", "", topic)))),
  );
}

/** @param {Feed} feed @param {Choices} choices @returns {HTMLElement[]} A line for each choice that bears on the feed. */
export function drawChoices(feed, { lists, mutes, marker, members }) {
  /** @param {HTMLElement[]} names @param {boolean} more */
  const named = (names, more) => [...separated(names), more ? " and more." : "."];
  const lines = [];
  if (members) {
    const names = members.users.map(({ id }) => element("bdi", "", id));
    const exclusive = lists.some(({ id, exclusive }) => exclusive && id === feed.list) ? " They are left out of the home timeline." : "";
    lines.push(element("p", "members", ...(names.length > 0 ? ["Members: ", ...named(names, members.nextPageToken !== ""), exclusive] : ["No members."])));
  }
  if (mutes.first.length > 0 && !feed.threadId) {
    const names = mutes.first.map(({ target, muteExpiresAt }) => element("span", "", element("bdi", "", target), ...(muteExpiresAt ? [" until ", moment(muteExpiresAt)] : [])));
    lines.push(element("p", "mutes", "Mutes ", ...named(names, mutes.more)));
  }
  if (marker) lines.push(element("p", "unread", `Unread above the marker, at the last refresh: ${count(marker.above.count)}${marker.above.more ? " or more" : ""}.`));
  return lines;
}
