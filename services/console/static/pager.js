// @ts-check
// Pages through a timeline, a list or a topic. For a home timeline it also merges the stream's events, and finds
// what sampling left out of it.
//
// The rows always start from the reader's real timeline. The unsampled one cannot stand in for it: it drops a real post as
// a repeat when a left-out repost is above it, and is nearly empty for a reader who follows too many accounts to gather.

import { keyOf, List, maxPages, rowsPerStep, timeOf } from "./list.js";

/** @import {Api, Item, TimelineEvent} from "./api.js" */
/** @import {Flag} from "./list.js" */
/** @import {Row} from "./row.js" */
/** @import {Feed} from "./view.js" */

const largestPage = 100;
/** Bounds the rows that a stream adds, and the items that wait to become rows. */
const maxArrivals = 200;

export class Pager {
  #feed;
  #real;
  #wanted = rowsPerStep;
  /** @type {Map<string, Item>} What has arrived and is not yet a row, by keyOf. */
  #waiting = new Map();
  /**
   * A post is left out if the unsampled timeline has it and the real one lacks it. The real one is read again for this, and
   * second, so that a post that has arrived meanwhile is not taken for one that was left out.
   * @type {{unsampled: List, sampled: List} | null}
   */
  #comparison = null;

  /** @param {Feed} feed @param {boolean} comparing Whether to add what sampling left out. */
  constructor(feed, comparing) {
    this.#feed = feed;
    this.#real = this.#newList(false);
    this.comparing = comparing;
  }

  /** @param {boolean} unsampled */
  #newList(unsampled) {
    return new List((api, query) => api.page(this.#feed, unsampled, query));
  }

  get user() {
    return this.#feed.user;
  }

  /** Where a stream starts or resumes. */
  get newerToken() {
    return this.#real.newerToken;
  }

  /** A stream carries no left-out posts, so its rows would make a comparison wrong. */
  get wantsEvents() {
    return this.newerToken !== "" && !this.comparing && this.waiting < maxArrivals;
  }

  get waiting() {
    return this.#waiting.size;
  }

  /** A removal takes effect at once, and a new item waits for admit. @param {TimelineEvent} event */
  apply({ id, items, removed }) {
    const real = this.#real;
    real.newerToken = id;
    if (removed) for (const held of [real.items, this.#waiting]) held.delete(keyOf(removed));
    if (!items) return;
    real.noteFlags(items);
    for (const item of items.items) {
      const key = keyOf(item.post);
      if (real.items.has(key)) real.items.set(key, item);
      else if (timeOf(item) >= real.readTo) this.#waiting.set(key, item); // paging finds one that sorts further down
    }
  }

  /** Makes rows of the waiting items, at the cost of the oldest rows if there are too many. Do not call it during a load. */
  admit() {
    for (const [key, item] of this.#waiting) this.#real.items.set(key, item);
    this.#waiting.clear();
    this.#real.trim(Math.max(this.#wanted, maxArrivals));
  }

  get comparing() {
    return this.#comparison !== null;
  }

  set comparing(on) {
    this.#comparison = on ? { unsampled: this.#newList(true), sampled: this.#newList(false) } : null;
  }

  get ended() {
    return this.#real.ended && !this.#behind();
  }

  /** Whether left-out posts have yet to be looked for among some of the rows. */
  get comparisonBehind() {
    return this.#behind() !== null;
  }

  /** @returns {Set<Flag>} Why real posts may be missing. */
  get flags() {
    return new Set([...this.#real.flags, ...(this.#comparison?.sampled.flags ?? [])]);
  }

  /** @returns {Set<Flag>} Why left-out posts may be missing. */
  get unsampledFlags() {
    return this.#comparison?.unsampled.flags ?? new Set();
  }

  /** Makes the next load go further down. */
  wantMore() {
    this.#wanted = this.#real.items.size + rowsPerStep;
  }

  /**
   * Reads the pages that are wanted. After a failure it goes on where it stopped.
   * @param {Api} api
   * @param {() => void} onPage
   */
  async load(api, onPage) {
    await this.#real.readUpTo(api, this.#wanted, onPage);
    for (let i = 0, list; i < maxPages && (list = this.#behind()); i++) {
      await list.read(api, largestPage);
      onPage();
    }
  }

  /** @returns {List | null} The list of the comparison to read next, until both are past the real timeline's last row. */
  #behind() {
    if (!this.#comparison) return null;
    const { unsampled, sampled } = this.#comparison;
    const list = unsampled.readTo >= sampled.readTo ? unsampled : sampled;
    return !list.ended && list.readTo >= this.#real.readTo ? list : null;
  }

  /** @returns {Row[]} Newest first. */
  get rows() {
    /** @type {Map<string, Row & {time: number}>} */
    const rows = new Map();
    /** @param {List} list @param {Row["kind"]} kind @param {(time: number) => boolean} within */
    const add = (list, kind, within) => {
      for (const [key, item] of list.items) {
        const time = timeOf(item);
        if (!rows.has(key) && within(time)) rows.set(key, { key, item, time, kind });
      }
    };
    add(this.#real, "shown", () => true);
    if (this.#comparison) {
      const { unsampled, sampled } = this.#comparison;
      add(sampled, "shown", (time) => time >= this.#real.readTo);
      add(unsampled, "left-out", (time) => time >= this.#real.readTo && time > sampled.readTo);
    }
    return [...rows.values()].sort((a, b) => b.time - a.time);
  }
}
