// @ts-check
// Pages through a timeline, and finds what sampling left out of it.
//
// The rows always start from the reader's real timeline. The unsampled one cannot stand in for it: it drops a real post as
// a repeat when a left-out repost is above it, and is nearly empty for a reader who follows too many accounts to gather.

import { List, timeOf } from "./list.js";

/** @import {Api, Item} from "./api.js" */
/** @import {Flag} from "./list.js" */

/** @typedef {{key: string, item: Item, time: number, leftOut: boolean}} Row */

const rowsPerStep = 25;
const largestPage = 100;
/** Bounds the calls behind one click. */
const maxPages = 20;

export class Pager {
  #user;
  #real;
  #wanted = rowsPerStep;
  /**
   * A post is left out if the unsampled timeline has it and the real one lacks it. The real one is read again for this, and
   * second, so that a post that has arrived meanwhile is not taken for one that was left out.
   * @type {{unsampled: List, sampled: List} | null}
   */
  #comparison = null;

  /** @param {string} user @param {boolean} comparing Whether to add what sampling left out. */
  constructor(user, comparing) {
    this.#user = user;
    this.#real = new List(user, false);
    this.comparing = comparing;
  }

  get comparing() {
    return this.#comparison !== null;
  }

  set comparing(on) {
    this.#comparison = on ? { unsampled: new List(this.#user, true), sampled: new List(this.#user, false) } : null;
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
  wantOlder() {
    this.#wanted = this.#real.items.size + rowsPerStep;
  }

  /**
   * Reads the pages that are wanted. After a failure it goes on where it stopped.
   * @param {Api} api
   * @param {() => void} onPage
   */
  async load(api, onPage) {
    const real = this.#real;
    for (let i = 0; i < maxPages && !real.ended && real.items.size < this.#wanted; i++) {
      await real.read(api, this.#wanted - real.items.size);
      onPage();
    }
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
    /** @type {Map<string, Row>} */
    const rows = new Map();
    /** @param {List} list @param {boolean} leftOut @param {(time: number) => boolean} within */
    const add = (list, leftOut, within) => {
      for (const [key, item] of list.items) {
        const time = timeOf(item);
        if (!rows.has(key) && within(time)) rows.set(key, { key, item, time, leftOut });
      }
    };
    add(this.#real, false, () => true);
    if (this.#comparison) {
      const { unsampled, sampled } = this.#comparison;
      add(sampled, false, (time) => time >= this.#real.readTo);
      add(unsampled, true, (time) => time >= this.#real.readTo && time > sampled.readTo);
    }
    return [...rows.values()].sort((a, b) => b.time - a.time);
  }
}
