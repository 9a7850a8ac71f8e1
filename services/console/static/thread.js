// @ts-check
// Reads a conversation as one reader sees it: the posts above one, the post, and its replies.

import { hasStatus } from "./api.js";
import { keyOf, List, maxPages, rowsPerStep } from "./list.js";

/** @import {Api, Item, PostRef} from "./api.js" */
/** @import {Row} from "./row.js" */

export class Thread {
  #user;
  #ref;
  #wanted = rowsPerStep;
  ancestors;
  replies;
  /** @type {Item | null | undefined} Null if the reader may not see it, and absent until read. */
  subject;

  /** @param {string} user @param {PostRef} ref */
  constructor(user, ref) {
    this.#user = user;
    this.#ref = ref;
    this.ancestors = new List((api, query) => api.conversation(user, ref, "ancestors", query));
    this.replies = new List((api, query) => api.conversation(user, ref, "replies", query));
  }

  get ended() {
    return this.replies.ended;
  }

  /** Makes the next load read more replies. */
  wantMore() {
    this.#wanted = this.replies.items.size + rowsPerStep;
  }

  /**
   * Reads the pages that are wanted. After a failure it goes on where it stopped.
   * @param {Api} api
   * @param {() => void} onPage
   */
  async load(api, onPage) {
    if (this.subject === undefined) this.subject = await this.#readSubject(api);
    try {
      for (let i = 0; i < maxPages && this.subject?.post.replyTo && !this.ancestors.ended; i++) await this.ancestors.read(api, 100);
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
      this.subject = null; // it has gone since it was read
    }
    await this.replies.readUpTo(api, this.#wanted, onPage);
  }

  /** @param {Api} api @returns {Promise<Item | null>} */
  async #readSubject(api) {
    const [post] = await api.postsSeenBy(this.#user, [this.#ref]);
    if (!post) return null;
    const shared = post.repostOf ?? post.quoteOf;
    return { post, original: shared && (await api.postsSeenBy(this.#user, [shared]))[0] };
  }

  /** @returns {Row[]} Oldest first. Parents are left out, since each is a row above. */
  get rows() {
    /** @param {Iterable<Item>} items @param {Row["kind"]} kind */
    const rows = (items, kind) => [...items].map((item) => ({ key: keyOf(item.post), item: { ...item, parent: undefined }, kind }));
    return [
      ...rows(this.ancestors.items.values(), "ancestor"),
      ...rows(this.subject ? [this.subject] : [], "subject"),
      ...rows(this.replies.items.values(), "reply"),
    ];
  }
}
