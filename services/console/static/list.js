// @ts-check
// One pass down a timeline, and what it has read so far.

/** @import {Api, Item, PostRef} from "./api.js" */

/** @typedef {"truncated" | "degraded" | "building"} Flag Says that a page may lack items. */

/** @param {PostRef} post @returns {string} */
export const keyOf = ({ author, id }) => `${author}\0${id}`; // no id holds NUL

/**
 * @param {Item} item
 * @returns {number} Its sortTime in microseconds. A Date stops at milliseconds, which would reorder close posts.
 */
export function timeOf({ post }) {
  const fraction = /\.(\d+)/.exec(post.sortTime)?.[1] ?? "";
  return 1000 * Date.parse(post.sortTime) + Number(fraction.padEnd(6, "0").slice(3, 6));
}

export class List {
  /** @type {Map<string, Item>} By keyOf, newest first. */
  items = new Map();
  /** @type {Set<Flag>} Those of any page so far. */
  flags = new Set();
  /** Every item newer than this time has been read. */
  readTo = Infinity;
  #token = "";
  #user;
  #unsampled;

  /** @param {string} user @param {boolean} unsampled */
  constructor(user, unsampled) {
    this.#user = user;
    this.#unsampled = unsampled;
  }

  get ended() {
    return this.readTo === -Infinity;
  }

  /**
   * Reads one page, which may be short or empty and still not be the last. A failed call changes nothing.
   * @param {Api} api
   * @param {number} pageSize
   */
  async read(api, pageSize) {
    const page = await api.timeline(this.#user, { pageToken: this.#token, pageSize, unsampled: this.#unsampled });
    this.#token = page.nextPageToken;
    for (const flag of /** @type {const} */ (["truncated", "degraded", "building"])) if (page[flag]) this.flags.add(flag);
    for (const item of page.items) {
      this.items.set(keyOf(item.post), item);
      this.readTo = timeOf(item);
    }
    if (!page.nextPageToken) this.readTo = -Infinity;
  }
}
