// @ts-check
// Pages through a timeline, and finds what sampling left out of it.

/** @import {Api, Item, PostRef} from "./api.js" */

/** Bounds the calls behind one click. A page may be short, or empty, and still not be the last. */
const maxPages = 20;

/** @param {PostRef} post */
const keyOf = ({ author, id }) => `${author}\0${id}`; // no id holds NUL

/** @param {Item} item */
const timeOf = (item) => Date.parse(item.post.sortTime);

/** One list of the API, read from the top. */
class List {
  ended = false;
  truncated = false;
  degraded = false;
  #token = "";
  #fetch;

  /** @param {Api} api @param {string} user @param {boolean} unsampled */
  constructor(api, user, unsampled) {
    this.#fetch = () => api.timeline(user, this.#token, unsampled);
  }

  async next() {
    const page = await this.#fetch();
    this.#token = page.nextPageToken;
    this.ended = !page.nextPageToken;
    this.truncated ||= page.truncated;
    this.degraded ||= page.degraded;
    return page.items;
  }
}

export class Pager {
  /** The reader's own timeline, when the list on show is the unsampled one. */
  #sampled;
  /** @type {Set<string>} */
  #kept = new Set();
  /** Every kept post that is newer than this is in #kept. */
  #keptAfter = Infinity;
  /** @type {Item[]} Fetched but not yet returned, so that a failed call loses nothing. */
  #waiting = [];
  #shown;

  /** @param {Api} api @param {string} user @param {boolean} unsampled */
  constructor(api, user, unsampled) {
    this.#shown = new List(api, user, unsampled);
    this.#sampled = unsampled ? new List(api, user, false) : null;
  }

  get ended() {
    return this.#shown.ended && this.#waiting.length === 0;
  }

  get truncated() {
    return this.#shown.truncated || !!this.#sampled?.truncated;
  }

  get degraded() {
    return this.#shown.degraded || !!this.#sampled?.degraded;
  }

  /**
   * The unsampled page is read first, so a post that arrives in between is not taken for one that was left out.
   * @returns {Promise<(Item & {leftOut: boolean})[]>}
   */
  async next() {
    for (let i = 0; i < maxPages && this.#waiting.length === 0 && !this.#shown.ended; i++) this.#waiting = await this.#shown.next();
    const sampled = this.#sampled;
    const oldest = Math.min(...this.#waiting.map(timeOf));
    for (let i = 0; sampled && !sampled.ended && this.#keptAfter >= oldest && i < maxPages; i++) {
      for (const item of await sampled.next()) {
        this.#kept.add(keyOf(item.post));
        this.#keptAfter = timeOf(item);
      }
    }
    const undecided = sampled && !sampled.ended ? this.#waiting.findIndex((item) => timeOf(item) <= this.#keptAfter) : -1;
    return this.#waiting
      .splice(0, undecided < 0 ? Infinity : undecided)
      .map((item) => ({ ...item, leftOut: !!sampled && !this.#kept.has(keyOf(item.post)) }));
  }
}
