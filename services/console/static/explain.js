// @ts-check
// The panel that says why a post is or is not in a home timeline.

import { hasStatus, isPathSegment } from "./api.js";
import { byId, element, messageOf } from "./dom.js";
import { drawNoFacts, mayHaveFacts } from "./facts.js";
import { Loader } from "./loader.js";
import { drawPost } from "./post.js";
import { drawVerdict } from "./verdict.js";

/** @import {Api, PostRef} from "./api.js" */
/** @import {View} from "./view.js" */

/** The outcomes that are the same for every reader, and so hold for a mistyped one. */
const aboutThePost = ["UNKNOWN_POST", "DELETED", "HIDDEN"];

export class Explainer {
  #loader;
  #go;
  #reader = byId("explain-reader", HTMLInputElement);
  #author = byId("explain-author", HTMLInputElement);
  #id = byId("explain-id", HTMLInputElement);
  #answer = byId("answer", HTMLElement);

  /**
   * @param {Api} api
   * @param {(view: View) => void} go
   */
  constructor(api, go) {
    this.#loader = new Loader(api);
    this.#go = go;
  }

  /** What the form holds. */
  get question() {
    return { user: this.#reader.value, author: this.#author.value, id: this.#id.value };
  }

  /**
   * @param {View} view Without a post, the panel waits for a question.
   * @param {boolean} reveal Whether to move the focus and the window to the answer.
   */
  show({ user, author, id }, reveal) {
    this.#loader.cancel();
    this.#reader.value = user;
    if (!user || !author || !id) return this.#answer.replaceChildren(element("p", "quiet", "Name any post, or press “Why?” beside one in a timeline."));
    [this.#author.value, this.#id.value] = [author, id];
    /** @param {...HTMLElement} nodes */
    const answer = (...nodes) => {
      this.#answer.replaceChildren(...nodes);
      if (reveal && document.activeElement === this.#answer) this.#answer.scrollIntoView({ block: "nearest" });
    };
    if (reveal) this.#answer.focus({ preventScroll: true });
    answer(element("p", "quiet", "Asking…"));
    this.#loader.run(
      async (api) => answer(...(await this.#draw(api, user, { author, id }))),
      (error) => {
        answer(element("p", "notice bad", messageOf(error)));
        reveal = false; // a retry must not move the window
      },
    );
  }

  /** @param {boolean} recovered See Loader. */
  retry(recovered) {
    this.#loader.retry(recovered);
  }

  /** @param {Api} api @param {string} user @param {PostRef} ref @returns {Promise<HTMLElement[]>} */
  async #draw(api, user, ref) {
    const explanation = await api.explain(user, ref);
    if (![user, ref.author, ref.id].every(isPathSegment)) return drawVerdict(explanation, null, null);
    // A deleted or unknown post has no text to show, and the explanation says so.
    const post = await api.post(ref).catch((error) => (hasStatus(error, 404) ? null : Promise.reject(error)));
    const own = user === ref.author;
    const relation = own ? null : (await api.relations(user, [ref.author]))[0];

    // No list has a deleted or taken-down post, or another account's mute or block, but each proves that the id is in use.
    const unknownPost = explanation.outcome === "UNKNOWN_POST";
    const readerKnown = (own && !unknownPost) || relation?.mutedBy || relation?.blockedBy || (await mayHaveFacts(api, user));
    const nodes = [];
    if (!readerKnown) nodes.push(await drawNoFacts(api, "reader", user, (other) => this.#go({ ...ref, user: other })));
    if (unknownPost && !own && !(await mayHaveFacts(api, ref.author))) {
      nodes.push(await drawNoFacts(api, "author", ref.author, (author) => this.#go({ user, author, id: ref.id })));
    }
    if (readerKnown) nodes.push(...drawVerdict(explanation, relation, post));
    else if (aboutThePost.includes(explanation.outcome)) nodes.push(...drawVerdict(explanation, null, post));
    return post ? [...nodes, drawPost(user, { post })] : nodes;
  }
}
