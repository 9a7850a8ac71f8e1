// @ts-check
// Draws the rows of one feed.

import { button, element } from "./dom.js";
import { drawPost } from "./post.js";

/** @import {Item, Post} from "./api.js" */
/** @import {Feed, View} from "./view.js" */

/** @typedef {{key: string, item: Item, kind: "shown" | "left-out" | "ancestor" | "subject" | "reply"}} Row Its kind is its CSS class. */

export class Rows {
  #feed;
  #go;
  /** @type {Map<string, {post: Post, node: HTMLElement}>} By key. They are reused, so that the focus can return to one. */
  #drawn = new Map();

  /** @param {Feed} feed @param {(view: View) => void} go */
  constructor(feed, go) {
    this.#feed = feed;
    this.#go = go;
  }

  /** @param {Row[]} rows @param {string} marker The reader's, or empty. @returns {HTMLElement[]} */
  draw(rows, marker) {
    const before = this.#drawn;
    this.#drawn = new Map();
    return rows.map((row) => {
      const known = before.get(row.key);
      const node = known?.post === row.item.post && known.node.className === row.kind ? known.node : this.#drawOne(row, marker);
      this.#drawn.set(row.key, { post: row.item.post, node });
      return node;
    });
  }

  /** @param {Row} row @param {string} marker */
  #drawOne({ item, kind }, marker) {
    const why = button(() => {
      why.focus({ preventScroll: true }); // Safari does not focus a button that is clicked
      this.#go({ ...this.#feed, author: item.post.author, id: item.post.id });
    }, "Why?");
    const tags = [];
    if (kind === "left-out") tags.push(element("span", "tag warn", "left out"));
    if (item.cursor === marker) tags.push(element("span", "tag good marker", "read up to here"));
    return element("li", kind, drawPost(this.#feed.user, item, ...tags), why);
  }
}
