// @ts-check
// One pass through a list of posts, and what it has read so far.

/** @import {Api, Item, Page, PageQuery, PostRef} from "./api.js" */

/** @typedef {"truncated" | "degraded" | "building"} Flag Says that a page may lack items. */

export const rowsPerStep = 25;
/** Bounds the calls behind one click. */
export const maxPages = 20;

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
  /** @type {Map<string, Item>} By keyOf, in the order read. */
  items = new Map();
  /** @type {Set<Flag>} Those of any page so far. */
  flags = new Set();
  /** Every item newer than this time has been read. */
  readTo = Infinity;
  /** Asks for what has arrived since the list was begun, or since the last event that was merged. */
  newerToken = "";
  #next = { pageToken: "", from: "" };
  #readPage;

  /** @param {(api: Api, query: PageQuery) => Promise<Page>} readPage */
  constructor(readPage) {
    this.#readPage = readPage;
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
    const page = await this.#readPage(api, { ...this.#next, pageSize: String(pageSize) });
    this.#next = { pageToken: page.nextPageToken, from: "" };
    this.newerToken ||= page.newerPageToken;
    this.noteFlags(page);
    for (const item of page.items) {
      this.items.set(keyOf(item.post), item);
      this.readTo = timeOf(item);
    }
    if (!page.nextPageToken) this.readTo = -Infinity;
  }

  /** @param {Api} api @param {number} size How many items to hold. @param {() => void} onPage */
  async readUpTo(api, size, onPage) {
    for (let i = 0; i < maxPages && !this.ended && this.items.size < size; i++) {
      await this.read(api, Math.min(size - this.items.size, 100));
      onPage();
    }
  }

  /** @param {Page} page */
  noteFlags(page) {
    for (const flag of /** @type {const} */ (["truncated", "degraded", "building"])) if (page[flag]) this.flags.add(flag);
  }

  /**
   * Drops all but the newest items. The next read goes on below the last that is kept. Do not call it during a read.
   * @param {number} size
   */
  trim(size) {
    if (this.items.size <= size) return;
    const kept = [...this.items].sort(([, a], [, b]) => timeOf(b) - timeOf(a)).slice(0, size);
    const [, last] = kept[size - 1];
    this.items = new Map(kept);
    this.readTo = timeOf(last);
    this.#next = { pageToken: "", from: last.cursor ?? "" };
  }
}
