// @ts-check
// The panel that says why a post is or is not in a timeline.

import { byId, element, messageOf } from "./dom.js";
import { drawPost } from "./post.js";

/** @import {Api, PostRef} from "./api.js" */

/** @type {Record<string, [tone: string, title: string, advice: string] | undefined>} */
const outcomes = {
  SHOWN: ["good", "It is in the timeline", "If the reader cannot find it, look at the app’s own filters and cache."],
  PENDING: ["warn", "It is on its way", "Watch the backlog. The command fanline jobs lists failed jobs."],
  SAMPLED_OUT: ["warn", "Sampling left it out", "To get all of this author’s posts, the reader can make them a favorite, or follow fewer accounts."],
  TRUNCATED: ["warn", "It is too far back", "It is still on the author’s profile."],
  NOT_FOLLOWING: ["warn", "The author is not followed", "Following the author brings in their earlier posts too."],
  MUTED: ["warn", "The author is muted", "Unmuting brings their posts back at once."],
  REPLY_HIDDEN: ["warn", "The reply is filtered out", "A reply shows if it answers the reader, its own author, or an account that the reader follows."],
  REPOST_HIDDEN: ["warn", "The repost is filtered out", "Explain the original post to learn more."],
  BLOCKED: ["bad", "A block hides it", "Take care before telling a reader that someone blocks them."],
  PRIVATE: ["bad", "The author is private", "Only their followers see their posts."],
  HIDDEN: ["bad", "It is hidden", "A takedown can be undone; an erasure cannot."],
  DELETED: ["bad", "It was deleted", "Deleting is final."],
  UNKNOWN_POST: ["bad", "Fanline does not know it", "Check the author and the id, which are case-sensitive, and that the app sent the post."],
};

export class Explainer {
  #api;
  /** Counts the questions, so that only the latest is answered. */
  #asked = 0;
  #reader = byId("explain-reader", HTMLInputElement);
  #author = byId("explain-author", HTMLInputElement);
  #id = byId("explain-id", HTMLInputElement);
  #answer = byId("answer", HTMLElement);

  /** @param {Api} api */
  constructor(api) {
    this.#api = api;
  }

  /** What the form holds. */
  get question() {
    return { user: this.#reader.value, author: this.#author.value, id: this.#id.value };
  }

  /** @param {string} user The reader of the next question. */
  reset(user) {
    this.#asked++;
    this.#reader.value = user;
    this.#answer.replaceChildren(element("p", "quiet", "Name any post, or press “Why?” beside one in a timeline."));
  }

  /** @param {string} user @param {PostRef} ref */
  async show(user, ref) {
    const asked = ++this.#asked;
    [this.#reader.value, this.#author.value, this.#id.value] = [user, ref.author, ref.id];
    this.#answer.replaceChildren(element("p", "quiet", "Asking…"));
    const nodes = await this.#draw(user, ref).catch((error) => [element("p", "notice bad", messageOf(error))]);
    if (asked !== this.#asked) return;
    this.#answer.replaceChildren(...nodes);
    this.#answer.scrollIntoView({ block: "nearest" });
  }

  /** @param {string} user @param {PostRef} ref */
  async #draw(user, ref) {
    // A deleted or unknown post has no text to show, and the explanation says so.
    const [{ outcome, detail }, post] = await Promise.all([this.#api.explain(user, ref), this.#api.post(ref).catch(() => null)]);
    const [tone, title, advice] = outcomes[outcome] ?? ["warn", outcome, ""];
    const reason = element("p", "", `${detail.charAt(0).toUpperCase()}${detail.slice(1)}.`);
    return [
      element("div", `verdict ${tone}`, element("h3", "", title), reason, element("code", "", outcome)),
      element("p", "", advice),
      ...(post ? [drawPost({ post })] : []),
    ];
  }
}
